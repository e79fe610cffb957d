// The registers that the calling convention, the hardware or a cubin's records fix.
#pragma once

#include "core/schedule/webs.hpp"

namespace warpsmith {

// Keeps a reference to the analysis. What is live at a call is not its business, as that takes liveness.
class Pins {
 public:
  Pins(const KernelAnalysis& analysis, Subroutines subroutines);

  Pin of(uint32_t index, const Access& access) const;

 private:
  void find_subroutines(Subroutines subroutines);
  void add_instruction(uint32_t index);
  Pin of_operand(const Instruction& instruction, const Access& access) const;

  const KernelAnalysis& analysis_;
  std::vector<Pin> by_block_;
  std::vector<Pin> by_instruction_;
  std::vector<Pin> by_register_;  // by Location, for the whole kernel
  std::vector<bool> after_split_;
  std::vector<int> budgets_;
};

// Whether the operand, which the access must have, shows its first register.
bool is_spelt_out(const Instruction& instruction, const Access& access);
// How many terms spell the access's bits. It is two in `BAR.SYNC R2, R2`, which has one access.
int spellings(const Instruction& instruction, const Access& access);
// Whether the registers of the two lie in the same bits, as the result and the addend of FFMA32I do.
bool share_field(const Instruction& instruction, const Access& one, const Access& other);

}  // namespace warpsmith
