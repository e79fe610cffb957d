// Remembers what a row of steps does as a whole, where no guess and no other warp has a part in it.
#pragma once

#include "core/values/sync/recorder.hpp"

namespace warpsmith::sync {

class Passages {
 public:
  Passages(const Slice& slice, MemoWarp& warp, Recorder& recorder)
      : slice_(slice), warp_(warp), recorder_(recorder), outcomes_(slice.steps.size() / 4) {}

  // Of the steps [first, end). Returns its number.
  uint32_t add(uint32_t first, uint32_t end);
  // For all lanes. `run_steps()` is called only if the passage has not run with these inputs before. Returns
  // whether it has accessed memory.
  template <class RunSteps>
  bool run(uint32_t number, RunSteps run_steps) {
    const Passage& passage = passages_[number];
    Digest key = extended(number, 1);
    for (const Slot slot : inputs_of(passage)) key = extended(key, warp_[slot].digest);
    const Outcome* known = outcomes_.find(key);
    if (known == nullptr) return !keep(passage, key, recorder_.keep_part(run_steps)).part.empty();
    const Value* value = values_.data() + known->first_value;
    for (const Slot slot : outputs_of(passage)) warp_.write(slot, *value++);
    recorder_.add(known->part);
    return !known->part.empty();
  }

  size_t memo_size() const { return values_.size(); }
  void forget_outcomes();

 private:
  struct Passage {
    uint32_t first_input = 0, first_output = 0, end = 0;  // in `slots_`
  };
  struct Outcome {
    uint32_t first_value = 0;
    Recorder::Part part;
  };

  std::span<const Slot> inputs_of(const Passage& passage) const {
    return {slots_.data() + passage.first_input, slots_.data() + passage.first_output};
  }
  std::span<const Slot> outputs_of(const Passage& passage) const {
    return {slots_.data() + passage.first_output, slots_.data() + passage.end};
  }
  const Outcome& keep(const Passage& passage, Digest key, const Recorder::Part& part);

  const Slice& slice_;
  MemoWarp& warp_;
  Recorder& recorder_;
  std::vector<Passage> passages_;
  std::vector<Slot> slots_;
  // By slot: the last passage that has read or written it, and the last that has written it, from 1.
  std::array<uint32_t, slot_count> used_{}, written_{};
  DigestMap<Outcome> outcomes_;
  std::vector<Value> values_;
};

}  // namespace warpsmith::sync
