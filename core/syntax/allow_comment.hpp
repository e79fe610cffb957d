// The comment `allow(code, …)`, which waives diagnostics on its line.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/strings.hpp"

namespace warpsmith {

inline std::vector<std::string_view> allowed_codes(std::string_view comment) {
  constexpr std::string_view opening = "allow(";
  std::vector<std::string_view> codes;
  while (comment.find(opening) != std::string_view::npos) {
    comment.remove_prefix(comment.find(opening) + opening.size());
    for (const std::string_view code : split(take_until(comment, ')'), ',')) codes.push_back(trim(code));
  }
  return codes;
}

}  // namespace warpsmith
