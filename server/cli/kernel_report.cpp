#include "server/cli/kernel_report.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/error.hpp"
#include "core/program/linkage.hpp"
#include "core/program/print.hpp"
#include "server/host/cuda_arguments.hpp"
#include "server/host/project_launch.hpp"
#include "server/host/quoted_files.hpp"

namespace warpsmith {
namespace {

std::string from_current_folder(const std::string& path) {
  std::error_code ignored;
  const std::string relative = std::filesystem::path(path)
                                   .lexically_normal()
                                   .lexically_relative(std::filesystem::current_path(ignored))
                                   .generic_string();
  return relative.empty() || relative.starts_with("..") ? path : relative;
}

Launch launch_of(const Kernel& kernel, const ProjectSettings& project, const ForecastOptions& options) {
  if (is_function(kernel)) return {};
  ProjectSettings settings = project;
  // The project's arguments need not suit the kernel if others replace them.
  if (!options.arguments.empty()) {
    for (ProjectLaunch& entry : settings.launches) entry.arguments.clear();
  }
  const Launch usual = project_launch(settings, kernel);
  Launch launch = describe_launch(kernel, options.grid, options.block, options.shared, options.arguments);
  if (!launch.grid) launch.grid = usual.grid;
  if (!launch.block) launch.block = usual.block;
  if (!launch.shared_bytes) launch.shared_bytes = usual.shared_bytes;
  if (!launch.parameters) {
    launch.parameters = usual.parameters;
    launch.buffers = usual.buffers;
  }
  return launch;
}

}  // namespace

UserPlace KernelReport::place(uint32_t instruction, SourceLine line) const {
  if (line.line == 0) {
    const InstructionSource& source = (*analysis)[instruction].source;
    const std::string file = source.file.empty() ? input->file : std::string(source.file.view());
    return {file, file, source.line};
  }
  const std::string_view path = files.path(line);
  return {std::string(line.file), std::string(path.empty() ? line.file : path), line.line};
}

std::string KernelReport::place_text(uint32_t instruction, SourceLine line) const {
  const UserPlace at = place(instruction, line);
  return at.line == 0 ? position_text((*analysis)[instruction]) : fmt::format("{}:{}", at.path, at.line);
}

KernelReport load_kernel(const InputKernel& input) {
  KernelReport report{&input, input.load()};
  report.files = find_quoted_files(report.analysis->kernel(), [&](std::string_view name) {
    return from_current_folder(input.source_path(name));
  });
  return report;
}

void add_forecast(KernelReport& report, const ForecastOptions& options) {
  const ProjectSettings& project = *report.input->project;
  const Gpu* gpu = options.gpu.empty() ? project.gpu : gpu_argument(options.gpu);
  try {
    report.forecast = forecast(*report.analysis, launch_of(report.analysis->kernel(), project, options), gpu);
  } catch (const Error& error) {
    const bool given = !options.arguments.empty() || !options.block.empty();
    throw Error(
        fmt::format("{}: {}{}", kernel_title(*report.input), error.what(),
                    given && report.input->has_siblings ? "; choose the kernel of this launch with -k" : ""));
  }
}

}  // namespace warpsmith
