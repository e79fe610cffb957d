// The forms of operations that addresses are made of: whole words, and no carries. A CPU does these for
// several lanes at once, about ten times as quickly as the general forms of semantics.hpp.
#pragma once

#include "core/values/semantics.hpp"

namespace warpsmith {

// Returns false if the operation has no such form. It sets only the results that the operation keeps.
bool compute_plain_form(const Operation& operation, const WarpInput& in, WarpOutput& out);

}  // namespace warpsmith
