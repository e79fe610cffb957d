// What the code asks of the numbers of its named registers: which must differ, and which had better lie in
// different banks.
#pragma once

#include <vector>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_analysis.hpp"
#include "core/analysis/locations.hpp"

namespace warpsmith {

// What the allocator weighs. Those up to `conflict` count once for each time that the code runs.
namespace weight {
constexpr int64_t added_register = 6;
constexpr int64_t added_wait = 8;  // a register that a load or store still uses, where a wait is worked out
constexpr int64_t conflict = 16;
constexpr int64_t wrong_bank = int64_t{1} << 24;  // against a bank suffix
constexpr int64_t unawaited = int64_t{1} << 30;   // a register still in use, where control codes are written
constexpr int64_t overlap = int64_t{1} << 40;
constexpr int64_t same_pool = int64_t{1} << 50;
}  // namespace weight

// How many registers of the file a name can get on every chip that has the file.
constexpr int allocatable_registers(RegisterFile file) {
  return file == RegisterFile::general ? Register::constant : file == RegisterFile::uniform ? 63 : 7;
}

struct InterferenceEdge {
  Location other = 0;  // a register of the same file, or a variable with no number
  int64_t weight = 0;
};

// One for each variable. Those with a number, or of another file, have empty lists. A pair of variables
// appears on both sides.
struct InterferenceNode {
  bool used = false;
  int end = Register::constant;             // its number must be lower, because of a USETMAXREG
  std::vector<InterferenceEdge> registers;  // paid for having the same number
  std::vector<InterferenceEdge> banks;      // paid for lying in the same bank; each neighbour once
};

struct AllocationOptions {
  bool banks = true;
  bool automatic_reuse = true;
  RegisterFile file = RegisterFile::general;
};

// Variables that are live together, and far more than there are registers.
struct TooManyValues {
  LocationSet values;
};

// Throws TooManyValues, since their graph would grow with the square of their number.
std::vector<InterferenceNode> interference_graph(const KernelAnalysis& analysis, AllocationOptions options);

}  // namespace warpsmith
