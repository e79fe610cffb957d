#include "server/cli/command_line.hpp"

int main(int count, char** arguments) {
  return warpsmith::run_command_line({arguments + 1, arguments + count});
}
