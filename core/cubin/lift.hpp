// From a cubin's bytes to kernels in which every code address is a label.
//
// For flow analysis: BRX, JMX and an indirect CALL.REL carry `.targets`. CALL.REL, CAL and the like have a
// label operand, and a return goes back to the instruction after the call; the label of RET.REL or BRX is
// only the base that the register is added to. A call with neither label nor `.targets` leaves the kernel and
// comes back. The MOV that loads a return address has a label term. In a device function, which has the
// directive `.function`, a return that no call leads to leaves for an unknown caller.
#pragma once

#include "core/cubin/cubin.hpp"

namespace warpsmith {

class DecodeCache;
struct Statements;

enum class Lift {
  analysis,  // labels, `.targets` and the kernel's sizes: enough for checks and hover
  cost,      // also source lines and the marks of spills: enough for findings
  source,    // also hidden bits and every annotation and directive: can be printed, and encoded again
};

// `kernel` indexes Cubin::kernels(). Padding after the closing self-branch is left out; the writers restore
// it.
Kernel lift_kernel(const Cubin& cubin, size_t kernel, Lift depth);
// As Lift::source and several times as fast, but good only for print_kernel() with the statements that it
// sets, and for may_have_doubts() if the cache is for hazards.
Kernel lift_cached(const Cubin& cubin, size_t kernel, DecodeCache& cache, Statements& statements,
                   size_t threads = 1);
// Program::directives: the data and declarations that the kernels share. For a source with `only` one kernel,
// they are left out if it uses none.
std::vector<Directive> lift_directives(const Cubin& cubin, const Kernel* only = nullptr);
// Whether the code depends on that data, and whether an instruction has an offset into it built in.
bool uses_shared_data(const Kernel& kernel);
bool reads_shared_bank(const Instruction& instruction);
// Every kernel.
Program lift_program(const Cubin& cubin, Lift depth);

// The path of a file that the kernel's `.loc` annotations name, or empty.
std::string source_file_path(const Cubin& cubin, size_t kernel, std::string_view name);

}  // namespace warpsmith
