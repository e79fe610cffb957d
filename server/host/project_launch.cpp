#include "server/host/project_launch.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "server/host/cuda_arguments.hpp"

namespace warpsmith {

const ProjectLaunch* find_launch(const ProjectSettings& project, std::string_view symbol) {
  if (project.launches.empty()) return nullptr;
  std::vector<std::string> names = kernel_spellings(symbol);
  names.emplace_back("*");
  for (const std::string& name : names) {
    for (const ProjectLaunch& launch : project.launches) {
      std::string key = launch.kernel;
      std::erase(key, ' ');
      if (key == name) return &launch;
    }
  }
  return nullptr;
}

Launch project_launch(const ProjectSettings& project, const Kernel& kernel) {
  const ProjectLaunch* launch = find_launch(project, kernel.name);
  if (launch == nullptr) return {};
  try {
    return describe_launch(kernel, launch->grid, launch->block, launch->shared_bytes, launch->arguments);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: the launch of \"{}\": {}", project.file, launch->kernel, error.what()));
  }
}

}  // namespace warpsmith
