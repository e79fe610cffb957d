// Any database or command line is read or refused, and no flag that counts as harmless reaches a shell's
// syntax.
#include "server/host/compile_commands.hpp"

#include "server/host/compiler_flags.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  const auto check = [&](const std::vector<std::string>& words) {
    const auto read_options = [&](const std::string&) { return std::string(input.substr(0, 256)); };
    for (const CompilerFlag& flag : read_compiler_flags(words, "/folder", read_options).flags) {
      require(!flag.words.empty(), "a flag has a word");
      for (const std::string& word : flag.words) {
        require(!flag.harmless || (word.find_first_of("$`\n") == std::string::npos && !word.starts_with('@')),
                "a harmless flag runs no command and names no response file");
      }
    }
  };
  if (!input.starts_with('[')) return check(split_command(input));
  for (const CompileCommand& command : parse_compile_commands(input, "/folder")) check(command.flags);
}

}  // namespace warpsmith::test
