// `warpsmith forms`: all that the tables and the reference know of an instruction.
#pragma once

#include <string>

namespace warpsmith {

struct FormsOptions {
  std::string opcode;  // a mnemonic, perhaps with some modifiers; empty to list the mnemonics
  std::string arch;    // --arch
};

int run_forms(const FormsOptions& options);

}  // namespace warpsmith
