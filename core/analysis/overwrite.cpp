#include "core/analysis/overwrite.hpp"

#include <algorithm>

namespace warpsmith {

bool touches(const Kernel& kernel, const AccessTable& accesses, uint32_t index, Location location,
             bool write) {
  return std::ranges::any_of(accesses[index], [&](const Access& access) {
    return access.write == write &&
           location - location_of(kernel, kernel.instructions[index], access) < access.count;
  });
}

bool overwrites(const Kernel& kernel, const AccessTable& accesses, uint32_t index, uint32_t block_end,
                Location location) {
  const Guard guard = kernel.instructions[index].guard;
  if (guard.reg.is_constant()) return guard.always();
  constexpr uint32_t reach = 64;  // keeps the analysis linear
  const Guard opposite{guard.reg, !guard.negated};
  for (uint32_t next = index + 1; next < std::min(block_end, index + reach); ++next) {
    if (touches(kernel, accesses, next - 1, location_of(guard.reg), true)) return false;
    const Guard next_guard = kernel.instructions[next].guard;
    if (next_guard != guard && touches(kernel, accesses, next, location, false)) return false;
    if (next_guard == opposite && touches(kernel, accesses, next, location, true)) return true;
  }
  return false;
}

}  // namespace warpsmith
