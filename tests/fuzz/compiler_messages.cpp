// Whatever a compiler prints, each error that is read from it has a place.
#include "server/host/compiler_messages.hpp"

#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  for (const CompilerMessage& error : compiler_errors(input))
    require(!error.path.empty() && error.line != 0, "an error has a file and a line");
}

}  // namespace warpsmith::test
