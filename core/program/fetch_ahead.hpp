// A long kernel does not fit the processor's cache, and a pass over it mostly waits for memory unless it asks
// for each instruction early. These are inlined by force, or g++ drops them as having no effect.
#pragma once

#include <functional>
#include <span>

#include "core/program/instruction.hpp"

namespace warpsmith {

constexpr size_t cache_line_bytes = 64;
constexpr size_t fetch_distance = 8;  // instructions

[[gnu::always_inline]] inline void fetch_cache_lines(const void* first, size_t count) {
  for (size_t line = 0; line < count; ++line)
    __builtin_prefetch(static_cast<const char*>(first) + line * cache_line_bytes);
}

// For a pass that reads only the first cache lines of each instruction, and is now at `index`.
[[gnu::always_inline]] inline void fetch_ahead(std::span<const Instruction> code, size_t index,
                                               size_t lines = 1) {
  if (index + 3 * fetch_distance < code.size()) fetch_cache_lines(&code[index + 3 * fetch_distance], lines);
}

// For one that reads operands too. At each of `count` steps it reads the instruction `index_at(step)`.
template <class IndexAt = std::identity>
[[gnu::always_inline]] inline void fetch_operands_ahead(std::span<const Instruction> code, size_t step,
                                                        size_t count, IndexAt index_at = {}) {
  if (step + 2 * fetch_distance < count) fetch_cache_lines(&code[index_at(step + 2 * fetch_distance)], 2);
  if (step + fetch_distance >= count) return;
  if (const Operand* first = code[index_at(step + fetch_distance)].operands.data())
    fetch_cache_lines(first, 3);
}

// Quicker than the destructor.
inline void discard(std::vector<Instruction>& code) {
  const size_t count = code.size();
  for (size_t step = 0; step < count; ++step) {
    fetch_operands_ahead(code, step, count, [count](size_t later) { return count - 1 - later; });
    code.pop_back();
  }
}

}  // namespace warpsmith
