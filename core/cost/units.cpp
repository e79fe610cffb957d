// Where FP32 can issue in every cycle, two units take turns. Only the first also multiplies integers, and
// half precision takes up both.
#include "core/cost/units.hpp"

#include "core/isa/chip_range.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {

// A warpgroup MMA of 64xNxK takes N/2 cycles at the chip's peak, whatever the type: K grows as the type
// shrinks.
int unit_cycles(const Traits& kind, const Instruction& instruction) {
  if (kind.async != AsyncRole::warpgroup_mma) return kind.issue_interval;
  for (const Symbol modifier : instruction.modifiers) {
    if (modifier.view().starts_with("64x"))
      return std::max<int>(leading_number(modifier.view().substr(3)) / 2, kind.issue_interval);
  }
  return kind.issue_interval;
}

Units::Units(Arch arch) : two_fma_units_(chip(arch).two_fma_units) {}

}  // namespace warpsmith
