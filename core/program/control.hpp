// The control code of an instruction, and the notations that write it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace warpsmith {

// The manual follows maxas, and calls the six scoreboards barriers. Here they have the hardware's numbers, 0
// to
// 5. Only a notation counts them differently.
struct Control {
  static constexpr uint8_t no_scoreboard = 7;
  static constexpr int scoreboard_count = 6;
  static constexpr int max_stall = 15;

  uint8_t stall = 1;
  bool yield = false;  // `Y`, which is stored as a 0
  uint8_t write_scoreboard = no_scoreboard;
  uint8_t read_scoreboard = no_scoreboard;
  uint8_t wait_mask = 0;

  // The 17 bits as stored, without the reuse flags.
  uint32_t bits() const {
    return stall | (yield ? 0U : 16U) | write_scoreboard << 5 | read_scoreboard << 8 | wait_mask << 11;
  }
  static Control from_bits(uint32_t bits) {
    const auto field = [bits](int first, int mask) { return static_cast<uint8_t>((bits >> first) & mask); };
    return {field(0, 15), field(4, 1) == 0, field(5, 7), field(8, 7), field(11, 63)};
  }
  bool waits_for(int scoreboard) const { return ((wait_mask >> scoreboard) & 1) != 0; }
  friend bool operator==(Control, Control) = default;
};

constexpr uint8_t all_scoreboards = (1U << Control::scoreboard_count) - 1;
// The scoreboard as a wait mask.
constexpr uint8_t scoreboard_bit(int scoreboard) { return 1U << scoreboard & all_scoreboards; }
constexpr uint8_t scoreboards_set(Control control) {
  return scoreboard_bit(control.write_scoreboard) | scoreboard_bit(control.read_scoreboard);
}

enum class Notation {
  maxas,        // 04:-:3:Y:2, scoreboards from 1, mask in hex
  triton,       // 04:-:2:Y:2, scoreboards from 0, mask and stall in decimal; also turingas
  cuassembler,  // [B--2---:R-:W2:Y:S02]
  listing,      // in the hex words of cuobjdump and nvdisasm; shown to people as maxas writes it
};

// The number that a reader of `notation` knows the scoreboard by.
inline int scoreboard_label(int scoreboard, Notation notation) {
  return notation == Notation::triton || notation == Notation::cuassembler ? scoreboard : scoreboard + 1;
}
// As maxas or Triton write it.
inline std::array<char, 10> control_letters(Control control, Notation notation = Notation::maxas) {
  // These choose with no branch, which would often be mispredicted.
  const auto digit_if = [](bool shown, int value) { return "-0123456789abcdef"[(value + 1) * int{shown}]; };
  const auto scoreboard = [&](int number) {
    return digit_if(number != Control::no_scoreboard, scoreboard_label(number, notation));
  };
  const int base = notation == Notation::triton ? 10 : 16;
  const bool waits = control.wait_mask != 0;
  // clang-format off
  return {digit_if(waits, control.wait_mask / base), digit_if(waits, control.wait_mask % base), ':',
          scoreboard(control.read_scoreboard), ':', scoreboard(control.write_scoreboard), ':',
          control.yield ? 'Y' : '-', ':', digit_if(true, control.stall)};
  // clang-format on
}
void print_control(std::string& out, Control control, Notation notation = Notation::maxas);
std::string to_string(Control control, Notation notation = Notation::maxas);

}  // namespace warpsmith
