// Works out and mends control codes. It knows no hazard by itself: it asks find_hazards(), changes what it
// may, and asks again until nothing is left that it can mend.
#pragma once

#include <span>
#include <vector>

#include "core/machine/chip.hpp"
#include "core/machine/traits.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

class KernelMemo;
struct ReuseFlags;

// What may happen to a line's control code. Nothing is ever taken out of one.
enum class Editability : uint8_t {
  kept,
  extended,  // its stall may rise, and it may gain waits and scoreboards
  open,      // the same, and a NOP may be added to wait for it
};

enum class Bounds : uint8_t {
  safe,     // a scheduler's, with a margin where the evidence is thin
  checked,  // those of the checks, so that no more changes than they ask for. Adds DEPBAR and its kin too.
};

// `editability` has an entry for each instruction. Returns, for each instruction of the result, the index
// that it had before, or -1 for one that was added. Added lines go after labels.
std::vector<int32_t> assign_controls(Kernel& kernel, std::vector<Editability> editability,
                                     Bounds bounds = Bounds::safe, KernelMemo* memo = nullptr);

// The lines that have no control code. With a memo, also those that had none in an earlier version.
std::vector<uint32_t> open_lines(const Kernel& kernel, KernelMemo* memo);

// Gives each of those lines its least stall, or 0 where it can issue with the next.
void start_controls(Kernel& kernel, KernelMemo* memo = nullptr);

// A warp that never yields keeps its scheduler from the others, whose instructions could fill its gaps. Sets
// the flag now and then on the lines that are `open`, where it costs no cycle and no reuse. Returns whether
// it set any. `controls` are the kernel's, and change with them.
bool let_other_warps_in(Kernel& kernel, std::span<Control> controls, const std::vector<bool>& open,
                        const std::vector<ReuseFlags>& flags, KernelMemo* memo);

// Its control code with that stall, and the yield flag where it is needed or likely to pay. A written flag
// stays.
Control stalled_control(const Kernel& kernel, const Instruction& instruction, int stall);

// Whether stalls should leave the unit its issue interval. The hardware would wait anyway, but from sm_70 the
// cycle is then lost to other warps too.
inline bool holds_pipe(Arch arch, const Traits& kind) {
  return !chip(arch).dual_issue && !kind.variable_latency && kind.pipe != Pipe::none &&
         kind.async == AsyncRole::none;
}

}  // namespace warpsmith
