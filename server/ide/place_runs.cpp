#include "server/ide/place_runs.hpp"

#include <charconv>
#include <span>

#include "core/base/path_text.hpp"
#include "server/host/compiler.hpp"
#include "server/host/files.hpp"

namespace warpsmith::ide {
namespace {

uint32_t line_number(std::string_view text) {
  uint32_t line = 0;
  std::from_chars(text.begin(), text.end(), line);
  return line;
}

std::vector<PlaceRun> runs_of(std::span<const Instruction> instructions) {
  std::vector<PlaceRun> runs(1);
  for (const Instruction& instruction : instructions) {
    for (const auto& [name, arguments, range] : instruction.annotations) {
      const bool is_place = (name == "loc" || name == "inlined_at") && arguments.size() >= 2;
      if (!is_place && (name != "ptx_line" || arguments.empty())) continue;
      if (const PlaceRun& last = runs.back(); last.begin != last.end)
        runs.push_back({last.end, last.end, last.places, last.ptx_line});
      if (name == "loc") runs.back().places.clear();
      if (is_place) runs.back().places.push_back({arguments[0], line_number(arguments[1])});
      if (!is_place) runs.back().ptx_line = line_number(arguments[0]);
    }
    ++runs.back().end;
  }
  return runs;
}

}  // namespace

std::vector<PlaceRun> place_runs(const Kernel& kernel) { return runs_of(kernel.instructions); }

PlaceRun place_run_at(const Kernel& kernel, uint32_t index, bool has_locs, bool has_ptx_lines) {
  uint32_t first = index + 1;
  while (first > 0 && (has_locs || has_ptx_lines)) {
    for (const Directive& annotation : kernel.instructions[--first].annotations) {
      has_locs &= annotation.name != "loc" || annotation.arguments.size() < 2;
      has_ptx_lines &= annotation.name != "ptx_line" || annotation.arguments.empty();
    }
  }
  return runs_of(std::span(kernel.instructions).subspan(first, index + 1 - first)).back();
}

std::vector<FileLine> PlaceResolver::places(const PlaceRun& run) {
  std::vector<FileLine> own;
  std::vector<FileLine> others;
  if (compiled_.ends_with(".ptx") && run.ptx_line != 0) own.push_back({compiled_, run.ptx_line});
  for (const auto& [name, line] : run.places) {
    const auto [entry, added] = files_.try_emplace(name);
    File& file = entry->second;
    if (added) {
      file.path = path_of_(name);
      file.is_own = file.path == compiled_ || (file_exists(file.path) && !is_system_header(file.path));
    }
    if (line != 0 && is_absolute_path(file.path)) (file.is_own ? own : others).push_back({file.path, line});
  }
  own.insert(own.end(), others.begin(), others.end());
  own.erase(std::ranges::unique(own).begin(), own.end());
  return own;
}

}  // namespace warpsmith::ide
