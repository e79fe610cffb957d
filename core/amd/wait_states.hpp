// Instructions that follow another too closely, on any path, by the rules of data/wait_states.txt.
#pragma once

#include "core/amd/flow.hpp"

namespace warpsmith::amd {

struct Shortfall {
  uint32_t index = 0;
  uint32_t first = 0;  // the instruction that it follows
  int needed = 0;
  int present = 0;
  std::string_view
      cure;  // if there is one, it is what a fix adds, and only VALU instructions are wait states
  bool is_replay = false;    // it matters only with XNACK
  bool is_doubtful = false;  // LLVM's own search can overlook it, so compiled code has it too
  std::string_view what;
  const Access* access = nullptr;
  bool is_disputed = false;  // the rule is so marked, and the code is no compiler's
};

// In program order. Each counts as mended for those after it. With XNACK, a run of memory instructions may be
// replayed as a whole, so none may overwrite what one of them reads. The instructions `removed` count as
// gone.
std::vector<Shortfall> find_shortfalls(const Listing& listing, const Flow& flow, const Chip& chip,
                                       bool with_xnack, const std::vector<uint32_t>& removed = {});

}  // namespace warpsmith::amd
