#include "core/expand/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"

namespace warpsmith {
namespace {

// Up to here a double holds every integer, so it agrees with Perl's integers.
constexpr double exact_limit = 9007199254740992.0;
constexpr int unary_level = 6;
constexpr int max_depth = 100;

struct Operator {
  std::string_view sign;
  int level = 0;
};
constexpr std::array<Operator, 10> operators = {
    {{"**", 7}, {"*", 5}, {"/", 5}, {"%", 5}, {"+", 4}, {"-", 4}, {"<<", 3}, {"&", 2}, {"|", 1}, {"^", 1}}};

// NaN stands for "ask Perl".
double apply(std::string_view sign, double a, double b) {
  if (!(std::abs(a) < exact_limit && std::abs(b) < exact_limit)) return NAN;
  if (sign == "**") return std::pow(a, b);
  if (sign == "*") return a * b;
  if (sign == "/") return a / b;
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  if (sign == "%") return y == 0 ? NAN : static_cast<double>((x % y + y) % y);
  if (x < 0 || y < 0) return NAN;
  if (sign == "<<") return y < 53 ? std::ldexp(x, static_cast<int>(y)) : NAN;
  return static_cast<double>(sign == "&" ? x & y : sign == "|" ? x | y : x ^ y);
}

class Calculator {
 public:
  Calculator(std::string_view text, std::span<const Define> variables) : rest_(text), variables_(variables) {}

  double whole() {
    const double value = conditional(0);
    return rest_.empty() ? value : NAN;
  }

 private:
  bool take(std::string_view sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  const Define* take_variable() {
    const std::string_view name = take_word(rest_);
    const auto found = std::find_if(variables_.rbegin(), variables_.rend(),
                                    [&](const Define& variable) { return variable.name == name; });
    return found == variables_.rend() ? nullptr : &*found;
  }

  // `$flag ? a : b`, or a plain expression.
  double conditional(int depth) {
    const std::string_view start = rest_;
    const Define* flag = take("$") ? take_variable() : nullptr;
    if (depth >= max_depth || !trim(start).starts_with('$') || !take("?")) {
      rest_ = start;
      return expression(0, depth);
    }
    const double chosen = conditional(depth + 1);
    if (!take(":")) return NAN;
    const double otherwise = conditional(depth + 1);
    return flag != nullptr && !flag->value.empty() && flag->value != "0" ? chosen : otherwise;
  }

  double expression(int above, int depth) {
    double value = depth < max_depth ? operand(depth + 1) : NAN;
    while (!std::isnan(value)) {
      rest_ = trim(rest_);
      const auto* next =
          std::ranges::find_if(operators, [&](Operator op) { return rest_.starts_with(op.sign); });
      if (next == operators.end() || next->level <= above) break;
      take(next->sign);
      value = apply(next->sign, value, expression(next->sign == "**" ? unary_level : next->level, depth + 1));
    }
    return value;
  }

  double operand(int depth) {
    if (take("-")) return -expression(unary_level, depth);
    if (take("+")) return expression(unary_level, depth);
    if (take("(")) {
      const double value = conditional(depth);
      return take(")") ? value : NAN;
    }
    if (take("$")) {
      const Define* found = take_variable();
      double value = NAN;
      if (found == nullptr) return value;
      const char* end = found->value.data() + found->value.size();
      return std::from_chars(found->value.data(), end, value).ptr == end ? value : NAN;
    }
    if (rest_.empty() || !is_digit(rest_[0])) return NAN;
    const bool hex = take("0x") || take("0X");
    double value = NAN;
    uint64_t integer = 0;
    const auto [end, fault] = hex ? std::from_chars(rest_.begin(), rest_.end(), integer, 16)
                                  : std::from_chars(rest_.begin(), rest_.end(), value);
    rest_.remove_prefix(end - rest_.begin());
    return hex && fault == std::errc() ? static_cast<double>(integer) : value;
  }

  std::string_view rest_;
  std::span<const Define> variables_;
};

}  // namespace

std::optional<double> evaluate_arithmetic(std::string_view expression, std::span<const Define> variables) {
  const double value = Calculator(expression, variables).whole();
  return std::abs(value) < exact_limit ? std::optional(value) : std::nullopt;
}

}  // namespace warpsmith
