#include "core/values/environment.hpp"

#include <cstring>

#include "core/machine/chip.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

// The linker puts the addresses of `__device__` variables in this bank.
constexpr int address_bank = 4;
constexpr int first_variable_region = 200;

}  // namespace

Environment::Environment(const Kernel& kernel, const Launch& launch, uint32_t stand_in)
    : grid_(launch.grid.value_or(Dimensions{1, 1, 1})),
      block_(launch.block.value_or(Dimensions{1, 1, 1})),
      unknown_{stand_in},
      buffers_(launch.buffers) {
  const Chip& facts = chip(kernel.arch);
  set(facts.stack_top_constant, stack_top);
  for (const auto& [offset, region] : {std::pair(facts.shared_window_constant, shared_region),
                                       std::pair(facts.local_window_constant, local_region)}) {
    if (offset != 0) set(offset, static_cast<uint32_t>(region_start(region) >> 32));
  }
  if (facts.shared_window_constant != 0) set(facts.shared_start_constant, 0);
  set(facts.local_start_constant, 0);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    set(launch_size_offset(kernel.arch, axis), block_[axis]);
    set(launch_size_offset(kernel.arch, 3 + axis), grid_[axis]);
  }

  std::string bytes = launch.parameters.value_or("");
  bytes.resize((bytes.size() + 3) / 4 * 4);
  buffers_.resize(std::min<size_t>(buffers_.size(), first_variable_region - 1));
  for (size_t number = 0; number < buffers_.size(); ++number) {
    const uint64_t address = region_start(static_cast<int>(number) + 1);
    if (buffers_[number].offset + sizeof address <= bytes.size())
      std::memcpy(&bytes[buffers_[number].offset], &address, sizeof address);
  }
  const uint32_t base = std::min(parameter_base(kernel), uint32_t{UINT16_MAX});
  for (uint32_t offset = 0; offset < bytes.size(); offset += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes[offset], sizeof word);
    set(base + offset, word);
  }
}

void Environment::set(uint32_t offset, uint32_t value) {
  bank_.resize(std::max<size_t>(bank_.size(), offset / 4 + 1), unknown_);
  bank_[offset / 4] = {value, true};
}

ConstantWord Environment::constant(int bank, uint32_t offset) const {
  if (bank == 0) return offset / 4 < bank_.size() ? bank_[offset / 4] : unknown_;
  if (bank != address_bank) return {};
  const uint64_t address = region_start(
      first_variable_region + static_cast<int>(offset / 8 % (shared_region - first_variable_region)));
  return {static_cast<uint32_t>(offset % 8 < 4 ? address : address >> 32), true};
}

}  // namespace warpsmith
