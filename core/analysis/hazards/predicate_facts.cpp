#include "core/analysis/hazards/predicate_facts.hpp"

#include "core/analysis/hazards/steps.hpp"
#include "core/machine/opcode_set.hpp"

namespace warpsmith {
namespace {

// A function of three inputs is a byte, with a bit for each of their eight combinations, as in LOP3.
using Table = uint8_t;
constexpr std::array<Table, 3> input_tables{0xf0, 0xcc, 0xaa};

bool is_predicate(const Operand& operand) {
  return operand.is(RegisterFile::predicate) || operand.is(RegisterFile::uniform_predicate);
}

Condition condition_of(const Operand& operand) {
  return is_predicate(operand) ? Condition(Guard{operand.terms[0].reg, operand.logical_not}) : Condition();
}

Table table_of(const Operand& operand, int input) {
  if (!is_predicate(operand) || !operand.terms[0].reg.is_constant()) return input_tables[input];
  return operand.logical_not ? 0 : 0xff;
}

// By the instruction's modifier number `which` among AND, OR and XOR.
std::optional<Table> combine(const Instruction& instruction, int which, Table a, Table b) {
  static const Symbol both("AND"), either("OR"), one("XOR");
  for (const Symbol modifier : instruction.modifiers) {
    if ((modifier != both && modifier != either && modifier != one) || which-- > 0) continue;
    return static_cast<Table>(modifier == both ? a & b : modifier == either ? a | b : a ^ b);
  }
  return {};
}

Table look_up(int64_t function, const std::array<Table, 3>& inputs) {
  Table result = 0;
  for (int row = 0; row < 8; ++row) {
    const int entry = (inputs[0] >> row & 1) << 2 | (inputs[1] >> row & 1) << 1 | (inputs[2] >> row & 1);
    result |= (function >> entry & 1) << row;
  }
  return result;
}

// `P = register compared with something`, with nothing combined into it.
struct Comparison {
  const Operand* left = nullptr;
  const Operand* right = nullptr;
  int outcomes = 0;  // bits for less, equal and greater
  bool is_unsigned = false;

  int64_t bound() const {
    const int64_t value = right->is(TermKind::reg) || right->is_address() ? 0 : right->terms[0].value;
    return is_unsigned ? int64_t{static_cast<uint32_t>(value)} : int64_t{static_cast<int32_t>(value)};
  }
  bool holds_for(int64_t value) const {
    return (outcomes >> (value < bound() ? 0 : value == bound() ? 1 : 2) & 1) != 0;
  }
};

std::optional<Comparison> plain_comparison(Arch arch, const Instruction& instruction) {
  static const std::array relations{Symbol("LT"), Symbol("EQ"), Symbol("LE"),
                                    Symbol("GT"), Symbol("NE"), Symbol("GE")};
  static const Symbol is_unsigned("U32"), both("AND");
  const std::vector<Operand>& operands = instruction.operands;
  if (operands.size() != 5 || !instruction.guard.always() || table_of(operands[4], 0) != 0xff ||
      !has_trait(arch, instruction, Trait::integer_comparison)) {
    return {};
  }
  Comparison comparison{&operands[2], &operands[3]};
  for (const Symbol modifier : instruction.modifiers) {
    if (const auto* relation = std::ranges::find(relations, modifier); relation != relations.end())
      comparison.outcomes = static_cast<int>(relation - relations.begin()) + 1;
    else if (modifier == is_unsigned)
      comparison.is_unsigned = true;
    else if (modifier != both)
      return {};
  }
  return comparison;
}

bool is_number(const Operand& operand) {
  return !operand.is_address() &&
         (operand.terms[0].is_number() || (operand.is(TermKind::reg) && operand.terms[0].reg.is_constant()));
}

bool is_same(const Operand& a, const Operand& b) {
  return a.space == b.space && a.negated == b.negated && a.suffix == b.suffix &&
         std::ranges::equal(a.terms, b.terms, [](const Term& one, const Term& other) {
           return one.kind == other.kind && one.reg == other.reg && one.value == other.value;
         });
}

// Whether the outcome `value` of one comparison rules out the outcome `other_value` of another.
bool rules_out(const Comparison& one, bool value, const Comparison& other, bool other_value) {
  for (const int64_t bound : {one.bound(), other.bound()}) {
    for (int64_t sample = bound - 1; sample <= bound + 1; ++sample) {
      if (one.holds_for(sample) == value && other.holds_for(sample) == other_value) return false;
    }
  }
  return true;
}

bool changes_source(std::span<const Access> writer, std::span<const Access> reader) {
  return std::ranges::any_of(writer, [&](const Access& write) {
    return write.write && std::ranges::any_of(reader, [&](const Access& read) {
             return !read.write && location_of(read.first) - location_of(write.first) < write.count;
           });
  });
}

// How far back a comparison is related to others.
uint32_t first_related(const Steps& steps, uint32_t index) {
  constexpr uint32_t reach = 24;
  return index - std::min(reach, index - steps.flow.blocks[steps.flow.block_of[index]].begin);
}

class EffectFinder {
 public:
  EffectFinder(const Steps& steps, uint32_t index)
      : steps_(steps), index_(index), instruction_(steps.kernel.instructions[index]) {}

  PredicateEffect find() {
    const std::vector<Operand>& operands = instruction_.operands;
    effect_.clears = operands.size() == 3 && operands[1].is(RegisterFile::general) &&
                     is_number(operands[1]) && is_number(operands[2]) &&
                     has_trait(steps_.kernel.arch, instruction_, Trait::unpacks_predicates);
    if (operands.size() < 5) return effect_;
    for (size_t at = 0; at < conditions_.size(); ++at) conditions_[at] = condition_of(operands[at]);
    read_tables();
    for (int result = 0; result < 2; ++result) {
      if (tables_[result]) follow_table(result);
    }
    if (const auto comparison = plain_comparison(steps_.kernel.arch, instruction_))
      relate_to_earlier(*comparison);
    return effect_;
  }

 private:
  PredicateEffect::Value& value_of(Condition condition) {
    const auto literal = static_cast<uint8_t>(condition.literal());
    auto* found = std::ranges::find(effect_.values, literal, &PredicateEffect::Value::literal);
    return found != effect_.values.end() ? *found : effect_.values.push_back({literal});
  }

  void read_tables() {
    const Arch arch = steps_.kernel.arch;
    const std::vector<Operand>& operands = instruction_.operands;
    const Table a = table_of(operands[2], 0), b = table_of(operands[3], 1), c = table_of(operands[4], 2);
    const auto opposite = static_cast<Table>(~a);
    if (has_trait(arch, instruction_, Trait::comparison)) {
      tables_ = {combine(instruction_, 0, a, c), combine(instruction_, 0, opposite, c)};
    } else if (has_trait(arch, instruction_, Trait::predicate_logic)) {
      const auto inner = combine(instruction_, 0, a, b), other = combine(instruction_, 0, opposite, b);
      if (inner && other)
        tables_ = {combine(instruction_, 1, *inner, c), combine(instruction_, 1, *other, c)};
    } else if (has_trait(arch, instruction_, Trait::predicate_table) && operands.size() == 7) {
      tables_ = {look_up(operands[5].terms[0].value, {a, b, c}),
                 look_up(operands[6].terms[0].value, {a, b, c})};
    }
  }

  void follow_table(int result) {
    const Condition written = conditions_[result], twin = conditions_[1 - result];
    if (!written.exists() || written == twin) return;
    for (const bool value : {true, false}) {
      const auto rows = static_cast<Table>(value ? *tables_[result] : ~*tables_[result]);
      const auto forced = [rows](Table table, Condition condition) {
        return (rows & ~table) == 0 ? condition : (rows & table) == 0 ? condition.opposite() : Condition();
      };
      PredicateEffect::Value& own = value_of(value ? written : written.opposite());
      for (int input = 0; input < 3; ++input) {
        if (const Condition known = conditions_[2 + input]; known.exists())
          own.before.add(Conditions(forced(input_tables[input], known)));
      }
      if (twin.exists() && tables_[1 - result]) own.after = Conditions(forced(*tables_[1 - result], twin));
    }
  }

  // `i < 16` implies `i < 32`, and rules out `i >= 16`.
  void relate_to_earlier(const Comparison& own) {
    const Condition written = conditions_[0];
    const uint32_t first = first_related(steps_, index_);
    uint16_t rewritten = 0;
    for (uint32_t at = index_; written.exists() && at-- > first; rewritten |= steps_[at].predicates_written) {
      if (steps_[at].predicates_written == 0) continue;
      const Instruction& earlier = steps_.kernel.instructions[at];
      if (earlier.operands.size() != 5 || !is_same(earlier.operands[2], *own.left)) continue;
      const Condition known = condition_of(earlier.operands[0]);
      const std::optional<Comparison> other = plain_comparison(steps_.kernel.arch, earlier);
      if (!other || (known.predicate_bit() & ~rewritten) == 0 || other->is_unsigned != own.is_unsigned)
        continue;
      if (!(is_number(*own.right) && is_number(*other->right)) && !is_same(*own.right, *other->right))
        continue;
      for (uint32_t between = at; between < index_; ++between) {
        if (changes_source(steps_.accesses(between), steps_.accesses(index_))) return;
      }
      for (const bool value : {true, false}) {
        Conditions& all = value_of(value ? written : written.opposite()).before;
        if (rules_out(own, value, *other, true)) all.add(Conditions(known.opposite()));
        if (rules_out(own, value, *other, false)) all.add(Conditions(known));
      }
    }
  }

  const Steps& steps_;
  uint32_t index_;
  const Instruction& instruction_;
  std::array<std::optional<Table>, 2> tables_;  // of its two results
  std::array<Condition, 5> conditions_;         // of its first operands
  PredicateEffect effect_;
};

}  // namespace

std::vector<PredicateEffect> predicate_effects(const Steps& steps) {
  std::vector<PredicateEffect> effects;
  const SpanDigests digests = steps.digests(Steps::Controls::none);
  auto* recall = steps.memo == nullptr ? nullptr : &steps.memo->table<Recall<PredicateEffect>>();
  effects.reserve(steps.predicate_writers().size());
  for (const uint32_t index : steps.predicate_writers()) {
    if (steps.kernel.instructions[index].form == nullptr) {
      effects.emplace_back();
      continue;
    }
    const Digest key = recall == nullptr ? 0 : digests(first_related(steps, index), index + 1);
    const PredicateEffect* known = recall == nullptr ? nullptr : recall->find(key);
    effects.push_back(known != nullptr ? *known : EffectFinder(steps, index).find());
    if (known == nullptr && recall != nullptr) recall->add(key, effects.back());
  }
  return effects;
}

void PredicateFacts::run(const Step& step, const PredicateEffect& effect) {
  SmallList<PredicateEffect::Value, 4> values = effect.values;
  for (PredicateEffect::Value& value : values) {
    for (uint32_t rest = value.before.bits(); rest != 0; rest &= rest - 1)
      value.before.add(implied_[std::countr_zero(rest)]);
  }
  const Conditions running = following(step.guard), skipping = following(step.guard.opposite());
  const Conditions others = Conditions::all_but(step.predicates_written);
  for (unsigned rest = step.predicates_written; rest != 0; rest &= rest - 1) {
    for (const int negated : {0, 1}) {
      const int literal = 2 * std::countr_zero(rest) + negated;
      Conditions own;
      for (const PredicateEffect::Value& value : values) {
        if (value.literal == literal) own = value.before;
      }
      if (step.guard.exists()) {
        // The threads that the guard leaves out keep the old value.
        Conditions kept = implied_[literal];
        kept.add(skipping);
        own.add(running);
        own.keep_only(kept);
        if (effect.clears && negated == 0) own = kept;
      }
      implied_[literal] = own;
    }
  }
  for (Conditions& own : implied_) own.keep_only(others);
  holding_.keep_only(others);
  if (step.guard.exists()) return;
  for (const PredicateEffect::Value& value : values) implied_[value.literal].add(value.after);
}

bool PredicateFacts::keep_only(const PredicateFacts& other) {
  // No branch, so that the compiler can take several at once.
  uint32_t lost = holding_.bits() & ~other.holding_.bits();
  holding_.keep_only(other.holding_);
  for (size_t literal = 0; literal < implied_.size(); ++literal) {
    lost |= implied_[literal].bits() & ~other.implied_[literal].bits();
    implied_[literal].keep_only(other.implied_[literal]);
  }
  return lost != 0;
}

}  // namespace warpsmith
