// Any word of any architecture decodes, prints, and encodes back to itself.
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  const Arch arch = all_archs()[take_byte(input) % all_archs().size()];
  for (Instruction& instruction :
       decode_code(arch, input.substr(0, input.size() / 32 * 32), HiddenBits::kept)) {
    const Word word = final_word(instruction);
    std::string text;
    print_statement(text, instruction);
    require(!encode(arch, instruction), text.c_str());
    require(final_word(instruction) == word, text.c_str());
  }
}

}  // namespace warpsmith::test
