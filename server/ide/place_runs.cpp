#include "server/ide/place_runs.hpp"

#include <charconv>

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

}  // namespace

std::vector<PlaceRun> place_runs(const Kernel& kernel) {
  std::vector<PlaceRun> runs(1);
  for (const Instruction& instruction : kernel.instructions) {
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
