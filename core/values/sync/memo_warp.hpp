// The registers of a warp that runs a slice again and again.
//
// Walks repeat most of their arithmetic. So a register holds a digest of its value, and a step is evaluated
// only when the digests of its inputs are new to it.
#pragma once

#include <deque>

#include "core/values/sync/digest_map.hpp"
#include "core/values/sync/slice.hpp"
#include "core/values/warp_memory.hpp"

namespace warpsmith::sync {

// Of a register or a flag, in all lanes.
struct Value {
  Digest digest = 0;  // odd if the lanes differ
  uint32_t word = 0;  // the lanes in which a flag is set; or if the lanes differ, where their words are kept
  LaneMask known = 0;

  static constexpr Value of(uint32_t word, LaneMask known) {
    return {warpsmith::digest(known, word) << 1, word, known};
  }
  static constexpr Value of(Flag flag) { return of(flag.set, flag.known); }
  bool is_uniform() const { return digest % 2 == 0; }
};

constexpr Value unknown_value = Value::of(0, 0);

class MemoWarp {
 public:
  MemoWarp(const Slice& slice, const Environment& environment);

  // Returns the lanes that hold threads.
  LaneMask start(uint32_t warp_index);
  // No Value of an earlier walk may be used after this.
  void forget_all();
  size_t memo_size() const { return results_.size(); }

  const Value& operator[](Slot slot) const { return values_[slot]; }
  Flag flag(FlagUse use) const {
    const Value& own = values_[flag_slot(use.flag)];
    return {use.negated ? ~own.word : own.word, own.known};
  }
  void write(Slot slot, const Value& value) { values_[slot] = value; }
  void write(Slot slot, const Value& value, LaneMask lanes) {
    values_[slot] = lanes == all_lanes ? value : blend(slot, value, lanes);
  }
  void write_flag(uint8_t number, Flag value, LaneMask lanes) {
    if (number < true_flag) values_[flag_slot(number)] = Value::of(flag({number}).with(value, lanes));
  }

  // Runs a step that touches no memory, as Warp::execute() does.
  void execute(uint32_t step, LaneMask lanes) {
    Recipe& recipe = recipes_[step];
    if (recipe.output == no_output || lanes != all_lanes) return execute_wide(step, lanes);
    const auto [a, b, c] = recipe.inputs;
    const Digest key =
        extended(extended(extended(step, values_[a].digest), values_[b].digest), values_[c].digest);
    if (key != recipe.last_key) recall(step, key);
    values_[recipe.output] = recipe.last_result;
  }
  // Of the first of those lanes, within the window of shared or local memory.
  uint32_t first_address(const Address& address, LaneMask lanes) const;
  void access_stack(const Operation& operation, LaneMask lanes);

  // For what needs the words of each lane. The evaluator holds only what has been shown to it.
  const Warp& evaluator() const { return evaluator_; }
  void show(Slot slot, const Value& value) {
    if (shown_[slot] != value.digest) copy_in(slot, value);
  }
  Lanes read(const Input& source);

 private:
  static constexpr Slot always = flag_slot(true_flag), no_output = always;
  // The words of the stack follow the other slots.
  static constexpr Slot stack_slot(Location location) {
    return location - Warp::first_stack_slot + slot_count;
  }

  // Of a step with one output and at most three inputs, as most are.
  struct Recipe {
    std::array<Slot, 3> inputs{always, always, always};
    Slot output = no_output;
    Digest last_key = 0;
    Value last_result;
  };

  void recall(uint32_t step, Digest key);
  void execute_wide(uint32_t step, LaneMask lanes);
  void evaluate(const Step& step, LaneMask lanes);
  Value blend(Slot slot, const Value& value, LaneMask lanes);
  LaneAddresses addresses(const Address& address);
  std::span<Value> stack();
  void forget_stack();
  void copy_in(Slot slot, const Value& value);
  Value copy_out(Slot slot, bool keeps_stand_ins);
  void put_lanes(const Value& value, Lanes& lanes) const;

  const Slice& slice_;
  Warp evaluator_;
  std::vector<Recipe> recipes_;  // by step
  std::vector<Slot> written_;    // the registers that a walk may change
  std::array<Value, slot_count + Warp::stack_slots> values_;
  std::array<Digest, slot_count> shown_{};
  // For a step that has no recipe, its word is where they begin in `wide_results_`.
  DigestMap<Value> results_;
  std::vector<Value> wide_results_;
  std::deque<LaneWords> words_;
};

}  // namespace warpsmith::sync
