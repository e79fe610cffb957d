// What may reach across a line end: Perl, comment blocks and mappings. Any other line can be parsed alone.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

// Whether the text may open or close one.
bool may_bound_long_construct(std::string_view text);
// Runs of whole lines, ordered and disjoint, that hold them all. A quick scan, which may take too much.
std::vector<Range> find_long_constructs(std::string_view text);
// Widens a range of whole lines so that it cuts none of them.
Range with_whole_constructs(Range lines, std::span<const Range> constructs);

}  // namespace warpsmith
