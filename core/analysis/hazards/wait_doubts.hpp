// Tells the missing waits that compiled or well-tried code has too, and that timing or data may rule out.
#pragma once

#include "core/analysis/hazards/pending.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {

// Whether a BAR after that access makes a later hazard doubtful.
inline bool counts_barriers(const Traits& producer, bool write) {
  return producer.queue == Queue::shared || (!write && producer.queue == Queue::global) ||
         (producer.queue == Queue::fp64 && producer.pipe == Pipe::tensor);
}

// Of the hazard between a pending access and one by the instruction `index`.
bool is_doubtful(const Steps& steps, const Pending& entry, uint32_t index, const Access& access);

// Tells for which accesses is_doubtful() can hold.
class DoubtFilter {
 public:
  explicit DoubtFilter(const Steps& steps);
  bool may_be_doubted(uint32_t index, bool write) const;

 private:
  const Steps& steps_;
  const FlowGraph& flow_ = steps_.flow;
  const Chip& chip_ = chip(steps_.kernel.arch);
  // For each instruction, the scoreboards that are waited for after it, before a BAR or the end of its block.
  std::vector<uint8_t> awaited_soon_;
};

}  // namespace warpsmith
