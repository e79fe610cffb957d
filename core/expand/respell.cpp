#include "core/expand/respell.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <unordered_map>

#include "core/base/cancellation.hpp"
#include "core/base/strings.hpp"
#include "core/codec/floats.hpp"

namespace warpsmith {
namespace {

struct Context {
  const Kernel& kernel;
  Diagnostics& out;
};

// Where the dotted run `wanted` starts among the modifiers.
std::optional<size_t> find_modifiers(const Instruction& instruction, std::string_view wanted) {
  for (size_t start = 0; start < instruction.modifiers.size(); ++start) {
    std::string_view rest = wanted;
    for (size_t at = start; at < instruction.modifiers.size(); ++at) {
      if (!equal_ignoring_case(instruction.modifiers[at].view(), take_until(rest, '.'))) break;
      if (rest.empty()) return start;
    }
  }
  return std::nullopt;
}

bool has(const Instruction& instruction, std::string_view modifiers) {
  return find_modifiers(instruction, modifiers).has_value();
}

void replace_modifiers(Instruction& instruction, std::string_view from, std::string_view to) {
  std::optional<size_t> at = find_modifiers(instruction, from);
  if (!at) return;
  for (; !from.empty(); take_until(from, '.')) instruction.modifiers.erase(*at);
  while (!to.empty() && !instruction.modifiers.full()) {
    instruction.modifiers.insert((*at)++, Symbol(take_until(to, '.')));
  }
}

bool take_suffix(Operand& operand, std::string_view suffix) {
  if (!equal_ignoring_case(operand.suffix.view(), suffix)) return false;
  operand.suffix = {};
  return true;
}

bool is_integer(const Operand& operand) { return !operand.is_address() && operand.terms[0].is_number(); }

bool is_true(const Operand& operand) {
  return operand.is(RegisterFile::predicate) && operand.terms[0].reg.is_constant() && !operand.logical_not;
}

// The low part is the default, and nvdisasm leaves it out.
void drop_low_parts(Instruction& instruction, const Context&) {
  for (Operand& operand : instruction.operands) take_suffix(operand, "H0") || take_suffix(operand, "B0");
}

void drop_first_true(Instruction& instruction, const Context&) {
  std::vector<Operand>& operands = instruction.operands;
  if (operands.size() > 1 && is_true(operands[0])) operands.erase(operands.begin());
}

void drop_last_true(Instruction& instruction, const Context&) {
  if (instruction.operands.size() > 1 && is_true(instruction.operands.back()))
    instruction.operands.pop_back();
}

void drop_zero_shift(Instruction& instruction, const Context&) {
  std::vector<Operand>& operands = instruction.operands;
  const size_t without =
      3 + has(instruction, "HI") + (!operands.empty() && operands[0].is(RegisterFile::predicate));
  if (operands.size() == without + 1 && is_integer(operands.back()) && operands.back().terms[0].value == 0) {
    operands.pop_back();
  }
}

// nvdisasm writes `~` on registers and constants, and `.INV` on numbers.
void respell_inversion(Instruction& instruction, const Context&) {
  for (Operand& operand : instruction.operands) {
    if (!is_integer(operand)) {
      if (!operand.inverted && take_suffix(operand, "INV")) operand.inverted = true;
    } else if (operand.inverted && operand.suffix.empty()) {
      operand.inverted = false;
      operand.suffix = Symbol("INV");
    }
  }
}

// A product has one sign, which nvdisasm writes on the second factor.
void move_sign_of_product(Instruction& instruction, const Context&) {
  if (instruction.operands.size() < 3 || !instruction.operands[1].negated) return;
  Operand& factor = instruction.operands[2];
  Term& term = factor.terms[0];
  if (factor.is(TermKind::integer)) return;
  instruction.operands[1].negated = false;
  if (factor.is(TermKind::real) || factor.is(TermKind::decimal)) {
    term = Term::of_real(term.kind == TermKind::real ? -term.real() : -static_cast<double>(term.value));
  } else {
    factor.negated = !factor.negated;
  }
}

// The short forms hold 20 bits of a float. maxas cuts off the rest; the 32I forms keep them.
void widen_float(Instruction& instruction, const Context&) {
  if (instruction.operands.size() != 3 || instruction.modifiers.size() > size_t{has(instruction, "FTZ")})
    return;
  const Operand& operand = instruction.operands[2];
  if (!operand.is(TermKind::real) && !operand.is(TermKind::decimal)) return;
  const Term& term = operand.terms[0];
  const double value = term.kind == TermKind::real ? term.real() : static_cast<double>(term.value);
  if (!std::isnan(value) && (float_bits(ValueType::f32, value).value_or(0) & 0xfff) != 0) {
    instruction.mnemonic = Symbol(fmt::format("{}32I", instruction.mnemonic.view()));
  }
}

void move_float_bits(Instruction& instruction, const Context&) {
  if (instruction.operands.size() < 2 || !instruction.operands[1].is(TermKind::real)) return;
  Term& term = instruction.operands[1].terms[0];
  const std::optional<uint64_t> bits = float_bits(ValueType::f32, term.real());
  if (bits && !std::isnan(term.real())) term = Term::of_integer(static_cast<int64_t>(*bits));
}

// nvdisasm prints this signed field of 20 bits without its sign, so that 0xfffff is -1.
void wrap_addend(Instruction& instruction, const Context& context) {
  constexpr int64_t sign = 0x80000;
  if (instruction.operands.size() < 3 || !is_integer(instruction.operands[2])) return;
  Term& term = instruction.operands[2].terms[0];
  if (term.kind == TermKind::decimal && term.value >= sign && term.value < 2 * sign) {
    context.out.error("bad-operand", {instruction.operands[2].range},
                      fmt::format("{} does not fit: this field holds {} to {}", term.value, -sign, sign - 1));
  }
  if (term.value < 0 && term.value >= -sign) term = Term::of_integer(term.value + 2 * sign);
}

// nvdisasm names both types or neither.
void respell_xmad(Instruction& instruction, const Context& context) {
  const auto is_type = [&](size_t index) {
    return index < instruction.modifiers.size() && instruction.modifiers[index].view().ends_with("16");
  };
  if (is_type(0) && !is_type(1) && !instruction.modifiers.full())
    instruction.modifiers.insert(1, Symbol("U16"));
  replace_modifiers(instruction, "U16.U16", "");
  if (instruction.operands.size() < 3 || !is_integer(instruction.operands[2])) return;
  if (has(instruction, "S16.U16") && instruction.operands[2].terms[0].value < 0) {
    context.out.error("bad-operand", {instruction.operands[2].range},
                      "this factor is unsigned; a negative one needs .S16.S16");
  }
}

// maxas takes the same modifiers for every kind of memory. These mean nothing for shared memory.
void drop_global_hints(Instruction& instruction, const Context&) {
  for (const char* hint : {"E", "CG", "CI", "CS", "CV", "IL", "WT"}) replace_modifiers(instruction, hint, "");
}

void name_uniform_load_size(Instruction& instruction, const Context&) {
  if (!has(instruction, "U")) return replace_modifiers(instruction, "32", "");
  if (instruction.modifiers.size() == 1) instruction.modifiers.push_back(Symbol("32"));
}

void respell_atomic(Instruction& instruction, const Context& context) {
  if (context.kernel.arch.sm >= 60) replace_modifiers(instruction, "F16x2.FTZ.RN", "F16x2.RN");
  if (!has(instruction, "CAS")) return;
  replace_modifiers(instruction, "U64", "64");
  // The value to store follows the one to compare with, so maxas lets it go unsaid.
  if (instruction.operands.size() != 3 || !instruction.operands[2].is(RegisterFile::general)) return;
  Operand next = instruction.operands[2];
  Term& term = next.terms[0];
  const int step = has(instruction, "64") ? 2 : 1;
  if (term.reg.number + step >= Register::constant) return;
  if (term.variable >= 0) {
    const Variable& variable = context.kernel.variables[term.variable];
    if (term.variable + step >= variable.vector + variable.vector_size && !variable.number) return;
    term.variable = term.variable + step < variable.vector + variable.vector_size ? term.variable + step : -1;
    term.name = term.variable < 0 ? Symbol() : context.kernel.variables[term.variable].name;
  }
  term.reg.number += step;
  instruction.operands.push_back(next);
}

// Nsight Compute prints the shared address last, after the global one and its predicate.
void put_destination_first(Instruction& instruction, const Context&) {
  const auto is_global = [](const Operand& operand) {
    return std::ranges::any_of(operand.terms, [](const Term& term) { return term.suffix == "64"; });
  };
  std::vector<Operand>& operands = instruction.operands;
  if (operands.size() >= 2 && is_global(operands[0]) && operands.back().is_address() &&
      !is_global(operands.back()))
    std::rotate(operands.begin(), operands.end() - 1, operands.end());
}

// Either a run of modifiers with its replacement, or a function.
struct Rule {
  std::string_view mnemonics;
  std::string_view from;
  std::string_view to;
  void (*apply)(Instruction&, const Context&) = nullptr;
};

const std::vector<Rule> maxwell_rules = {
    {"FADD FMUL FFMA DADD DMUL DFMA F2F I2F", "RN", ""},
    {"F2I", "ROUND", ""},
    {"FCMP", "GT", ""},
    {"LD ST LDG STG STS LDL STL LDC", "32", ""},
    {"LD LDG", "CS", "CI"},
    {"LD LDG", "WT", "CV"},
    {"STG", "CI", "CS"},
    {"ST STG", "CV", "WT"},
    {"VADD VMNMX", "SD", ""},
    {"VABSDIFF", "UD", ""},
    {"VADD VMNMX VABSDIFF VSET", "S32.S32", ""},
    {"STS STG STL ST LDL LDC", "U", ""},
    {.mnemonics = "LDS STS", .apply = drop_global_hints},
    {.mnemonics = "LDS", .apply = name_uniform_load_size},
    {.mnemonics = "XMAD F2F F2I I2F I2I VADD VMAD VABSDIFF VMNMX VSET", .apply = drop_low_parts},
    {.mnemonics = "LOP LEA", .apply = drop_first_true},
    {.mnemonics = "LD ST B2R", .apply = drop_last_true},
    {.mnemonics = "LEA", .apply = drop_zero_shift},
    {.mnemonics = "LOP", .apply = respell_inversion},
    {.mnemonics = "FMUL FFMA DMUL DFMA", .apply = move_sign_of_product},
    {.mnemonics = "FADD FMUL", .apply = widen_float},
    {.mnemonics = "MOV32I", .apply = move_float_bits},
    {.mnemonics = "IADD3", .apply = wrap_addend},
    {.mnemonics = "XMAD", .apply = respell_xmad},
    {.mnemonics = "ATOM ATOMS RED", .apply = respell_atomic},
};

// From Volta on, MOV does the work of MOV32I.
const std::vector<Rule> later_rules = {{.mnemonics = "MOV UMOV", .apply = move_float_bits},
                                       {.mnemonics = "LDGSTS", .apply = put_destination_first}};

using RulesByMnemonic = std::unordered_map<Symbol, std::vector<const Rule*>>;

RulesByMnemonic by_mnemonic(const std::vector<Rule>& rules) {
  RulesByMnemonic index;
  for (const Rule& rule : rules) {
    for (const std::string_view mnemonic : split(rule.mnemonics, ' '))
      index[Symbol(mnemonic)].push_back(&rule);
  }
  return index;
}

}  // namespace

void respell(Kernel& kernel, Diagnostics& out) {
  static const std::array<RulesByMnemonic, 2> indexes = {by_mnemonic(maxwell_rules),
                                                         by_mnemonic(later_rules)};
  const RulesByMnemonic& index = indexes[kernel.arch.inline_control()];
  for (Instruction& instruction : kernel.instructions) {
    throw_if_cancelled();
    const auto found = index.find(instruction.mnemonic);
    if (found == index.end()) continue;
    for (const Rule* rule : found->second) {
      if (rule->apply != nullptr) {
        rule->apply(instruction, {kernel, out});
      } else {
        replace_modifiers(instruction, rule->from, rule->to);
      }
    }
  }
}

}  // namespace warpsmith
