// The numbers in the model of a launch that no specification gives. They are fitted to the runs in
// tests/fixtures/twins/fit and micro, on an H100, and assumed for the other chips. Times are in cycles.
#pragma once

namespace warpsmith::model {

constexpr double launch_microseconds = 2.3;  // what an empty kernel takes
constexpr double block_cycles = 1.2;         // between two blocks that start anywhere on the chip
constexpr double block_start_cycles = 190;   // from a block's end until the next runs in its place
constexpr double barrier_cycles = 20;        // that a warp waits, at least
constexpr double arrival_cycles = 2.1;       // for each warp at a barrier
constexpr double issue_efficiency = 0.94;
constexpr double unit_efficiency = 0.98;
constexpr double tensor_efficiency = 0.94;  // the chip lowers its clock
constexpr double bank_cycles_lost = 0.39;   // of a register bank conflict's cycle: other warps hide the rest

constexpr double l1_efficiency = 0.99;
constexpr double request_cycles = 1.4;  // in L1, at least
constexpr double line_cycles = 1.03;    // in L1, for each line of a request
constexpr double pass_latency = 1.87;   // what each further pass or line adds to a result's latency
constexpr double swap_cycles = 3.1;     // of one try of a compare-and-swap
constexpr double rival_warps = 4.1;     // whose tries spoil those of a warp
constexpr double l1_share_for_stacks = 1;
constexpr double merged_stores = 0.94;  // the share of those to the sectors of the store just before

constexpr double port_bytes = 64;  // between one multiprocessor and L2, in a cycle
// What a request and a written sector cost L2, in the bytes that it could have read instead.
constexpr double l2_read_request_bytes = 11;
constexpr double l2_write_request_bytes = 120;
constexpr double l2_written_sector_bytes = 49;
constexpr double l2_share_for_writes = 0.42;  // that may still hold unwritten data when the kernel ends
constexpr double atomic_cycles = 1.39;        // for each sector, and each further lane on one address
constexpr double float_atomic_cycles = 3.5;   // from one addition to the next on one address
constexpr double atomic_spread_power = 0.6;   // n lines are served n^p at a time, as some share a slice
constexpr double dram_efficiency = 0.92;
constexpr double gap_reads = 0.99;       // what writing parts of sectors adds, against writing them
constexpr double latency_factor = 1.15;  // on a busy chip, against an idle one

// Times t and u that overlap take (t^p + u^p)^(1/p).
constexpr double unit_power = 4.7;      // the units of a scheduler
constexpr double part_power = 3.2;      // those together, and the parts of the memory system
constexpr double latency_power = 1.79;  // all that, and the waiting of the warps
constexpr double phase_power = 2.3;     // the same within one block, between two barriers
constexpr double dispatch_power = 12;   // all of it, and the starting of the blocks

}  // namespace warpsmith::model
