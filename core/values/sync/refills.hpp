// Tells when a warp begins to write one of its buffers anew.
#pragma once

#include "core/values/sync/protocol.hpp"

namespace warpsmith::sync {

// By walk. The protocol must know its buffers and their readers.
std::vector<std::vector<Refill>> find_refills(const Protocol& protocol, uint32_t warp);

}  // namespace warpsmith::sync
