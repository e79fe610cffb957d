// Reading control codes in every notation. Internal to this layer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/program/control.hpp"

namespace warpsmith {

struct ControlReading {
  Control control;
  std::string fault;  // empty if the text is valid
};

// A text in brackets is CuAssembler's, and any other is read as Triton's or as maxas's.
ControlReading read_control(std::string_view text, Notation notation);

// Whether the line starts with a control code that sets scoreboard 0, which maxas's notation does not have.
bool sets_scoreboard_zero(std::string_view line);

// The name in a `.notation` directive.
std::optional<Notation> parse_notation(std::string_view name);

}  // namespace warpsmith
