// Between an instruction and the line of CUDA C++ or PTX that it was compiled from. Lines count from 0.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct SourceLine {
  uint32_t line = 0;  // of the instruction
  std::string path;
  uint32_t source_line = 0;
};

// One for each instruction of the text that has a source line.
std::vector<SourceLine> source_lines(const Query& query, std::string text);
// Those of the instruction there, the most telling first: see PlaceResolver.
std::vector<SourceLine> source_lines_at(const Query& query, uint32_t offset);
// The instructions in the open documents that come from that line. If the file has a view, only its.
std::vector<Site> instructions_from(const Query& query, const std::string& path, uint32_t source_line);

}  // namespace warpsmith::ide
