#include "core/values/warp.hpp"

#include <unordered_map>

#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

const Lanes zeros = Lanes::of(0);

template <class Compute>
Lanes by_lane(Compute compute) {
  Lanes value{.known = all_lanes, .uniform = false};
  for (uint32_t lane = 0; lane < warp_size; ++lane) value.words[lane] = compute(lane);
  return value;
}

bool same_in_all(LaneMask lanes) { return lanes == 0 || lanes == all_lanes; }

// The lanes in which a truth table gives the same for any value of the inputs that are not known.
LaneMask decided_lanes(uint8_t table, const std::array<Flag, 3>& inputs) {
  // By the value of each input: the lanes in which it may have that.
  const auto possible = [](Flag input) {
    return std::array{~input.known | ~input.set, ~input.known | input.set};
  };
  const auto a = possible(inputs[0]), b = possible(inputs[1]), c = possible(inputs[2]);
  LaneMask can_be_true = 0, can_be_false = 0;
  for (unsigned row = 0; row < 4; ++row) {
    const LaneMask lanes = a[row >> 1] & b[row & 1];
    const LaneMask if_clear = everywhere((table >> 2 * row & 1) != 0),
                   if_set = everywhere((table >> 2 * row & 2) != 0);
    can_be_true |= lanes & ((c[0] & if_clear) | (c[1] & if_set));
    can_be_false |= lanes & ((c[0] & ~if_clear) | (c[1] & ~if_set));
  }
  return can_be_true ^ can_be_false;
}

// Unknown floats are taken to lie between -1 and 1, so that a test for a rare range fails.
void make_typical_floats(Lanes& value) {
  for_each_lane(~value.known, [&](int lane) {
    value.words[lane] =
        std::bit_cast<uint32_t>(static_cast<float>(stand_in(value.words[lane])) * 0x1p-19F - 1);
  });
}

// The lane that SHFL reads, or -1 where that lies outside the segment.
int shuffled_lane(uint8_t kind, int lane, uint32_t b, uint32_t c) {
  const auto distance = static_cast<int>(b & 31), segment = static_cast<int>(c >> 8 & 31);
  const int first = lane & segment, last = first | (static_cast<int>(c & 31) & ~segment);
  if (kind == shuffle_up) return lane - distance >= last ? lane - distance : -1;
  const int from = kind == shuffle_down        ? lane + distance
                   : kind == shuffle_butterfly ? lane ^ distance
                                               : first | (distance & ~segment);
  return from <= last ? from : -1;
}

uint32_t reduced(const Operation& operation, uint32_t a, uint32_t b) {
  const uint32_t sign = operation.types[0].is_signed ? 0x80000000 : 0;
  switch (operation.variant) {
    case reduce_and:
      return a & b;
    case reduce_or:
      return a | b;
    case reduce_xor:
      return a ^ b;
    case reduce_sum:
      return a + b;
    default:
      return ((a ^ sign) < (b ^ sign)) == (operation.variant == reduce_min) ? a : b;
  }
}

}  // namespace

struct Warp::Result {
  WarpOutput lanes;
  LaneMask known = 0;
  bool uniform = false;  // only the first lane is filled in
};

Warp::Warp(const Environment& environment, UnknownFloats floats)
    : environment_(environment), floats_(floats), slots_(first_stack_slot + stack_slots) {}

LaneMask Warp::start(const Dimensions& block_index, uint32_t warp_index) {
  for (Location slot = 0; slot < first_stack_slot; ++slot) slots_[slot].known = 0;
  return restart(block_index, warp_index);
}

LaneMask Warp::restart(const Dimensions& block_index, uint32_t warp_index) {
  block_index_ = block_index;
  first_thread_ = warp_index * warp_size;
  forget_stack();
  flags_ = {};
  flags_[true_flag] = {all_lanes, all_lanes};
  return static_cast<LaneMask>(low_ones(
      static_cast<int>(std::min<uint64_t>(volume(environment_.block()) - first_thread_, warp_size))));
}

void Warp::write(Location slot, const Lanes& value, LaneMask lanes) {
  Lanes& old = slots_[slot];
  if (lanes == all_lanes) {
    old = value;
  } else if (lanes != 0) {
    const LaneWords words = value.words;
    for (int lane = 0; lane < warp_size; ++lane)
      old.words[lane] ^= (old.words[lane] ^ words[lane]) & everywhere((lanes & lane_bits[lane]) != 0);
    old.known = (old.known & ~lanes) | (value.known & lanes);
    old.uniform = false;
  }
}

void Warp::write_flag(uint8_t number, Flag value, LaneMask lanes) {
  if (number < true_flag) flags_[number] = flags_[number].with(value, lanes);
}

std::optional<Location> Warp::stack_slot(uint32_t address) {
  const uint32_t depth = (stack_top - 1 - address) / 4;
  if (depth >= stack_slots) return {};
  stack_end_ = std::max(stack_end_, first_stack_slot + depth + 1);
  return first_stack_slot + depth;
}

void Warp::forget_stack() {
  for (Location slot = first_stack_slot; slot < stack_end_; ++slot) slots_[slot].known = 0;
}

Lanes Warp::special(Symbol name) const {
  enum class Kind : uint8_t { thread, block, lane, mask, number };
  static const std::unordered_map<Symbol, std::pair<Kind, uint32_t>> known{
      {Symbol("SR_TID.X"), {Kind::thread, 0}},
      {Symbol("SR_TID.Y"), {Kind::thread, 1}},
      {Symbol("SR_TID.Z"), {Kind::thread, 2}},
      {Symbol("SR_CTAID.X"), {Kind::block, 0}},
      {Symbol("SR_CTAID.Y"), {Kind::block, 1}},
      {Symbol("SR_CTAID.Z"), {Kind::block, 2}},
      {Symbol("SR_LANEID"), {Kind::lane, 0}},
      {Symbol("SR_EQMASK"), {Kind::mask, equal}},
      {Symbol("SR_LTMASK"), {Kind::mask, less}},
      {Symbol("SR_LEMASK"), {Kind::mask, less | equal}},
      {Symbol("SR_GTMASK"), {Kind::mask, greater}},
      {Symbol("SR_GEMASK"), {Kind::mask, greater | equal}},
      {Symbol("SR_CgaCtaId"), {Kind::number, 0}},
      {Symbol("SR_SWINHI"), {Kind::number, region_start(shared_region) >> 32}},
      {Symbol("SR_LWINHI"), {Kind::number, region_start(local_region) >> 32}}};
  const auto found = known.find(name);
  if (found == known.end()) return Lanes::of(0, false);
  const uint32_t detail = found->second.second;
  const Dimensions& block = environment_.block();
  switch (found->second.first) {
    case Kind::thread:
      return by_lane([&](uint32_t lane) {
        return (first_thread_ + lane) /
               (detail == 0   ? 1
                : detail == 1 ? block[0]
                              : block[0] * block[1]) %
               block[detail];
      });
    case Kind::block:
      return Lanes::of(block_index_[detail]);
    case Kind::lane:
      return by_lane([](uint32_t lane) { return lane; });
    case Kind::mask:
      return by_lane([&](uint32_t lane) {
        const uint32_t own = 1U << lane;
        return ((detail & less) != 0 ? own - 1 : 0) | ((detail & equal) != 0 ? own : 0) |
               ((detail & greater) != 0 ? ~(own | (own - 1)) : 0);
      });
    default:
      return Lanes::of(detail);
  }
}

const Lanes& Warp::read(const Input& source, int word, Lanes& scratch) const {
  if (word == 1 && !source.pair) return zeros;
  switch (source.kind) {
    case Input::Kind::reg:
      return slots_[source.value + word];
    case Input::Kind::number:
      return source.value == 0 ? zeros
                               : scratch.fill(static_cast<uint32_t>(source.value >> 32 * word), all_lanes);
    case Input::Kind::constant: {
      const ConstantWord found =
          environment_.constant(source.bank, static_cast<uint32_t>(source.value) + 4 * word);
      return scratch.fill(found.value, everywhere(found.known));
    }
    default:
      return scratch = special(source.name);
  }
}

Warp::Sources Warp::read_sources(const Operation& operation) {
  Sources values;
  for (size_t at = 0; at < values.size(); at += 2) {
    const Input& source = operation.sources[at / 2];
    values[at] = source.kind == Input::Kind::reg ? &slots_[source.value] : &read(source, 0, scratch_[at]);
    values[at + 1] = source.pair ? &read(source, 1, scratch_[at + 1]) : &zeros;
  }
  for (size_t at = 0; at < values.size() && operation.op == Op::float_compare; ++at) {
    if (values[at]->known == all_lanes) continue;
    make_typical_floats(scratch_[at] = *values[at]);
    values[at] = &scratch_[at];
  }
  return values;
}

bool Warp::is_skipped(const Operation& operation, LaneMask active) const {
  return is_float(operation.op) && floats_ == UnknownFloats::skipped && operation.op != Op::float_compare &&
         std::ranges::any_of(operation.sources, [&](const Input& source) {
           return source.kind == Input::Kind::reg && (slots_[source.value].known & active) == 0;
         });
}

// Of a comparison or of logic on predicates: the lanes whose outcome the known predicates settle.
LaneMask Warp::lanes_decided(const Operation& operation) const {
  if (operation.flags.empty() || operation.result_count != 0) return 0;
  // A comparison's own outcome is not at hand, nor is a register's sign, so they count as open.
  std::array<Flag, 3> inputs;
  if (operation.op == Op::compare) {
    inputs[1] = flag(operation.conditions[0]);
  } else {
    for (size_t at = 0; at < operation.conditions.size(); ++at) {
      if (operation.sources[at].is_zero()) inputs[at] = flag(operation.conditions[at]);
    }
  }
  const bool has_second = operation.flags.size() > 1 && operation.flags[1] != true_flag;
  return decided_lanes(operation.table[0], inputs) &
         (has_second ? decided_lanes(operation.table[1], inputs) : all_lanes);
}

[[gnu::always_inline]] inline void Warp::compute(const Operation& operation, const Sources& values,
                                                 Result& out) const {
  const auto& [a, a_high, b, b_high, c, c_high] = values;
  const LaneMask known_a = a->known & a_high->known, known_b = b->known & b_high->known;
  LaneMask known = known_a & known_b & c->known & c_high->known;
  bool uniform = true;
  for (const Lanes* value : values) uniform &= value->uniform;
  std::array<LaneMask, 3> conditions{};
  for (size_t at = 0; at < operation.conditions.size(); ++at) {
    const Flag condition = flag(operation.conditions[at]);
    if (operation.op == Op::select && at == 0) known = (known_a & condition.set) | (known_b & ~condition.set);
    conditions[at] = condition.set;
    known &= condition.known;
    uniform &= same_in_all(condition.set);
  }
  if ((operation.op == Op::compare || operation.op == Op::predicate_logic) && known != all_lanes)
    known |= lanes_decided(operation);
  out.known = known;
  out.uniform = uniform;
  if (!uniform) {
    return compute_lanes(
        operation,
        {{&a->words, &a_high->words, &b->words, &b_high->words, &c->words, &c_high->words}, conditions},
        out.lanes);
  }
  const auto pair = [](const Lanes* low, const Lanes* high) {
    return uint64_t{high->words[0]} << 32 | low->words[0];
  };
  const LaneOutput result =
      compute_lane(operation, {pair(a, a_high), pair(b, b_high), pair(c, c_high), conditions[0] != 0,
                               conditions[1] != 0, conditions[2] != 0});
  out.lanes.low[0] = static_cast<uint32_t>(result.value);
  out.lanes.high[0] = static_cast<uint32_t>(result.value >> 32);
  out.lanes.first = everywhere(result.first);
  out.lanes.second = everywhere(result.second);
}

void Warp::compute_across(const Operation& operation, LaneMask active, Result& out) {
  const Lanes& a = read(operation.sources[0], 0, scratch_[0]);
  const int leader = std::countr_zero(active);
  out.uniform = true;
  out.known = everywhere((a.known & active) == active);
  out.lanes.low[0] = a.words[leader];
  out.lanes.high[0] = out.lanes.first = out.lanes.second = 0;
  if (operation.op == Op::vote) {
    const Flag votes = flag(operation.conditions.empty() ? FlagUse{} : operation.conditions[0]);
    const LaneMask ballot = votes.set & active;
    out.known = everywhere((votes.known & active) == active);
    out.lanes.low[0] = ballot;
    out.lanes.first = everywhere(operation.variant == vote_any
                                     ? ballot != 0
                                     : ballot == active || (operation.variant == vote_equal && ballot == 0));
  } else if (operation.op == Op::reduce) {
    for_each_lane(active & (active - 1),
                  [&](int lane) { out.lanes.low[0] = reduced(operation, out.lanes.low[0], a.words[lane]); });
  } else if (operation.op == Op::elect) {
    out.known = all_lanes;
    out.lanes.low[0] = leader;
    out.lanes.first = 1U << leader;
  } else if (operation.op == Op::shuffle) {
    const Lanes& b = read(operation.sources[1], 0, scratch_[1]);
    const Lanes& c = read(operation.sources[2], 0, scratch_[2]);
    out.uniform = false;
    out.known = 0;
    for (int lane = 0; lane < warp_size; ++lane) {
      const int found = shuffled_lane(operation.variant, lane, b.words[lane], c.words[lane]);
      const int from = found < 0 ? lane : found;
      out.lanes.low[lane] = a.words[from];
      out.lanes.first |= LaneMask{found >= 0} << lane;
      out.known |= ((a.known & active) >> from & 1) << lane;
    }
    out.known &= b.known & c.known;
  }
}

void Warp::load_constants(const Operation& operation, LaneMask lanes, LaneMask known) {
  Lanes scratch;
  const Lanes index = read(operation.sources[0], 0, scratch);
  for (uint32_t word = 0; word < operation.result_count; ++word) {
    Lanes value{.uniform = index.uniform};
    for (int lane = 0; lane < (index.uniform ? 1 : warp_size); ++lane) {
      const uint32_t offset =
          (index.words[lane] + operation.sources[1].value + 4 * uint64_t{word}) & UINT16_MAX;
      const ConstantWord found = environment_.constant(operation.amount, offset);
      value.words[lane] = found.known ? integer_value({.first_bit = static_cast<uint8_t>(offset % 4 * 8)},
                                                      found.value, operation.types[0])
                                      : stand_in(offset) & UINT8_MAX;
      value.known |= LaneMask{found.known} << lane;
    }
    if (index.uniform) value.fill(value.words[0], everywhere(value.known != 0));
    value.known &= index.known & known;
    write(operation.result + word, value, lanes);
  }
}

// P2R and R2P: bit n of one byte is predicate n.
void Warp::move_predicates(const Operation& operation, LaneMask lanes, LaneMask known) {
  std::array<Lanes, 2> scratch;
  Lanes value = read(operation.sources[0], 0, scratch[0]);
  if (operation.op == Op::unpack_predicates) {
    for (const uint8_t number : operation.flags) {
      Flag bit{.known = value.known & known};
      const int place = operation.sources[0].first_bit + number % 8;
      for (int lane = 0; lane < warp_size; ++lane)
        bit.set |= lane_bits[lane] & everywhere((value.words[lane] >> place & 1) != 0);
      write_flag(number, bit, lanes);
    }
    return;
  }
  const Lanes mask = read(operation.sources[1], 0, scratch[1]);
  value.uniform = false;
  value.known &= mask.known & known;
  for (int number = 0; number < 8; ++number) {
    const Flag bit = number < 7 ? flags_[number + (operation.uniform ? 8 : 0)] : Flag{0, all_lanes};
    const int place = 8 * operation.variant + number;
    if (mask.uniform && (mask.words[0] >> number & 1) == 0) continue;
    LaneMask masked = 0;
    for (int lane = 0; lane < warp_size; ++lane) {
      const LaneMask chosen = everywhere((mask.words[lane] >> number & 1) != 0);
      const uint32_t packed = everywhere((bit.set & lane_bits[lane]) != 0);
      value.words[lane] ^= (value.words[lane] ^ packed) & chosen & 1U << place;
      masked |= chosen & lane_bits[lane];
    }
    value.known &= bit.known | ~masked;
  }
  if (operation.result_count != 0) write(operation.result, value, lanes);
}

// The results take the stand-ins of a source that differs between lanes, if there is one.
void Warp::make_unknown(const Operation& operation, LaneMask lanes) {
  const Lanes* like = &zeros;
  for (const Input& source : operation.sources) {
    if (source.kind == Input::Kind::reg && like->uniform) like = &slots_[source.value];
  }
  for (Location slot = operation.result; slot < Location{operation.result} + operation.result_count; ++slot) {
    Lanes& old = slots_[slot];
    if (old.known != 0 || (old.uniform && !like->uniform) || operation.op == Op::to_integer) {
      Lanes value{.uniform = like->uniform};
      // An index that was a float is likely to be a small one.
      const uint32_t range = operation.op == Op::to_integer ? 0xff : 0xfffff;
      for (int lane = 0; lane < warp_size; ++lane)
        value.words[lane] = like->words[lane] * 0x9e3779b1 >> 12 & range;
      write(slot, value, lanes);
    }
  }
  for (const uint8_t number : operation.flags) write_flag(number, {}, lanes);
}

// The predicate of R2UR tells which lanes hold another value, so that a loop can serve those next.
void Warp::mark_other_values(const Operation& operation, LaneMask active, LaneMask known) {
  if (operation.flags.empty()) return;
  const Lanes& value = read(operation.sources[0], 0, scratch_[0]);
  const int leader = std::countr_zero(active);
  Flag other = operation.conditions.empty() ? Flag{0, all_lanes} : flag(operation.conditions[0]);
  for_each_lane(value.uniform ? 0 : active,
                [&](int lane) { other.set |= LaneMask{value.words[lane] != value.words[leader]} << lane; });
  other.known &= known & (1U << leader | ((value.known >> leader & 1) != 0 ? value.known : 0));
  write_flag(operation.flags[0], other, active);
}

[[gnu::always_inline]] inline void Warp::store(const Operation& operation, const Result& result,
                                               LaneMask lanes) {
  const auto store_word = [&](Location slot, const LaneWords& words) {
    Lanes& value = lanes == all_lanes ? slots_[slot] : scratch_[0];
    if (result.uniform)
      value.fill(words[0], result.known);
    else
      value = {result.known, false, words};
    if (lanes != all_lanes) write(slot, value, lanes);
  };
  if (operation.result_count != 0) store_word(operation.result, result.lanes.low);
  if (operation.result_count > 1) store_word(operation.result + 1, result.lanes.high);
  for (size_t at = 0; at < operation.flags.size() && operation.op != Op::to_uniform; ++at)
    write_flag(operation.flags[at], {at == 0 ? result.lanes.first : result.lanes.second, result.known},
               lanes);
}

// Whether or not these lanes run the operation, what they then hold is unknown.
void Warp::forget_results(const Operation& operation, LaneMask lanes) {
  const LaneMask kept = operation.uniform ? 0 : ~lanes;
  for (int word = 0; word < operation.result_count; ++word) slots_[operation.result + word].known &= kept;
  for (const uint8_t number : operation.flags) flags_[number].known &= number < true_flag ? kept : all_lanes;
}

// Those that compute_lanes() does not take.
void Warp::execute_rare(const Operation& operation, LaneMask active, LaneMask certain) {
  const LaneMask lanes = operation.uniform ? all_lanes : active;
  if (operation.op == Op::load_constant) return load_constants(operation, lanes, certain);
  if (operation.op == Op::pack_predicates || operation.op == Op::unpack_predicates)
    return move_predicates(operation, lanes, certain);
  const LaneMask known_guard = flag(operation.guard).known;
  Result result;
  compute_across(operation, active, result);
  result.known &= certain;
  store(operation, result, lanes);
  if (operation.op == Op::to_uniform) mark_other_values(operation, active, known_guard);
}

bool Warp::execute(const Operation& operation, LaneMask path) {
  const Flag guard = flag(operation.guard);
  const LaneMask active = path & guard.set, doubtful = path & ~guard.known;
  if (doubtful != 0) forget_results(operation, doubtful);
  if (active == 0 || (operation.result_count == 0 && operation.flags.empty())) return false;
  const LaneMask lanes = operation.uniform ? all_lanes : active;
  const LaneMask certain = operation.uniform ? everywhere(doubtful == 0) : guard.known;
  const Op op = operation.op;
  if (op == Op::to_uniform || op == Op::load_constant || (op >= Op::pack_predicates && op <= Op::elect))
    return execute_rare(operation, active, certain),
           op != Op::to_uniform && (op < Op::vote || op == Op::shuffle);
  if (op == Op::opaque || is_skipped(operation, active)) return make_unknown(operation, lanes), false;
  Result result;
  compute(operation, read_sources(operation), result);
  result.known &= certain;
  store(operation, result, lanes);
  return !result.uniform;
}

}  // namespace warpsmith
