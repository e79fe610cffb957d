// How the compiler treats each opcode: the evidence behind data/traits.txt.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/program/kernel.hpp"

namespace warpsmith {

class Survey {
 public:
  void add(const Kernel& kernel);
  std::string text() const;

 private:
  struct Counts {
    long all = 0, write_scoreboards = 0, read_scoreboards = 0;
    int least_stall = Control::max_stall;
    bool variable = false;
    std::set<std::string_view> paired_with;  // the groups that it is dual-issued before
  };
  std::map<std::pair<std::string_view, std::string_view>, Counts> opcodes_;  // by group and mnemonic
};

}  // namespace warpsmith
