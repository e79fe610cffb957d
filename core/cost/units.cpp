// Where FP32 can issue in every cycle, two units take turns. Only the first also multiplies integers, and
// half precision takes up both.
#include "core/cost/units.hpp"

#include "core/isa/chip_range.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {
namespace {

constexpr auto first_fma = static_cast<size_t>(Pipe::fma);

}  // namespace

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

uint32_t Units::free_from(const Traits& kind, uint32_t ready) const {
  if (kind.pipe == Pipe::none) return ready;
  const uint32_t own = free_[static_cast<size_t>(kind.pipe)];
  if (takes_turns(kind)) return std::max(ready, std::min(own, second_fma_free_));
  return takes_both(kind) ? std::max({ready, own, free_[first_fma], second_fma_free_}) : std::max(ready, own);
}

void Units::claim(const Traits& kind, uint32_t start, int cycles) {
  if (takes_turns(kind)) {
    (second_fma_free_ <= start ? second_fma_free_ : free_[first_fma]) = start + 2;
    return;
  }
  free_[static_cast<size_t>(kind.pipe)] = start + cycles;
  if (takes_both(kind)) free_[first_fma] = second_fma_free_ = start + cycles;
}

}  // namespace warpsmith
