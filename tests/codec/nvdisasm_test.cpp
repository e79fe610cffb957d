// The codec against what nvdisasm printed. `./dev tables fuzz --record tests/codec/recorded` redoes the
// files.
#include <doctest/doctest.h>

#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"
#include "core/syntax/parse.hpp"
#include "tests/support/paths.hpp"

using namespace warpsmith;

namespace {

struct Case {
  Word word;
  uint32_t offset;
  std::string text;
};

std::vector<Case> recorded(Arch arch) {
  std::vector<Case> cases;
  const std::string file = test::read_source("tests/codec/recorded/" + arch.name() + ".txt");
  for (std::string_view rest = file; !rest.empty();) {
    const Word word = parse_hex(take_until(rest, ' ')).value();
    const auto offset = static_cast<uint32_t>(parse_hex(take_until(rest, ' ')).value());
    cases.push_back({word, offset, std::string(take_until(rest, '\n'))});
  }
  return cases;
}

std::vector<Instruction> parse_lines(const std::string& text) {
  Diagnostics diagnostics;
  ParsedPiece piece = parse_piece(text, {0, static_cast<uint32_t>(text.size())}, 1, {}, diagnostics);
  CHECK(diagnostics.items.empty());
  return std::move(piece.kernel.instructions);
}

std::string plain_text(Arch arch, Word word, uint32_t offset) {
  return std::string(trim(to_string(decode(arch, word, offset))));
}

}  // namespace

TEST_CASE("at least 99.5% of recorded random words print as nvdisasm printed them") {
  size_t total = 0;
  size_t alike = 0;
  for (const Arch arch : all_archs()) {
    const std::vector<Case> cases = recorded(arch);
    CHECK(cases.size() >= 200);
    for (const Case& one : cases) alike += plain_text(arch, one.word, one.offset) == one.text ? 1 : 0;
    total += cases.size();
  }
  CHECK(alike * 1000 >= total * 995);
}

TEST_CASE("nvdisasm's text never encodes to a word that reads otherwise") {
  for (const Arch arch : all_archs()) {
    const std::vector<Case> cases = recorded(arch);
    std::string text;
    for (const Case& one : cases) text += one.text + " ;\n";
    std::vector<Instruction> instructions = parse_lines(text);
    REQUIRE(instructions.size() == cases.size());
    for (size_t i = 0; i < cases.size(); ++i) {
      INFO(arch.name(), " ", cases[i].text);
      instructions[i].offset = cases[i].offset;
      const std::optional<EncodeError> error = encode(arch, instructions[i]);
      const std::string decoded = plain_text(arch, cases[i].word, cases[i].offset);
      if (error) {
        // Only what the decoder misses too, and the test above counts, may be refused.
        CHECK((error->code == "hidden-bits" || decoded != cases[i].text));
      } else {
        const std::string again = plain_text(arch, instructions[i].word, cases[i].offset);
        CHECK((again == cases[i].text || again == decoded));
      }
    }
  }
}

TEST_CASE("any seeded word survives printing, parsing and encoding") {
  for (const Arch arch : all_archs()) {
    std::vector<Word> words;
    for (const Case& one : recorded(arch)) {
      words.push_back(one.word);
      words.push_back(one.word ^
                      bit(static_cast<int>(words.size() * 7 % (arch.inline_control() ? 105 : 64))));
    }
    std::string text;
    for (const Word word : words) {
      Instruction instruction = decode(arch, word, 0x1008);
      keep_hidden_bits(arch, instruction);
      print_statement(text, instruction);
      text += '\n';
    }
    std::vector<Instruction> instructions = parse_lines(text);
    REQUIRE(instructions.size() == words.size());
    for (size_t i = 0; i < words.size(); ++i) {
      INFO(arch.name(), " ", to_string(instructions[i]));
      instructions[i].offset = 0x1008;
      CHECK(!encode(arch, instructions[i]));
      CHECK(to_hex(instructions[i].word & ~control_mask) == to_hex(words[i] & ~control_mask));
    }
  }
}

TEST_CASE("decoding keeps the same hidden bits of any seeded word as a search of all forms") {
  for (const Arch arch : all_archs()) {
    std::vector<Instruction> decoded;
    for (const Case& one : recorded(arch)) {
      // The later words mostly differ from the first in a field alone, and so take its choices.
      const auto flip = [&](size_t nth) {
        return bit(static_cast<int>((decoded.size() + nth) * 11 % (arch.inline_control() ? 105 : 64)));
      };
      for (const Word flipped : {Word{0}, flip(1), flip(2), bit(reuse_shift), bit(reuse_shift + 1),
                                 bit(reuse_shift + 2), bit(reuse_shift + 3)}) {
        const Word word = one.word ^ flipped;
        decode_into(arch, word, 0x1008, HiddenBits::kept, decoded.emplace_back());
        Instruction searched = decode(arch, word, 0x1008);
        keep_hidden_bits(arch, searched);
        if (decoded.back().form != searched.form || decoded.back().hidden_bits != searched.hidden_bits)
          FAIL_CHECK(arch.name(), " ", to_hex(word));
      }
    }
    CHECK(decoded.size() > 100);
  }
}

// So many kinds of word overflow the decoder's cache, also while it decodes one again for its hidden bits.
TEST_CASE("seeded words of thousands of kinds decode together as they do one by one") {
  for (const Arch arch : all_archs()) {
    std::vector<Word> words;
    for (const Case& one : recorded(arch)) {
      for (int flipped = words.size() % 5; flipped < (arch.inline_control() ? 105 : 64); flipped += 5)
        words.push_back(one.word ^ bit(flipped));
    }
    words.resize(words.size() / 3 * 3);
    const std::vector<Instruction> together = decode_code(arch, pack_words(arch, words), HiddenBits::kept);
    REQUIRE(together.size() == words.size());
    size_t different = 0;
    for (const Instruction& own : together) {
      Instruction alone;
      decode_into(arch, own.word, own.offset, HiddenBits::kept, alone);
      different += own.form != alone.form || to_string(own) != to_string(alone) ? 1 : 0;
    }
    CHECK(different == 0);
  }
}

TEST_CASE("a word keeps the reuse bits that no form allows, also after one without them") {
  const Arch arch{120};
  const Word plain = parse_hex("0000d3c00000791a").value();
  const Word flagged = plain | bit(reuse_shift) | bit(reuse_shift + 2);
  std::vector<Instruction> decoded;
  for (const Word word : {plain, flagged})
    decode_into(arch, word, 0, HiddenBits::kept, decoded.emplace_back());
  REQUIRE(!encode(arch, decoded[1]));
  CHECK(to_hex(decoded[1].word) == to_hex(flagged));
}
