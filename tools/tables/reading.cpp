#include "tools/tables/reading.hpp"

#include <cmath>
#include <utility>

#include "core/base/strings.hpp"
#include "core/codec/aliases.hpp"
#include "core/codec/sites.hpp"
#include "core/program/print.hpp"

namespace warpsmith::learn {
namespace {

bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

// Takes the term from the front and leaves its suffix, with the dot.
Term take_term(std::string_view& text) {
  const std::string_view head = text.substr(0, text.find('.'));
  if (const std::optional<Register> reg = parse_register(head)) {
    text.remove_prefix(head.size());
    return Term::of(*reg);
  }
  const bool negative = head.starts_with('-');
  if (const std::string_view digits = head.substr(negative ? 1 : 0); digits.starts_with("0x")) {
    text.remove_prefix(head.size());
    const uint64_t value = low_half(parse_hex(digits).value());
    return Term::of_integer(static_cast<int64_t>(negative ? -value : value));
  }
  if (head.size() >= 5 && head.substr(2, 3) == "NAN") {
    text = trim(text.substr(5));
    return Term::of_real(std::copysign(NAN, negative ? -1 : 1));
  }
  const std::string copy(text);
  char* end = nullptr;
  const double value = std::strtod(copy.c_str(), &end);
  if (end != copy.c_str() && end[-1] == '.') --end;
  if (end != copy.c_str() && (*end == 0 || *end == '.' || *end == ' ')) {
    text = trim(text.substr(end - copy.c_str()));
    return Term::of_real(value);
  }
  return Term::of_name(Symbol(std::exchange(text, {})));
}

void read_suffixes(Operand& operand, std::string_view text) {
  std::string suffix(operand.suffix.view());
  for (const std::string_view part : split(text, '.')) {
    if (part == "reuse") {
      operand.reuse = true;
      if (!suffix.empty() && (operand.style & suffix_inside_bars) == 0) operand.style |= reuse_after_suffix;
    } else if (!part.empty()) {
      suffix += (suffix.empty() ? "" : ".") + std::string(part);
    }
  }
  operand.suffix = Symbol(suffix);
}

void take_address(Operand& operand, std::string_view& text) {
  operand.space = Symbol(text.substr(0, text.find('[')));
  text.remove_prefix(operand.space.view().size());
  for (uint8_t bracket = 1; take(text, "["); ++bracket) {
    for (std::string_view piece : split(take_until(text, ']'), '+')) {
      Term& term = operand.terms.push_back(take_term(piece));
      term.bracket = bracket;
      if (take(piece, ".")) term.suffix = Symbol(piece);
    }
    if (take(text, " ")) operand.style |= spaced_brackets;
  }
}

bool starts_number(std::string_view text) {
  return !text.empty() &&
         (std::isdigit(text[0]) != 0 || text.starts_with("INF") || text.substr(1, 3) == "NAN");
}

Operand read_operand(std::string_view text) {
  Operand operand;
  operand.logical_not = take(text, "!");
  operand.negated = text.starts_with('-') && !starts_number(text.substr(1)) && take(text, "-");
  operand.inverted = take(text, "~");
  operand.absolute = take(text, "|");
  std::string_view body = take_until(text, '|');
  if (body.find('[') != std::string_view::npos) {
    take_address(operand, body);
  } else {
    operand.terms.push_back(take_term(body));
  }
  read_suffixes(operand, body);
  if (operand.absolute && !operand.suffix.empty()) operand.style |= suffix_inside_bars;
  read_suffixes(operand, text);
  return operand;
}

// Operands end at ", ", or at a blank that is not inside `c[0x0] [0x8]` or after a special float.
bool read_operands(Instruction& instruction, std::string_view text) {
  for (bool comma = true; !text.empty();) {
    size_t end = 0;
    while ((end = text.find(' ', end)) != std::string_view::npos && end + 1 < text.size() &&
           text[end - 1] != ',' && std::string_view(",.|").find(text[end + 1]) != std::string_view::npos) {
      ++end;
    }
    if (end != std::string_view::npos && text.substr(end - 1, 3) == "] [") end = text.find(' ', end + 1);
    std::string_view piece = text.substr(0, end);
    text.remove_prefix(piece.size());
    text = trim(text);
    const bool next_comma = piece.ends_with(',');
    piece = trim(piece.substr(0, piece.size() - (next_comma ? 1 : 0)));
    if (piece.empty() || instruction.operands.size() == max_operands) return false;
    Operand& operand = instruction.operands.emplace_back(read_operand(piece));
    if (operand.terms.empty()) return false;
    if (!comma) operand.style |= no_comma_before;
    comma = next_comma;
  }
  return true;
}

bool has_placeholder(std::string_view text) {
  return text.find("INVALID") != std::string_view::npos || text.find("???") != std::string_view::npos;
}

bool same_term(const Term& ours, const Term& theirs) {
  if (ours.kind == TermKind::real && std::isnan(ours.real()) && std::isnan(theirs.real())) {
    return std::signbit(ours.real()) == std::signbit(theirs.real());
  }
  return ours.reg == theirs.reg && ours.name == theirs.name && ours.suffix == theirs.suffix &&
         ours.value == theirs.value;
}

bool same_operand(const Operand& a, const Operand& b) {
  return a.negated == b.negated && a.absolute == b.absolute && a.inverted == b.inverted &&
         a.logical_not == b.logical_not && a.reuse == b.reuse && a.suffix == b.suffix &&
         std::ranges::equal(a.terms, b.terms, same_term);
}

}  // namespace

bool is_placeholder(Symbol token) { return has_placeholder(token.view()); }

uint64_t reading_shape(const Instruction& instruction) {
  uint64_t shape = shape_of(instruction) + instruction.mnemonic.id();
  for (const Operand& operand : instruction.operands) {
    shape = shape * 1099511628211 + (operand.is(TermKind::real) ? 1 : 0) +
            (operand.style & (hidden_descriptor | spaced_brackets)) * 2;
  }
  return shape | uint64_t{1} << 63;
}

Reading read_printed(const Printed& printed) {
  std::string_view text = printed.text;
  if (text.empty()) return {};
  Reading reading;
  Instruction& instruction = reading.text;
  instruction.offset = printed.offset;
  if (take(text, "@")) {
    instruction.guard.negated = take(text, "!");
    const std::optional<Register> guard = parse_register(take_until(text, ' '));
    if (!guard) return {};
    instruction.guard.reg = *guard;
  }
  std::string_view opcode = text.substr(0, text.find_first_of(" ["));
  text.remove_prefix(opcode.size());
  instruction.mnemonic = Symbol(take_until(opcode, '.'));
  while (!opcode.empty()) instruction.modifiers.push_back(Symbol(take_until(opcode, '.')));
  if (alias_count(instruction) != 0) instruction.modifiers.erase(0);
  if (!read_operands(instruction, trim(text))) return {};
  reading.shape = reading_shape(instruction);
  // TXQ shows a query that has no name as a decimal number.
  const auto unnamed = [&](const Operand& operand) {
    return operand.is(TermKind::real) && instruction.mnemonic == "TXQ";
  };
  if (std::ranges::any_of(instruction.operands, unnamed)) return {};
  reading.valid = !has_placeholder(printed.text);
  return reading;
}

void reveal_descriptor(Reading& reading, const Reading& shown) {
  if (reading.shape == 0 || shown.shape == 0 || reading.shape == shown.shape) return;
  Instruction revealed = shown.text;
  revealed.offset = reading.text.offset;
  for (Operand& operand : revealed.operands) {
    if (operand.space == "desc") operand.style |= hidden_descriptor;
  }
  if (to_string(revealed) != to_string(reading.text)) return;
  reading.text = revealed;
  reading.shape = reading_shape(revealed);
}

bool agrees(Arch arch, const Form& form, Word word, const Reading& reading) {
  if (!reading.valid) return false;
  const Instruction ours = decode_as(arch, form, word, reading.text.offset);
  const Instruction& theirs = reading.text;
  return reading_shape(ours) == reading.shape && ours.modifiers == theirs.modifiers &&
         (ours.guard == theirs.guard || (ours.guard.always() && theirs.guard.always())) &&
         std::ranges::equal(ours.operands, theirs.operands, same_operand);
}

}  // namespace warpsmith::learn
