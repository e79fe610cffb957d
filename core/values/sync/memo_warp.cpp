#include "core/values/sync/memo_warp.hpp"

#include <cstring>

namespace warpsmith::sync {
namespace {

// Compilers fill registers a part at a time, and what was there before does not count.
constexpr Value unwritten = Value::of(16 * beyond_shared_memory, all_lanes);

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
    : slice_(slice),
      evaluator_(environment, Warp::UnknownFloats::computed),
      recipes_(slice.steps.size()),
      results_(slice.steps.size()) {
  std::array<bool, slot_count> written{};
  for (size_t at = 0; at < recipes_.size(); ++at) {
    const std::span<const Slot> inputs = slice.slots_in(slice.steps[at].inputs),
                                outputs = slice.slots_in(slice.steps[at].outputs);
    for (const Slot slot : outputs) written[slot] = true;
    if (inputs.size() > recipes_[at].inputs.size() || outputs.size() != 1) continue;
    std::ranges::copy(inputs, recipes_[at].inputs.begin());
    recipes_[at].output = outputs[0];
  }
  for (Slot slot = 0; slot < first_flag_slot; ++slot) {
    if (written[slot]) written_.push_back(slot);
  }
  values_.fill(unknown_value);
  std::fill_n(values_.begin(), first_flag_slot, unwritten);
  values_[always] = Value::of(Flag{all_lanes, all_lanes});
}

LaneMask MemoWarp::start(uint32_t warp_index) {
  for (const Slot slot : written_) values_[slot] = unwritten;
  std::ranges::fill(stack(), unknown_value);
  std::fill_n(&values_[first_flag_slot], true_flag, unknown_value);
  std::fill_n(&shown_[first_flag_slot], true_flag, unknown_value.digest);
  values_[warp_slot] = Value::of(warp_index, all_lanes);
  return evaluator_.restart({}, warp_index);
}

void MemoWarp::forget_all() {
  for (Recipe& recipe : recipes_) recipe.last_key = 0;
  results_.clear();
  wide_results_.clear();
  words_.clear();
}

void MemoWarp::recall(uint32_t step, Digest key) {
  Recipe& recipe = recipes_[step];
  recipe.last_key = key;
  if (const Value* known = results_.find(key)) {
    recipe.last_result = *known;
    return;
  }
  evaluate(slice_.steps[step], all_lanes);
  results_.insert(key, recipe.last_result = copy_out(recipe.output, slice_.steps[step].estimates));
}

void MemoWarp::execute_wide(uint32_t step, LaneMask lanes) {
  const Step& own = slice_.steps[step];
  const std::span<const Slot> outputs = slice_.slots_in(own.outputs);
  if (own.operation->op == Op::opaque && own.inputs.begin == own.inputs.end && lanes == all_lanes) {
    for (const Slot slot : outputs) values_[slot] = unknown_value;
    return;
  }
  Digest key = digest(step, lanes);
  for (const Slot slot : slice_.slots_in(own.inputs)) key = extended(key, values_[slot].digest);
  if (lanes != all_lanes) {
    for (const Slot slot : outputs) key = extended(key, values_[slot].digest);
  }
  const Value* known = results_.find(key);
  if (known == nullptr) {
    evaluate(own, lanes);
    known = &results_.insert(key, {.word = static_cast<uint32_t>(wide_results_.size())});
    for (const Slot slot : outputs) wide_results_.push_back(copy_out(slot, own.estimates));
  }
  const Value* result = wide_results_.data() + known->word;
  for (const Slot slot : outputs) values_[slot] = *result++;
}

void MemoWarp::evaluate(const Step& step, LaneMask lanes) {
  const Operation& operation = *step.operation;
  const auto hide = [&](Slot slot) { show(slot, unknown_value); };
  const auto show_own = [&](Slot slot) { show(slot, values_[slot]); };
  if (operation.op == Op::opaque || step.blind) {
    for (const Input& source : operation.sources) for_each_slot(source, hide);
  }
  if (operation.op == Op::opaque) std::ranges::for_each(slice_.slots_in(step.outputs), hide);
  std::ranges::for_each(slice_.slots_in(step.inputs), show_own);
  if (lanes != all_lanes) std::ranges::for_each(slice_.slots_in(step.outputs), show_own);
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
    write(stack_slot(*slot), value, lanes);
  }
  for (uint32_t word = 0; word < operation.result_count; ++word) {
    const std::optional<Location> slot = memory.bytes >= 4 ? slot_at(word) : std::nullopt;
    write(result_slot(operation, word), slot ? values_[stack_slot(*slot)] : unknown_value, lanes);
  }
}

std::span<Value> MemoWarp::stack() {
  return std::span(values_).first(stack_slot(evaluator_.stack_end())).subspan(slot_count);
}

void MemoWarp::forget_stack() {
  for (Value& value : stack()) {
    if (value.known != 0) value = {digest(value.digest, 0) << 1 | value.digest % 2, value.word, 0};
  }
}

uint32_t MemoWarp::first_address(const Address& address, LaneMask lanes) const {
  const auto word = [&](const Input& source, int lane) -> uint32_t {
    if (source.kind != Input::Kind::reg) return 0;
    const Value& own = values_[source.value];
    return own.is_uniform() ? own.word : words_[own.word][lane];
  };
  return (word(address.base, std::countr_zero(lanes)) * address.scale + word(address.uniform, 0) +
          address.offset) &
         window_mask;
}

LaneAddresses MemoWarp::addresses(const Address& address) {
  for_each_slot(address, [&](Slot slot) { show(slot, values_[slot]); });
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
    return Value::of(Flag{keeps_stand_ins ? own.set : own.set & own.known, own.known});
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
