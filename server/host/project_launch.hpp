// The launch that the project file gives a kernel.
#pragma once

#include "core/program/kernel.hpp"
#include "core/values/launch.hpp"
#include "server/host/project.hpp"

namespace warpsmith {

// The entry of `launches` that names the kernel most exactly, or null. A key is a symbol, or a C++ name with
// or without its parameters and template arguments, or "*" for all the others.
const ProjectLaunch* find_launch(const ProjectSettings& project, std::string_view symbol);

// That entry for the cost model; an empty launch without one. Throws Error, naming the project file, if its
// arguments do not suit the kernel.
Launch project_launch(const ProjectSettings& project, const Kernel& kernel);

}  // namespace warpsmith
