// The parts of find_hazards().
#pragma once

#include "core/analysis/hazards.hpp"
#include "core/analysis/hazards/steps.hpp"

namespace warpsmith {

// Adds stall_too_short, and fills in the spare stalls.
void find_short_stalls(const Steps& steps, HazardOptions options, Hazards& out);
// Adds missing_wait, missing_scoreboard, wait_too_soon and warpgroup_not_awaited.
void find_unawaited_accesses(const Steps& steps, HazardOptions options, Hazards& out);
// Adds the hazards whose subject is an ordering or an own stall.
void find_broken_orderings(const Steps& steps, HazardOptions options, Hazards& out);
// Adds copy_not_awaited.
void find_unawaited_copies(const Steps& steps, Hazards& out);
// Adds warpgroup_not_arrived.
void find_missing_arrivals(const Steps& steps, Hazards& out);
// Fills in the busy scoreboards and the needless waits.
void find_busy_scoreboards(const Steps& steps, Hazards& out);

}  // namespace warpsmith
