// Perl's arithmetic, for the plain expressions of `Nx<…>`, which then need no interpreter.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/expand/perl.hpp"

namespace warpsmith {

// Takes numbers, `$name`, parentheses, `$name ? a : b` and + - * / % ** << & | ^. Leading zeros do not make a
// number octal. Empty for anything else, and for a division by zero.
std::optional<double> evaluate_arithmetic(std::string_view expression,
                                          std::span<const Define> variables = {});

}  // namespace warpsmith
