// Asks nvdisasm which registers a word reads and writes, through its printing of life ranges.
#pragma once

#include <array>
#include <bitset>

#include "core/isa/form.hpp"
#include "tools/tables/nvdisasm.hpp"

namespace warpsmith::learn {

// By RegisterFile, without the carry flag, which nvdisasm does not show.
using RegisterSet = std::array<std::bitset<256>, 4>;

struct Usage {
  RegisterSet reads;
  RegisterSet writes;
};

// `names` are separated by blanks.
bool is_one_of(Symbol mnemonic, std::string_view names);
// These end or redirect the flow, so nvdisasm's analysis cannot be asked about them in bulk.
bool transfers_control(Symbol mnemonic);
// nvdisasm takes a guarded write for a read too.
Word unguarded(const Form& form, Word word);

// The words must be legal, and none may change the flow of control.
std::vector<Usage> print_usage(const Nvdisasm& nvdisasm, std::span<const Word> words);

}  // namespace warpsmith::learn
