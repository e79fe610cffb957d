#include "core/base/symbol.hpp"

#include <doctest/doctest.h>

#include <string>
#include <thread>
#include <vector>

#include "core/program/text_buffer.hpp"

namespace warpsmith::test {

TEST_CASE("threads agree on names while the pool grows") {
  constexpr size_t count = 20000;
  const auto text = [](size_t number) { return std::string(number % 40, 'n') + std::to_string(number); };
  std::vector<Symbol> rising(count), falling(count);
  {
    const std::jthread other([&] {
      for (size_t number = count; number-- > 0;) falling[number] = Symbol(text(number));
    });
    for (size_t number = 0; number < count; ++number) rising[number] = Symbol(text(number));
  }
  CHECK(bool(rising == falling));
  std::string expected, printed;
  TextBuffer buffer(printed);
  for (size_t number = 0; number < count; ++number) {
    expected += text(number);
    buffer += rising[number];
  }
  CHECK(bool(buffer.flush() == expected));
}

}  // namespace warpsmith::test
