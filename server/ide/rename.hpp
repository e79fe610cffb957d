// Renaming labels, parameters, constants and register names, and naming or renumbering the value in a
// register.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// The word that a rename would change, if there is one.
std::optional<Range> rename_range(const Query& query, uint32_t offset);
// Throws Error if the new name is malformed or taken, if some use cannot follow, or if any source that
// includes an edited file would then assemble to other bytes. A register that is renamed to another one
// changes the bytes, of course, and is refused if it would change what the code computes.
std::vector<SiteEdit> rename(const Query& query, uint32_t offset, std::string_view new_name);

}  // namespace warpsmith::ide
