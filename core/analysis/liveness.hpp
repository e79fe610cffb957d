// Which values are live where, for registers of every file and for named registers without a number.
//
// Liveness is by instruction order. That a load writes late, or a store reads late, is the business of
// scoreboards. A guarded write leaves the old value live, unless the block also writes it under the opposite
// guard, or it is read only in that block and under the same guard. A location that no write can have reached
// is not live.
#pragma once

#include <functional>
#include <vector>

#include "core/analysis/locations.hpp"

namespace warpsmith {

struct FlowGraph;

// A read that no write can reach, on any path from the kernel's start.
struct UnwrittenRead {
  uint32_t instruction = 0;
  Access access;
  Location location = 0;
};

// Keeps references to its arguments.
class Liveness {
 public:
  Liveness(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow);

  // Calls visit(index, live) for every instruction, last to first, with what is live just after it. What the
  // instruction writes interferes with all of that.
  void walk(const std::function<void(uint32_t, const LocationSet&)>& visit) const;
  // For each instruction, the general registers in use: live after it, or written by it.
  std::vector<uint16_t> pressure() const;

 private:
  const Kernel& kernel_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
  LocationSet sure_;                         // to be written wherever they are live
  std::vector<LocationSet> written_before_;  // by block; without those
  std::vector<LocationSet> live_after_;      // by block
};

// In order. Cheaper than Liveness. An instruction whose effects are unknown counts as writing nothing.
std::vector<UnwrittenRead> unwritten_reads(const Kernel& kernel, const AccessTable& accesses,
                                           const FlowGraph& flow);

}  // namespace warpsmith
