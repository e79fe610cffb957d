// When each unit of one scheduler can take its next instruction.
#pragma once

#include <algorithm>
#include <array>

#include "core/machine/traits.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

// The cycles for which the instruction keeps its unit busy.
int unit_cycles(const Traits& kind, const Instruction& instruction);

class Units {
 public:
  explicit Units(Arch arch);

  // The first cycle from `ready` on in which the unit is free.
  uint32_t free_from(const Traits& kind, uint32_t ready) const;
  // Keeps the unit busy for `cycles` from `start`, which free_from() gave.
  void claim(const Traits& kind, uint32_t start, int cycles);

 private:
  static constexpr auto first_fma = static_cast<size_t>(Pipe::fma);

  bool takes_turns(const Traits& kind) const { return kind.pipe == Pipe::fma && kind.issue_interval == 1; }
  bool takes_both(const Traits& kind) const { return kind.pipe == Pipe::fp16 && two_fma_units_; }

  bool two_fma_units_;
  std::array<uint32_t, pipe_count> free_{};
  uint32_t second_fma_free_ = 0;
};

inline uint32_t Units::free_from(const Traits& kind, uint32_t ready) const {
  if (kind.pipe == Pipe::none) return ready;
  const uint32_t own = free_[static_cast<size_t>(kind.pipe)];
  if (takes_turns(kind)) return std::max(ready, std::min(own, second_fma_free_));
  return takes_both(kind) ? std::max({ready, own, free_[first_fma], second_fma_free_}) : std::max(ready, own);
}

inline void Units::claim(const Traits& kind, uint32_t start, int cycles) {
  if (takes_turns(kind)) {
    (second_fma_free_ <= start ? second_fma_free_ : free_[first_fma]) = start + 2;
    return;
  }
  free_[static_cast<size_t>(kind.pipe)] = start + cycles;
  if (takes_both(kind)) free_[first_fma] = second_fma_free_ = start + cycles;
}

}  // namespace warpsmith
