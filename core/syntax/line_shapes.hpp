// Parses each shape of line once. `FFMA R1, R2, R3, R4;` and `FFMA R5, R6, R7, R8;` have one shape, and so
// the same nodes at the same columns. Nine lines in ten repeat a shape, and an edit adds only one.
#pragma once

#include <string>

#include "core/syntax/tree.hpp"

namespace warpsmith {

// Gives what parse_text() gives, if nothing in the text reaches across a line end.
void parse_by_shapes(std::string text, Lines& out);
// Frees what all threads have learned.
void forget_line_shapes();

}  // namespace warpsmith
