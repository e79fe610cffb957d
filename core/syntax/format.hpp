// The formatter. It changes only blanks, and so never the assembled bytes.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

// Ordered and disjoint, each within one line. Listings, Perl, mappings and lines that cannot be read stay as
// they are.
std::vector<TextEdit> format_edits(std::string_view text);
// The same for some lines that cut no long construct, of a source that has no pasted matter.
std::vector<TextEdit> format_line_edits(std::string_view lines);

}  // namespace warpsmith
