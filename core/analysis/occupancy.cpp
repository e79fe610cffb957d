#include "core/analysis/occupancy.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

// One multiprocessor, from the technical specifications of the CUDA C++ Programming Guide.
struct Multiprocessor {
  int warps;
  int blocks;
  uint32_t shared_kb;
};

Multiprocessor multiprocessor(Arch arch) {
  switch (arch.sm) {
    case 52:
    case 61:
    case 70:
    case 72:
      return {64, 32, 96};
    case 75:
      return {32, 16, 64};
    case 80:
      return {64, 32, 164};
    case 86:
    case 88:
      return {48, 16, 100};
    case 87:
      return {48, 16, 164};
    case 89:
    case 120:
    case 121:
      return {48, 24, 100};
    case 90:
    case 100:
    case 103:
      return {64, 32, 228};
    case 101:
    case 110:
      return {48, 24, 228};
    default:
      return {64, 32, 64};
  }
}

constexpr int warp_size = 32;
constexpr int most_block_warps = 32;

uint32_t round_up(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit * unit; }

int warps_by_registers(Arch arch, int registers) {
  constexpr int file_size = 64 * 1024;
  const int partitions = arch.sm == 60 ? 2 : 4;
  const auto per_warp = static_cast<int>(round_up(std::max(registers, 1) * warp_size, 256));
  return file_size / partitions / per_warp * partitions;
}

Occupancy occupancy_with(Arch arch, int registers, uint32_t shared_bytes, int block_warps) {
  const Multiprocessor chip = multiprocessor(arch);
  int blocks = chip.warps / block_warps;
  std::string_view limit;
  const auto bound = [&](int most, std::string_view cause) {
    if (most >= blocks) return;
    blocks = most;
    limit = cause;
  };
  bound(warps_by_registers(arch, registers) / block_warps, "registers");
  // From sm_80 the system takes 1 KB of each block's shared memory.
  const uint32_t block_bytes = arch.sm >= 80 ? round_up(std::min(shared_bytes, 1U << 30) + 1024, 128)
                                             : round_up(std::min(shared_bytes, 1U << 30), 256);
  if (block_bytes > 0) bound(static_cast<int>(chip.shared_kb * 1024 / block_bytes), "shared memory");
  bound(chip.blocks, "blocks");
  return {blocks * block_warps, chip.warps, limit};
}

}  // namespace

int reserved_registers(Arch arch) { return arch.wide() ? 2 : 0; }

int register_count(const Kernel& kernel, const AccessTable& accesses) {
  if (kernel.registers) return *kernel.registers;
  int used = 0;
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    for (const Access& access : accesses[index]) {
      if (access.first.file == RegisterFile::general)
        used = std::max(used, access.first.number + access.count);
    }
  }
  return used + reserved_registers(kernel.arch);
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
