// Doubtful hazards: patterns that compiled code has too, because its compiler knows more than the code shows.
// The checks report them as warnings. They become errors where an author wrote them, or an edit brought them
// in.
#pragma once

#include <set>
#include <span>
#include <string>

#include "core/analysis/kernel_analysis.hpp"
#include "core/isa/access.hpp"

namespace warpsmith {

// In a comment `allow(doubtful)`, it waives a line's doubtful hazards and no others.
constexpr std::string_view doubtful_word = "doubtful";

// For code that nothing vouches for.
void make_doubts_errors(Diagnostics& found);
// For code that a compiler wrote: of the warnings that give the same advice, the first is enough.
void thin_out_doubts(Diagnostics& found);

// False if doubts_of() would find none, as in nearly all compiled kernels. The kernel may hold the
// stand-ins of a DecodeCache that is for hazards. `accesses` has those of each instruction.
bool may_have_doubts(const Kernel& kernel, std::span<const std::span<const Access>> accesses);

// Reads the tables that this needs, as its first call would.
void prepare_for_doubts(Arch arch);

// The doubtful hazards of a compiled kernel, which an edited copy of it may keep.
class CompiledDoubts {
 public:
  explicit CompiledDoubts(const KernelAnalysis& compiled);
  // Whether the diagnostic, which was found in `edited`, is one of them. Each serves once.
  bool vouch_for(const Kernel& edited, const Diagnostic& found);

 private:
  std::multiset<std::string> patterns_;
};

}  // namespace warpsmith
