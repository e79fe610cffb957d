// Remembers a result for the words seen lately. Over half of the words in compiled code are repeats.
#pragma once

#include <vector>

#include "core/isa/arch.hpp"
#include "core/isa/word.hpp"

namespace warpsmith {

// For one thread. The result must not depend on the control code.
template <class Result>
class RecentWords {
 public:
  template <class Compute>
  Result get(Arch arch, Word word, const Compute& compute) {
    const Word key = (word & ~control_mask) | Word{static_cast<unsigned>(arch.sm)} << control_shift;
    Entry& entry = entries_[(low_half(key) + high_half(key) * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15 >>
                            (64 - index_bits)];
    if (entry.key != key) entry = {key, compute()};
    return entry.result;
  }

 private:
  static constexpr int index_bits = 14;
  struct Entry {
    Word key = 0;
    Result result{};
  };
  std::vector<Entry> entries_{size_t{1} << index_bits};
};

}  // namespace warpsmith
