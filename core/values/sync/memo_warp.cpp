#include "core/values/sync/memo_warp.hpp"

#include <cstring>

namespace warpsmith::sync {
namespace {

// Compilers fill registers a part at a time, and what was there before does not count.
constexpr Value unwritten = Value::of(16 * beyond_shared_memory, all_lanes);

Value value_of(Flag flag) { return Value::of(flag.set, flag.known); }

Digest digest_of(const Lanes& value) {
  const auto pairs = std::bit_cast<std::array<uint64_t, warp_size / 2>>(value.words);
  Digest sum = 0;
  for (size_t at = 0; at < pairs.size(); at += 2) {
    const Word product = Word{pairs[at] ^ sum ^ 0x9e3779b97f4a7c15} * (pairs[at + 1] ^ 0xd6e8feb86659fd93);
    sum = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  return digest(sum, value.known) | 1;
}

}  // namespace

MemoWarp::MemoWarp(const Slice& slice, const Environment& environment)
    : slice_(slice), evaluator_(environment, Warp::UnknownFloats::computed) {
  recipes_.reserve(slice.steps.size());
  std::array<bool, first_predicate_location> written{};
  for (const Step& step : slice.steps) {
    add_recipe(step);
    for (Location word = 0; step.computes && word < step.operation->result_count; ++word)
      written[result_word(*step.operation, word)] = true;
  }
  for (size_t slot = 0; slot < written.size(); ++slot) {
    if (written[slot]) written_.push_back(slot);
  }
  values_.fill(unknown_value);
  std::fill_n(values_.begin(), written.size(), unwritten);
  values_[slot_of({})] = value_of({all_lanes, all_lanes});
}

void MemoWarp::add_recipe(const Step& step) {
  Recipe& recipe = recipes_.emplace_back();
  const Operation& operation = *step.operation;
  if (!step.computes || operation.memory) return;
  const auto add = [&](Slot slot) {
    if (slot != slot_of({})) slots_.push_back(slot);
  };
  const auto add_outputs = [&] {
    for (Location word = 0; word < operation.result_count; ++word) add(result_word(operation, word));
    for (const uint8_t flag : operation.flags) add(slot_of({flag}));
  };
  recipe.first = slots_.size();
  add(slot_of(operation.guard));
  if (is_guarded(operation)) add_outputs();
  for (const FlagUse use : operation.conditions) add(slot_of(use));
  for (const uint8_t flag : packed_flags(operation)) add(slot_of({flag}));
  for (const Input& source : operation.sources) {
    if (!step.blind && operation.op != Op::opaque) for_each_slot(source, add);
  }
  recipe.input_count = slots_.size() - recipe.first;
  add_outputs();
  recipe.output_count = std::min<size_t>(slots_.size() - recipe.first - recipe.input_count, UINT8_MAX);
  recipe.is_narrow = recipe.input_count <= recipe.inputs.size() && recipe.output_count == 1;
  if (!recipe.is_narrow) return;
  std::ranges::copy(inputs_of(recipe), recipe.inputs.begin());
  recipe.output = slots_.back();
}

LaneMask MemoWarp::start(uint32_t warp_index) {
  for (const Slot slot : written_) values_[slot] = unwritten;
  std::fill(&values_[Warp::first_stack_slot], &values_[evaluator_.stack_end()], unknown_value);
  std::fill_n(&values_[first_flag_slot], true_flag, unknown_value);
  std::fill_n(&shown_[first_flag_slot], true_flag, unknown_value.digest);
  values_[warp_slot] = Value::of(warp_index, all_lanes);
  return evaluator_.restart({}, warp_index);
}

void MemoWarp::forget_all() {
  keys_ = {};
  results_.clear();
  wide_results_.clear();
  words_.clear();
}

void MemoWarp::write_flag(uint8_t number, Flag value, LaneMask lanes) {
  if (number >= true_flag) return;
  values_[slot_of({number})] = value_of(flag({number}).with(value, lanes));
}

Value MemoWarp::learn_narrow(uint32_t step, Digest key) {
  evaluate(step, all_lanes);
  keys_.number(key);
  return results_.emplace_back(copy_out(recipes_[step].output, slice_.steps[step].estimates));
}

void MemoWarp::execute_wide(uint32_t step, LaneMask lanes) {
  const Recipe& recipe = recipes_[step];
  Digest key = ~uint64_t{step};
  for (const Slot slot : inputs_of(recipe)) key = extended(key, values_[slot].digest);
  if (lanes != all_lanes) {
    key = digest(key, lanes);
    for (const Slot slot : outputs_of(recipe)) key = extended(key, values_[slot].digest);
  }
  const uint32_t number = keys_.number(key);
  if (number == results_.size()) {
    evaluate(step, lanes);
    results_.push_back({.word = static_cast<uint32_t>(wide_results_.size())});
    for (const Slot slot : outputs_of(recipe))
      wide_results_.push_back(copy_out(slot, slice_.steps[step].estimates));
  }
  const Value* result = wide_results_.data() + results_[number].word;
  for (const Slot slot : outputs_of(recipe)) values_[slot] = *result++;
}

void MemoWarp::evaluate(uint32_t step, LaneMask lanes) {
  const Recipe& recipe = recipes_[step];
  const Operation& operation = *slice_.steps[step].operation;
  const bool is_opaque = operation.op == Op::opaque;
  if (is_opaque || slice_.steps[step].blind) {
    const auto hide = [&](Slot slot) { show(slot, unknown_value); };
    for (const Input& source : operation.sources) for_each_slot(source, hide);
    if (is_opaque) std::ranges::for_each(outputs_of(recipe), hide);
  }
  for (const Slot slot : inputs_of(recipe)) show(slot, values_[slot]);
  for (const Slot slot : lanes == all_lanes ? std::span<const Slot>() : outputs_of(recipe))
    show(slot, values_[slot]);
  evaluator_.execute(operation, lanes);
}

Value MemoWarp::blend(Slot slot, const Value& value, LaneMask lanes) {
  // The evaluator has a slot to spare: that of RZ.
  constexpr Slot spare = Register::constant;
  Lanes fresh;
  put_lanes(value, fresh);
  show(spare, values_[slot]);
  evaluator_.write(spare, fresh, lanes);
  return copy_out(spare, true);
}

void MemoWarp::access_stack(const Operation& operation, LaneMask lanes) {
  const MemoryOperation& memory = *operation.memory;
  const LaneAddresses own = addresses(memory.addresses[0]);
  const auto address = static_cast<uint32_t>(own.first_of(lanes) & window_mask);
  const bool is_sure = (own.known() & flag(operation.guard).known & lanes) == lanes &&
                       std::has_single_bit(own.distinct(lanes));
  const auto slot_at = [&](uint32_t word) {
    return is_sure ? evaluator_.stack_slot(address + 4 * word) : std::nullopt;
  };
  if (memory.effect != Effect::load && !is_sure) forget_stack();
  for (uint32_t word = 0; memory.effect != Effect::load && 4 * word < memory.bytes; ++word) {
    const std::optional<Location> slot = slot_at(word);
    if (!slot) continue;
    Value value = unknown_value;
    if (memory.bytes >= 4 && memory.effect == Effect::store && !operation.sources.empty()) {
      const Input source = stored_word(operation, word);
      value = source.kind == Input::Kind::reg ? values_[source.value] : Value::of(0, all_lanes);
    }
    write(*slot, value, lanes);
  }
  for (uint32_t word = 0; word < operation.result_count; ++word) {
    const std::optional<Location> slot = memory.bytes >= 4 ? slot_at(word) : std::nullopt;
    write(result_word(operation, word), slot ? values_[*slot] : unknown_value, lanes);
  }
}

void MemoWarp::forget_stack() {
  for (Value& value : std::span(&values_[Warp::first_stack_slot], &values_[evaluator_.stack_end()])) {
    if (value.known != 0) value = {digest(value.digest, 0) << 1 | value.digest % 2, value.word, 0};
  }
}

LaneAddresses MemoWarp::addresses(const Address& address) {
  const auto show_own = [&](Slot slot) { show(slot, values_[slot]); };
  for_each_slot(address.base, show_own);
  for_each_slot(address.uniform, show_own);
  return {address, evaluator_};
}

Lanes MemoWarp::read(const Input& source) {
  for_each_slot(source, [&](Slot slot) { show(slot, values_[slot]); });
  Lanes scratch;
  return evaluator_.read(source, 0, scratch);
}

void MemoWarp::put_lanes(const Value& value, Lanes& lanes) const {
  if (value.is_uniform())
    lanes.fill(value.word, value.known);
  else
    lanes = {value.known, false, words_[value.word]};
}

void MemoWarp::copy_in(Slot slot, const Value& value) {
  shown_[slot] = value.digest;
  if (slot < first_flag_slot)
    put_lanes(value, evaluator_[slot]);
  else if (slot != warp_slot)
    evaluator_.write_flag(slot - first_flag_slot, {value.word, value.known}, all_lanes);
}

// Stand-ins that nothing needs would only make equal values look new.
Value MemoWarp::copy_out(Slot slot, bool keeps_stand_ins) {
  shown_[slot] = 0;
  if (slot >= first_flag_slot) {
    const Flag own = evaluator_.flag({static_cast<uint8_t>(slot - first_flag_slot)});
    return value_of({keeps_stand_ins ? own.set : own.set & own.known, own.known});
  }
  const Lanes& own = evaluator_[slot];
  if (own.known == 0 && !keeps_stand_ins) return unknown_value;
  Value value;
  if (own.uniform ||
      std::memcmp(own.words.data(), &own.words[1], sizeof own.words - sizeof own.words[0]) == 0) {
    value = Value::of(own.words[0], own.known);
    evaluator_[slot].uniform = true;
  } else {
    value = {digest_of(own), static_cast<uint32_t>(words_.size()), own.known};
    words_.push_back(own.words);
  }
  shown_[slot] = value.digest;
  return value;
}

}  // namespace warpsmith::sync
