// Which diagnostics a text's `allow` comments waive.
#pragma once

#include <set>
#include <span>

#include "core/syntax/parse.hpp"

namespace warpsmith {

class Allowances {
 public:
  void add(std::span<const Allowance> allowances);
  // `text` is what the ranges of the comments and of the diagnostic lie in.
  bool waive(std::string_view text, const Diagnostic& found) const;

 private:
  std::set<std::pair<uint32_t, std::string>> words_;  // by the start of the line
};

}  // namespace warpsmith
