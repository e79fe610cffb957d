#include "server/cli/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/amd/chip.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/foreign.hpp"
#include "server/cli/render.hpp"
#include "server/host/compile_settings.hpp"
#include "server/host/files.hpp"
#include "server/host/perl.hpp"
#include "server/host/project.hpp"

namespace warpsmith {
namespace {

Define define_argument(std::string_view text) {
  const bool has_value = text.find('=') != std::string_view::npos;
  const std::string_view name = take_until(text, '=');
  const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, is_letter)) {
    throw UsageError(fmt::format("-D takes NAME=VALUE, and '{}' is no name", name));
  }
  return {std::string(name), has_value ? std::string(text) : "1"};
}

std::optional<std::string> read_include(const std::string& path) {
  return file_exists(path) ? std::optional(read_file(path, max_source_size)) : std::nullopt;
}

}  // namespace

std::optional<Arch> arch_argument(const std::string& text) {
  if (text.empty()) return {};
  if (const auto arch = parse_arch(text)) return arch;
  if (amd::find_chip(text) != nullptr)
    throw UsageError(fmt::format(
        "{} is an AMD chip, for which check, fix and assemble take assembly, and extract takes OpenCL or HIP",
        text));
  std::vector<std::string> names;
  for (const Arch arch : all_archs()) names.push_back(arch.name());
  throw UsageError(
      fmt::format("--arch takes {}, or AMD's gfx900 to gfx1201, not '{}'", join_words(names, "or"), text));
}

std::string compile_input(const std::string& path, const SourceArguments& source,
                          const CompilerArguments& compiler, bool line_info,
                          std::optional<Arch> default_arch) {
  CompileSettings settings =
      compile_settings(path, {.arch = arch_argument(source.arch),
                              .default_arch = default_arch,
                              .trusts = [&](const std::string&) { return compiler.trust; }});
  if (!settings.held_back.empty()) print_warning(settings.held_back + "; --trust lets them in");
  CompileOptions& options = settings.options;
  options.line_info = line_info;
  if (!compiler.program.empty()) options.compiler = compiler.program;
  options.arguments.insert(options.arguments.end(), compiler.options.begin(), compiler.options.end());
  if (!path.ends_with(".ptx")) {
    for (const std::string& text : source.defines) {
      const Define define = define_argument(text);
      options.arguments.push_back(fmt::format("-D{}={}", define.name, define.value));
    }
  }
  return compile_to_cubin(path, options);
}

std::vector<Define> defines_with(std::vector<Define> defines, const SourceArguments& arguments) {
  for (const std::string& text : arguments.defines) set_define(defines, define_argument(text));
  return defines;
}

SourceFile read_source_file(const std::string& path, const SourceArguments& arguments) {
  if (amd::find_chip(arguments.arch) == nullptr) arch_argument(arguments.arch);
  return {path, read_file(path, max_source_size)};
}

LoadedSource load_source(const std::string& path, const SourceArguments& arguments) {
  return load_source(read_source_file(path, arguments), arguments);
}

LoadedSource load_source(SourceFile file, const SourceArguments& arguments) {
  ProjectSettings project = project_settings(file.path);
  project.defines = defines_with(std::move(project.defines), arguments);
  const BuildOptions options{.arch = arch_argument(arguments.arch),
                             .default_arch = project.arch,
                             .automatic_reuse = !arguments.noreuse,
                             .bank_aware = !arguments.no_bank_allocation,
                             .force = arguments.force};
  if (file.path == "-") file.path = "<stdin>";
  return {std::make_unique<Source>(std::move(file),
                                   ExpandOptions{project.defines, read_include, remembering_perl()}),
          options, project.cubin, project.kernel, project.kernel_is_default};
}

bool print_findings(const Source& source, const std::vector<Finding>& findings, bool json) {
  return print_findings(source.files(), findings, json);
}

bool print_findings(const std::vector<SourceFile>& files, const std::vector<Finding>& findings, bool json) {
  std::string text;
  render_findings(text, files, findings, message_style());
  std::fwrite(text.data(), 1, text.size(), stderr);
  if (json) {
    std::string objects;
    render_findings(objects, files, findings, Style::json);
    fmt::print("[{}]\n", objects.empty() ? "" : objects.substr(1) + '\n');
  }
  return has_errors(findings);
}

bool print_diagnostics(const std::string& name, const Kernel& kernel, const Diagnostics& diagnostics) {
  std::string text;
  render_diagnostics(text, name, name, kernel, diagnostics, message_style());
  std::fwrite(text.data(), 1, text.size(), stderr);
  return diagnostics.has_errors();
}

void print_warning(std::string_view message) {
  std::string text;
  render_warning(text, message, message_style());
  std::fputs(text.c_str(), stderr);
}

std::optional<Build> build_or_report(const LoadedSource& loaded, Purpose purpose) {
  BuildOptions options = loaded.options;
  options.purpose = purpose;
  options.least = std::min(options.least, Severity::warning);
  Build build = build_source(*loaded.source, options);
  if (print_findings(*loaded.source, build.findings)) return {};
  return build;
}

}  // namespace warpsmith
