// Remembers what operations gave for whole warps. Walks of one kernel repeat nearly all of that work.
#pragma once

#include <vector>

#include "core/values/semantics.hpp"

namespace warpsmith {

// Never 0.
uint64_t digest_of(const LaneWords& words);

class LaneMemo {
 public:
  // As compute_lanes() for all lanes. `sources` stands for the words of `in`. An operation is known by its
  // address, so it must stay as it is.
  const WarpOutput& compute(const Operation& operation, const WarpInput& in, uint64_t sources);

 private:
  struct Entry {
    uint64_t key = 0;
    WarpOutput output;
  };
  std::vector<Entry> entries_ = std::vector<Entry>(4096);
};

}  // namespace warpsmith
