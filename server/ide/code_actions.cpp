#include "server/ide/code_actions.hpp"

#include <fmt/format.h>

#include "core/pipeline/fix.hpp"
#include "core/syntax/edits.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_actions = 100;

// Empty unless every edit of the built text carries over to the author's.
std::vector<SiteEdit> carry_over(const PieceView& view, const std::vector<TextEdit>& edits) {
  std::vector<SiteEdit> carried;
  for (const TextEdit& edit : edits) {
    const SourceOrigin origin = view.origin(edit.range);
    if (!origin.editable) return {};
    carried.push_back({view.site(origin.location), edit.text});
  }
  return carried;
}

bool is_hazard_error(const Finding& finding) {
  return finding.diagnostic.hazard && finding.diagnostic.severity == Severity::error;
}

std::vector<SiteEdit> repairs(const QueryPiece& piece, const PieceView& view) {
  if (std::ranges::none_of(view.built().build.findings, is_hazard_error)) return {};
  if (!piece.plan().whole)
    return carry_over(view, fix_hazards(view.kernels().at(0)->kernel, view.text()).edits);
  std::vector<SiteEdit> edits;
  for (TextEdit& edit : fix_source(*view.built().expanded.source, piece.plan().setup.options).edits) {
    edits.push_back({view.site(FileRange{0, edit.range}), std::move(edit.text)});
  }
  return edits;
}

std::vector<SiteEdit> allowance(const PieceView& view, const Finding& finding) {
  const Diagnostic& diagnostic = finding.diagnostic;
  const std::optional<uint32_t> offset =
      view.built_offset(view.site(FileRange{finding.file, diagnostic.place.range}).range.begin);
  if (!offset || (diagnostic.severity == Severity::error && !diagnostic.hazard)) return {};
  for (const BuiltKernel* built : view.kernels()) {
    for (const Instruction& instruction : built->kernel.instructions) {
      if (instruction.source.whole.contains(*offset))
        return carry_over(view, allow_code(view.text(), instruction, diagnostic.code));
    }
  }
  return {};
}

}  // namespace

std::vector<CodeAction> quick_fixes(const Query& query, Range range) {
  const Range lines{query.document->line_range(range.begin).begin, query.document->line_range(range.end).end};
  std::vector<CodeAction> actions;
  std::vector<CodeAction> last_resorts;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    if (actions.size() + last_resorts.size() >= max_actions) break;
    const PieceView view = piece.view();
    bool on_hazard = false;
    for (const Finding& finding : view.built().build.findings) {
      const Diagnostic& diagnostic = finding.diagnostic;
      const Range place = view.site(FileRange{finding.file, diagnostic.place.range}).range;
      if (finding.file != view.own_file() || place.end < lines.begin || place.begin > lines.end) continue;
      if (actions.size() + last_resorts.size() >= max_actions) break;
      const Problem problem = problem_of(piece, view, finding);
      for (const Fix& fix : diagnostic.fixes) {
        CodeAction& action = actions.emplace_back(CodeAction{
            shift_lines(fix.title, piece.first_line()), {}, problem, &fix == diagnostic.fixes.data()});
        for (const TextEdit& edit : fix.edits)
          action.edits.push_back({view.site(FileRange{finding.file, edit.range}), edit.text});
      }
      last_resorts.push_back(
          {fmt::format("Allow {} on this line", diagnostic.code), allowance(view, finding), problem});
      on_hazard |= is_hazard_error(finding);
    }
    if (on_hazard) actions.push_back({"Mend all hazards in this kernel", repairs(piece, view)});
  }
  actions.insert(actions.end(), last_resorts.begin(), last_resorts.end());
  std::erase_if(actions, [](const CodeAction& action) { return action.edits.empty(); });
  return actions;
}

std::optional<CodeAction> fix_all(const Query& query) {
  CodeAction action{"Mend all hazards"};
  for (const QueryPiece& piece : all_pieces(query)) {
    std::ranges::move(repairs(piece, piece.view()), std::back_inserter(action.edits));
  }
  return action.edits.empty() ? std::nullopt : std::optional(action);
}

}  // namespace warpsmith::ide
