// What a kernel finds around it in one launch: its constants, its special registers and its buffers.
#pragma once

#include <vector>

#include "core/program/kernel.hpp"
#include "core/values/launch.hpp"

namespace warpsmith {

// Each buffer gets an address range of its own, so an address tells which buffer it points into.
constexpr int region_count = 256, shared_region = 254, local_region = 255;
constexpr int region_of(uint64_t address) { return static_cast<int>(address >> 40) % region_count; }
// It leaves room below, for negative offsets.
constexpr uint64_t region_start(int region) {
  return static_cast<uint64_t>(region) << 40 | uint64_t{1} << 32;
}
// Where the stack pointer starts.
constexpr uint32_t stack_top = 0xfffdc0;

constexpr uint64_t volume(const Dimensions& sizes) { return uint64_t{sizes[0]} * sizes[1] * sizes[2]; }

struct ConstantWord {
  uint32_t value = 0;
  bool known = false;
};

class Environment {
 public:
  // `stand_in` serves for each constant of bank 0 that the launch does not give.
  Environment(const Kernel& kernel, const Launch& launch, uint32_t stand_in = 0);

  const Dimensions& grid() const { return grid_; }
  const Dimensions& block() const { return block_; }
  // The word that holds that byte.
  ConstantWord constant(int bank, uint32_t offset) const;
  // Null if the launch does not describe one there.
  const LaunchBuffer* buffer(int region) const {
    return region >= 1 && region <= std::ssize(buffers_) ? &buffers_[region - 1] : nullptr;
  }

 private:
  void set(uint32_t offset, uint32_t value);

  Dimensions grid_;
  Dimensions block_;
  ConstantWord unknown_;
  std::vector<ConstantWord> bank_;
  std::vector<LaunchBuffer> buffers_;
};

}  // namespace warpsmith
