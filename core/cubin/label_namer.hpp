// Gives the code addresses of a decoded kernel their labels.
#pragma once

#include <unordered_set>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Every address is wanted first; then name_all() numbers them in the order of the code.
class LabelNamer {
 public:
  // Some addresses get labels of their own, which label_offsets() can bind without affecting any branch.
  enum class Use {
    base,     // what RET.REL or BRX adds its register to, if that is the kernel's start
    returns,  // a value that is the address after a call
    branch,
    here,   // a value that is the address of a LEPC
    value,  // asks for whichever of `returns`, `here` and `branch` applies
  };

  explicit LabelNamer(Kernel& kernel) : kernel_(kernel) {}

  void want(uint32_t offset, Use use = Use::branch) { wanted_.push_back({key(offset, use)}); }
  void want_function(uint32_t offset, std::string_view symbol);
  // Fills Kernel::labels, and adds `.past_control`, `.here` and `.returns`.
  void name_all();
  Symbol name(uint32_t offset, Use use = Use::branch) const;
  std::string text(uint32_t offset, Use use = Use::branch) const {
    return std::string(name(offset, use).view());
  }

 private:
  struct Wanted {
    uint64_t key = 0;  // the offset, then the use
    Symbol name;
  };

  uint64_t key(uint32_t offset, Use use) const;

  Kernel& kernel_;
  std::vector<Wanted> wanted_;                    // after name_all(), in order and each once
  std::unordered_set<uint32_t> named_functions_;  // their offsets
  std::unordered_set<Symbol> function_names_;
};

}  // namespace warpsmith
