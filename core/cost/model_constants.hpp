// The numbers in the model of a launch that no specification gives. They are fitted to the runs in
// tests/fixtures/twins, on Hopper, and assumed for the other chips. Times are in cycles.
#pragma once

namespace warpsmith::model {

constexpr double launch_microseconds = 2.0;  // what an empty kernel takes
constexpr double block_cycles = 100;         // between two blocks that start on one multiprocessor
constexpr double block_start_cycles = 500;   // from a block's end until the next runs in its place
constexpr double barrier_cycles = 30;
constexpr double issue_efficiency = 0.95;
constexpr double bank_cycles_lost = 0.3;  // of a register bank conflict's cycle: other warps hide the rest

constexpr double request_cycles = 2;  // in L1, at least
constexpr double line_cycles = 1;     // in L1, for each line of a request
constexpr double shared_atomic_cycles = 2;
constexpr double l1_share_for_stacks = 0.75;
constexpr double stack_stores_to_l2 = 1;

constexpr double port_bytes = 64;        // between one multiprocessor and L2, in a cycle
constexpr double l2_request_bytes = 64;  // what a request for fewer bytes counts as
constexpr double l2_write_factor = 1.2;
constexpr double l2_share_for_writes = 0.4;  // that may still hold unwritten data when the kernel ends
constexpr double atomic_cycles = 1;          // on one line of L2
constexpr double dram_efficiency = 0.9;

// Two times t and u that overlap take (t^p + u^p)^(1/p).
constexpr double overlap_power = 4;  // the waiting of all blocks, and the busiest part
constexpr double phase_power = 2;    // the same within one block, between two barriers

}  // namespace warpsmith::model
