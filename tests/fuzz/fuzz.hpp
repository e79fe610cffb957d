// What the libFuzzer targets share. Each defines fuzz(); `./dev fuzz` builds and runs them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/base/error.hpp"

namespace warpsmith::test {

// May throw Error, which is how bad input is refused. Any other exception is a finding.
void fuzz(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// Removes the input's first byte, to choose a setting with.
inline size_t take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto first = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return first;
}

}  // namespace warpsmith::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    warpsmith::test::fuzz({data, size});
  } catch (const warpsmith::Error&) {
    return 0;
  }
  return 0;
}
