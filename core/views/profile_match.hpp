// Whether a table of a profile was measured on a kernel's code.
#pragma once

#include "core/analysis/kernel_analysis.hpp"
#include "core/views/profile_table.hpp"

namespace warpsmith {

// Nsight Compute shortens C++ names, so only the function's own name counts. A missing name fits any.
bool names_kernel(const ProfileTable& table, std::string_view symbol);

struct CodeDifference {
  size_t instruction = 0;  // how many came before it
  std::string text;        // for people
};
// The first, or none if the table's rows are the kernel's instructions, in order. What loading changes does
// not count: code addresses, and the numbers that relocations fill in.
std::optional<CodeDifference> code_difference(const ProfileTable& table, const KernelAnalysis& analysis);

}  // namespace warpsmith
