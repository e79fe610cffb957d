#include "server/cli/command_line.hpp"
#include "server/host/system.hpp"

int main(int count, char** arguments) {
  warpsmith::prepare_process();
  return warpsmith::run_command_line({arguments + 1, arguments + count});
}
