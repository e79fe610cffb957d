// When each unit of one scheduler can take its next instruction.
#pragma once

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
  bool takes_turns(const Traits& kind) const { return kind.pipe == Pipe::fma && kind.issue_interval == 1; }
  bool takes_both(const Traits& kind) const { return kind.pipe == Pipe::fp16 && two_fma_units_; }

  bool two_fma_units_;
  std::array<uint32_t, pipe_count> free_{};
  uint32_t second_fma_free_ = 0;
};

}  // namespace warpsmith
