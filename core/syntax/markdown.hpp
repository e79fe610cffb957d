// Code that stands in a page of Markdown.
#pragma once

#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

// A quick scan for a line that starts with a fence.
bool has_fences(std::string_view text);

// The fences cut a text into parts. These are the parts that hold no SASS at all: the prose, and the blocks
// of other languages. A part that holds any is kept whole, so that no line of code is ever skipped.
std::vector<Range> find_prose(std::string_view text);

}  // namespace warpsmith
