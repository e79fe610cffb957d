#include "core/cost/occupancy.hpp"

#include <algorithm>

#include "core/machine/chip.hpp"
#include "core/machine/register_count.hpp"

namespace warpsmith {
namespace {

constexpr int warp_size = 32;
constexpr int most_block_warps = 32;

uint32_t round_up(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit * unit; }

int warps_by_registers(Arch arch, int registers) {
  constexpr int file_size = 64 * 1024;
  const int partitions = chip(arch).register_partitions;
  const auto per_warp = static_cast<int>(round_up(std::max(registers, 1) * warp_size, 256));
  return file_size / partitions / per_warp * partitions;
}

Occupancy occupancy_with(Arch arch, int registers, uint32_t shared_bytes, int block_warps) {
  const Chip& limits = chip(arch);
  int blocks = limits.resident_warps / block_warps;
  std::string_view limit;
  const auto bound = [&](int most, std::string_view cause) {
    if (most >= blocks) return;
    blocks = most;
    limit = cause;
  };
  bound(warps_by_registers(arch, registers) / block_warps, "registers");
  const uint32_t block_bytes =
      round_up(std::min(shared_bytes, 1U << 30) + limits.system_shared_bytes, limits.shared_granule);
  if (block_bytes > 0) bound(static_cast<int>(limits.shared_kb * 1024 / block_bytes), "shared memory");
  bound(limits.resident_blocks, "blocks");
  return {blocks * block_warps, limits.resident_warps, limit};
}

}  // namespace

int register_count(const Kernel& kernel, const AccessTable& accesses) {
  return kernel.registers.value_or(registers_needed(kernel.arch, registers_reached(accesses.all())));
}

Occupancy occupancy(Arch arch, int registers, uint32_t shared_bytes, std::optional<int> block_threads) {
  if (block_threads) {
    const int warps = std::clamp((*block_threads + warp_size - 1) / warp_size, 1, most_block_warps);
    return occupancy_with(arch, registers, shared_bytes, warps);
  }
  Occupancy best = occupancy_with(arch, registers, shared_bytes, most_block_warps);
  for (int warps = most_block_warps - 1; warps >= 1; --warps) {
    const Occupancy other = occupancy_with(arch, registers, shared_bytes, warps);
    if (other.warps > best.warps) best = other;
  }
  return best;
}

}  // namespace warpsmith
