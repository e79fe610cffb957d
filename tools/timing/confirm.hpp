// Latencies as a GPU showed them.
#pragma once

#include <string>
#include <string_view>

#include "core/cubin/cubin.hpp"

namespace warpsmith {

// `results` is what run_mutants.py printed for the kernels and the plan of pairs.py. Returns lines in the
// format of latency.known.txt for each pair of ports that went wrong right up to its mined latency, or
// beyond.
std::string measured_latencies(const Cubin& cubin, std::string_view results);

}  // namespace warpsmith
