// Makes extraction fast. Four words in five of a cubin are repeats, and lifting never looks at the operands
// of most. The decode cache decodes and prints such a word once, and stands in for it with an instruction
// that has neither operands nor form.
#pragma once

#include <map>
#include <span>

#include "core/cubin/cubin.hpp"
#include "core/program/source_text.hpp"

namespace warpsmith {

class DecodeCache {
 public:
  // For some or all kernels of that cubin. `plain` is as in SourceOptions.
  DecodeCache(const Cubin& cubin, bool plain);

  // Sets the instructions, with their hidden bits, of a kernel that has its parameters.
  void decode(Kernel& kernel, std::string_view code);
  // For SourceOptions::statements, until the next decode().
  std::span<const std::string_view> statements() const { return statements_; }

 private:
  struct Entry {
    Word word = ~Word{0};  // without its control code
    Symbol mnemonic;
    Guard guard;
    uint8_t registers = 0;   // its highest general register, plus 1
    uint32_t text = 0;       // in `texts_`
    uint16_t size : 15 = 0;  // 0 if the instruction must stay whole
    bool hides_bits : 1 = false;
    uint16_t layout = 0;  // of the parameters that the text names; 0 if it can name none
  };

  uint16_t layout_of(const Kernel& kernel);
  Entry learn(const Instruction& instruction, const PrintOptions& options, uint16_t layout);

  bool plain_;
  int index_bits_;
  std::vector<Entry> entries_;
  std::string texts_;
  std::map<std::string, uint16_t> layouts_;
  std::vector<std::string_view> statements_;
};

}  // namespace warpsmith
