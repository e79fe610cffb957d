// A chip's features and limits. The facts are in data/chips.txt.
#pragma once

#include "core/isa/per_chip.hpp"

namespace warpsmith {

struct Chip {
  explicit Chip(Arch arch);

  bool dual_issue = false;             // a stall of 0 issues two instructions together
  bool branch_stack = false;           // SSY and PBK push their targets, for SYNC and BRK to pop
  bool faults_on_bad_control = false;  // an illegal control code is an illegal instruction
  bool two_fma_units = false;          // they take turns at FP32, and half precision needs both
  int zero_stall_cycles = 0;           // what a stall of 0 lasts, at least
  int yield_cycles = 0;                // what an instruction with the yield flag lasts, at least
  int jump_cycles = 0;                 // from a taken branch to its target, at least
  bool latencies_measured = false;     // on the chip itself, so that a shorter distance is known to be a risk
  bool loose_hand_scheduling = false;
  int yield_from_stall = 0;  // ptxas sets the yield flag on a stall this long
  int yield_period = 0;      // it also lets other warps in at the first gap after this many cycles

  int bank_count = 0;          // a register's bank is its number modulo this
  int bank_ports = 0;          // registers that one bank delivers in a cycle
  int bank_read_window = 0;    // cycles that reading the sources may take without delaying the next
  bool reuse_by_bank = false;  // a reuse slot holds one register for each bank, not any two
  bool yield_voids_reuse = false;
  bool second_reuse_cache = false;  // for the FP64 and tensor units
  int reserved_registers = 0;       // the hardware takes these from each thread's count

  int stack_register = 0;
  int first_argument = 0;            // arguments and results lie from here up to `first_kept`
  int first_kept = 0, end_kept = 0;  // a function leaves these as it found them
  int return_address = 0;            // the first of its two registers; 0 if the hardware keeps it

  // Where the driver puts these in constant bank 0. A window is the upper word of a space's generic
  // addresses, and its start the lower word. Where there is no constant for the shared window, SR_SWINHI has
  // it.
  int stack_top_constant = 0;
  int shared_window_constant = 0, shared_start_constant = 0;
  int local_window_constant = 0, local_start_constant = 0;
  // Where ptxas puts parameters of over 4 KB; 0 if they stay where all others lie.
  int large_parameters_constant = 0;

  int resident_warps = 0;
  int resident_blocks = 0;
  int resident_barriers = 0;  // 0 where they set no limit
  int register_partitions = 0;
  int shared_kb = 0;
  int shared_granule = 0;        // a block's shared memory is rounded up to this
  int first_shared_address = 0;  // what lies below is the driver's
  int system_shared_bytes = 0;   // added to each block's shared memory

  int block_registers = 0;      // for all threads of one block
  int static_shared_bytes = 0;  // of one block
  int parameter_bytes = 0;
  int stack_bytes = 0;  // of one thread
  bool tegra = false;   // it shares no cubins with other chips
};

// The result lives as long as the program.
inline const Chip& chip(Arch arch) { return per_chip<Chip>(arch); }

}  // namespace warpsmith
