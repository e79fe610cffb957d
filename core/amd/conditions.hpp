// Branches that test the same register or comparison depend on each other.
#pragma once

#include "core/amd/flow.hpp"

namespace warpsmith::amd {

// The flow with a copy of each block for each set of scalar comparisons whose results are known there, and
// without the edges that those rule out. It has no `block_of`.
Flow split_by_conditions(const Listing& listing, const Flow& flow);

}  // namespace warpsmith::amd
