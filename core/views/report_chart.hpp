// The report's overview: lanes that share one axis of cycles.
#pragma once

#include <string>
#include <string_view>

#include "core/analysis/kernel_analysis.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {

void print_chart(std::string& out, const KernelAnalysis& analysis);
// The style class that gives a unit its colour.
std::string_view unit_class(Pipe pipe);

}  // namespace warpsmith
