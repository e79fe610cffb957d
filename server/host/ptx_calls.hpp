// The calls that Triton inlined. Its line table leaves them out, so the work of `tl.sum` would stand in
// Triton's own source, but the comments of its PTX name them: `.loc 2 293 36 // standard.py:293:36 @[
// k.py:16:52 ]`.
#pragma once

#include <string_view>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Adds `.inlined_at` to a kernel that has `.loc` and `.ptx_line`. The result is for findings, not for
// assembling.
void add_commented_calls(Kernel& kernel, std::string_view ptx);

}  // namespace warpsmith
