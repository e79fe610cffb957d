#include "core/isa/queues.hpp"

namespace warpsmith {

bool reads_late(const Traits& traits, RegisterFile file) {
  return file == RegisterFile::general || (file == RegisterFile::uniform && traits.queue == Queue::tensor);
}

bool is_ordered(const Traits& first, bool first_writes, const Traits& second, bool second_writes) {
  if (first.queue == Queue::none || first.queue != second.queue) return false;
  if (!first_writes) return true;
  // The matrix unit hands one instruction's result to the next by itself.
  if (!second_writes) return first.queue == Queue::tensor && first.accumulates && second.accumulates;
  return first.writes_in_order && second.writes_in_order;
}

bool is_drained(const Traits&, bool, const Traits&) { return false; }

}  // namespace warpsmith
