// Code sections as words. Before sm_70 each group of three instructions follows a word with their controls.
#include <fmt/format.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/codec/codec.hpp"

namespace warpsmith {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int control_width = 21;
using Group = std::array<uint64_t, 4>;

}  // namespace

std::vector<Word> unpack_words(Arch arch, std::string_view code) {
  const size_t unit = arch.inline_control() ? sizeof(Word) : sizeof(Group);
  if (code.size() % unit != 0) {
    throw Error(fmt::format("the code has {} bytes, but {} code comes in units of {}", code.size(),
                            arch.name(), unit));
  }
  std::vector<Word> words(code.size() / unit * (arch.inline_control() ? 1 : 3));
  if (arch.inline_control()) {
    std::ranges::copy(code, reinterpret_cast<char*>(words.data()));
    return words;
  }
  for (auto word = words.begin(); word != words.end(); code.remove_prefix(unit)) {
    Group group;
    std::memcpy(group.data(), code.data(), sizeof(Group));
    for (size_t i = 1; i < group.size(); ++i, group[0] >>= control_width)
      *word++ = Word{group[0] & low_half(bit_span(0, control_width))} << control_shift | group[i];
  }
  return words;
}

std::string pack_words(Arch arch, const std::vector<Word>& words) {
  if (arch.inline_control())
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word)};
  assert(words.size() % 3 == 0);
  std::vector<Group> groups(words.size() / 3);
  for (size_t i = 0; i < words.size(); ++i) {
    const uint64_t control = low_half((words[i] >> control_shift) & bit_span(0, control_width));
    groups[i / 3][0] |= control << (i % 3 * control_width);
    groups[i / 3][i % 3 + 1] = low_half(words[i]);
  }
  return {reinterpret_cast<const char*>(groups.data()), groups.size() * sizeof(Group)};
}

Word final_word(const Instruction& instruction) {
  return (instruction.word & ~control_mask) | Word{instruction.control.bits()} << control_shift;
}

}  // namespace warpsmith
