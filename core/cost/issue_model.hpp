// One warp issuing instructions, cycle by cycle: stalls, scoreboards, busy units and register banks.
#pragma once

#include <array>
#include <vector>

#include "core/cost/cost.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

class IssueModel {
 public:
  explicit IssueModel(Arch arch) : arch_(arch) {}

  // The earliest cycle for the next instruction.
  uint32_t now() const { return now_; }
  // Fills in the cycles, and leaves `conflict` and `live` alone.
  InstructionCost issue(const Instruction& instruction, const BankCost& banks);
  // Charges for the last instruction being a branch that is taken, and returns those cycles.
  uint32_t take_branch();

 private:
  uint32_t wait_for_scoreboards(const Instruction& instruction);
  uint32_t read_banks(uint32_t issue, const BankCost& banks);
  uint32_t claim_unit(const Traits& kind, uint32_t ready, const BankCost& banks);
  void set_scoreboards(const Instruction& instruction, const Traits& kind, uint32_t start);

  Arch arch_;
  uint32_t now_ = 0;
  uint32_t last_issue_ = 0;
  std::array<uint32_t, pipe_count> pipe_free_{};
  uint32_t second_fma_free_ = 0;
  std::array<uint32_t, 4> bank_free_{};
  // When each operation that a scoreboard counts will be over, oldest first.
  std::array<std::vector<uint32_t>, mma_counter + 1> pending_;
};

}  // namespace warpsmith
