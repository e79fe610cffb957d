#include "core/machine/queues.hpp"

namespace warpsmith {
namespace {

// These two fetch their sources in one order, and part only then.
bool is_memory(Queue queue) { return queue == Queue::shared || queue == Queue::global; }

}  // namespace

bool is_ordered(const Traits& first, bool first_writes, const Traits& second, bool second_writes) {
  // A group outside the queues can still keep its own results in order.
  if (first.queue == Queue::none)
    return first.group_id == second.group_id && first.writes_in_order && second_writes;
  if (first.queue != second.queue) return !first_writes && is_memory(first.queue) && is_memory(second.queue);
  if (!first_writes) return true;
  // The matrix unit hands one instruction's result to the next by itself.
  if (!second_writes) return first.queue == Queue::tensor && first.accumulates && second.accumulates;
  return first.writes_in_order && second.writes_in_order;
}

// A BAR that blocks follows the warp's memory instructions through their queues.
bool drains_reads(const Traits& first, const Traits& second) {
  return second.effect == Effect::pinned && second.queue == Queue::shared && is_memory(first.queue);
}

}  // namespace warpsmith
