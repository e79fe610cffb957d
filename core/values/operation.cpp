#include "core/values/operation.hpp"

#include <utility>

#include "core/base/cancellation.hpp"
#include "core/codec/floats.hpp"
#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"
#include "core/machine/timing.hpp"
#include "core/values/data_files.hpp"
#include "core/values/memory_operation.hpp"
#include "core/values/operands.hpp"
#include "core/values/semantics.hpp"

namespace warpsmith {
namespace {

#define NAMED(name) \
  Column<Op> { #name, Op::name }
constexpr Column<Op> operation_names[] = {NAMED(move),
                                          NAMED(to_uniform),
                                          NAMED(half_constants),
                                          NAMED(load_constant),
                                          NAMED(add),
                                          NAMED(multiply_add),
                                          NAMED(half_multiply_add),
                                          NAMED(merged_add),
                                          NAMED(scaled_add),
                                          NAMED(dot),
                                          NAMED(absolute),
                                          NAMED(extreme),
                                          NAMED(add_extreme),
                                          NAMED(logic),
                                          NAMED(shift),
                                          NAMED(permute),
                                          NAMED(extend),
                                          NAMED(bit_mask),
                                          NAMED(extract),
                                          NAMED(insert),
                                          NAMED(population),
                                          NAMED(leading_one),
                                          NAMED(reverse),
                                          NAMED(select),
                                          NAMED(compare),
                                          NAMED(compare_select),
                                          NAMED(predicate_logic),
                                          NAMED(pack_predicates),
                                          NAMED(unpack_predicates),
                                          NAMED(vote),
                                          NAMED(shuffle),
                                          NAMED(reduce),
                                          NAMED(elect),
                                          NAMED(resize),
                                          NAMED(to_float),
                                          NAMED(to_integer),
                                          NAMED(round),
                                          NAMED(float_add),
                                          NAMED(float_multiply),
                                          NAMED(float_multiply_add),
                                          NAMED(float_extreme),
                                          NAMED(float_compare),
                                          NAMED(reciprocal)};
#undef NAMED

constexpr Column<uint32_t> mode_names[] = {
    {"X", mode_extended},     {"EX", mode_extended},   {"HI", mode_high},           {"SH", mode_high},
    {"WIDE", mode_wide},      {"64", mode_wide},       {"SX32", mode_sign_extends}, {"L", mode_left},
    {"LS", mode_left},        {"PSL", mode_left},      {"R", mode_right},           {"RS", mode_right},
    {"W", mode_wraps},        {"FTZ", mode_flushes},   {"SAT", mode_saturates},     {"MRG", mode_merges},
    {"MRG_16H", mode_merges}, {"BREV", mode_reversed}, {"NTZ", mode_nan_to_zero},   {"2A", mode_pairs}};
constexpr Column<uint8_t> variant_names[] = {{"RM", downward},
                                             {"FLOOR", downward},
                                             {"RP", upward},
                                             {"CEIL", upward},
                                             {"RZ", toward_zero},
                                             {"TRUNC", toward_zero},
                                             {"CLO", addend_low},
                                             {"CHI", addend_high},
                                             {"CBCC", addend_and_b},
                                             {"CSFU", addend_signs},
                                             {"F4E", forward},
                                             {"B4E", backward},
                                             {"RC8", replicate_8},
                                             {"ECL", clamp_left},
                                             {"ECR", clamp_right},
                                             {"RC16", replicate_16},
                                             {"ANY", vote_any},
                                             {"EQ", vote_equal},
                                             {"UP", shuffle_up},
                                             {"DOWN", shuffle_down},
                                             {"BFLY", shuffle_butterfly},
                                             {"OR", reduce_or},
                                             {"XOR", reduce_xor},
                                             {"SUM", reduce_sum},
                                             {"MIN", reduce_min},
                                             {"MAX", reduce_max},
                                             {"B1", 1},
                                             {"B2", 2},
                                             {"B3", 3}};
// In the order of their Outcome bits, from none to all.
constexpr auto comparison_names = std::to_array<std::string_view>(
    {"F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"});

// The truth tables of the three inputs alone.
constexpr uint8_t input_a = 0xf0, input_b = 0xcc, input_c = 0xaa;

template <class Meaning, size_t Count>
std::optional<Meaning> look_up(const Column<Meaning> (&columns)[Count], std::string_view name) {
  const auto* found = std::ranges::find(columns, name, &Column<Meaning>::name);
  return found == std::end(columns) ? std::nullopt : std::optional(found->meaning);
}

struct ModifierMeaning {
  Symbol name;
  uint32_t mode = 0;
  std::optional<uint8_t> variant;
  std::optional<uint8_t> outcomes;
  std::optional<IntegerType> type;
  bool combines = false;
};

struct Row {
  Op op = Op::opaque;
  std::vector<ModifierMeaning> modifiers;
  uint8_t most_flags = 2;  // among its results
  bool only_flags = false;
};

ModifierMeaning meaning_of(std::string_view name) {
  ModifierMeaning meaning{Symbol(name), look_up(mode_names, name).value_or(0), look_up(variant_names, name)};
  if (const auto* found = std::ranges::find(comparison_names, name); found != comparison_names.end())
    meaning.outcomes = found - comparison_names.begin();
  const int bits = leading_number(name.substr(1));
  if (bits != 0 && (name[0] == 'U' || name[0] == 'S'))
    meaning.type = IntegerType{static_cast<uint8_t>(bits), name[0] == 'S'};
  meaning.combines = name == "AND" || name == "OR" || name == "XOR" || name == "PASS_B";
  return meaning;
}

struct SemanticsTable {
  explicit SemanticsTable(Arch arch) {
    for (std::string_view line : rows_for(arch, values_data::embedded_file("semantics.txt"))) {
      take_until(line, ' ');  // the origin
      Row row{named(operation_names, take_until(line, ' '))};
      const std::string_view mnemonics = trim(take_until(line, ':'));
      for (const std::string_view name : split(trim(line), ' ')) row.modifiers.push_back(meaning_of(name));
      for (const std::string_view name : split(mnemonics, ' ')) {
        const uint32_t id = Symbol(name).id();
        rows.resize(std::max<size_t>(rows.size(), id + 1));
        rows[id] = row;
        rows[id].most_flags = name == "PSET" ? 0 : row.op == Op::vote ? 1 : 2;
        rows[id].only_flags = name.ends_with("SETP") || name.ends_with("PLOP3");
      }
    }
  }
  std::vector<Row> rows;  // by the id of a mnemonic
};

uint8_t combine(Symbol how, uint8_t first, uint8_t second) {
  return how == "OR"       ? first | second
         : how == "XOR"    ? first ^ second
         : how == "PASS_B" ? second
                           : first & second;
}

std::optional<uint64_t> float_bits(const Term& term, ValueType type) {
  if (term.kind == TermKind::integer) return term.value;
  return warpsmith::float_bits(type,
                               term.kind == TermKind::real ? term.real() : static_cast<double>(term.value));
}

// Each step returns false if the instruction has something that the table does not cover.
class Decoder {
 public:
  Decoder(Arch arch, const Instruction& instruction, Operation& out)
      : arch_(arch), instruction_(instruction), out_(out) {}

  bool decode() {
    out_.op = usual_op(arch_, instruction_.mnemonic);
    if (out_.op == Op::opaque || instruction_.annotation("reloc") != nullptr) return false;
    const Row& row = per_chip<SemanticsTable>(arch_).rows[instruction_.mnemonic.id()];
    return read_modifiers(row) && read_operands(row) && normalise() && finish();
  }

 private:
  bool old() const { return !arch_.inline_control(); }
  bool is(std::string_view mnemonic) const { return instruction_.mnemonic == mnemonic; }

  bool read_modifiers(const Row& row) {
    if (out_.op == Op::half_multiply_add) out_.types.fill({16, false});
    if (out_.op == Op::reduce || (out_.op == Op::shift && !is("SHR"))) out_.types.fill({32, false});
    for (const Symbol modifier : instruction_.modifiers) {
      const auto meaning = std::ranges::find(row.modifiers, modifier, &ModifierMeaning::name);
      if (meaning == row.modifiers.end()) return false;
      out_.modes |= meaning->mode;
      out_.variant = meaning->variant.value_or(out_.variant);
      out_.outcomes = meaning->outcomes.value_or(out_.outcomes);
      if (meaning->type) {
        out_.types[1] = *meaning->type;
        if (!typed_) out_.types[0] = *meaning->type;
        typed_ = true;
      }
      if (meaning->combines && !combiners_.full()) combiners_.push_back(modifier);
    }
    return true;
  }

  // Results come first: predicates, a register, then carries.
  bool read_operands(const Row& row) {
    const std::vector<Operand>& operands = instruction_.operands;
    if (operands.empty()) return false;
    size_t at = 0;
    const auto take_flags = [&] {
      for (; at < operands.size() && is_predicate(operands[at]) && out_.flags.size() < row.most_flags; ++at)
        out_.flags.push_back(condition_of(operands[at]).flag);
    };
    take_flags();
    const bool flags_lead = at > 0;
    if (!row.only_flags && at < operands.size() && !is_predicate(operands[at])) {
      if (operands[at].suffix == "CC") out_.modes |= mode_sets_codes;
      ++at;
      if (!flags_lead) take_flags();
    }
    for (; at < operands.size(); ++at) {
      if (operands[at].suffix == "SIGN" && operands[at].is(TermKind::reg) && !out_.conditions.full()) {
        // PLOP3 can take a register's sign for a predicate, which is then the source of the same place.
        while (out_.sources.size() < out_.conditions.size()) out_.sources.push_back({});
        out_.sources.push_back(source_of(Operand::of(operands[at].terms[0])).value_or(Input{}));
        out_.conditions.push_back({true_flag, true});
      } else if (!is_predicate(operands[at])) {
        if (inputs_.full()) return false;
        inputs_.push_back(&operands[at]);
      } else {
        if (out_.conditions.full()) return false;
        out_.conditions.push_back(condition_of(operands[at]));
      }
    }
    return true;
  }

  // Removes the input at that place, which must be a plain number.
  std::optional<uint8_t> take_number(size_t at) {
    if (at >= inputs_.size() || inputs_[at]->is_address() || !inputs_[at]->terms[0].is_number()) return {};
    const auto value = static_cast<uint8_t>(inputs_[at]->terms[0].value);
    inputs_.erase(at);
    return value;
  }

  Symbol combiner(size_t at) const { return at < combiners_.size() ? combiners_[at] : Symbol(); }

  bool normalise() {
    switch (out_.op) {
      case Op::half_constants:
        return join_halves();
      case Op::load_constant:
        return read_constant_address();
      case Op::scaled_add:
        out_.amount = take_number(out_.has(mode_high) && !out_.has(mode_sign_extends) ? 3 : 2).value_or(0);
        // Before sm_70 its predicate tells whether the address is a global one.
        if (old()) out_.flags.clear();
        return true;
      case Op::logic:
        return read_logic();
      case Op::compare:
      case Op::float_compare:
        out_.table[0] = combine(combiner(0), input_a, input_b);
        out_.table[1] = combine(combiner(0), ~input_a & 0xff, input_b);
        if (out_.conditions.empty()) out_.conditions.push_back({});
        return true;
      case Op::predicate_logic:
        return read_predicate_logic();
      case Op::pack_predicates:
        if (inputs_.empty() || !names_predicates(*inputs_[0])) return false;
        inputs_.erase(0);
        return true;
      case Op::unpack_predicates:
        return names_predicates(instruction_.operands[0]) && inputs_.size() == 2 &&
               inputs_[1]->terms[0].is_number();
      case Op::move:
        return inputs_.size() == 1;  // a second is a mask of lanes
      case Op::reciprocal:
        return !instruction_.modifiers.empty();
      case Op::merged_add:
        return typed_ && out_.has(mode_merges);
      case Op::to_uniform:
        if (combiner(0) == "OR" && !out_.flags.empty()) out_.conditions.push_back({out_.flags[0]});
        return true;
      case Op::extreme:
        return std::ranges::all_of(out_.flags, [](uint8_t flag) { return flag == true_flag; });
      default:
        return true;
    }
  }

  static bool names_predicates(const Operand& operand) {
    return operand.terms[0].name == "PR" || operand.terms[0].name == "UPR";
  }

  // -RZ * RZ + (high, low)
  bool join_halves() {
    const auto is_zero = [](const Operand* own) {
      return own->is(TermKind::reg) && own->terms[0].reg.is_constant();
    };
    if (inputs_.size() != 4 || !is_zero(inputs_[0]) || !is_zero(inputs_[1]) || !inputs_[0]->negated)
      return false;
    const auto high = float_bits(inputs_[2]->terms[0], ValueType::f16),
               low = float_bits(inputs_[3]->terms[0], ValueType::f16);
    if (!high || !low) return false;
    out_.op = Op::move;
    out_.sources.push_back({.value = *high << 16 | *low});
    inputs_.clear();
    return true;
  }

  bool read_constant_address() {
    if (inputs_.size() != 1 || inputs_[0]->space != "c" || !inputs_[0]->terms[0].is_number()) return false;
    const Operand& operand = *inputs_[0];
    out_.amount = static_cast<uint8_t>(operand.terms[0].value);
    Input index, offset;
    for (const Term& term : std::span(operand.terms.begin() + 1, operand.terms.end())) {
      if (term.kind == TermKind::reg && !term.reg.is_constant())
        index = {.kind = Input::Kind::reg, .value = location_of(term.reg)};
      if (term.is_number()) offset.value = static_cast<uint16_t>(term.value);
    }
    if (index.is_zero() && !typed_ && out_.result_count <= 2) {
      out_.op = Op::move;
      return true;
    }
    out_.sources.push_back(index);
    out_.sources.push_back(offset);
    inputs_.clear();
    return true;
  }

  // The predicate tells whether the result is not zero, combined with p.
  bool read_logic() {
    if (instruction_.has_modifier("LUT")) {
      const auto table = take_number(3);
      if (!table) return false;
      out_.table[0] = *table;
    } else {
      out_.table[0] = combine(combiner(0), input_a, input_b);
    }
    out_.table[1] = instruction_.has_modifier("PAND") ? input_a & input_b : input_a | input_b;
    if (instruction_.has_modifier("Z")) out_.table[1] = ~out_.table[1];
    if (old() && out_.has(mode_extended)) out_.conditions.push_back({zero_flag, true});
    return true;
  }

  bool read_predicate_logic() {
    if (out_.conditions.size() != 3) return false;
    if (old()) {
      out_.table[0] = combine(combiner(1), combine(combiner(0), input_a, input_b), input_c);
      out_.table[1] = combine(combiner(1), combine(combiner(0), ~input_a & 0xff, input_b), input_c);
      return true;
    }
    const auto first = take_number(0), second = take_number(0);
    out_.table = {first.value_or(0), second.value_or(0)};
    return first && second;
  }

  bool is_pair(size_t place) const {
    if (out_.op == Op::multiply_add) return place == 2 && !old() && out_.has(mode_wide | mode_high);
    if (out_.op == Op::move) return out_.result_count == 2;
    const bool typed = out_.op == Op::compare || out_.op == Op::extreme || out_.op == Op::to_float;
    return typed ? out_.types[0].bits == 64 : out_.has(mode_wide);
  }

  bool finish() {
    for (const Operand* operand : inputs_) {
      std::optional<Input> source = source_of(*operand);
      if (!source || out_.sources.full()) return false;
      if (operand->is(TermKind::decimal) && (out_.op > Op::to_float || is("FSEL")))
        source->value = float_bits(operand->terms[0], ValueType::f32).value_or(0);
      source->pair = is_pair(out_.sources.size());
      if (source->kind == Input::Kind::number && !source->pair) source->value &= UINT32_MAX;
      out_.sources.push_back(*source);
    }
    while (!out_.sources.full()) out_.sources.push_back({});
    if (out_.op == Op::extreme && inputs_.size() == 2) out_.sources[2] = out_.sources[1];
    if (out_.op == Op::unpack_predicates) return true;
    if (old()) use_condition_codes();
    if (out_.op == Op::shift && old()) make_funnel_shift();
    return true;
  }

  void use_condition_codes() {
    if (out_.has(mode_extended) && out_.op != Op::logic) {
      out_.conditions.push_back({carry_flag});
      if (out_.op == Op::compare) out_.conditions.push_back({zero_flag});
      // The lower words' addition has added the 1 that a negation needs.
      for (Input& source : out_.sources) source.inverted ^= std::exchange(source.negated, false);
    }
    if (!out_.has(mode_sets_codes)) return;
    out_.flags.clear();
    out_.flags.push_back(carry_flag);
    out_.flags.push_back(zero_flag);
  }

  void make_funnel_shift() {
    if (is("SHL")) {
      out_.modes |= mode_left;
    } else if (is("SHR")) {
      std::swap(out_.sources[0], out_.sources[2]);
      out_.modes |= mode_high;
    } else if (out_.has(mode_left)) {
      out_.modes |= mode_high;
    }
  }

  Arch arch_;
  const Instruction& instruction_;
  Operation& out_;
  SmallList<const Operand*, 5> inputs_;
  SmallList<Symbol, 2> combiners_;
  bool typed_ = false;
};

// What holds whether or not the table has the instruction.
Operation outline(const Instruction& instruction, std::span<const Access> accesses) {
  Operation operation{.guard = condition_of(instruction.guard.reg, instruction.guard.negated)};
  for (const Access& access : accesses) {
    if (!access.write) continue;
    const RegisterFile file = access.first.file;
    operation.uniform |= file == RegisterFile::uniform || file == RegisterFile::uniform_predicate;
    const Location first = location_of(access.first);
    if (first >= first_predicate_location) continue;
    // A texture fetch has two results. The registers between them become unknown too.
    const Location end = std::max<Location>(
        first + access.count, operation.result_count == 0 ? 0 : operation.result + operation.result_count);
    operation.result = std::min<Location>(operation.result, first);
    operation.result_count = std::min<Location>(end - operation.result, UINT8_MAX);
  }
  return operation;
}

void add_unknown_effects(Operation& operation, std::span<const Access> accesses) {
  for (const Access& access : accesses) {
    const Location first = location_of(access.first);
    if (first < first_predicate_location) {
      if (!access.write && !operation.memory && !operation.sources.full())
        operation.sources.push_back({.kind = Input::Kind::reg, .value = first});
    } else if (access.write && operation.flags.size() < 6) {
      operation.flags.push_back(condition_of(access.first, false).flag);
      if (access.first.file == RegisterFile::carry) operation.flags.push_back(zero_flag);
    }
  }
}

}  // namespace

Op usual_op(Arch arch, Symbol mnemonic) {
  const std::vector<Row>& rows = per_chip<SemanticsTable>(arch).rows;
  return mnemonic.id() < rows.size() ? rows[mnemonic.id()].op : Op::opaque;
}

Operation decode_operation(Arch arch, const Instruction& instruction, std::span<const Access> accesses) {
  throw_if_cancelled();
  Operation operation = outline(instruction, accesses);
  if (instruction.form == nullptr) return operation;
  if (Decoder(arch, instruction, operation).decode()) {
    if (operation.op != Op::unpack_predicates) return operation;
    for (const Access& access : accesses) {
      if (access.write) operation.flags.push_back(condition_of(access.first, false).flag);
    }
    return operation;
  }
  if (operation.op != Op::opaque) operation = outline(instruction, accesses);
  decode_memory_operation(arch, instruction, accesses, operation);
  add_unknown_effects(operation, accesses);
  // A branch or an exit may have a condition beside its guard.
  if (traits(arch, instruction).flow != FlowKind::next) operation.conditions = branch_conditions(instruction);
  return operation;
}

const std::vector<Operation>& operations_of(const KernelAnalysis& analysis) {
  return analysis.derived([&] {
    std::vector<Operation> operations;
    operations.reserve(analysis.kernel().instructions.size());
    for (size_t index = 0; index < analysis.kernel().instructions.size(); ++index)
      operations.push_back(
          decode_operation(analysis.kernel().arch, analysis[index], analysis.accesses()[index]));
    return operations;
  });
}

SomeOperations::SomeOperations(const KernelAnalysis& analysis)
    : analysis_(&analysis), places_(analysis.kernel().instructions.size()) {
  decoded_.reserve(places_.size());
}

const Operation& SomeOperations::decode(uint32_t index) const {
  places_[index] = &decoded_.emplace_back(
      decode_operation(analysis_->kernel().arch, (*analysis_)[index], analysis_->accesses()[index]));
  return *places_[index];
}

}  // namespace warpsmith
