// The one dataflow analysis of a kernel's control codes. Checks word its results, the scheduler removes them,
// and the editor shows them. Instructions are named by their index. Time and memory are linear.
#pragma once

#include <cstdint>
#include <vector>

#include "core/analysis/flow.hpp"
#include "core/machine/latency.hpp"

namespace warpsmith {

class AccessTable;
class Steps;

enum class HazardKind : uint8_t {
  stall_too_short,     // a fixed latency is not over: `needed` and `given`
  missing_wait,        // the producer is covered by `scoreboard`, which no instruction waits for on some path
  missing_scoreboard,  // the producer sets no scoreboard that covers its access
  wait_too_soon,  // the consumer waits for `scoreboard` before the producer has set it: `needed` and `given`
  // No control code mends the rest.
  copy_not_awaited,       // the consumer reads shared memory that the LDGSTS may not have written
  warpgroup_not_awaited,  // the consumer touches a register of a running GMMA: WARPGROUP.DEPBAR is missing
  warpgroup_not_arrived,  // the consumer, a GMMA, uses a register with no WARPGROUP.ARRIVE since the producer
};

// What the consumer has to wait for.
enum class HazardSubject : uint8_t {
  operand,    // an access to a register that it uses
  boundary,   // any access: it calls or returns to other code, or resizes the registers
  arrival,    // an access to a register that it hands to a warpgroup MMA
  ordering,   // the producer's effect, by a rule of core/machine/ordering.hpp
  own_stall,  // it is the producer, and such a rule asks for the stall `needed`
};

enum class Certainty : uint8_t {
  certain,
  doubtful,     // compiled code does the same, since it knows more of the predicates or of the timing
  unconfirmed,  // the evidence for the rule is thin, or no harm is seen to follow
};

// `consumer` may issue while an access of `producer` to `reg` is unfinished. A hazard that a wait would mend
// is reported at the first such consumer on each path, as if that one then waited. Where many producers
// reach one consumer in the same way, only some are reported: repeat until none is left.
struct Hazard {
  HazardKind kind = HazardKind::stall_too_short;
  HazardSubject subject = HazardSubject::operand;
  // A write scoreboard covers all three; a read scoreboard covers write_after_read.
  Dependence dependence = Dependence::read_after_write;
  uint32_t producer = 0;
  uint32_t consumer = 0;
  Register reg;
  int8_t producer_operand = 0;  // as in Access
  int8_t consumer_operand = 0;
  uint8_t needed = 0;  // cycles
  uint8_t given = 0;   // on the shortest path
  uint8_t scoreboard = Control::no_scoreboard;
  // The instruction that issues just before the consumer on that path, whose stall is the one to raise. For a
  // copy, the one before which its wait belongs.
  uint32_t previous = 0;
  Certainty certainty = Certainty::certain;
  Origin origin = Origin::assumed;

  bool certain() const { return certainty == Certainty::certain; }
  template <class Change>
  void rename(Change change) {
    for (uint32_t* index : {&producer, &consumer, &previous}) change(*index);
  }
};

// `waiter` waits for `scoreboard`, by its mask or as a DEPBAR, and `setter` may be what it waits for.
struct ScoreboardLink {
  uint32_t setter = 0;
  uint32_t waiter = 0;
  uint8_t scoreboard = 0;
};

struct Slack {
  // By how much this one stall could shrink, the others staying, within the safe latencies.
  uint8_t spare_stall = 0;
  uint8_t needless_waits = 0;  // the scoreboards in its mask that are set on no path to it
};

struct HazardOptions {
  bool safe_latencies =
      false;  // hold the code to the scheduler's bounds and habits; every hazard is then certain
  bool hazards_only = false;   // leave `slack` and `busy_scoreboards` at zero, which is faster
  bool controls_only = false;  // leave out what no control code mends
  // For a caller who will ask again: of very many pending accesses, only the latest go on to the next block.
  bool forgets_piles = false;
  bool doubts_only = false;  // hazards that cannot be doubtful may be left out
  // For a caller who knows that there is no such hazard.
  bool skips_short_stalls = false;
  bool skips_missing_waits = false;  // for registers, and missing scoreboards too
  bool side_by_side = false;         // it may call side_by_side()
};

struct Hazards {
  std::vector<Hazard> hazards;  // by consumer; one for each producer, consumer and kind
  std::vector<Slack> slack;     // for each instruction
  // For each instruction, the scoreboards that may be set and not yet waited for when it is reached.
  std::vector<uint8_t> busy_scoreboards;
};

// Takes each `control` as it stands, whatever its origin. Unreachable code has no hazards, and an instruction
// with no form touches no register.
Hazards find_hazards(const Kernel& kernel, const FlowGraph& flow, HazardOptions options = {});
Hazards find_hazards(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                     HazardOptions options = {});
Hazards find_hazards(const Steps& steps, HazardOptions options = {});
// By waiter. Of very many setters, a waiter has the nearest.
std::vector<ScoreboardLink> find_scoreboard_links(const Steps& steps);

}  // namespace warpsmith
