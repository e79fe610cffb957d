#include "core/container/call_graph.hpp"

#include <array>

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

std::multimap<uint32_t, uint32_t> read_calls(std::string_view call_graph) {
  std::multimap<uint32_t, uint32_t> calls;
  const std::vector<uint32_t> words = to_words(call_graph);
  uint32_t list = direct_calls;
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    if (words[at] == 0) {
      list = words[at + 1];
    } else if (list == address_taken) {
      calls.emplace(0, words[at]);
    } else {
      calls.emplace(words[at], list == indirect_calls ? 0 : words[at + 1]);
    }
  }
  return calls;
}

}  // namespace warpsmith
