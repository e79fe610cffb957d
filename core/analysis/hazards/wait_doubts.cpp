#include "core/analysis/hazards/wait_doubts.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t very_far = 512;  // instructions

}  // namespace

bool is_doubtful(const Steps& steps, const Pending& entry, uint32_t index, const Access& access) {
  // Hand-written Maxwell kernels leave a conversion without a scoreboard if its use is far away.
  constexpr uint32_t far = 48;
  const bool is_far = index <= entry.producer || index - entry.producer >= far;
  const Step& producer = steps[entry.producer];
  if (is_far && producer.sets() == 0 && chip(steps.kernel.arch).loose_hand_scheduling &&
      producer.traits->queue == Queue::special)
    return true;
  // For Blackwell, ptxas sometimes outwaits a DMMA with thousands of cycles of padding.
  if (index >= entry.producer + very_far &&
      steps.flow.block_of[index] == steps.flow.block_of[entry.producer] &&
      steps[entry.producer].traits->queue == Queue::fp64) {
    return true;
  }
  // In loops, it sometimes counts down to the DMMA before, and leaves the last one to the time that passes.
  const bool left_block =
      index <= entry.producer || steps.flow.block_of[index] != steps.flow.block_of[entry.producer];
  if (is_far && left_block && producer.traits->queue == Queue::fp64 && producer.traits->accumulates)
    return true;
  const Step& step = steps[index];
  if (entry.guessed || !access.write) return entry.guessed;
  // Two guarded writers of a register usually exclude each other, by values that we cannot see.
  return entry.branched || (entry.write && steps[entry.producer].guard.exists() && step.guard.exists() &&
                            entry.guard != step.guard);
}

DoubtFilter::DoubtFilter(const Steps& steps) : steps_(steps), awaited_soon_(steps.size()) {
  for (const Block& block : steps.flow.blocks) {
    uint8_t waits = 0;
    for (uint32_t index = block.end; index-- > block.begin;) {
      const Step& step = steps[index];
      awaited_soon_[index] = waits;
      waits = step.waits.mask | (step.traits->effect == Effect::pinned ? 0 : waits);
    }
  }
}

bool DoubtFilter::may_be_doubted(uint32_t index, bool write) const {
  const Step& producer = steps_[index];
  const Traits& traits = *producer.traits;
  if (producer.guard.exists() || !flow_.exact) return true;
  const uint8_t cover = !traits.variable_latency ? 0
                        : write                  ? scoreboard_bit(producer.control.write_scoreboard)
                                                 : producer.sets();
  if (traits.queue == Queue::special) return chip_.loose_hand_scheduling && cover == 0;
  if (traits.queue == Queue::fp64 &&
      (traits.accumulates || index + very_far < flow_.blocks[flow_.block_of[index]].end))
    return true;
  return counts_barriers(traits, write) && (cover & awaited_soon_[index]) == 0;
}

}  // namespace warpsmith
