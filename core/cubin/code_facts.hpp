// What follows from a kernel's instructions alone, so that a source need not say it.
#pragma once

#include "core/cubin/record.hpp"

namespace warpsmith {

constexpr int all_barriers = 16;

struct CodeFacts {
  int registers = 0;
  int barriers = 0;                  // for those named by number
  bool barrier_in_register = false;  // so it could be any
  bool sets_register_limit = false;  // USETMAXREG
  bool calls_out = false;
  std::vector<Mark> marks;  // sorted
  std::vector<Attribute> attributes;

  int usual_barriers() const { return barrier_in_register ? all_barriers : barriers; }
};

// The instructions must have their offsets.
CodeFacts code_facts(const Kernel& kernel);
// Whether marks with this id are among the facts.
bool is_derived_list(Arch arch, uint8_t id);

// The index of the closing self-branch, which only NOPs follow.
std::optional<size_t> closing_branch(Arch arch, const std::vector<Instruction>& instructions);
// The count of instructions that ptxas pads code to, if its self-branch has that index.
size_t padded_count(Arch arch, size_t closing_branch);
Word padding_word(Arch arch);
// The code section, with a closing self-branch and padding where they are missing, if `pad`.
std::string code_bytes(const Kernel& kernel, bool pad);

}  // namespace warpsmith
