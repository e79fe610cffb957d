// Reading control codes in every notation. Internal to this layer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/program/control.hpp"
#include "core/syntax/pieces.hpp"

namespace warpsmith {

struct ControlReading {
  Control control;
  uint8_t reuse = 0;  // the field that CuAssembler's older files start with: bit n for reuse slot n
  std::string fault;  // empty if the text is valid
};

// A text in brackets is CuAssembler's, and any other is read as Triton's or as maxas's.
ControlReading read_control(std::string_view text, Notation notation);

// If the line starts with a control code without brackets, adds its barriers and returns true.
bool tally_scoreboards(std::string_view line, ScoreboardTally& tally);

// The name in a `.notation` directive.
std::optional<Notation> parse_notation(std::string_view name);

}  // namespace warpsmith
