// `.origin`: fingerprints of what an extracted kernel relies on and its text does not show. They let `insert`
// refuse a source that has gone stale, because its binary was compiled again. Stored sources hold them, so
// how they are computed must never change.
#pragma once

#include "core/cubin/arguments.hpp"
#include "core/cubin/cubin.hpp"
#include "core/cubin/record.hpp"

namespace warpsmith {

struct KernelOrigin {
  std::optional<uint32_t> code;       // tells the kernel from those of its name in other cubins
  bool has_namesakes = false;         // there were such kernels
  std::optional<uint32_t> variables;  // where the cubin's variables lie
  std::optional<uint32_t> launch;     // shared memory and launch bounds, which the host code depends on
  Range range;
};

uint32_t code_fingerprint(std::string_view code);
// 0 for a cubin with no constant bank that its kernels share.
uint32_t variables_fingerprint(const CubinIndex& index);
// Empty for a kernel with neither shared memory nor bounds.
std::optional<uint32_t> launch_fingerprint(const CubinIndex& index, size_t kernel);

// Adds the directive, unless there is nothing to say.
void describe_origin(const KernelOrigin& origin, Kernel& kernel);
void read_origin(Arguments& arguments, KernelOrigin& origin);
// Empty if the kernel has no valid `.origin`.
KernelOrigin origin_of(const Kernel& kernel);

// The stamps for a kernel whose launch an edit has changed, and for one that had this code before an edit.
std::string launch_stamp(std::string_view kernel);
std::string code_stamp(std::string_view kernel, uint32_t code);
// Whether storing `record` changes what launch_fingerprint() covers.
bool changes_launch(const KernelRecord& old, const KernelRecord& record);

// Reports a source whose `record` would undo what a recompilation changed in kernel `at`.
void check_origin(const CubinIndex& index, size_t at, const KernelOrigin& origin, const KernelRecord& old,
                  const KernelRecord& record, Diagnostics& out);
Diagnostic& report_stale(const KernelOrigin& origin, std::string_view reason, Diagnostics& out);

}  // namespace warpsmith
