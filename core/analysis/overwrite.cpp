#include "core/analysis/overwrite.hpp"

#include <algorithm>

#include "core/machine/opcode_set.hpp"

namespace warpsmith {

bool touches(const Kernel& kernel, const AccessTable& accesses, uint32_t index, Location location,
             bool write) {
  return std::ranges::any_of(accesses[index], [&](const Access& access) {
    return access.write == write && location - location_of(kernel, access) < access.count;
  });
}

bool overwrites(const Kernel& kernel, const AccessTable& accesses, uint32_t index, uint32_t block_end,
                Location location) {
  const auto is_partial = [&](uint32_t at) {
    return has_trait(kernel.arch, kernel.instructions[at], Trait::keeps_part_of_result);
  };
  if (is_partial(index)) return false;
  const Guard guard = kernel.instructions[index].guard;
  if (guard.reg.is_constant()) return guard.always();
  constexpr uint32_t reach = 64;  // keeps the analysis linear
  const Location predicate = guard_location(kernel, kernel.instructions[index]);
  const uint32_t end = std::min(block_end, index + reach);
  const auto has_guard = [&](uint32_t at, bool negated) {
    const Instruction& own = kernel.instructions[at];
    return own.guard == Guard{guard.reg, negated} && guard_location(kernel, own) == predicate;
  };
  uint32_t twin = index + 1;
  while (twin < end && (!has_guard(twin, !guard.negated) || !touches(kernel, accesses, twin, location, true)))
    ++twin;
  if (twin >= end || is_partial(twin)) return false;
  for (uint32_t next = index + 1; next <= twin; ++next) {
    if (touches(kernel, accesses, next - 1, predicate, true)) return false;
    if (!has_guard(next, guard.negated) && touches(kernel, accesses, next, location, false)) return false;
  }
  return true;
}

}  // namespace warpsmith
