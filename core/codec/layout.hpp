// The steps of encode_kernel(), for those who take them one instruction at a time.
#pragma once

#include <unordered_map>

#include "core/program/kernel.hpp"

namespace warpsmith {

class LabelValues {
 public:
  // Reports duplicate-label.
  LabelValues(const Kernel& kernel, Diagnostics& out);
  // Sets the values of the instruction's label terms, and returns whether any changed. Reports
  // undefined-label.
  bool give_to(Instruction& instruction, Diagnostics& out) const;

 private:
  const Kernel& kernel_;
  std::unordered_map<Symbol, uint32_t> offsets_;
};

// False if there was something to report.
bool encode_or_report(Arch arch, Instruction& instruction, Diagnostics& out);

}  // namespace warpsmith
