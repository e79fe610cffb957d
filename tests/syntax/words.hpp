#pragma once

#include <doctest/doctest.h>

#include "core/codec/codec.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {

// The words of all kernels of a text, which must have no error, with their control codes.
inline std::vector<Word> words_of(std::string_view text) {
  const Built built = build_text(text);
  CHECK_MESSAGE(!built.build.failed(), built.report());
  std::vector<Word> words;
  for (const auto& own : built.build.kernels) {
    for (const Instruction& instruction : own->kernel.instructions) words.push_back(final_word(instruction));
  }
  return words;
}

}  // namespace warpsmith::test
