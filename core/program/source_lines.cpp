#include "core/program/source_lines.hpp"

#include "core/isa/chip_range.hpp"

namespace warpsmith {

std::vector<SourceLine> user_lines(const Kernel& kernel) {
  std::vector<SourceLine> lines;
  lines.reserve(kernel.instructions.size());
  SourceLine current;
  std::vector<SourceLine> calls;  // innermost first
  for (const Instruction& instruction : kernel.instructions) {
    calls.clear();
    for (const Directive& own : instruction.annotations) {
      if ((own.name == "loc" || own.name == "inlined_at") && own.arguments.size() >= 2)
        calls.push_back({own.arguments[0], static_cast<uint32_t>(leading_number(own.arguments[1]))});
    }
    if (!calls.empty()) current = *std::ranges::find(calls, calls.back().file, &SourceLine::file);
    lines.push_back(current);
  }
  return lines;
}

}  // namespace warpsmith
