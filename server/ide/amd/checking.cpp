// Diagnostics, their fixes, and the commands.
#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "server/host/files.hpp"
#include "server/host/llvm.hpp"
#include "server/host/outputs.hpp"
#include "server/host/project.hpp"
#include "server/ide/amd/analysis.hpp"
#include "server/ide/amd/features.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide::amd {
namespace {

Problem problem_of(const Analysis& analysis, const Finding& finding) {
  const Diagnostic& item = finding.diagnostic;
  Problem problem{item.severity, item.code, item.place.range, full_message(finding)};
  for (size_t i = 0; i < item.notes.size(); ++i)
    problem.notes.push_back(
        {analysis.site({finding.note_files[i], item.notes[i].place.range}), item.notes[i].message});
  return problem;
}

std::vector<SiteEdit> sites_of(const Query& query, const std::vector<TextEdit>& edits) {
  std::vector<SiteEdit> sites;
  sites.reserve(edits.size());
  for (const TextEdit& edit : edits) sites.push_back({{query.document, edit.range}, edit.text});
  return sites;
}

CommandResult failure(const Query& query, const std::vector<Finding>& errors) {
  const Diagnostic& first = errors[0].diagnostic;
  return {.message =
              fmt::format("{}:{}: {} [{}]{}", file_name(*query.document),
                          query.document->line_of(first.place.range.begin) + 1, first.message, first.code,
                          errors.size() > 1 ? fmt::format(" (and {} more)", errors.size() - 1) : "")};
}

}  // namespace

CheckResult check_document(const Query& query,
                           const std::function<void(std::vector<Problem>)>& /*on_progress*/) {
  const std::shared_ptr<const Analysis> analysis = analysis_of(query);
  const Module& module = *analysis->module;
  constexpr std::array<std::string_view, 3> origins{"file", "setting", "inferred"};
  CheckResult result{.amd_chip = module.target(),
                     .arch_origin = origins[static_cast<size_t>(module.chip_origin())],
                     .kernels = kernel_names(module).size(),
                     .needs_trust = analysis->held_back,
                     .paths = analysis->paths};
  for (const Severity severity : {Severity::error, Severity::warning, Severity::hint}) {
    for (const Finding& finding : analysis->verdict.findings) {
      if (finding.diagnostic.severity == severity && result.problems.size() < max_problems)
        result.problems.push_back(problem_of(*analysis, finding));
    }
  }
  if (const size_t left = analysis->verdict.findings.size() - result.problems.size(); left > 0) {
    result.problems.push_back({Severity::hint,
                               "more-diagnostics",
                               {},
                               fmt::format("{} more are not shown; 'warpsmith check' lists them", left)});
  }
  if (!analysis->project_fault.empty())
    result.problems.push_back(
        {Severity::error, "bad-project", query.document->line_range(0), analysis->project_fault});
  return result;
}

std::vector<CodeAction> quick_fixes(const Query& query, Range range, const ActionWish& /*wish*/) {
  constexpr size_t max_actions = 100;
  const std::shared_ptr<const Analysis> analysis = analysis_of(query);
  const Document& document = *query.document;
  const Range lines{document.line_range(range.begin).begin, document.line_range(range.end).end};
  std::vector<CodeAction> actions, last_resorts;
  bool is_on_hazard = false;
  for (const Finding& finding : analysis->verdict.findings) {
    const Diagnostic& item = finding.diagnostic;
    if (item.place.range.end < lines.begin || item.place.range.begin > lines.end) continue;
    if (actions.size() + last_resorts.size() >= max_actions) break;
    const Problem problem = problem_of(*analysis, finding);
    for (const Fix& fix : item.fixes)
      actions.push_back({fix.title, sites_of(query, fix.edits), problem, true});
    is_on_hazard |= item.hazard && item.severity == Severity::error;
    if (!item.hazard) continue;
    const uint32_t end = document.line_range(item.place.range.begin).end;
    last_resorts.push_back({fmt::format("Allow {} on this line", item.code),
                            sites_of(query, {{{end, end}, fmt::format(" ; allow({})", item.code)}}),
                            problem});
  }
  if (is_on_hazard && analysis->verdict.repairs.size() > 1)
    actions.push_back({"Mend all hazards in this file", sites_of(query, analysis->verdict.repairs)});
  actions.insert(actions.end(), last_resorts.begin(), last_resorts.end());
  return actions;
}

std::optional<CodeAction> fix_all(const Query& query) {
  CodeAction action{"Mend all hazards", sites_of(query, analysis_of(query)->verdict.repairs)};
  return action.edits.empty() ? std::nullopt : std::optional(action);
}

CommandResult assemble_document(const Query& query, const CommandArguments& arguments) {
  if (!query.snapshot.trusted)
    return {.message = "This folder is not trusted, so warpsmith does not run LLVM.", .needs = "trust"};
  if (!arguments.arch.empty()) chip_named(arguments.arch);
  const Analysis analysis = analyse(query, arguments.arch);
  const Module& module = *analysis.module;
  if (!analysis.project_fault.empty()) throw Error(analysis.project_fault);
  if (module.chip_origin() == ChipOrigin::inferred && !module.written().is_disassembly)
    return {.message = "Nothing names the chip to assemble for.", .needs = "arch"};
  std::vector<Finding> errors = analysis.verdict.findings;
  std::erase_if(errors, [&](const Finding& own) {
    return own.diagnostic.severity != Severity::error || (arguments.force && own.diagnostic.hazard);
  });
  if (!errors.empty()) return failure(query, errors);
  std::string output = resolve_path(*query.document, arguments.output);
  if (output.empty() && query.document->path().empty())
    return {.message = "This buffer has no path: say where the code object goes.", .needs = "output"};
  try {
    errors = assemble_code_object(module, output, query.stop);
  } catch (const OutputInTheWay& refusal) {
    return {.message = refusal.what(), .needs = "output"};
  }
  if (!errors.empty()) return failure(query, errors);
  return {true, fmt::format("Assembled {} for {} into {}", contents(module), module.chip().name, output),
          output};
}

CommandResult compile_file(const Query& query, const std::string& path, const std::string& target) {
  if (!is_absolute_path(path) || !file_exists(path)) throw Error("'" + path + "' is no file on disk");
  if (!query.snapshot.trusted)
    return {.message = "This folder is not trusted, so warpsmith runs no compiler.", .needs = "trust"};
  const ProjectSettings project = project_settings(path);
  ClangOptions options{.target = target, .arguments = project.flags, .stop = query.stop};
  if (options.target.empty())
    options.target = project.amd_chip.empty() ? query.snapshot.settings.amd_chip : project.amd_chip;
  if (options.target.empty())
    return {
        .message = "Nothing names the chip to compile for; give \"arch\" in warpsmith.json or the settings.",
        .needs = "arch"};
  const Chip& chip = chip_named(options.target);
  return {.ok = true,
          .message = fmt::format("Compiled {} for {}", name_part(path), chip.name),
          .text = compile_to_amd_assembly(path, options)};
}

}  // namespace warpsmith::ide::amd
