#include "core/cost/spills.hpp"

#include <map>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/cost/occupancy.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/values/operation.hpp"

namespace warpsmith {
namespace {

constexpr int most_registers = 255;

// ptxas spills only once it has used all the registers that it may.
bool has_registers_to_spare(const KernelAnalysis& analysis) {
  const Resources resources = stated_resources(analysis.kernel());
  const uint64_t registers = register_count(analysis.kernel(), analysis.accesses());
  if (registers + 2 >=
      (resources.most_registers.value == 0 ? most_registers : resources.most_registers.value))
    return false;
  // Launch bounds give a limit that is a multiple of 8, though the cubin does not record it.
  return resources.block_threads.value == 0 || registers % 8 != 0;
}

}  // namespace

// Newer cubins mark them. Elsewhere a spill is a word at a fixed place that is both stored and loaded, unless
// it may belong to an array.
std::vector<bool> find_spills(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  std::vector<bool> spills(kernel.instructions.size());
  std::vector<std::pair<uint32_t, Operation>> fixed;
  bool marked = false, indexed = false;
  for (uint32_t index = 0; index < spills.size(); ++index) {
    if (traits(kernel.arch, analysis[index]).space != MemorySpace::local) continue;
    marked |= spills[index] = analysis[index].annotation("spill") != nullptr;
    const Operation operation = decode_operation(kernel.arch, analysis[index], analysis.accesses()[index]);
    if (!operation.memory) continue;
    const Address& address = operation.memory->addresses[0];
    if (address.uniform.is_zero() &&
        (address.base.is_zero() || std::cmp_equal(address.base.value, chip(kernel.arch).stack_register)))
      fixed.emplace_back(index, operation);
    else
      indexed = true;
  }
  if (marked || fixed.empty() || (indexed && has_registers_to_spare(analysis))) return spills;

  std::map<int64_t, unsigned> effects;  // by word
  const auto words_of = [](const MemoryOperation& memory) {
    return std::pair(memory.addresses[0].offset / 4, (memory.addresses[0].offset + memory.bytes + 3) / 4);
  };
  for (const auto& [index, operation] : fixed) {
    for (auto [word, end] = words_of(*operation.memory); word < end; ++word)
      effects[word] |= operation.memory->effect == Effect::load ? 1 : 2;
  }
  for (const auto& [index, operation] : fixed)
    spills[index] = effects[words_of(*operation.memory).first] == 3;
  return spills;
}

}  // namespace warpsmith
