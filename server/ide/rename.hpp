// Renaming labels, parameters, constants and register names.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// The word that a rename would change, if there is one.
std::optional<Range> rename_range(const Query& query, uint32_t offset);
// Throws Error if the new name is malformed or taken, or if some use cannot follow.
std::vector<SiteEdit> rename(const Query& query, uint32_t offset, std::string_view new_name);

}  // namespace warpsmith::ide
