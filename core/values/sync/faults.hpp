// Faults in how a kernel synchronises its asynchronous work.
//
// Each role of warp is walked several times, with the branches that data decides taken at random. Not every
// such path can really be taken, so a fault counts only if each walk that gets to its place shows it.
#pragma once

#include "core/analysis/kernel_analysis.hpp"
#include "core/values/sync/event.hpp"

namespace warpsmith::sync {

enum class FaultKind : uint8_t {
  not_awaited,        // a read of what `other` brings
  not_fenced,         // a background read of what `other` stores
  refilled_unheard,   // a write, though `other` in another warp may still read
  refilled_unmet,     // the same, where this warp has run `other` too
  overwritten,        // a write, while `other` still runs
  read_too_soon,      // a read, while `other` still writes
  handed_on,          // an arrival that says the memory of `other` is free or full, while it still runs
  released,           // tensor memory, while `other` still runs
  exited,             // while `other` still runs
  never_initialised,  // an mbarrier
  used_before_init,   // `other` is that
  never_signalled,    // a wait
  signalled_later,    // a wait for `other`, which only this warp runs, and later
  bytes_never_come,   // a wait for the bytes that `other` announces
};

enum class Doubt : uint8_t {
  none,
  if_guessed,  // a path that cannot be taken may have led to another ring, or past the end of one
  always,      // NVIDIA's libraries do the same, or the launch may rule it out
};

struct Fault {
  FaultKind kind = FaultKind::not_awaited;
  uint32_t instruction = 0;
  uint32_t other = 0;
  Background background = Background::none;  // of `other`
  bool in_tensor_memory = false;
  std::optional<uint32_t> mbarrier;     // its address, if that is sure
  std::optional<uint32_t> mend_before;  // where a wait or a fence would serve all warps
  Doubt doubt = Doubt::none;
  bool needs_two_warps = false;
};

// Some walks of each warp.
std::vector<WarpWalks> survey_warps(const KernelAnalysis& analysis);
// In the order of the instructions. The kernel must have its control codes.
std::vector<Fault> find_faults(const KernelAnalysis& analysis);

}  // namespace warpsmith::sync
