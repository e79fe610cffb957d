// Checking a cubin that is about to be written. A source need not say all that the checks depend on: the
// parameters, bounds and variant may be the target's, and what is left out of a new cubin is absent.
#pragma once

#include <set>

#include "core/cubin/cubin.hpp"
#include "core/pipeline/allowances.hpp"
#include "core/pipeline/build.hpp"

namespace warpsmith {

// All errors of code that replaces kernel `at` of `before`, but for the doubtful hazards which that has too.
Diagnostics errors_of_replacement(const Kernel& kernel, const Cubin& before, size_t at);

// It refers to the source. Thread-safe.
class WrittenCheck {
 public:
  // Call it before Build::take_program().
  WrittenCheck(const Source& source, const Build& build, const BuildOptions& options);

  // Reports, at the program's lines, the errors of each kernel that differs from the one in `before`, which
  // is null for a new cubin.
  void run(const Cubin* before, const Cubin& after, const Program& program, Diagnostics& out) const;
  // Adds diagnostics to the findings, in place of the warnings that only suspected them.
  void merge(Diagnostics diagnostics, std::vector<Finding>& findings) const;

 private:
  const Source& source_;
  bool force_;
  Severity least_;
  std::set<uint32_t> vouched_for_;  // by the place of the name, since an insertion may rename a kernel
  Allowances allowances_;
};

}  // namespace warpsmith
