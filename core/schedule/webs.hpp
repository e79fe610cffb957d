// The values of numbered code. A web is a set of writes with all that may read them, so it can get another
// register, or a name, by itself. Registers that an instruction uses as one wide operand share a web.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

// Why a web must keep its number. Of several reasons the last counts.
enum class Pin : uint8_t {
  none,
  shared_by_warp,
  other_lanes,
  instruction,
  record,
  warpgroup,
  function,
  // From here on the number is part of what the code says, so a name would only hide it.
  implicit,
  unwritten,
  unreachable,
  call,
  stack,
};
// A clause that can follow "because".
std::string_view pin_reason(Pin pin);

struct Mention {
  uint32_t instruction = 0;
  Access access;
};

struct Web {
  Register first;
  uint8_t size = 1;
  Pin pin = Pin::none;
  std::vector<Mention> mentions;  // in the order of the code

  bool can_be_named() const { return pin < Pin::implicit; }
};

// Why the kernel's values cannot be followed, as a clause; empty if they can.
std::string obstacle_to_webs(const KernelAnalysis& analysis);

// Whether it is a multiply-add, of the kind that makes up a running sum.
bool is_running_sum(Arch arch, const Instruction& instruction);

enum class Sums : uint8_t {
  split,   // each step of `FFMA R4, R0, R1, R4` is a new value, which leaves the allocator most freedom
  joined,  // it is one value, which reads better
};
enum class Subroutines : uint8_t {
  pinned,  // an author may add a call, and counts on the registers that it has seen
  free,    // those whose callers are all in the kernel count as part of it
};
// Of every register file but the carry, ordered by first mention. Every register in use has a number, and
// there is no obstacle.
std::vector<Web> find_webs(const KernelAnalysis& analysis, Sums sums = Sums::split,
                           Subroutines subroutines = Subroutines::pinned);

// Adds a variable for each register of the web, named by its place in Kernel::variables, and makes the web's
// operands refer to them. Returns the index of the first.
int add_variables(Kernel& kernel, const Web& web, bool keep_number);

// A compiled kernel, from Lift::source, with variables in place of the general registers that are not pinned.
// Each has its `former` number, from which allocate_registers() starts, and which bounds the register count.
// Throws Error with the obstacle, if there is one.
Kernel with_variables(const Kernel& kernel);

}  // namespace warpsmith
