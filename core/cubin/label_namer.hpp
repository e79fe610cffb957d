// Gives the code addresses of a decoded kernel their labels.
#pragma once

#include <map>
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

  void want(uint32_t offset, Use use = Use::branch) { names_.try_emplace(key(offset, use)); }
  void want_function(uint32_t offset, std::string_view symbol);
  // Fills Kernel::labels, and adds `.past_control`, `.here` and `.returns`.
  void name_all();
  Symbol name(uint32_t offset, Use use = Use::branch) const { return names_.at(key(offset, use)); }
  std::string text(uint32_t offset, Use use = Use::branch) const {
    return std::string(name(offset, use).view());
  }

 private:
  std::pair<uint32_t, Use> key(uint32_t offset, Use use) const;

  Kernel& kernel_;
  std::map<std::pair<uint32_t, Use>, Symbol> names_;
  std::unordered_set<Symbol> function_names_;
};

}  // namespace warpsmith
