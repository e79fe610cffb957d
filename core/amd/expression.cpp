#include "core/amd/expression.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace warpsmith::amd {
namespace {

using Value = std::optional<int64_t>;

struct Operator {
  std::string_view text;
  int precedence;
};
// As in GNU as, where `&` binds more tightly than `+`. A longer one stands before its own start.
constexpr std::array<Operator, 18> operators{{{"||", 1},
                                              {"&&", 2},
                                              {"==", 3},
                                              {"!=", 3},
                                              {"<=", 3},
                                              {">=", 3},
                                              {"<<", 6},
                                              {">>", 6},
                                              {"<", 3},
                                              {">", 3},
                                              {"+", 4},
                                              {"-", 4},
                                              {"|", 5},
                                              {"^", 5},
                                              {"&", 5},
                                              {"*", 6},
                                              {"/", 6},
                                              {"%", 6}}};

Value number_of(std::string_view word) {
  int base = word.size() > 1 && word[0] == '0' ? 8 : 10;
  if (base == 8 && ((word[1] | 32) == 'x' || (word[1] | 32) == 'b')) {
    base = (word[1] | 32) == 'x' ? 16 : 2;
    word.remove_prefix(2);
  }
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base);
  return error == std::errc{} && end == word.data() + word.size() ? Value(value) : std::nullopt;
}

Value apply(std::string_view name, int64_t a, int64_t b) {
  const uint64_t x = a, y = b;
  if (name == "+") return x + y;
  if (name == "-") return x - y;
  if (name == "*") return x * y;
  if (name == "|") return x | y;
  if (name == "&") return x & y;
  if (name == "^") return x ^ y;
  if (name == "||") return a != 0 || b != 0;
  if (name == "&&") return a != 0 && b != 0;
  if (name == "<<" || name == ">>") return y > 63 ? std::nullopt : Value(name == "<<" ? x << y : x >> y);
  if (name == "/" || name == "%")
    return b == 0 || a == INT64_MIN ? std::nullopt : Value(name == "/" ? a / b : a % b);
  const bool holds =
      a == b ? name != "!=" && name.ends_with('=') : name[0] == '!' || name[0] == (a < b ? '<' : '>');
  return holds ? -1 : 0;
}

class Evaluator {
 public:
  Evaluator(std::string_view& text, const Symbols& symbols) : text_(text), symbols_(symbols) {}

  Value expression(int depth, int least_precedence = 1) {
    for (Value left = primary(depth); left;) {
      skip_blanks(text_);
      const auto* const next =
          std::ranges::find_if(operators, [&](const Operator& own) { return text_.starts_with(own.text); });
      if (next == operators.end() || next->precedence < least_precedence) return left;
      text_.remove_prefix(next->text.size());
      const Value right = expression(depth + 1, next->precedence + 1);
      left = right ? apply(next->text, *left, *right) : right;
    }
    return std::nullopt;
  }

 private:
  Value primary(int depth) {
    constexpr int max_depth = 100;
    if (depth > max_depth) return std::nullopt;
    const std::string_view word = take_word(text_);
    if (!word.empty()) {
      if (is_digit(word[0])) return number_of(word);
      if (take_token(text_, "(")) return call(word, depth);
      const auto found = symbols_.find(word);
      return found == symbols_.end() ? std::nullopt : Value(found->second);
    }
    if (take_token(text_, "(")) {
      const Value inner = expression(depth + 1);
      return take_token(text_, ")") ? inner : std::nullopt;
    }
    for (const std::string_view sign : {"-", "+", "~", "!"}) {
      if (!take_token(text_, sign)) continue;
      const Value operand = primary(depth + 1);
      if (!operand) break;
      return sign == "~" ? ~*operand : sign == "!" ? *operand == 0 : apply(sign, 0, *operand);
    }
    return std::nullopt;
  }

  // Compilers write register counts with these.
  Value call(std::string_view name, int depth) {
    Value result = expression(depth + 1);
    while (result && take_token(text_, ",")) {
      const Value next = expression(depth + 1);
      if (!next || (name != "max" && name != "or")) return std::nullopt;
      result = name == "max" ? std::max(*result, *next) : *result | *next;
    }
    return (name == "max" || name == "or") && take_token(text_, ")") ? result : std::nullopt;
  }

  std::string_view& text_;
  const Symbols& symbols_;
};

}  // namespace

void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text[0])) text.remove_prefix(1);
}

std::string_view take_word(std::string_view& text) {
  skip_blanks(text);
  const std::string_view word =
      text.substr(0, std::ranges::find_if_not(text, is_word_character) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

bool take_token(std::string_view& text, std::string_view token) {
  skip_blanks(text);
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

std::optional<int64_t> take_expression(std::string_view& text, const Symbols& symbols) {
  return Evaluator(text, symbols).expression(0);
}

std::optional<int64_t> evaluate(std::string_view text, const Symbols& symbols) {
  const Value value = take_expression(text, symbols);
  return text.empty() ? value : std::nullopt;
}

}  // namespace warpsmith::amd
