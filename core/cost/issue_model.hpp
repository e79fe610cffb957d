// One warp issuing instructions, cycle by cycle: stalls, scoreboards, busy units and register banks.
#pragma once

#include <array>
#include <vector>

#include "core/cost/cost.hpp"
#include "core/cost/units.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {

class IssueModel {
 public:
  explicit IssueModel(Arch arch) : arch_(arch), units_(arch) {}

  // The earliest cycle for the next instruction.
  uint32_t now() const { return now_; }
  // Fills in the cycles, and leaves `conflict` and `live` alone. `latency` replaces the usual one of a result
  // that has a scoreboard.
  InstructionCost issue(const Instruction& instruction, const BankCost& banks,
                        std::optional<uint32_t> latency = {});
  // Charges for the last instruction being a branch that is taken, and returns those cycles.
  uint32_t take_branch();

 private:
  uint32_t wait_for_scoreboards(const Instruction& instruction);
  uint32_t read_banks(uint32_t issue, const BankCost& banks);
  void set_scoreboards(const Instruction& instruction, const Traits& kind, uint32_t start, uint32_t latency);

  Arch arch_;
  Units units_;
  uint32_t now_ = 0;
  uint32_t last_issue_ = 0;
  uint32_t copies_done_ = 0;
  std::array<uint32_t, 4> bank_free_{};
  // When each operation that a scoreboard counts will be over, oldest first.
  std::array<std::vector<uint32_t>, mma_counter + 1> pending_;
};

}  // namespace warpsmith
