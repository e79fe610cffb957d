#include "core/cost/occupancy.hpp"

#include <algorithm>

#include "core/cubin/code_facts.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/register_count.hpp"

namespace warpsmith {
namespace {

constexpr int warp_size = 32;
constexpr int most_block_warps = 32;

uint32_t round_up(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit * unit; }

int blocks_by_registers(const Chip& limits, int registers, int block_warps) {
  constexpr int file_size = 64 * 1024;
  const int partitions = limits.register_partitions;
  const auto per_warp = static_cast<int>(round_up(std::max(registers, 1) * warp_size, 256));
  if (per_warp * static_cast<int>(round_up(block_warps, partitions)) > limits.block_registers) return 0;
  return file_size / partitions / per_warp * partitions / block_warps;
}

Occupancy occupancy_with(const Chip& limits, const BlockNeeds& needs, int block_warps) {
  int blocks = limits.resident_warps / block_warps;
  std::string_view limit;
  const auto bound = [&](int most, std::string_view cause) {
    if (most >= blocks) return;
    blocks = most;
    limit = cause;
  };
  bound(blocks_by_registers(limits, needs.registers, block_warps), "registers");
  const uint32_t block_bytes =
      round_up(std::min(needs.shared_bytes, 1U << 30) + limits.system_shared_bytes, limits.shared_granule);
  if (block_bytes > 0) bound(static_cast<int>(limits.shared_kb * 1024 / block_bytes), "shared memory");
  bound(limits.resident_blocks, "blocks");
  if (needs.barriers > 0 && limits.resident_barriers > 0)
    bound(limits.resident_barriers / needs.barriers, "barriers");
  return {blocks * block_warps, limits.resident_warps, limit, blocks};
}

int warps_of(int threads) { return std::clamp((threads + warp_size - 1) / warp_size, 1, most_block_warps); }

}  // namespace

int register_count(const Kernel& kernel, const AccessTable& accesses) {
  if (kernel.registers) return *kernel.registers;
  constexpr uint64_t most = 255;
  const uint64_t needed = registers_needed(kernel.arch, registers_reached(accesses.all()));
  return static_cast<int>(std::min(std::max(needed, stated_resources(kernel).least_registers.value), most));
}

BlockNeeds block_needs(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  const Resources resources = stated_resources(kernel);
  BlockNeeds needs{register_count(kernel, analysis.accesses()), kernel.shared_bytes.value_or(0)};
  if (resources.block_threads.value != 0)
    needs.most_threads =
        static_cast<int>(std::min<uint64_t>(resources.block_threads.value, needs.most_threads));
  if (resources.required_block) needs.threads = needs.most_threads;
  needs.barriers = resources.barriers ? *resources.barriers : code_facts(kernel).usual_barriers();
  return needs;
}

Occupancy occupancy(Arch arch, const BlockNeeds& needs) {
  Occupancy best = occupancy_with(chip(arch), needs, warps_of(needs.threads.value_or(needs.most_threads)));
  for (int warps = needs.threads ? 0 : warps_of(needs.most_threads) - 1; warps >= 1; --warps) {
    const Occupancy other = occupancy_with(chip(arch), needs, warps);
    if (other.warps > best.warps) best = other;
  }
  return best;
}

}  // namespace warpsmith
