// Edits of the top file that put waits and wait states before an instruction.
#pragma once

#include "core/amd/module.hpp"

namespace warpsmith::amd {

struct Repair {
  Waits waits;
  int wait_states = 0;
  std::string_view cure;  // an instruction of another kind

  void include(const Repair& other);
  std::vector<std::string> instructions(const Chip& chip) const;
};

class Repairs {
 public:
  explicit Repairs(const Module& module);

  // Where in the top file its repair goes. Empty if it lies deep in an include. The copies of a macro share
  // one place.
  std::optional<Range> place(uint32_t index) const;
  // Strengthens the wait or the s_nop before the instruction, or else inserts one. Empty if that would move
  // the target of a branch to a number.
  std::vector<TextEdit> edits(uint32_t index, Repair repair) const;
  std::vector<TextEdit> removal(Range statement) const;

 private:
  bool is_plain_neighbour(uint32_t before, uint32_t index) const;
  std::optional<uint32_t> clause_of(uint32_t index) const;
  std::string line_break(Range statement) const;

  const Module& module_;
  const Listing& code_;
  std::vector<bool> has_label_;  // by instruction
  std::vector<bool> is_pinned_;  // by function: its instructions must keep their distances
  bool has_pinned_ = false;
};

}  // namespace warpsmith::amd
