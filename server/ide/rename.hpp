// Renaming labels, parameters, constants and register names.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// The word that a rename would change, if there is one.
std::optional<Range> rename_range(const Query& query, uint32_t offset);
// Throws Error if the new name is malformed or taken, if some use cannot follow, or if any source that
// includes an edited file would then assemble to other bytes.
std::vector<SiteEdit> rename(const Query& query, uint32_t offset, std::string_view new_name);

}  // namespace warpsmith::ide
