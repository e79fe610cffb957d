#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/base/cancellation.hpp"
#include "core/base/strings.hpp"
#include "core/program/parameters.hpp"
#include "core/syntax/listing.hpp"
#include "core/syntax/parse.hpp"

namespace warpsmith {
namespace {

void make_constant(Operand& operand, uint32_t offset) {
  static const Symbol space("c");
  operand.space = space;
  operand.terms.clear();
  operand.terms.push_back({.kind = TermKind::integer, .bracket = 1});
  operand.terms.push_back({.kind = TermKind::integer, .bracket = 2, .value = offset});
}

// A kernel may have thousands of parameters.
class Constants {
 public:
  explicit Constants(const Kernel& kernel) : kernel_(kernel) {
    if (!kernel.parameters) return;
    for (const Parameter& parameter : *kernel.parameters) parameters_.emplace(parameter.name, &parameter);
  }

  std::optional<uint32_t> offset(std::string_view name, uint32_t word = 0) const {
    const auto found = parameters_.find(name);
    return constant_offset(kernel_, found == parameters_.end() ? nullptr : found->second, name, word);
  }

 private:
  const Kernel& kernel_;
  std::unordered_map<std::string_view, const Parameter*> parameters_;
};

// `size` or `size.H1`.
bool resolve_whole_parameter(const Constants& constants, Operand& operand) {
  std::string_view suffix = operand.terms[0].name.view();
  const auto offset = constants.offset(take_until(suffix, '.'));
  if (!offset) return false;
  if (!suffix.empty()) operand.suffix = Symbol(suffix);
  make_constant(operand, *offset);
  return true;
}

// `data[1]`.
void resolve_parameter_word(const Constants& constants, Operand& operand, Diagnostics& out) {
  const std::string_view name = operand.space.view();
  const auto first = constants.offset(name);
  if (!first) return;
  const int64_t word = operand.terms[0].value;
  const auto offset = word >= 0 && word <= UINT16_MAX ? constants.offset(name, word) : std::nullopt;
  if (!offset) {
    out.error("bad-operand", {operand.range},
              fmt::format("`{}` has no word {}; the index counts 32-bit words from 0", name, word));
  }
  make_constant(operand, offset.value_or(*first));
}

}  // namespace

void resolve_names(Kernel& kernel, Diagnostics& out) {
  const Constants constants(kernel);
  std::unordered_set<Symbol> labels(kernel.labels.size());
  for (const Label& label : kernel.labels) labels.insert(label.name);
  for (Instruction& instruction : kernel.instructions) {
    throw_if_cancelled();
    if (!instruction.guard_name.empty() && instruction.guard_variable < 0) {
      out.error("syntax", {instruction.source.guard},
                fmt::format(
                    "a guard is a predicate, such as P0, PT or a name from `P auto : NAME`, and `{}` is none",
                    std::exchange(instruction.guard_name, {}).view()));
      instruction.guard = {};
    }
    for (Operand& operand : instruction.operands) {
      Term& term = operand.terms[0];
      if ((operand.style & hidden_descriptor) != 0 && term.kind == TermKind::name) {
        out.error("bad-directive", {instruction.source.whole},
                  fmt::format("`.desc` takes a uniform register or its name, and `{}` is neither",
                              term.name.view()));
        term = {.bracket = 1, .reg = {RegisterFile::uniform, Register::constant}};
      }
      if (!operand.space.empty() && operand.terms.size() == 1 && term.is_number()) {
        resolve_parameter_word(constants, operand, out);
      }
      if (!operand.is(TermKind::name)) continue;
      // In `BSSY B0, B0` only the last is a label. What a branch names last is one even if it is undefined.
      const bool jumps = takes_code_address(kernel.arch, instruction);
      const bool last = &operand == &instruction.operands.back();
      const bool defined = labels.contains(term.name);
      if (jumps ? last && (defined || !equal_ignoring_case(term.name.view().substr(0, 3), "CC."))
                : !resolve_whole_parameter(constants, operand) && defined) {
        term.kind = TermKind::label;
      }
    }
  }
}

void resolve_piece(ParsedPiece& piece, Diagnostics& out) {
  place_parameters(piece.kernel, out);
  resolve_names(piece.kernel, out);
  if (piece.dumped || piece.fragment) give_listed_values(piece);
  if (piece.dumped) mark_function(piece);
  read_reuse_fields(piece, out);
  read_listed_words(piece);
  label_addresses(piece, out);
}

}  // namespace warpsmith
