#include "core/cubin/arguments.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

#include "core/base/strings.hpp"

namespace warpsmith {

bool Arguments::next_is(std::string_view word) const {
  return more() && equal_ignoring_case(directive_.arguments[next_], word);
}

bool Arguments::accept(std::string_view word) {
  if (!next_is(word)) return false;
  ++next_;
  return true;
}

std::string Arguments::text() {
  if (!more()) fail("an argument is missing");
  return failed_ ? std::string() : directive_.arguments[next_++];
}

bool Arguments::next_is_number() const {
  return more() && directive_.arguments[next_].find_first_of("-0123456789") == 0;
}

int64_t Arguments::number(int64_t least, int64_t most) {
  const std::string written = text();
  std::string_view digits = written;
  const bool negative = digits.starts_with('-');
  digits.remove_prefix(negative ? 1 : 0);
  const bool in_hex = equal_ignoring_case(digits.substr(0, 2), "0x");
  digits.remove_prefix(in_hex ? 2 : 0);
  uint64_t size = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), size, in_hex ? 16 : 10);
  const auto value = static_cast<int64_t>(negative ? -size : size);
  if (error != std::errc() || end != digits.data() + digits.size() || size > uint64_t{INT64_MAX} + negative ||
      value < least || value > most) {
    fail(fmt::format("'{}' is not a number from {} to {}", written, std::max<int64_t>(least, 0), most));
  }
  return failed_ ? 0 : value;
}

uint32_t Arguments::label() {
  const std::string name = text();
  if (failed_) return 0;
  const auto found = labels_.find(Symbol(name));
  if (found != labels_.end()) return found->second;
  out_.error("undefined-label", place_, fmt::format("there is no label '{}'", name));
  failed_ = true;
  return 0;
}

void Arguments::fail(const std::string& problem) {
  if (failed_) return;
  failed_ = true;
  out_.error(
      "bad-directive", place_,
      fmt::format("{}; write '.{}{}{}'", problem, directive_.name.view(), usage_.empty() ? "" : " ", usage_));
}

void Arguments::finish() {
  if (more()) fail(fmt::format("'{}' is one argument too many", directive_.arguments[next_]));
}

std::string hex(int64_t value) {
  std::array<char, 16> digits;
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(),
                            value < 0 ? -static_cast<uint64_t>(value) : value, 16)
                  .ptr;
  return std::string(value < 0 ? "-0x" : "0x").append(digits.data(), end - digits.data());
}

Directive make_directive(std::string_view name, std::vector<std::string> arguments) {
  return {Symbol(name), std::move(arguments)};
}

}  // namespace warpsmith
