// Formatting some lines of a document.
#pragma once

#include "server/ide/document.hpp"

namespace warpsmith::ide {

// What `warpsmith fmt` would change in the lines that `range` touches, up to its end.
std::vector<TextEdit> formatting_edits(const Document& document, Range range);

}  // namespace warpsmith::ide
