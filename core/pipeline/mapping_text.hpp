// The lines of a <REGISTER_MAPPING> that declare the names of webs.
#pragma once

#include <span>
#include <string>

#include "core/schedule/value_names.hpp"

namespace warpsmith {

struct Declaration {
  WebName name;
  std::optional<int> number;  // of its first register; none for `auto`
};

// Within each file, the `auto` names stand in the given order, which the allocator's choices depend on.
std::string mapping_lines(std::span<const Declaration> declarations);
// Those lines between their tags; empty if there are none.
std::string mapping_block(std::string_view lines);
// What stands before the `:`, such as "4-7", "UR 4" or "P auto".
std::string mapping_head(RegisterFile file, std::optional<int> first, int count = 1);

}  // namespace warpsmith
