#include "server/host/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/cubin/authorship.hpp"
#include "server/host/files.hpp"
#include "server/host/project.hpp"

namespace warpsmith {
namespace {

// What replacing the file with a cubin of these kernels would lose; empty if nothing.
std::string_view loss_of(std::string_view bytes, const std::vector<std::string>& kernels) try {
  if (bytes.empty()) return {};
  const Cubin cubin(bytes);
  if (!is_assembled(cubin)) return "was not written by `assemble`";
  const std::set<std::string_view> kept(kernels.begin(), kernels.end());
  const auto is_kept = [&](const KernelInfo& kernel) { return kept.contains(kernel.name); };
  // With none in common, the kernel has been renamed.
  if (std::ranges::any_of(cubin.kernels(), is_kept) && !std::ranges::all_of(cubin.kernels(), is_kept))
    return "also holds kernels that this source lacks";
  return {};
} catch (const Error&) {
  return "was not written by `assemble`";
}

}  // namespace

void refuse_to_replace(const std::string& input, const std::string& output) {
  if (are_one_file(input, output))
    throw Error(fmt::format("the output would replace the input {}; name another", input));
}

void refuse_to_replace(const Source& source, const std::string& output, bool in_place) {
  for (const SourceFile& file : std::span(source.files()).subspan(in_place ? 1 : 0))
    refuse_to_replace(file.path, output);
  refuse_to_replace(find_project_file(source.files()[0].path), output);
}

Assembly assemble_to_file(const Source& source, const BuildOptions& options, std::string& output) {
  const bool named = !output.empty();
  if (!named)
    output = std::filesystem::path(source.files()[0].path).replace_extension(".cubin").generic_string();
  refuse_to_replace(source, output);
  Assembly assembly = assemble_source(source, options);
  if (has_errors(assembly.findings)) return assembly;
  if (!named && file_exists(output)) {
    if (const std::string_view loss = loss_of(MappedFile(output).bytes(), assembly.kernels); !loss.empty()) {
      throw OutputInTheWay(
          fmt::format("{} {}, so it is left alone; use `insert` to put the code into it, or name an output",
                      output, loss));
    }
  }
  write_file(output, assembly.cubin);
  return assembly;
}

}  // namespace warpsmith
