// The section `.nv.callgraph`: lists of pairs of words, each list opened by a pair of 0 and the list's
// number.
#pragma once

#include <set>
#include <span>
#include <string>

#include "core/container/elf.hpp"

namespace warpsmith {

constexpr uint32_t call_graph_type = SHT_LOPROC + 0x1;

// For these pairs of the symbols of a caller and a callee, and no calls through pointers.
std::string call_graph_bytes(std::span<const uint32_t> calls);
// The symbols of the functions that can get to `callee`, by any chain of calls.
std::set<uint32_t> callers_of(std::string_view call_graph, uint32_t callee);

}  // namespace warpsmith
