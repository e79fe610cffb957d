// Asks nvdisasm how it prints raw words.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/isa/arch.hpp"
#include "core/isa/word.hpp"

namespace warpsmith::learn {

struct WordHash {
  size_t operator()(Word word) const {
    return (std::rotl(low_half(word) * 0x9e3779b97f4a7c15, 29) ^ high_half(word)) * 0xc2b2ae3d27d4eb4f >> 8;
  }
};

struct Printed {
  std::string text;  // without the `;`; empty if the word is illegal
  uint32_t offset = 0;
};

// The word with a control code that every instruction accepts, and that lets reuse flags show.
Word with_plain_control(Word word);
// A code section of these words, padded with NOPs.
std::string code_of(Arch arch, std::vector<Word> words);
Word nop_word(Arch arch);

class Nvdisasm {
 public:
  Nvdisasm(std::string program, Arch arch) : program_(std::move(program)), arch_(arch) {}

  std::vector<Printed> print(std::span<const Word> words);
  const std::string& program() const { return program_; }
  Arch arch() const { return arch_; }

 private:
  struct Fatal {
    Word common_mask = ~Word{0};
    Word bits = 0;
    int count = 0;
  };

  void print_batch(std::span<const Word> words, std::span<Printed> printed);
  void drop_fatal_words(std::span<const Word> words, std::vector<size_t>& pending);
  bool presumed_fatal(Word word) const;

  std::string program_;
  Arch arch_;
  std::unordered_map<uint32_t, Fatal> fatal_;  // by opcode
};

}  // namespace warpsmith::learn
