// Tests the registers that the compiled-in tables say a word reads and writes against nvdisasm's life ranges.
#pragma once

#include "tools/tables/judge.hpp"

namespace warpsmith::learn {

struct RoleVerdict {
  size_t words = 0;
  size_t alike = 0;
  std::map<std::string, std::string> faults;  // one for each mnemonic and kind
};

// Asks about one word of each kind, where kinds differ in more than register numbers and large integers.
RoleVerdict judge_roles(Nvdisasm nvdisasm, const std::vector<Word>& words);

}  // namespace warpsmith::learn
