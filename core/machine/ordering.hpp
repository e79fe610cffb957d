// The rules for control codes that no register shows: barriers, fences, branches and counted groups. The
// facts are in data/ordering.txt.
#pragma once

#include <span>

#include "core/machine/latency.hpp"
#include "core/machine/opcode_set.hpp"

namespace warpsmith {

enum class Strength : uint8_t {
  required,  // the checker enforces it, and the scheduler keeps it
  habit,     // ptxas does so, and only the scheduler follows
};

struct OrderingRule {
  enum class Kind : uint8_t { stall, distance, await, count };

  Strength strength = Strength::required;
  Origin origin = Origin::assumed;
  Kind kind = Kind::stall;
  int cycles = 0;      // of a stall or distance
  bool write = false;  // which scoreboard of the first is awaited or counted
  OpcodeSet first, second, until;
};

// The rules whose `first` holds the instruction. They live as long as the program.
using OrderingRules = SmallList<const OrderingRule*, 8>;
OrderingRules ordering_rules(Arch arch, const Instruction& instruction);
bool has_ordering_rules(Arch arch, const Instruction& instruction);

// The least stall that a scheduler gives the instruction, dual issue aside: at least 1.
int settling_stall(Arch arch, const Instruction& instruction);
// Whether it gets a stall of 0, which from sm_70 lets the warp's pipeline run empty.
bool drains(Arch arch, const Instruction& instruction);

}  // namespace warpsmith
