#include "core/codec/sites.hpp"

#include "core/program/print.hpp"

namespace warpsmith {
namespace {

using Part = Site::Part;

struct Marks {
  Symbol minus{"-"}, tilde{"~"}, bang{"!"}, bars{"abs"}, reuse{"reuse"}, several{"several signs"};
};

const Marks& marks() {
  static const Marks symbols;
  return symbols;
}

Symbol sign_of(const Operand& operand) {
  if (int{operand.negated} + int{operand.inverted} + int{operand.logical_not} > 1) return marks().several;
  if (operand.negated) return marks().minus;
  if (operand.inverted) return marks().tilde;
  return operand.logical_not ? marks().bang : Symbol();
}

Symbol text_of(Term term) {
  if (term.kind == TermKind::name) return term.name;
  if (term.kind == TermKind::decimal) term.kind = TermKind::integer;
  term.bracket = 0;
  term.suffix = {};
  return Symbol(to_string(Operand::of(term)));
}

void set_value(Term& term, Symbol token) {
  const std::string_view text = token.view();
  if (term.kind == TermKind::name) {
    term.name = token;
  } else if (term.kind == TermKind::reg) {
    term.reg = parse_register(text).value();
  } else {
    const bool negative = text.starts_with('-');
    term.value = static_cast<int64_t>(parse_hex(text.substr(negative ? 1 : 0)).value()) * (negative ? -1 : 1);
  }
}

}  // namespace

Symbol token_at(const Instruction& instruction, Site site) {
  const Operand& operand = instruction.operands[site.operand];
  switch (site.part) {
    case Part::sign:
      return sign_of(operand);
    case Part::absolute:
      return operand.absolute ? marks().bars : Symbol();
    case Part::reuse:
      return operand.reuse ? marks().reuse : Symbol();
    case Part::suffix:
      return operand.suffix;
    case Part::term_suffix:
      return operand.terms[site.term].suffix;
    default:
      return text_of(operand.terms[site.term]);
  }
}

void set_token(Instruction& instruction, Site site, Symbol token) {
  Operand& operand = instruction.operands[site.operand];
  switch (site.part) {
    case Part::sign:
      operand.negated = token == marks().minus;
      operand.inverted = token == marks().tilde;
      operand.logical_not = token == marks().bang;
      break;
    case Part::absolute:
      operand.absolute = !token.empty();
      break;
    case Part::reuse:
      operand.reuse = !token.empty();
      break;
    case Part::suffix:
      operand.suffix = token;
      break;
    case Part::term_suffix:
      operand.terms[site.term].suffix = token;
      break;
    default:
      set_value(operand.terms[site.term], token);
  }
}

Word decorated_sites(const Instruction& instruction) {
  Word sites = 0;
  for (size_t i = 0; i < std::min(instruction.operands.size(), max_operands); ++i) {
    const Operand& operand = instruction.operands[i];
    const auto mark = [&](bool present, Part part, size_t term = 0) {
      if (present) sites |= Site{part, static_cast<uint8_t>(i), static_cast<uint8_t>(term)}.flag();
    };
    mark(operand.negated || operand.inverted || operand.logical_not, Part::sign);
    mark(operand.absolute, Part::absolute);
    mark(operand.reuse, Part::reuse);
    mark(!operand.suffix.empty(), Part::suffix);
    for (size_t t = 0; t < operand.terms.size(); ++t)
      mark(!operand.terms[t].suffix.empty(), Part::term_suffix, t);
  }
  return sites;
}

uint64_t shape_of(const Instruction& instruction) {
  ShapeHash hash;
  for (const Operand& operand : instruction.operands) {
    hash.operand(operand.space);
    for (const Term& term : operand.terms) {
      if (term.kind == TermKind::reg) {
        hash.reg(term.bracket, term.reg.file);
      } else if (term.kind == TermKind::name) {
        hash.name(term.bracket);
      } else {
        hash.number(term.bracket);
      }
    }
  }
  return hash.value();
}

}  // namespace warpsmith
