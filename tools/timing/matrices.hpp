// From observations to the text of a latency table.
#pragma once

#include "tools/timing/observations.hpp"

namespace warpsmith {

std::string latency_table_text(Arch arch, const std::map<PortPair, Observation>& observations);

}  // namespace warpsmith
