#include "core/container/call_graph.hpp"

#include <array>
#include <map>

#include "core/container/bytes.hpp"

namespace warpsmith {
namespace {

enum List : uint32_t {
  direct_calls = ~0U,    // caller and callee
  address_taken = ~1U,   // function and prototype
  indirect_calls = ~2U,  // caller and prototype
  address_takers = ~3U,  // a function, and one whose address it takes
};

}  // namespace

std::string call_graph_bytes(std::span<const uint32_t> calls) {
  return from_words(std::array<uint32_t, 2>{0, direct_calls}) + from_words(calls) +
         from_words(std::array<uint32_t, 6>{0, address_taken, 0, indirect_calls, 0, address_takers});
}

std::set<uint32_t> callers_of(std::string_view call_graph, uint32_t callee) {
  // Symbol 0 stands for every pointer.
  std::multimap<uint32_t, uint32_t> callers;
  const std::vector<uint32_t> words = to_words(call_graph);
  uint32_t list = direct_calls;
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    if (words[at] == 0) {
      list = words[at + 1];
    } else if (list == address_taken) {
      callers.emplace(words[at], 0);
    } else {
      callers.emplace(list == indirect_calls ? 0 : words[at + 1], words[at]);
    }
  }
  std::set<uint32_t> found;
  for (std::vector<uint32_t> open = {callee}; !open.empty();) {
    const auto [first, end] = callers.equal_range(open.back());
    open.pop_back();
    for (auto call = first; call != end; ++call) {
      if (found.insert(call->second).second) open.push_back(call->second);
    }
  }
  return found;
}

}  // namespace warpsmith
