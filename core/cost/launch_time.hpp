// From a workload to a time. Each part of the chip needs some time for its share, and the warps need some for
// their own waiting. The longest of those sets the pace, and the others add a little as they come near it.
#pragma once

#include "core/cost/forecast.hpp"
#include "core/cost/workload.hpp"

namespace warpsmith {

struct LaunchTime {
  double cycles = 0;
  std::vector<UnitLoad> loads;
  std::vector<double> shares;  // by instruction, if asked for
};

LaunchTime estimate_time(const Workload& load, bool with_shares = false);

}  // namespace warpsmith
