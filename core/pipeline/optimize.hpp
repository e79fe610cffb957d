// Rewrites of a compiled kernel that keep its results bit for bit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/cubin/cubin.hpp"

namespace warpsmith {

enum class Yields : uint8_t {
  kept,
  none,           // but where a stall needs one
  short_gaps,     // on stalls from 2
  long_gaps,      // on stalls from 4
  without_reuse,  // wherever it costs no reuse
  seldom,         // one in a few dozen instructions
};

// Reuse flags are always chosen anew.
struct Recipe {
  bool renumbers = false;
  bool copies = false;  // of values into another bank; only with `renumbers`
  bool swaps_operands = false;
  bool reorders = false;        // within each basic block of a loop
  bool fresh_controls = false;  // stalls, scoreboards and waits are worked out anew
  bool aligns_loops = false;
  Yields yields = Yields::kept;

  // "registers, operand order and reuse flags"
  std::string text() const;
  friend bool operator==(const Recipe&, const Recipe&) = default;
};

// Those that differ from it in one respect.
std::vector<Recipe> neighbours(const Recipe& recipe, Arch arch);

// The kernel is from Lift::source. Nothing if the recipe does not apply to it.
std::optional<Kernel> rewrite(const Kernel& kernel, const Recipe& recipe);

// What the model can vouch for without a run: fewer cycles lost to the register banks, and far fewer
// added elsewhere.
struct TrustedRewrite {
  Kernel kernel;
  Recipe recipe;
  uint32_t conflicts_before = 0, conflicts_after = 0;
};
std::optional<TrustedRewrite> trusted_rewrite(const Kernel& kernel);

// The cubin with those kernels in place. One that the checker does not pass, that cannot be inserted, or that
// lowers the occupancy is left as it was, and taken out of `kernels`.
std::string insert_rewritten(const Cubin& cubin, std::vector<Kernel>& kernels);

}  // namespace warpsmith
