// The little that the slicer needs to know of most instructions. It saves decoding them, and reading them
// more than once.
#pragma once

#include "core/analysis/kernel_analysis.hpp"
#include "core/machine/timing.hpp"
#include "core/values/environment.hpp"

namespace warpsmith::sync {

struct Outline {
  // The slot of RZ, which nothing writes.
  static constexpr uint16_t no_source = Register::constant;

  uint32_t flags = 0;           // that it writes
  uint16_t first = 0, end = 0;  // the registers that it writes
  // Registers without which its results cannot be known.
  std::array<uint16_t, 3> sources{no_source, no_source, no_source};
  ScoreboardWaits waits;
  MemorySpace space = MemorySpace::none;
  bool may_have_role = false;
  bool guarded = false;
  // A parameter or loaded data is among its sources on every path, so its other registers do not matter.
  bool blind = false;
};

// By instruction.
std::vector<Outline> find_outlines(const KernelAnalysis& analysis, const Environment& environment);

}  // namespace warpsmith::sync
