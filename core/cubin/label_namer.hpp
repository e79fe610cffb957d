// Gives the code addresses of a decoded kernel their labels.
#pragma once

#include <map>
#include <unordered_set>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Every address is wanted first; then name_all() numbers them in the order of the code.
class LabelNamer {
 public:
  explicit LabelNamer(Kernel& kernel) : kernel_(kernel) {}

  // An address that is held as a value, rather than branched to, gets a label of its own if it is that of a
  // LEPC or follows a call, so that `.here` and `.returns` can bind it without affecting any branch.
  void want(uint32_t offset, bool as_value = false) { names_.try_emplace(key(offset, as_value)); }
  void want_function(uint32_t offset, std::string_view symbol);
  // Fills Kernel::labels, and adds `.past_control`, `.here` and `.returns`.
  void name_all();
  Symbol name(uint32_t offset, bool as_value = false) const { return names_.at(key(offset, as_value)); }
  std::string text(uint32_t offset, bool as_value = false) const {
    return std::string(name(offset, as_value).view());
  }

 private:
  enum class Use { returns, branch, here };
  std::pair<uint32_t, Use> key(uint32_t offset, bool as_value) const;

  Kernel& kernel_;
  std::map<std::pair<uint32_t, Use>, Symbol> names_;
  std::unordered_set<Symbol> function_names_;
};

}  // namespace warpsmith
