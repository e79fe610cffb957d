#include "server/host/compiler.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "server/host/files.hpp"
#include "server/host/process.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

// nvcc writes a rule for Make, with one file a line.
void list_headers(const std::string& rule, const CompileOptions& options) {
  for (std::string_view line : split(rule, '\n')) {
    if (line.ends_with('\\')) line.remove_suffix(1);
    std::string path(trim(line));
    for (size_t at = 0; (at = path.find("\\ ", at)) != std::string::npos;) path.erase(at, 1);
    if (!line.starts_with(' ') || !file_exists(path)) continue;
    path = std::filesystem::absolute(path).lexically_normal().generic_string();
    if (!is_system_header(path)) options.on_header(path);
  }
}

}  // namespace

// An editor that was started from a desktop often lacks the toolkit on its PATH.
std::optional<std::string> find_in_toolkit(const std::string& name) {
  std::optional<std::string> found = find_program(name);
  if (found || !folder_part(name).empty()) return found;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* home = std::getenv(variable);
    if (home != nullptr && is_absolute_path(home)) return find_program(fmt::format("{}/bin/{}", home, name));
  }
  // On Windows anyone could make this folder, and the installer sets CUDA_PATH.
  return on_windows ? std::nullopt : find_program("/usr/local/cuda/bin/" + name);
}

bool is_system_header(const std::string& path) {
  if (path.starts_with("/usr/include/") || path.starts_with("/usr/lib/")) return true;
  for (std::filesystem::path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (file_exists((folder / "cuda_runtime.h").string())) return true;
  }
  return false;
}

std::optional<Arch> ptx_target(std::string_view ptx) {
  while (!ptx.empty()) {
    std::string_view line = trim(take_until(ptx, '\n'));
    if (!line.starts_with(".target")) continue;
    line = trim(line.substr(7));
    return parse_arch(line.substr(0, line.find_first_of(", \t/")));
  }
  return {};
}

bool is_compiler_input(std::string_view path) { return path.ends_with(".cu") || path.ends_with(".ptx"); }

std::string compile_to_cubin(const std::string& path, const CompileOptions& options) {
  const bool is_ptx = path.ends_with(".ptx");
  const std::string text = read_file(path);
  const std::string name = !options.compiler.empty() ? options.compiler : is_ptx ? "ptxas" : "nvcc";
  const auto compiler = find_in_toolkit(name);
  if (!compiler) {
    throw Error(
        fmt::format("compiling {} needs {}, which was not found; put the CUDA toolkit's bin folder on PATH, "
                    "set CUDA_HOME, or pass a cubin",
                    path, name));
  }
  // nvcc hands file names to a shell, in double quotes.
  if (!is_ptx &&
      (path.find_first_of(shell_specials) != std::string::npos || path.find('"') != std::string::npos)) {
    throw Error(fmt::format("nvcc would run a part of the name {} as a command; rename the file", path));
  }
  const DeferredSignals until_the_folder_is_removed;
  const TemporaryFolder folder;
  std::vector<std::string> arguments = {*compiler, "-o", folder.path("out.cubin")};
  if (!is_ptx) arguments.emplace_back("-cubin");
  if (const auto arch = options.arch || !is_ptx ? options.arch : ptx_target(text))
    arguments.push_back("-arch=" + arch->name());
  if (options.line_info) arguments.emplace_back("-lineinfo");
  const std::string rule = folder.path("out.d");
  if (options.on_header && !is_ptx) arguments.insert(arguments.end(), {"-MMD", "-MF", rule});
  arguments.insert(arguments.end(), options.arguments.begin(), options.arguments.end());
  arguments.push_back(path.starts_with('-') ? "./" + path : path);
  // A compiler that is killed cannot remove its own temporary files.
  const ProcessResult result = run_process(
      arguments,
      {.environment = environment_with(on_windows ? "TEMP" : "TMPDIR", folder.path()), .stop = options.stop});
  if (result.ending == ProcessResult::Ending::cancelled) throw Error(name + " was stopped");
  if (!result.succeeded())
    throw Error(fmt::format("{} failed on {}:\n{}", name, path, trim(result.output + result.errors)));
  if (options.on_header && file_exists(rule)) list_headers(read_file(rule), options);
  return read_file(folder.path("out.cubin"));
}

}  // namespace warpsmith
