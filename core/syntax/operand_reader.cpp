#include "core/syntax/operand_reader.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/isa/word.hpp"

namespace warpsmith {
namespace {

std::optional<double> parse_real(std::string_view number) {
  double real = 0;
  const std::errc fault = std::from_chars(number.data(), number.data() + number.size(), real).ec;
  if (fault == std::errc()) return real;
  if (fault != std::errc::result_out_of_range) return std::nullopt;
  // g++ 11 says so of subnormal numbers too.
  real = std::strtod(std::string(number).c_str(), nullptr);
  return std::fpclassify(real) == FP_SUBNORMAL ? std::optional(real) : std::nullopt;
}

bool is_hex(std::string_view text) { return text.size() > 1 && (text[1] == 'x' || text[1] == 'X'); }

std::optional<double> special_real(std::string_view word) {
  if (equal_ignoring_case(word, "INF")) return std::numeric_limits<double>::infinity();
  if (equal_ignoring_case(word, "QNAN")) return std::numeric_limits<double>::quiet_NaN();
  if (equal_ignoring_case(word, "SNAN")) return std::numeric_limits<double>::signaling_NaN();
  return {};
}

// Removes and returns the suffixes of a number, without their first dot. The `e3` of `1.e3` is none.
std::string_view take_number_suffix(std::string_view& number) {
  for (size_t dot = number.find('.'); dot != std::string_view::npos; dot = number.find('.', dot + 1)) {
    const std::string_view rest = number.substr(dot + 1);
    if (rest.empty() || std::isalpha(static_cast<unsigned char>(rest[0])) == 0) continue;
    if ((rest[0] | 32) == 'e' && rest.size() > 1 && std::isalpha(static_cast<unsigned char>(rest[1])) == 0)
      continue;
    number = number.substr(0, dot);
    return rest;
  }
  return {};
}

class OperandReader {
 public:
  OperandReader(std::string_view text, bool floating, Operand& operand)
      : text_(text), floating_(floating), operand_(operand) {}

  std::optional<SyntaxFault> read(const Node& node) {
    operand_.range = node.range;
    read_operand(node);
    return std::move(fault_);
  }

 private:
  std::string_view text_of(const Node& node) const { return slice(text_, node.range); }
  void fail(Range range, std::string message) {
    if (!fault_) fault_ = {range, std::move(message)};
  }

  void read_operand(const Node& node) {
    switch (node.kind) {
      case NodeKind::unary:
        return read_unary(node);
      case NodeKind::absolute:
        return read_absolute(node);
      case NodeKind::address:
        return read_address(node);
      case NodeKind::constant:
        return read_constant(node);
      default:
        add_suffixes(operand_, read_term(node, operand_.terms.push_back({})));
    }
  }

  // Returns the term's suffixes. Those of a name stay part of it.
  std::string_view read_term(const Node& node, Term& term) {
    const std::string_view word = text_of(node);
    std::string_view suffixes = word;
    switch (node.kind) {
      case NodeKind::reg:
        if (const auto reg = parse_register(take_until(suffixes, '.'))) {
          term.reg = *reg;
          return suffixes;
        }
        break;
      case NodeKind::number:
        return read_number(word, node.range, term);
      case NodeKind::name:
        // CuAssembler writes the bits of a float as PTX does.
        if (const auto bits = word.size() == 10 && equal_ignoring_case(word.substr(0, 2), "0F")
                                  ? parse_hex(word.substr(2))
                                  : std::nullopt) {
          term = Term::of_integer(static_cast<int64_t>(*bits));
          return {};
        }
        if (const auto value = special_real(take_until(suffixes, '.'))) {
          term = Term::of_real(*value);
          return suffixes;
        }
        break;
      case NodeKind::number_set: {
        std::string set(word);
        std::erase_if(set, [](char letter) { return letter == ' ' || letter == '\t'; });
        term = Term::of_name(Symbol(set));
        return {};
      }
      case NodeKind::target:
        term = Term::of_label(Symbol(trim(word.substr(2, word.size() - 3))));
        return {};
      case NodeKind::relocation:
        term = Term::of_label(Symbol(word));
        return {};
      default:
        fail(node.range,
             "this expression has no closing `>`, or was made by a macro after expressions were evaluated");
    }
    term = Term::of_name(Symbol(word));
    return {};
  }

  std::string_view read_number(std::string_view number, Range range, Term& term) {
    const bool negative = number[0] == '-';
    if (negative || number[0] == '+') number.remove_prefix(1);
    const std::string_view suffixes = take_number_suffix(number);
    const auto integer = parse_unsigned(number);
    if (integer && (is_hex(number) || *integer <= INT64_MAX)) {
      term.kind = is_hex(number) ? TermKind::integer : TermKind::decimal;
      term.value = static_cast<int64_t>(*integer);
    } else if (is_hex(number)) {
      fail(range, "this number has more than 64 bits");
    } else if (const std::optional<double> real = parse_real(number)) {
      term = Term::of_real(*real);
    } else {
      fail(range, "this number is out of the range of a double");
    }
    if (negative) negate(term);
    return suffixes;
  }

  void negate(Term& term) const {
    if (floating_ && term.kind == TermKind::decimal && term.value == 0) term = Term::of_real(0);
    const auto bits = static_cast<uint64_t>(term.value);
    term.value = static_cast<int64_t>(term.kind == TermKind::real ? bits ^ (uint64_t{1} << 63) : -bits);
  }

  void add_trailing_suffixes(Nodes& parts) {
    if (const Node* suffix = parts.take(NodeKind::suffix)) add_suffixes(operand_, text_of(*suffix).substr(1));
  }

  void read_unary(const Node& node) {
    Nodes parts = node.children();
    const char sign = text_[parts.take().range.begin];
    if (parts.empty()) return fail(node.range, fmt::format("an operand must follow `{}`", sign));
    if (signs_.find(sign) != std::string::npos)
      return fail(node.range, fmt::format("`{}` is repeated", sign));
    signs_ += sign;
    read_operand(parts.take());
    if (fault_) return;
    if (sign == '!') operand_.logical_not = true;
    if (sign == '~') operand_.inverted = true;
    if (sign != '-') return;
    Term& term = operand_.terms[0];
    const bool number = !operand_.is_address() && (term.is_number() || term.kind == TermKind::real);
    if (number && !operand_.absolute && !operand_.inverted) {
      negate(term);
    } else {
      operand_.negated = true;
    }
  }

  void read_absolute(const Node& node) {
    Nodes parts = node.children();
    parts.take();
    if (parts.empty() || parts.front().kind == NodeKind::punctuation) {
      return fail(node.range, "a register or a constant must stand between `|` and `|`");
    }
    read_operand(parts.take());
    if (parts.take(NodeKind::punctuation) == nullptr) return fail(node.range, "this `|` is not closed");
    operand_.absolute = true;
    add_trailing_suffixes(parts);
  }

  // c[0x0][0x140] is one token, because it is so common.
  void read_constant(const Node& node) {
    static const Symbol space("c");
    operand_.space = space;
    std::string_view rest = text_of(node);
    for (const uint8_t bracket : {1, 2}) {
      take_until(rest, '[');
      Term& term = operand_.terms.push_back({});
      read_number(take_until(rest, ']'), node.range, term);
      term.bracket = bracket;
    }
    if (!rest.empty()) add_suffixes(operand_, rest.substr(1));
  }

  void read_address(const Node& node) {
    Nodes parts = node.children();
    if (const Node* space = parts.take(NodeKind::name)) operand_.space = Symbol(text_of(*space));
    uint8_t bracket = 0;
    while (const Node* opening = parts.take(NodeKind::punctuation)) {
      read_brackets({opening->range.begin, node.range.end}, parts, ++bracket);
      if (fault_) return;
    }
    add_trailing_suffixes(parts);
  }

  void read_brackets(Range range, Nodes& parts, uint8_t bracket) {
    const size_t first = operand_.terms.size();
    bool joined = true;  // a term may come next
    bool minus = false;
    while (!parts.empty() && !fault_) {
      const Node& part = parts.take();
      const char letter = text_[part.range.begin];
      if (part.kind == NodeKind::punctuation && letter == ']') {
        if (joined) fail(part.range, "a register or a number must come before this `]`");
        return;
      }
      if (part.kind == NodeKind::punctuation && letter != '[') {
        joined = true;
        minus = minus != (letter == '-');
        continue;
      }
      if (letter == '[' || part.kind == NodeKind::suffix) break;
      Term term;
      const std::string_view suffix = read_term(part, term);
      term.suffix = Symbol(suffix);
      term.bracket = bracket;
      if (!term.is_number() && (minus || !joined)) {
        return fail(part.range,
                    minus ? "an address can subtract only a number" : "a `+` must come before this");
      }
      if (minus) negate(term);
      add_address_term(term, first, part.range);
      joined = minus = false;
    }
    fail(range, "this `[` is not closed");
  }

  // Numbers that follow each other add up.
  void add_address_term(const Term& term, size_t first, Range range) {
    if (operand_.terms.size() > first && operand_.terms.back().is_number() && term.is_number()) {
      int64_t& sum = operand_.terms.back().value;
      if (__builtin_add_overflow(sum, term.value, &sum)) fail(range, "this sum has more than 64 bits");
    } else if (operand_.terms.full()) {
      fail(range, "this address has too many parts");
    } else {
      operand_.terms.push_back(term);
    }
  }

  std::string_view text_;
  bool floating_;
  Operand& operand_;
  std::string signs_;
  std::optional<SyntaxFault> fault_;
};

}  // namespace

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  const bool hex = is_hex(text) && text[0] == '0';
  const char* end = text.data() + text.size();
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

bool reads_as_value(std::string_view word) {
  word = take_until(word, '.');
  return parse_register(word) || special_real(word);
}

void add_suffixes(Operand& operand, std::string_view suffixes) {
  while (!suffixes.empty()) {
    const std::string_view suffix = take_until(suffixes, '.');
    if (equal_ignoring_case(suffix, "reuse")) {
      operand.reuse = true;
    } else if (operand.suffix.empty()) {
      operand.suffix = Symbol(suffix);
    } else if (operand.suffix.view().size() < 64) {
      operand.suffix = Symbol(fmt::format("{}.{}", operand.suffix.view(), suffix));
    }
  }
}

std::optional<SyntaxFault> read_operand(std::string_view text, const Node& node, bool floating,
                                        Operand& operand) {
  return OperandReader(text, floating, operand).read(node);
}

}  // namespace warpsmith
