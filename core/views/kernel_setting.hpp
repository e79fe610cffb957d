// What decides a kernel's behaviour beside its instructions: bounds, stack, constants and relocations. It has
// one spelling, whether it comes from a source or a cubin.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/cubin/cubin.hpp"

namespace warpsmith {

struct BlockText {
  std::vector<std::string> lines;
  std::string digest;  // of content that is too large for them; empty if it is not known
};
using BlockTexts = std::map<std::string, BlockText>;

struct KernelSetting {
  std::vector<std::string> attributes;
  std::optional<int> registers;  // where the count does not follow from the code
  BlockTexts own_data;
  // That of its cubin. Empty if the kernel uses none, or its source does not hold it.
  std::optional<BlockTexts> shared_data;
  std::map<uint32_t, std::string> relocations;  // by the instruction's index
};

KernelSetting setting_of(const Cubin& cubin, size_t kernel);
// Empty for a listing or a maxas source, which says none of it.
std::optional<KernelSetting> setting_of(const Kernel& kernel,
                                        const std::vector<Directive>& program_directives);

// The lines that differ, each after `-` or `+`. Relocations are left to the comparison of the code.
std::string setting_changes(const KernelSetting& before, const KernelSetting& after, bool ignore_registers);

}  // namespace warpsmith
