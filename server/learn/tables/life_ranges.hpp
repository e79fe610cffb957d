// Asks nvdisasm which registers a word reads and writes, through its printing of life ranges.
#pragma once

#include <array>
#include <bitset>

#include "server/learn/tables/nvdisasm.hpp"

namespace warpsmith::learn {

// By RegisterFile, without the carry flag, which nvdisasm does not show.
using RegisterSet = std::array<std::bitset<256>, 4>;

struct Usage {
  RegisterSet reads;
  RegisterSet writes;
};

// The words must be legal, and none may change the flow of control.
std::vector<Usage> print_usage(const Nvdisasm& nvdisasm, std::span<const Word> words);

}  // namespace warpsmith::learn
