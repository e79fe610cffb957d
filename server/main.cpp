#include <malloc.h>

#include "server/cli/command_line.hpp"

int main(int count, char** arguments) {
  // Most runs are short, and would spend a twentieth of their time handing back pages and faulting them in
  // again.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
  return warpsmith::run_command_line({arguments + 1, arguments + count});
}
