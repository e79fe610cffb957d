// Kernels and programs: what a source, a listing or a cubin becomes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/isa/arch.hpp"
#include "core/program/instruction.hpp"

namespace warpsmith {

struct Label {
  Symbol name;
  uint32_t index = 0;  // of the instruction that it names; the count of instructions names the end
  Range range;
};

struct Parameter {
  std::string name;
  uint32_t size = 0;
  uint32_t offset = 0;  // from the parameter base
  Range range;
  uint32_t alignment = 0;  // 0 if the offset is given
};

// A register with a name. A vector is a run of variables, each with the index of the first in `vector`.
struct Variable {
  Symbol name;
  Range range;
  std::optional<uint8_t> number;  // fixed by the author, or chosen by the allocator
  // With no number: the group in Kernel::pools to choose from, or -1 to be placed by liveness.
  int pool = -1;
  std::optional<uint8_t> bank;  // requested: the number mod 4
  int vector = -1;
  uint8_t vector_size = 1;
  RegisterFile file = RegisterFile::general;
  std::optional<uint8_t> former;  // of a value that was found in numbered code: the register that it had
};

// The index of the variable that starts its vector, or its own if it stands alone.
inline int first_of_vector(const std::vector<Variable>& variables, int index) {
  return variables[index].vector < 0 ? index : variables[index].vector;
}

// The variable's register. While it has none, one that lets it encode stands in.
inline Register register_for(const std::vector<Variable>& variables, int index) {
  const Variable& own = variables[index];
  return {own.file, own.number.value_or(own.former.value_or(index - first_of_vector(variables, index)))};
}

// The instructions [begin, end).
struct InstructionSpan {
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct ScheduleBlock {
  InstructionSpan span;
  std::vector<InstructionSpan> ordered;
  std::vector<uint32_t> forced;  // instructions whose written stall is a lower bound
  Range range;
};

struct Kernel {
  std::string name;  // as in the symbol table; empty if the source gives none
  Arch arch;
  Range range;  // the whole kernel
  Range name_range;
  Notation notation = Notation::maxas;

  std::vector<Instruction> instructions;
  std::vector<Label> labels;  // ordered by index

  std::optional<std::vector<Parameter>> parameters;  // empty if not known, as in a listing
  std::optional<uint32_t> shared_bytes;              // static shared memory, if known
  std::optional<int> registers;                      // `.registers`, or what the cubin records
  bool reuse_written = false;                        // `.reuse_flags written`
  std::vector<Directive> directives;                 // the rest, which the cubin layer defines

  std::vector<Variable> variables;
  std::vector<std::vector<uint8_t>> pools;  // register numbers in written order, one group for each `~` line
  std::vector<ScheduleBlock> blocks;
};

struct Program {
  std::vector<Directive> directives;  // those before the first kernel that the cubin layer defines
  std::vector<Kernel> kernels;
};

}  // namespace warpsmith
