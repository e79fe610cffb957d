// What a register holds, as a formula over the parameters, the indices and the loop counters.
#pragma once

#include <string>
#include <vector>

#include "core/values/operation.hpp"

namespace warpsmith {

// A name in a formula that is neither a parameter nor an index.
struct Unknown {
  enum class Kind : uint8_t { iteration, loaded, computed, merged };

  std::string name;
  Kind kind = Kind::computed;
  // The loop's first instruction, the one that writes the value, or all that may have.
  std::vector<uint32_t> instructions;
};

// The arithmetic is that of whole numbers: it does not show where a word would overflow.
struct Formula {
  std::string text;   // "param_0 + 4*(blockDim.x*blockIdx.x + threadIdx.x)"
  bool high = false;  // the register has the upper word of that
  std::vector<Unknown> unknowns;
  std::optional<uint32_t> number;  // the register's bits, if the formula is no more than a number
};

// Of the location before or after that instruction. Nothing if it is no more than one unknown.
std::optional<Formula> formula_of(const KernelAnalysis& analysis, uint32_t index, Location location,
                                  bool after);
std::optional<Formula> formula_of(const KernelAnalysis& analysis, uint32_t index, const Address& address);

}  // namespace warpsmith
