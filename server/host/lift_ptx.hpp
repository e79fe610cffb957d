// A kernel that was compiled from a .ptx file, with lines for its findings.
#pragma once

#include "core/cubin/cubin.hpp"

namespace warpsmith {

// It has `.ptx_line`. PTX that names no source of its own is the source, so `.loc` then names `path`.
Kernel lift_from_ptx(const Cubin& cubin, size_t index, const std::string& path);

}  // namespace warpsmith
