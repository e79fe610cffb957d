// The registers of a warp that runs a slice again and again.
//
// Walks repeat most of their arithmetic. So a register holds a digest of its value, and a step is evaluated
// only when the digests of its inputs are new to it.
#pragma once

#include <deque>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/numbering.hpp"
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
  bool is_uniform() const { return digest % 2 == 0; }
};

constexpr Value unknown_value = Value::of(0, 0);

// Digests are as good as random, so a key needs no more mixing than this.
constexpr Digest extended(Digest key, Digest part) { return key * 0xd6e8feb86659fd93 + part; }

class MemoWarp {
 public:
  // A Location, a slot of the stack, or one of these.
  using Slot = uint16_t;
  static constexpr Slot first_flag_slot = Warp::first_stack_slot + Warp::stack_slots,
                        warp_slot = first_flag_slot + flag_count;
  static constexpr Slot slot_of(FlagUse use) { return first_flag_slot + use.flag; }
  template <class Visit>
  static void for_each_slot(const Input& source, Visit visit) {
    if (source.kind == Input::Kind::special) visit(warp_slot);
    if (source.kind != Input::Kind::reg || source.value + 1 >= first_predicate_location) return;
    visit(static_cast<Slot>(source.value));
    if (source.pair) visit(static_cast<Slot>(source.value + 1));
  }

  MemoWarp(const Slice& slice, const Environment& environment);

  // Returns the lanes that hold threads.
  LaneMask start(uint32_t warp_index);
  // No Value of an earlier walk may be used after this.
  void forget_all();
  size_t memo_size() const { return results_.size(); }

  const Value& operator[](Slot slot) const { return values_[slot]; }
  Flag flag(FlagUse use) const {
    const Value& own = values_[slot_of(use)];
    return {use.negated ? ~own.word : own.word, own.known};
  }
  void write(Slot slot, const Value& value, LaneMask lanes) {
    values_[slot] = lanes == all_lanes ? value : blend(slot, value, lanes);
  }
  void write_flag(uint8_t number, Flag value, LaneMask lanes);

  // Runs a step that touches no memory, as Warp::execute() does.
  void execute(uint32_t step, LaneMask lanes) {
    const Recipe& recipe = recipes_[step];
    if (!recipe.is_narrow || lanes != all_lanes) return execute_wide(step, lanes);
    Digest key = step;
    for (const Slot slot : recipe.inputs) key = extended(key, values_[slot].digest);
    const std::optional<uint32_t> number = keys_.find(key);
    values_[recipe.output] = number ? results_[*number] : learn_narrow(step, key);
  }
  void access_stack(const Operation& operation, LaneMask lanes);

  // For what needs the words of each lane. The evaluator holds only what has been shown to it.
  const Warp& evaluator() const { return evaluator_; }
  void show(Slot slot, const Value& value) {
    if (shown_[slot] != value.digest) copy_in(slot, value);
  }
  LaneAddresses addresses(const Address& address);
  Lanes read(const Input& source);

 private:
  struct Recipe {
    // A narrow step has one output and at most three inputs.
    std::array<Slot, 3> inputs{slot_of({}), slot_of({}), slot_of({})};
    Slot output = 0;
    uint32_t first = 0;  // in `slots_`: the inputs, and then the outputs
    uint16_t input_count = 0;
    uint8_t output_count = 0;
    bool is_narrow = false;
  };

  void add_recipe(const Step& step);
  std::span<const Slot> inputs_of(const Recipe& recipe) const {
    return {slots_.data() + recipe.first, recipe.input_count};
  }
  std::span<const Slot> outputs_of(const Recipe& recipe) const {
    return {slots_.data() + recipe.first + recipe.input_count, recipe.output_count};
  }
  Value learn_narrow(uint32_t step, Digest key);
  void execute_wide(uint32_t step, LaneMask lanes);
  void evaluate(uint32_t step, LaneMask lanes);
  Value blend(Slot slot, const Value& value, LaneMask lanes);
  void forget_stack();
  void copy_in(Slot slot, const Value& value);
  Value copy_out(Slot slot, bool keeps_stand_ins);
  void put_lanes(const Value& value, Lanes& lanes) const;

  const Slice& slice_;
  Warp evaluator_;
  std::vector<Recipe> recipes_;  // by step
  std::vector<Slot> slots_;
  std::vector<Slot> written_;  // the registers that a walk may change
  std::array<Value, warp_slot + 1> values_;
  std::array<Digest, warp_slot + 1> shown_{};
  Numbering<Digest> keys_;
  // By key. For a step that is not narrow, its word is where they begin in `wide_results_`.
  std::vector<Value> results_;
  std::vector<Value> wide_results_;
  std::deque<LaneWords> words_;
};

}  // namespace warpsmith::sync
