// The events that one step gives, with the registers as they are.
#pragma once

#include "core/values/sync/slice.hpp"
#include "core/values/warp.hpp"

namespace warpsmith::sync {

// An event before it has its place in a walk.
struct Draft {
  // A path that cannot be taken may skip the code that computes an address. The walk then ends.
  enum class Stray : uint8_t { no, if_guessed, always };

  Event event;
  std::optional<uint32_t> mbarrier;  // the address, which has no channel yet
  Stray stray = Stray::no;
};

// For a step that has a role and runs in those lanes. A wait has succeeded.
void draft_events(const KernelAnalysis& analysis, const Step& step, const Warp& warp, LaneMask lanes,
                  std::vector<Draft>& drafts);

}  // namespace warpsmith::sync
