#include "core/values/sync/passages.hpp"

namespace warpsmith::sync {

uint32_t Passages::add(uint32_t first, uint32_t end) {
  Passage& passage = passages_.emplace_back();
  const auto mark = static_cast<uint32_t>(passages_.size());
  passage.first_input = slots_.size();
  const auto read = [&](Slot slot) {
    if (std::exchange(used_[slot], mark) != mark) slots_.push_back(slot);
  };
  for (uint32_t step = first; step < end; ++step) {
    for (const Slot slot : recorder_.inputs_of(step)) read(slot);
    for (const Slot slot : slice_.slots_in(slice_.steps[step].inputs)) read(slot);
    for (const Slot slot : slice_.slots_in(slice_.steps[step].outputs)) used_[slot] = mark;
  }
  passage.first_output = slots_.size();
  for (uint32_t step = first; step < end; ++step) {
    for (const Slot slot : slice_.slots_in(slice_.steps[step].outputs)) {
      if (std::exchange(written_[slot], mark) != mark) slots_.push_back(slot);
    }
  }
  passage.end = slots_.size();
  return mark - 1;
}

const Passages::Outcome& Passages::keep(const Passage& passage, Digest key, const Recorder::Part& part) {
  const auto first = static_cast<uint32_t>(values_.size());
  for (const Slot slot : outputs_of(passage)) values_.push_back(warp_[slot]);
  return outcomes_.insert(key, {first, part});
}

void Passages::forget_outcomes() {
  outcomes_.clear();
  values_.clear();
}

}  // namespace warpsmith::sync
