// The steps of an expansion, in the order in which they run. Scripts::run() comes after the first two.
#pragma once

#include "core/expand/scripts.hpp"
#include "core/expand/workspace.hpp"

namespace warpsmith {

// Makes the first text, from the top-level file.
void include_files(Workspace& workspace, const ReadFile& read_file);
void remove_comments(Workspace& workspace);
void expand_macros(Workspace& workspace);
// Constants and `Nx<…>`. From here on, no text moves.
void substitute_constants(Workspace& workspace, Scripts& scripts);
void collect_register_names(Workspace& workspace);

}  // namespace warpsmith
