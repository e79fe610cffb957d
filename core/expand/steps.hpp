// The steps of an expansion, in the order in which they run. Scripts::run() comes after remove_prose().
#pragma once

#include "core/expand/scripts.hpp"
#include "core/expand/workspace.hpp"

namespace warpsmith {

// Makes the first text, from the top-level file.
void include_files(Workspace& workspace, const ReadFile& read_file);
// Terminal colours go, and spaces of every kind become blanks.
void remove_invisibles(Workspace& workspace);
void remove_comments(Workspace& workspace);
void remove_prose(Workspace& workspace);
// `#if 0` would be a comment, and both of its branches would be assembled.
void refuse_preprocessor_lines(Workspace& workspace);
void expand_macros(Workspace& workspace);
// Constants and `Nx<…>`. From here on, no text moves.
void substitute_constants(Workspace& workspace, Scripts& scripts);
void collect_register_names(Workspace& workspace);

// Quick scans. The second gives the place of the next `.LO` in either case, or npos.
bool has_preprocessor_lines(std::string_view text);
size_t find_macro_suffix(std::string_view text, size_t from);

}  // namespace warpsmith
