#include "server/cli/amd.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/foreign.hpp"
#include "server/cli/render.hpp"
#include "server/host/files.hpp"
#include "server/host/llvm.hpp"
#include "server/host/outputs.hpp"
#include "server/host/project.hpp"

namespace warpsmith {
namespace {

std::string target_argument(const std::string& text) {
  if (!text.empty() && amd::find_chip(text) == nullptr)
    throw UsageError(
        fmt::format("for AMD GPU code, --arch takes gfx900 to gfx950 or gfx1010 to gfx1201, not '{}'", text));
  return text;
}

std::vector<Finding> errors_and_warnings(const amd::Module& module, const SourceArguments& arguments) {
  std::vector<Finding> findings = amd::check(module, arguments.arch).findings;
  std::erase_if(findings, [](const Finding& own) { return own.diagnostic.severity == Severity::hint; });
  return findings;
}

}  // namespace

bool is_amd_source(std::string_view text, const SourceArguments& arguments) {
  const bool is_sass_named = !arguments.arch.empty() && !amd::is_chip_like(arguments.arch);
  if (amd::looks_like_assembly(text)) return !is_sass_named || !holds_sass(text);
  return amd::is_chip_like(arguments.arch) && !foreign_text(text) && !holds_sass(text);
}

std::unique_ptr<const amd::Module> load_amd(SourceFile file, const SourceArguments& arguments) {
  const ProjectSettings project = project_settings(file.path);
  amd::ModuleOptions options{target_argument(arguments.arch), project.amd_chip,
                             defines_with(project.defines, arguments)};
  for (const std::string& text : arguments.defines) {
    const size_t equals = text.find('=');
    if (equals != std::string::npos && !amd::evaluate(text.substr(equals + 1), {}))
      throw UsageError(fmt::format("for AMD GPU assembly, -D takes a number, which '{}' lacks", text));
  }
  allow_llvm(options);
  if (file.path == "-") file.path = "<stdin>";
  return std::make_unique<const amd::Module>(std::move(file), options);
}

SourceFile compile_amd_input(const std::string& path, const SourceArguments& source,
                             const CompilerArguments& compiler) {
  const ProjectSettings project = project_settings(path);
  ClangOptions options{source.arch.empty() ? project.amd_chip : target_argument(source.arch),
                       compiler.program};
  if (options.target.empty())
    throw Error(fmt::format("nothing names the chip to compile {} for; give --arch, such as gfx900", path));
  if (compiler.trust) {
    options.arguments = project.flags;
  } else if (!project.flags.empty()) {
    print_warning(
        "the project's flags could make clang run a program, so they are left out; --trust lets them in");
  }
  options.arguments.insert(options.arguments.end(), compiler.options.begin(), compiler.options.end());
  for (const std::string& define : source.defines) options.arguments.push_back("-D" + define);
  return {path + ".s", compile_to_amd_assembly(path, options)};
}

int fix_amd(const SourceFile& file, const std::string& output, const SourceArguments& arguments) {
  const auto module = load_amd(file, arguments);
  for (size_t i = 1; i < module->files().size(); ++i) refuse_to_replace(module->files()[i].path, output);
  const amd::Verdict verdict = amd::check(*module, arguments.arch);
  std::vector<Finding> faults = verdict.findings;
  std::erase_if(faults, [](const Finding& own) {
    return own.diagnostic.hazard || own.diagnostic.severity != Severity::error;
  });
  if (print_findings(module->files(), faults)) return 1;

  const LineIndex lines(file.text);
  for (const Finding& finding : verdict.findings) {
    const Diagnostic& item = finding.diagnostic;
    if (item.severity != Severity::error || item.fixes.empty()) continue;
    fmt::print(stderr, "{}:{}: fixed: {}\n", printable(module->files()[0].path),
               lines.line_of(item.place.range.begin) + 1, item.fixes[0].title);
  }
  const std::string text = apply_edits(file.text, verdict.repairs);
  if (!verdict.repairs.empty() || file.path == "-" || !output.empty())
    write_file(output.empty() ? file.path : output, text);

  const auto mended = load_amd({file.path, text}, arguments);
  const std::vector<Finding> remaining = errors_and_warnings(*mended, arguments);
  if (verdict.repairs.empty() && remaining.empty()) fmt::print(stderr, "nothing to fix\n");
  return print_findings(mended->files(), remaining) ? 1 : 0;
}

int assemble_amd(SourceFile file, std::string output, const SourceArguments& arguments) {
  const auto module = load_amd(std::move(file), arguments);
  std::vector<Finding> findings = errors_and_warnings(*module, arguments);
  for (Finding& own : findings) {
    if (arguments.force && own.diagnostic.hazard) own.diagnostic.severity = Severity::warning;
  }
  if (!has_errors(findings))
    std::ranges::move(assemble_code_object(*module, output), std::back_inserter(findings));
  if (print_findings(module->files(), findings, arguments.json)) return 1;
  if (!arguments.json)
    fmt::print(output == "-" ? stderr : stdout, "assembled {} for {} into {}\n",
               printable(amd::contents(*module)), module->chip().name, output);
  return 0;
}

}  // namespace warpsmith
