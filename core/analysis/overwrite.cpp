#include "core/analysis/overwrite.hpp"

#include <algorithm>

namespace warpsmith {

bool touches(const Kernel& kernel, const AccessTable& accesses, uint32_t index, Location location,
             bool write) {
  return std::ranges::any_of(accesses[index], [&](const Access& access) {
    return access.write == write && location - location_of(kernel, access) < access.count;
  });
}

bool overwrites(const Kernel& kernel, const AccessTable& accesses, uint32_t index, uint32_t block_end,
                Location location) {
  const Guard guard = kernel.instructions[index].guard;
  if (guard.reg.is_constant()) return guard.always();
  constexpr uint32_t reach = 64;  // keeps the analysis linear
  const Guard opposite{guard.reg, !guard.negated};
  const uint32_t end = std::min(block_end, index + reach);
  const auto guard_at = [&](uint32_t at) { return kernel.instructions[at].guard; };
  uint32_t twin = index + 1;
  while (twin < end && (guard_at(twin) != opposite || !touches(kernel, accesses, twin, location, true)))
    ++twin;
  if (twin >= end) return false;
  for (uint32_t next = index + 1; next <= twin; ++next) {
    if (touches(kernel, accesses, next - 1, location_of(guard.reg), true)) return false;
    if (guard_at(next) != guard && touches(kernel, accesses, next, location, false)) return false;
  }
  return true;
}

}  // namespace warpsmith
