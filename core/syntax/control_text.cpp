#include "core/syntax/control_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

using Fields = std::array<std::string_view, 5>;

std::string_view take_field(std::string_view& text) {
  const std::string_view field = take_until(text, ':');
  return !field.empty() && (field.front() <= ' ' || field.back() <= ' ') ? trim(field) : field;
}

std::optional<Fields> split_fields(std::string_view text) {
  if (std::ranges::count(text, ':') != 4) return {};
  Fields fields;
  for (std::string_view& field : fields) field = take_field(text);
  return fields;
}

std::optional<uint8_t> number(std::string_view text, int base, int most) {
  uint8_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc{} && stop == text.data() + text.size() && value <= most ? std::optional(value)
                                                                                    : std::nullopt;
}

std::optional<uint8_t> scoreboard(std::string_view text, int first) {
  if (text == "-") return Control::no_scoreboard;
  const auto label = number(text, 10, first + Control::scoreboard_count - 1);
  return label && *label >= first ? std::optional<uint8_t>(*label - first) : std::nullopt;
}

std::optional<uint8_t> wait_mask(std::string_view text, Notation notation) {
  if (notation != Notation::cuassembler) {
    return text == "--" || text == "-" ? 0 : number(text, notation == Notation::triton ? 10 : 16, 63);
  }
  uint8_t mask = 0;
  for (const char letter : text) {
    if (letter == '-') continue;
    if (letter < '0' || letter > '5') return {};
    mask |= 1 << (letter - '0');
  }
  return mask;
}

// One hex digit. turingas and CuAssembler write two decimal ones.
std::optional<uint8_t> stall(std::string_view text, Notation notation) {
  if (text.size() == 1) return number(text, 16, Control::max_stall);
  return notation == Notation::maxas && !text.starts_with('0') ? std::nullopt
                                                               : number(text, 10, Control::max_stall);
}

// Turns `[B0-----:R-:W1:Y:S02]` into its bare fields. Older files start with a field of reuse flags.
std::optional<Fields> bracketed_fields(std::string_view text, uint8_t& reuse) {
  text = text.substr(1, text.size() - 2);
  if (std::ranges::count(text, ':') == 5) {
    const std::string_view flags = take_until(text, ':');
    if (flags.size() != 4) return {};
    for (size_t slot = 0; slot < flags.size(); ++slot) reuse |= flags[slot] == '-' ? 0 : 1 << slot;
  }
  auto fields = split_fields(text);
  if (!fields) return {};
  for (size_t i = 0; i < fields->size(); ++i) {
    std::string_view& field = (*fields)[i];
    if (i == 3) continue;
    if (field.empty() || (field[0] | 32) != "brw s"[i]) return {};
    field.remove_prefix(1);
  }
  return fields;
}

std::string_view wait_rule(Notation notation) {
  if (notation == Notation::cuassembler) return "a list of the barriers 0 to 5";
  return notation == Notation::triton ? "`--` or a decimal mask up to 63" : "`--` or a hex mask up to 3f";
}

}  // namespace

ControlReading read_control(std::string_view text, Notation notation) {
  const bool bracketed = text.starts_with('[');
  if (bracketed) {
    notation = Notation::cuassembler;
  } else if (notation != Notation::triton) {
    notation = Notation::maxas;
  }
  uint8_t reuse = 0;
  const auto fields = bracketed ? bracketed_fields(text, reuse) : split_fields(text);
  if (!fields) {
    return {.fault = fmt::format("a control code has the five fields wait:read:write:yield:stall, as in `{}`",
                                 to_string(Control{}, notation))};
  }
  const auto [wait_text, read_text, write_text, yield_text, stall_text] = *fields;
  const int first = scoreboard_label(0, notation);
  const auto wait = wait_mask(wait_text, notation);
  const auto read = scoreboard(read_text, first);
  const auto write = scoreboard(write_text, first);
  const bool yield = yield_text == "Y" || yield_text == "y";
  const auto cycles = stall(stall_text, notation);
  if (!wait)
    return {.fault = fmt::format("the wait field is `{}`, but must be {}", wait_text, wait_rule(notation))};
  if (!read || !write) {
    return {.fault =
                fmt::format("the {} barrier is `{}`, but must be `-` or {} to {}", read ? "write" : "read",
                            read ? write_text : read_text, first, first + Control::scoreboard_count - 1)};
  }
  if (!yield && yield_text != "-") {
    return {.fault = fmt::format("the yield field is `{}`, but must be `Y` or `-`", yield_text)};
  }
  if (!cycles) {
    return {.fault = fmt::format("the stall is `{}`, but must be {}", stall_text,
                                 bracketed ? "00 to 15" : "one hex digit, 0 to f")};
  }
  return {{*cycles, yield, *write, *read, *wait}, reuse};
}

bool tally_scoreboards(std::string_view line, ScoreboardTally& tally) {
  if (line.starts_with("--:-:-:")) return true;
  if (line.size() < 9 || (line[2] != ':' && line[1] != ':' && line[2] != ' ')) return false;
  std::array<std::string_view, 4> fields;
  for (std::string_view& field : fields) field = take_field(line);
  const auto [wait, read, write, yield] = fields;
  if (wait.size() > 2 || yield.size() != 1) return false;
  for (const std::string_view field : {read, write}) {
    if (const auto digit = number(field, 10, 7)) tally.set |= 1 << *digit;
  }
  tally.awaited_as_hex |= wait_mask(wait, Notation::maxas).value_or(0);
  tally.awaited_as_decimal |= wait_mask(wait, Notation::triton).value_or(UINT8_MAX);
  return true;
}

std::optional<Notation> parse_notation(std::string_view name) {
  if (equal_ignoring_case(name, "maxas")) return Notation::maxas;
  if (equal_ignoring_case(name, "triton") || equal_ignoring_case(name, "turingas")) return Notation::triton;
  if (equal_ignoring_case(name, "cuassembler")) return Notation::cuassembler;
  return {};
}

}  // namespace warpsmith
