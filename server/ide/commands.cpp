#include "server/ide/commands.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/erase.hpp>
#include <filesystem>
#include <utility>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "core/program/source_text.hpp"
#include "server/host/insert_source.hpp"
#include "server/host/outputs.hpp"
#include "server/host/process.hpp"
#include "server/host/profile_file.hpp"
#include "server/host/project.hpp"
#include "server/host/system.hpp"
#include "server/ide/compilation.hpp"
#include "server/ide/profile_hints.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_named_kernels = 3;

// The source as it is now: what was remembered of files on disk does not count.
struct Job {
  Setup setup;
  Expanded expanded;

  const Source& source() const { return *expanded.source; }
  const Document& root() const { return *expanded.files[0]; }
};

Arch arch_named(const std::string& name) {
  const std::optional<Arch> arch = parse_arch(name);
  if (!arch) throw Error("'" + name + "' is no architecture; write it like sm_90");
  return *arch;
}

Job start_job(const Query& query, const CommandArguments& arguments) {
  const std::optional<QueryPiece> piece = piece_at(query, 0);
  if (!piece) throw Error(*plan_for(query)->foreign);
  DocumentPtr root = piece->plan().whole ? piece->view().built().expanded.files[0] : query.document;
  if (root->version() == Document::on_disk) root = load_document(query.snapshot, root->path());
  if (!root) throw Error("the file that includes this one has gone");
  Job job{setup_for(query.snapshot, *root)};
  if (!job.setup.fault.empty()) throw Error(job.setup.fault);
  job.setup.options.force = arguments.force;
  job.setup.options.least = Severity::warning;
  job.setup.options.purpose = Purpose::assemble;
  if (!arguments.arch.empty()) job.setup.options.arch = arch_named(arguments.arch);
  job.expanded = expand_document(query.snapshot, root, job.setup);
  return job;
}

CommandResult failure(const Job& job, const std::vector<Finding>& findings) {
  const auto is_error = [](const Finding& finding) { return finding.diagnostic.severity == Severity::error; };
  const Finding& first = *std::ranges::find_if(findings, is_error);
  const Site site{job.expanded.files[first.file], first.diagnostic.place.range};
  CommandResult result{.message = fmt::format("{}:{}: {} [{}]", file_name(*site.document), site.line() + 1,
                                              first.diagnostic.message, first.diagnostic.code)};
  if (const auto count = std::ranges::count_if(findings, is_error); count > 1)
    result.message += fmt::format(" (and {} more)", count - 1);
  if (first.diagnostic.code == "no-arch" && job.source().stated_arch() == std::nullopt) result.needs = "arch";
  if (job.expanded.held_back) result.needs = "trust";
  return result;
}

std::string kernel_list(const std::vector<std::string>& symbols) {
  if (symbols.size() > max_named_kernels) return fmt::format("{} kernels", symbols.size());
  std::vector<std::string> names(symbols.size());
  std::ranges::transform(symbols, names.begin(), demangle);
  return join_words(names, "and");
}

}  // namespace

CommandResult assemble_document(const Query& query, const CommandArguments& arguments) {
  const Job job = start_job(query, arguments);
  std::string output = resolve_path(*query.document, arguments.output);
  if (output.empty() && job.root().path().empty())
    return {.message = "This buffer has no path: say where the cubin goes.", .needs = "output"};
  query.throw_if_cancelled();
  Assembly assembly;
  try {
    assembly = assemble_to_file(job.source(), job.setup.options, output);
  } catch (const OutputInTheWay& refusal) {
    return {.message = refusal.what(), .needs = "output"};
  }
  if (has_errors(assembly.findings)) return failure(job, assembly.findings);
  return {true, fmt::format("Assembled {} into {}", kernel_list(assembly.kernels), output), output};
}

CommandResult insert_document(const Query& query, const CommandArguments& arguments) {
  // Two insertions into one file must not both start from its old bytes.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const Job job = start_job(query, arguments);
  const std::string target =
      arguments.cubin.empty() ? job.setup.cubin : resolve_path(*query.document, arguments.cubin);
  if (target.empty())
    return {.message = "No binary is named for this source: say which one it goes into.", .needs = "cubin"};
  if (!file_exists(target)) return {.message = "There is no file " + target, .needs = "cubin"};
  const std::string output =
      arguments.output.empty() ? target : resolve_path(*query.document, arguments.output);
  const KernelChoice of_project{
      job.setup.kernel, !job.setup.kernel.empty() && project_settings(job.root().path()).kernel_is_default};
  query.throw_if_cancelled();
  const auto [insertion, findings] = insert_source(job.source(), job.setup.options, BinaryFile(target),
                                                   arguments.kernel, of_project, output);
  if (has_errors(findings)) return failure(job, findings);
  std::string message = fmt::format("Inserted {} into {}{}", kernel_list(insertion.kernels), output,
                                    insertion.changed ? "" : " (unchanged)");
  for (const std::string& note : insertion.notes) message += '\n' + note;
  return {true, message, output};
}

CommandResult run_document(const Query& query, const CommandArguments& arguments) {
  if (!query.snapshot.trusted)
    return {.message = "This folder is not trusted, so warpsmith runs no kernel.", .needs = "trust"};
  const Job job = start_job(query, arguments);
  const Assembly assembly = assemble_source(job.source(), job.setup.options);
  if (has_errors(assembly.findings)) return failure(job, assembly.findings);

  // In a child, because a kernel that faults spoils the driver for its whole process.
  const DeferredSignals until_the_folder_is_removed;
  const TemporaryFolder folder;
  const std::string source = folder.path(fs::path(file_name(job.root())).replace_extension(".sass").string());
  write_file(source, source_text(assembly.program));
  std::vector<std::string> command{own_program(), "run", source};
  if (arguments.force) command.emplace_back("--force");
  if (!arguments.kernel.empty()) command.push_back("--kernel=" + arguments.kernel);
  command.insert(command.end(), arguments.launch.begin(), arguments.launch.end());
  query.throw_if_cancelled();
  const ProcessResult result = run_process(
      command, {.folder = fs::path(job.root().path()).parent_path().generic_string(), .stop = query.stop});
  std::string text(trim(result.output + result.errors));
  // The user never sees the temporary folder, and the editor says whose message it is.
  boost::erase_all(text, source.substr(0, source.size() - fs::path(source).filename().string().size()));
  boost::erase_all(text, "warpsmith: error: ");
  return {result.succeeded(), text.empty() ? "The run ended with no output." : text};
}

CommandResult compile_file(const Query& query, const std::string& path, const std::string& arch) {
  if (!is_compiler_input(path))
    throw Error("only a .cu or .ptx file can be compiled, and not '" + path + "'");
  if (!is_absolute_path(path) || !file_exists(path)) throw Error("'" + path + "' is no file on disk");
  if (!query.snapshot.trusted)
    return {.message = "This folder is not trusted, so warpsmith runs no compiler.", .needs = "trust"};
  std::optional<Arch> chosen;
  if (const auto last = query.snapshot.compilations.find(path); last != query.snapshot.compilations.end())
    chosen = last->second->arch;
  if (!arch.empty()) chosen = arch_named(arch);

  CommandResult result;
  Snapshot snapshot = query.snapshot;
  if (!settings_for(snapshot, path, {}).options.arch) {
    if (!chosen)
      return {.message =
                  "Nothing names the chip to compile for; give \"arch\" in warpsmith.json or the settings.",
              .needs = "arch"};
    // The answer serves the next file too, and gives way once the project names a chip.
    snapshot.answered_arch = result.answered_arch = std::exchange(chosen, {});
  }
  result.compilation =
      std::make_shared<const Compilation>(compile_source({snapshot, nullptr, query.stop}, path, chosen));
  result.ok = result.compilation->failure.empty();
  result.message = summary(*result.compilation);
  return result;
}

CommandResult load_profile(const Query& query, const std::string& path, const std::string& profile,
                           const std::string& arch) {
  if (profile.empty())
    return {.ok = true, .message = "No profile is shown.", .profile = std::shared_ptr<const LoadedProfile>()};
  const std::string file = (fs::path(path).parent_path() / profile).generic_string();
  if (!file_exists(file)) throw Error("there is no file " + file);
  if (!query.snapshot.trusted && is_ncu_report(file, MappedFile(file).bytes()))
    return {.message = "This folder is not trusted, so warpsmith does not run ncu.", .needs = "trust"};

  CommandResult result;
  std::shared_ptr<const Compilation> compilation;
  if (!query.document) {
    const auto last = query.snapshot.compilations.find(path);
    if (last == query.snapshot.compilations.end() || !last->second->code) {
      result = compile_file(query, path, arch);
      if (!result.ok) return result;
    }
    compilation = result.compilation ? result.compilation : last->second;
  }
  try {
    const auto loaded = std::make_shared<const LoadedProfile>(LoadedProfile{read_profile(file, query.stop)});
    result.message = describe_fit(query, compilation.get(), *loaded);
    result.profile = loaded;
  } catch (const Error& error) {
    result.message = error.what();
  }
  result.ok = result.profile.has_value();
  return result;
}

}  // namespace warpsmith::ide
