// The lines of CUDA C++ or PTX that a kernel's instructions come from.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith::ide {

struct FileLine {
  std::string path;
  uint32_t line = 0;  // from 1; 0 is none

  friend auto operator<=>(const FileLine&, const FileLine&) = default;
};

// The instructions from one `.loc` or `.ptx_line` to the next.
struct PlaceRun {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<FileLine> places;  // the line itself, then each call that it was inlined at
  uint32_t ptx_line = 0;
};

// They cover the kernel. Files have the names that `.loc` gives them.
std::vector<PlaceRun> place_runs(const Kernel& kernel);
// The places of one instruction, from the nearest of those annotations that the kernel is said to have.
PlaceRun place_run_at(const Kernel& kernel, uint32_t index, bool has_locs, bool has_ptx_lines);

// Turns those names into paths.
class PlaceResolver {
 public:
  // `compiled` is the .cu or .ptx file, if that is known.
  PlaceResolver(std::string compiled, std::function<std::string(const std::string& name)> path_of)
      : compiled_(std::move(compiled)), path_of_(std::move(path_of)) {}

  // The most telling first: the line of a .ptx file, then the user's own lines from the innermost out, and
  // last those of the toolkit's headers.
  std::vector<FileLine> places(const PlaceRun& run);

 private:
  struct File {
    std::string path;
    bool is_own = false;
  };

  std::string compiled_;
  std::function<std::string(const std::string&)> path_of_;
  std::map<std::string, File> files_;  // by name
};

}  // namespace warpsmith::ide
