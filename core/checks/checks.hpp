// Running the checks. To add one:
//   1. write core/checks/<code>.cpp with `void check_<code>(const KernelAnalysis&, Diagnostics&)`;
//   2. add its line to core/checks/check_list.inc;
//   3. write docs/diagnostics/<code>.md, whose examples the tests run.
#pragma once

#include "core/analysis/kernel_analysis.hpp"
#include "core/base/diagnostic.hpp"

namespace warpsmith {

// Who wrote the code decides which advice helps, and how a doubtful hazard counts: see doubts.hpp.
enum class Author : uint8_t {
  compiler,
  vouched_person,  // something else answers for the doubtful hazards
  person,
};

// Adds what every check finds, in the order of the instructions, with `kernel` set. Findings less severe than
// `least` are left out, and checks that find nothing else do not run.
// Other threads take part if there is a core to spare, or if a long kernel has a memo.
void run_checks(const KernelAnalysis& analysis, Diagnostics& out, Severity least = Severity::hint,
                Author author = Author::compiler, bool has_spare_core = false);
// All the doubtful hazards, as warnings.
Diagnostics doubts_of(const KernelAnalysis& analysis);

#define CHECK_ENTRY(name, severity) void check_##name(const KernelAnalysis& analysis, Diagnostics& out);
#define SOURCE_CHECK CHECK_ENTRY
#define COMPILED_CHECK CHECK_ENTRY
#define NEXT_GROUP
#include "core/checks/check_list.inc"
#undef NEXT_GROUP
#undef COMPILED_CHECK
#undef SOURCE_CHECK
#undef CHECK_ENTRY

}  // namespace warpsmith
