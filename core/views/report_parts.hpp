// The parts of the page that report.hpp puts together. Each needs ReportedKernel::forecast and ::files.
#pragma once

#include "core/views/report.hpp"

namespace warpsmith {

// Time and limit, findings, loads, loops, source lines and what was measured.
void print_verdict(std::string& out, const ReportedKernel& reported);
// A row for each instruction.
void print_rows(std::string& out, const ReportedKernel& reported);

// For an element's content and for a quoted attribute.
std::string html_escaped(std::string_view text);
// Names an instruction as its row does, and goes to that row on a click.
std::string row_link(const ReportedKernel& reported, uint32_t instruction);

}  // namespace warpsmith
