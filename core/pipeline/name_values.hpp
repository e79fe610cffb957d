// Turns numbered code into code with names and open control codes, for `extract --names` and the editor.
#pragma once

#include <set>
#include <string>

#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith {

struct NamingOptions {
  // Of the kernel's text. Only the values that these lines mention get names, and only those that live within
  // them give up their numbers.
  std::optional<Range> selection;
  std::set<std::string> taken;  // the source's other names
};

struct NamedKernel {
  // The same instructions with names in their terms, for printing with `register_names`. Where any name is
  // `auto`, `registers` keeps the occupancy.
  Kernel kernel;
  std::string mapping;         // the lines that declare the new names
  std::set<uint32_t> doubted;  // the instructions that keep a doubtful hazard of the original
};

// The result has been allocated, scheduled and checked once. A value for which the allocator found no
// register keeps the one that it has. Throws Error, with a clause that gives the reason, if the kernel cannot
// be named safely.
NamedKernel name_values(const KernelAnalysis& analysis, const NamingOptions& options = {});

}  // namespace warpsmith
