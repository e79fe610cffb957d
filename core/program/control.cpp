#include "core/program/control.hpp"

namespace warpsmith {

void print_control(std::string& out, Control control, Notation notation) {
  const std::array letters = control_letters(control, notation);
  if (notation != Notation::cuassembler) {
    out.append(letters.data(), letters.size());
    return;
  }
  const auto digit = [](int value) { return static_cast<char>('0' + value); };
  const char read = letters[3], write = letters[5], yield = letters[7];
  out += "[B";
  for (int i = 0; i < Control::scoreboard_count; ++i) out += control.waits_for(i) ? digit(i) : '-';
  out += {':', 'R', read, ':', 'W', write, ':', yield, ':', 'S'};
  out += {digit(control.stall / 10), digit(control.stall % 10), ']'};
}

std::string to_string(Control control, Notation notation) {
  std::string text;
  print_control(text, control, notation);
  return text;
}

}  // namespace warpsmith
