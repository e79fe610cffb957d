// The section `.nv.callgraph`: lists of pairs of words, each list opened by a pair of 0 and the list's
// number.
#pragma once

#include <map>
#include <span>
#include <string>

#include "core/container/elf.hpp"

namespace warpsmith {

constexpr uint32_t call_graph_type = SHT_LOPROC + 0x1;

// For these pairs of the symbols of a caller and a callee, and no calls through pointers.
std::string call_graph_bytes(std::span<const uint32_t> calls);
// From the symbol of each function to those that it can call. Symbol 0 stands for every pointer.
std::multimap<uint32_t, uint32_t> read_calls(std::string_view call_graph);

}  // namespace warpsmith
