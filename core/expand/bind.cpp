#include "core/expand/bind.hpp"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "core/base/cancellation.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/codec/accesses.hpp"
#include "core/expand/scan.hpp"

namespace warpsmith {
namespace {

std::string_view stem_of(std::string_view word) { return word.substr(0, word.find_first_of("0123456789")); }

// A mapping before the first kernel may have names for each of many kernels. Of those that get their numbers
// by liveness, a kernel keeps the ones that its text has, and those that look like registers.
RegisterScope names_in(std::string_view text, const RegisterScope& scope) {
  std::vector<bool> written;
  while (!text.empty()) {
    const uint32_t word = Symbol(take_next_word(text)).id();
    written.resize(std::max<size_t>(written.size(), word + 1));
    written[word] = true;
  }
  const auto is_written = [&](Symbol name) { return name.id() < written.size() && written[name.id()]; };
  const auto first_of = [&](int index) { return first_of_vector(scope.variables, index); };
  std::map<int, int> moved;  // the first of each vector, and its new index
  for (int index = 0; const Variable& variable : scope.variables) {
    const int letter = variable.name.view()[0] | 32;
    const bool may_be_register = letter == 'r' || letter == 'p' || letter == 'u';
    if (variable.number || variable.pool >= 0 || is_written(variable.name) ||
        (may_be_register && parse_register(variable.name.view())))
      moved.emplace(first_of(index), 0);
    ++index;
  }
  for (const VectorAlias& alias : scope.aliases) {
    if (is_written(alias.name)) moved.emplace(first_of(alias.variable), 0);
  }
  RegisterScope own{.kernel = scope.kernel, .pools = scope.pools};
  for (auto& [first, place] : moved) {
    place = static_cast<int>(own.variables.size());
    for (int index = first; index < std::ssize(scope.variables) && first_of(index) == first; ++index) {
      Variable& variable = own.variables.emplace_back(scope.variables[index]);
      if (variable.vector >= 0) variable.vector = place;
    }
  }
  for (const VectorAlias& alias : scope.aliases) {
    const auto found = moved.find(first_of(alias.variable));
    if (found != moved.end())
      own.aliases.push_back({alias.name, found->second + alias.variable - found->first});
  }
  return own;
}

}  // namespace

RegisterScope scope_of(const Kernel& kernel, const Expansion& expansion) {
  if (kernel.instructions.empty()) return {};
  const RegisterScope& all = expansion.mappings.scope_at(kernel.instructions[0].source.whole.begin);
  constexpr size_t few_names = 256;
  if (all.variables.size() <= few_names + 4 * kernel.instructions.size()) return all;
  return names_in(slice(expansion.text(), kernel.range), all);
}

NameBinder::NameBinder(RegisterScope scope) : scope_(std::move(scope)) {
  names_.reserve(scope_.variables.size() + scope_.aliases.size());
  for (int index = 0; const Variable& variable : scope_.variables) add({variable.name, index++});
  for (const VectorAlias& alias : scope_.aliases) add(alias);
}

void NameBinder::add(VectorAlias name) {
  const std::string_view word = name.name.view();
  names_.emplace(word, name);
  const bool is_register = parse_register(word).has_value();
  has_lookalikes_ |= is_register || equal_ignoring_case(word, "INF");
  if (is_register && is_digit(word.back())) stems_.emplace(stem_of(word), word);
}

bool NameBinder::serves(const RegisterScope& scope) const {
  const auto meaning = [](const Variable& own) {
    return std::tie(own.name, own.number, own.pool, own.bank, own.vector, own.vector_size, own.file);
  };
  return std::ranges::equal(scope.variables, scope_.variables, {}, meaning, meaning) &&
         scope.aliases == scope_.aliases && scope.pools == scope_.pools;
}

void NameBinder::bind(Kernel& kernel, std::string_view text, Diagnostics& out) const {
  if (scope_.variables.empty()) return;
  kernel.variables = scope_.variables;
  kernel.pools = scope_.pools;
  bind(kernel.instructions, text, out);
}

void NameBinder::bind(std::span<Instruction> code, std::string_view text, Diagnostics& out) const {
  if (scope_.variables.empty()) return;
  for (Instruction& instruction : code) {
    throw_if_cancelled();
    bind_guard(instruction, text);
    for (Operand& operand : instruction.operands) {
      for (Term& term : operand.terms) {
        if (term.kind == TermKind::name) {
          bind_name(operand, term);
        } else if (has_lookalikes_ && (term.kind == TermKind::reg || term.kind == TermKind::real)) {
          bind_lookalike(operand, term, text, out);
        }
      }
    }
  }
}

// A general register called `p0` leaves the guard `@p0` its usual meaning.
void NameBinder::bind_guard(Instruction& instruction, std::string_view text) const {
  std::string_view written = slice(text, instruction.source.guard);
  const auto found = written.empty() ? names_.end() : names_.find(take_next_word(written));
  if (found == names_.end()) return;
  const Variable& variable = scope_.variables[found->second.variable];
  if (variable.file < RegisterFile::predicate) return;
  instruction.guard.reg = register_for(scope_.variables, found->second.variable);
  instruction.guard_name = variable.name;
  instruction.guard_variable = found->second.variable;
}

void NameBinder::make_register(Term& term, const VectorAlias& name) const {
  term.kind = TermKind::reg;
  term.reg = register_for(scope_.variables, name.variable);
  term.name = name.name;
  term.variable = name.variable;
  term.value = 0;
}

void NameBinder::bind_name(Operand& operand, Term& term) const {
  std::string_view suffixes = term.name.view();
  const auto found = names_.find(take_until(suffixes, '.'));
  if (found == names_.end()) return;
  make_register(term, found->second);
  if (suffixes.empty()) return;
  Symbol& suffix = term.bracket != 0 ? term.suffix : operand.suffix;
  std::string kept;
  while (!suffixes.empty()) {
    const std::string_view part = take_until(suffixes, '.');
    if (equal_ignoring_case(part, "reuse")) {
      operand.reuse = true;
    } else {
      kept.append(".").append(part);
    }
  }
  if (!suffix.empty()) kept.append(".").append(suffix.view());
  if (!kept.empty()) suffix = Symbol(std::string_view(kept).substr(1));
}

// The parser took a name such as `p1`, `r0` or `inf` for a register or a number. The author's name wins.
void NameBinder::bind_lookalike(Operand& operand, Term& term, std::string_view text, Diagnostics& out) const {
  std::string_view rest = slice(text, operand.range);
  for (std::string_view word; !(word = take_next_word(rest)).empty();) {
    const bool is_real = term.kind == TermKind::real;
    if (is_real ? !equal_ignoring_case(word, "INF") : parse_register(word) != term.reg) continue;
    const auto found = names_.find(word);
    if (found == names_.end()) return check_slip(word, range_of(text, word), out);
    operand.negated |= is_real && term.real() < 0;
    return make_register(term, found->second);
  }
}

// Beside the names `r0` to `r3`, `r4` is a slip far more often than it is the register R4.
void NameBinder::check_slip(std::string_view word, Range range, Diagnostics& out) const {
  const auto sibling = stems_.find(stem_of(word));
  if (sibling == stems_.end() || word == to_upper(word)) return;
  out.error(
      "bad-operand", {range},
      fmt::format(
          "'{}' is a mapped name, but '{}' is none; map it, or write {} for the register of that number",
          sibling->second, word, to_upper(word)));
}

void check_vectors(const Kernel& kernel, const Instruction& instruction, Diagnostics& out) {
  // respell() has reported what stands behind this one.
  if (kernel.arch.sm == 50 && instruction.has_modifier("U128")) return;
  // maxas does not know that a double is a pair, so its kernels give those any name with a fixed number.
  const bool touches_memory = std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    return operand.is_address() && operand.space.empty();
  });
  for (const Access& access : accesses(instruction)) {
    if (access.count == 1 || access.operand < 0) continue;
    const Operand& operand = instruction.operands[access.operand];
    const Term& term = operand.terms[access.term];
    if (term.variable < 0) continue;
    const Variable& variable = kernel.variables[term.variable];
    const int room = variable.vector < 0 ? 1 : variable.vector + variable.vector_size - term.variable;
    if (room >= access.count || (variable.number && !touches_memory && !kernel.arch.inline_control()))
      continue;
    out.error("not-a-vector", instruction.place(operand.range),
              fmt::format("'{}' stands for {} registers here, but {}", term.name.view(), access.count,
                          room == 1 ? "starts no vector" : fmt::format("its vector has only {}", room)))
        .note({variable.range},
              fmt::format("a vector needs a `:` line with consecutive numbers, or "
                          "`{}auto : name<0-{}>`",
                          variable.file == RegisterFile::uniform ? "UR " : "", access.count - 1));
    break;
  }
}

}  // namespace warpsmith
