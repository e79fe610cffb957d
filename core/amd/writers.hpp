// Where the value in some registers comes from.
#pragma once

#include <set>

#include "core/amd/flow.hpp"

namespace warpsmith::amd {

struct Writers {
  std::set<uint32_t> indices;  // the last on each path, for each register
  bool from_entry = false;
  bool from_unknown = false;  // a call or an opaque line
};

// As the instruction at `index` finds them.
Writers find_writers(const Listing& listing, const Flow& flow, uint32_t index, Registers registers);

}  // namespace warpsmith::amd
