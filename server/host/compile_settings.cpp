#include "server/host/compile_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "core/base/error.hpp"
#include "server/host/compile_commands.hpp"
#include "server/host/compiler_flags.hpp"
#include "server/host/files.hpp"
#include "server/host/process.hpp"
#include "server/host/project.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_options_file_size = size_t{4} << 20;

// Nearest first: in each folder above the source, in its `build`, and in the folders that presets make there.
std::vector<std::string> databases_above(const fs::path& source, std::vector<std::string>& tried) {
  std::vector<std::string> found;
  for (fs::path folder = source; folder.has_relative_path();) {
    folder = folder.parent_path();
    std::vector<fs::path> places;
    std::error_code error;
    for (fs::directory_iterator entry(folder / "build", error), end; !error && entry != end;
         entry.increment(error)) {
      places.push_back(entry->path());
    }
    std::ranges::sort(places);
    places.insert(places.begin(), {folder, folder / "build"});
    const auto database_in = [](const fs::path& place) {
      return (place / compile_commands_name).generic_string();
    };
    tried.insert(tried.end(), {database_in(places[0]), database_in(places[1])});
    for (const fs::path& place : places) {
      if (std::string file = database_in(place); file_exists(file)) found.push_back(std::move(file));
    }
  }
  return found;
}

struct FoundCommand {
  std::string database;
  CompileCommand command;
};

// A .cu file that no database lists takes the command of its nearest neighbour, as in clangd.
std::optional<FoundCommand> find_command(const fs::path& source, const std::vector<std::string>& databases) {
  std::optional<FoundCommand> neighbour;
  ptrdiff_t most_shared = -1;
  for (const std::string& database : databases) {
    const std::string text = read_file(database);
    std::vector<CompileCommand> commands;
    try {
      commands = parse_compile_commands(text, fs::path(database).parent_path().generic_string());
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", database, error.what()));
    }
    for (CompileCommand& command : commands) {
      const fs::path file = command.file;
      if (file == source ||
          (file.filename() == source.filename() && are_one_file(command.file, source.string())))
        return FoundCommand{database, std::move(command)};
      const ptrdiff_t shared = std::distance(
          source.begin(), std::mismatch(source.begin(), source.end(), file.begin(), file.end()).first);
      if (shared <= most_shared || file.extension() != ".cu" || source.extension() != ".cu") continue;
      most_shared = shared;
      neighbour = {database, std::move(command)};
    }
  }
  return neighbour;
}

// The first of the preferred chips that is among them, or else the newest.
std::optional<Arch> choose_arch(const std::vector<Arch>& archs,
                                std::initializer_list<std::optional<Arch>> preferred) {
  for (const std::optional<Arch>& wanted : preferred) {
    const auto found = std::ranges::find(archs, wanted ? wanted->sm : 0, &Arch::sm);
    if (found != archs.end()) return *found;
  }
  if (archs.empty()) return std::nullopt;
  return std::ranges::max(archs, {}, [](Arch arch) { return std::pair(arch.sm, arch.variant); });
}

class SettingsBuilder {
 public:
  SettingsBuilder(const std::string& path, const CompileWishes& wishes)
      : source_(fs::absolute(path).lexically_normal()), wishes_(wishes) {}

  CompileSettings build() {
    const ProjectSettings project = project_settings(source_.generic_string());
    const std::vector<Arch> built_for = add_command(project);
    const std::string folder =
        wishes_.flags_folder.empty() ? source_.parent_path().generic_string() : wishes_.flags_folder;
    const std::vector<Arch> set = add_flags("the flags in the settings", wishes_.flags, folder, true);
    std::vector<Arch> named =
        add_flags(project.file, project.flags, fs::path(project.file).parent_path().generic_string(),
                  trusts(project.file));
    if (!project.file.empty()) settings_.paths.push_back(project.file);

    const std::optional<Arch> gpu =
        project.gpu != nullptr ? std::optional(Arch{project.gpu->sm}) : std::nullopt;
    if (project.arch) named = {*project.arch};
    std::optional<Arch>& arch = settings_.options.arch = wishes_.arch;
    if (arch) return std::move(settings_);
    for (const std::optional<Arch>& next : {choose_arch(named, {gpu, wishes_.default_arch}),
                                            choose_arch(built_for, {gpu, wishes_.default_arch}), gpu,
                                            choose_arch(set, {wishes_.default_arch}), wishes_.default_arch}) {
      if (!arch) arch = next;
    }
    // Code for sm_90a does not compile for sm_90.
    const auto built = std::ranges::find(built_for, arch ? arch->sm : 0, &Arch::sm);
    if (built != built_for.end() && arch && arch->variant == 0) arch = *built;
    // Nor does PTX compile for a chip older than its own.
    const std::optional<Arch> target =
        is_ptx() ? ptx_target(read_file(source_.generic_string())) : std::nullopt;
    if (target && (!arch || arch->sm <= target->sm)) arch = target;
    return std::move(settings_);
  }

 private:
  bool is_ptx() const { return source_.extension() == ".ptx"; }
  bool trusts(const std::string& file) const {
    return !file.empty() && wishes_.trusts && wishes_.trusts(file);
  }

  std::vector<Arch> add_command(const ProjectSettings& project) {
    const std::optional<FoundCommand> found =
        find_command(source_, project.compile_commands.empty() ? databases_above(source_, settings_.paths)
                                                               : std::vector{project.compile_commands});
    if (!found) return {};
    const auto& [database, command] = *found;
    settings_.paths.push_back(database);
    const bool is_nvcc = !command.nvcc.empty();
    // The database may come from another machine, whose nvcc is not here.
    if (is_nvcc && !is_ptx() && trusts(database) && find_program(command.nvcc))
      settings_.options.compiler = command.nvcc;
    return add_flags(database, command.flags, command.folder, trusts(database), is_nvcc);
  }

  // Returns the chips that the flags name. Of another compiler's flags, only those that we know mean the
  // same.
  std::vector<Arch> add_flags(const std::string& origin, const std::vector<std::string>& words,
                              const std::string& folder, bool trusted, bool for_nvcc = true) {
    CompilerFlags read;
    try {
      read = read_compiler_flags(words, folder, [&](const std::string& path) {
        if (!file_exists(path)) throw Error("there is no options file " + path);
        settings_.paths.push_back(path);
        return read_file(path, max_options_file_size);
      });
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", origin, error.what()));
    }
    std::vector<std::string> held_back;
    for (const CompilerFlag& flag : read.flags) {
      const std::vector<std::string>& own = is_ptx() ? flag.ptxas : flag.words;
      if (!flag.harmless && !for_nvcc) continue;
      std::ranges::copy(
          own, std::back_inserter(flag.harmless || trusted ? settings_.options.arguments : held_back));
    }
    if (!held_back.empty()) {
      settings_.held_back +=
          fmt::format("{}{} is not trusted, so flags that could run a program are left out: {}",
                      settings_.held_back.empty() ? "" : "\n", origin, fmt::join(held_back, " "));
    }
    return read.archs;
  }

  fs::path source_;
  const CompileWishes& wishes_;
  CompileSettings settings_;
};

}  // namespace

CompileSettings compile_settings(const std::string& path, const CompileWishes& wishes) {
  return SettingsBuilder(path, wishes).build();
}

}  // namespace warpsmith
