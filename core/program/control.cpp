#include "core/program/control.hpp"

#include <array>

namespace warpsmith {

int scoreboard_label(int scoreboard, Notation notation) {
  return notation == Notation::triton || notation == Notation::cuassembler ? scoreboard : scoreboard + 1;
}

void print_control(std::string& out, Control control, Notation notation) {
  const auto digit = [](int value) { return "0123456789abcdef"[value]; };
  // These choose with no branch, which would often be mispredicted.
  const auto digit_if = [](bool shown, int value) { return "-0123456789abcdef"[(value + 1) * int{shown}]; };
  const auto scoreboard = [&](int number) {
    return digit_if(number != Control::no_scoreboard, scoreboard_label(number, notation));
  };
  const char read = scoreboard(control.read_scoreboard);
  const char write = scoreboard(control.write_scoreboard);
  const char yield = control.yield ? 'Y' : '-';
  if (notation == Notation::cuassembler) {
    out += "[B";
    for (int i = 0; i < Control::scoreboard_count; ++i) out += control.waits_for(i) ? digit(i) : '-';
    out += {':', 'R', read, ':', 'W', write, ':', yield, ':', 'S'};
    out += {digit(control.stall / 10), digit(control.stall % 10), ']'};
    return;
  }
  const int high = notation == Notation::triton ? control.wait_mask / 10 : control.wait_mask / 16;
  const int low = notation == Notation::triton ? control.wait_mask % 10 : control.wait_mask % 16;
  const auto mask_digit = [&](int value) { return digit_if(control.wait_mask != 0, value); };
  const std::array text = {mask_digit(high),    mask_digit(low), ':', read, ':', write, ':', yield, ':',
                           digit(control.stall)};
  out.append(text.data(), text.size());
}

std::string to_string(Control control, Notation notation) {
  std::string text;
  print_control(text, control, notation);
  return text;
}

}  // namespace warpsmith
