#include "server/ide/code_actions.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/checks/doubts.hpp"
#include "core/pipeline/carry_edits.hpp"
#include "core/pipeline/fix.hpp"
#include "core/pipeline/fix_source.hpp"
#include "core/syntax/edits.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/register_actions.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_actions = 100;

std::vector<SiteEdit> sites_of(const PieceView& view, std::vector<FileEdit> edits) {
  std::vector<SiteEdit> placed;
  placed.reserve(edits.size());
  for (auto& [file, edit] : edits)
    placed.push_back({view.site(FileRange{file, edit.range}), std::move(edit.text)});
  return placed;
}

// Empty unless every edit of the built text carries over to the author's.
std::vector<SiteEdit> carry_over(const PieceView& view, const std::vector<TextEdit>& edits) {
  if (const auto& source = view.built().expanded.source) return sites_of(view, carry_fix(*source, edits));
  std::vector<SiteEdit> carried;
  carried.reserve(edits.size());
  for (const TextEdit& edit : edits) carried.push_back({view.site(edit.range), edit.text});
  return carried;
}

bool is_hazard_error(const Finding& finding) {
  return finding.diagnostic.hazard && finding.diagnostic.severity == Severity::error;
}

std::vector<FileEdit> find_repairs(const QueryPiece& piece) {
  const PieceView view = piece.view();
  const std::shared_ptr<const Source>& source = view.built().expanded.source;
  if (std::ranges::none_of(view.built().build.findings, is_hazard_error)) return {};
  const BuildOptions& options = piece.plan().setup.options;
  if (piece.plan().whole)
    return fix_source(*source, build_source(*source, options), options, FixReach::includes).edits;
  std::vector<TextEdit> edits = fix_hazards(KernelAnalysis(view.kernels().at(0)->kernel, view.text())).edits;
  if (source) return carry_fix(*source, edits);
  std::vector<FileEdit> own;
  own.reserve(edits.size());
  for (TextEdit& edit : edits) own.push_back({0, std::move(edit)});
  return own;
}

std::vector<SiteEdit> repairs(const QueryPiece& piece, const PieceView& view) {
  return sites_of(view, *piece.cached(find_repairs));
}

// The kernel and the index of the instruction that a finding is about. The kernel is null if there is none.
std::pair<const BuiltKernel*, uint32_t> instruction_of(const PieceView& view, const Finding& finding) {
  std::vector<uint32_t> offsets{finding.diagnostic.place.range.begin};
  if (view.expansion() != nullptr) offsets = view.expansion()->map.expanded_offsets(finding.file, offsets[0]);
  if (offsets.empty()) return {};
  // What Perl made is known by its line alone.
  const Range line = line_around(view.text(), offsets[0]);
  for (const BuiltKernel* built : view.kernels()) {
    const InstructionSpan span = instructions_near(built->kernel, line);
    for (uint32_t index = span.begin; index < span.end; ++index) {
      const InstructionSource& source = built->kernel.instructions[index].source;
      // An added NOP has the place of the line after it.
      if (source.opcode.empty()) continue;
      if (source.whole.contains(offsets[0]) ||
          (!finding.generated.empty() && line.contains(source.whole.begin)))
        return {built, index};
    }
  }
  return {};
}

std::vector<SiteEdit> allowance(const PieceView& view, const Finding& finding) {
  const Diagnostic& diagnostic = finding.diagnostic;
  if (diagnostic.severity == Severity::error && !diagnostic.hazard) return {};
  const auto [built, index] = instruction_of(view, finding);
  if (built == nullptr) return {};
  return carry_over(view, allow_code(view.text(), built->kernel.instructions[index],
                                     diagnostic.doubtful ? doubtful_word : diagnostic.code));
}

// Each takes several analyses of its kernel, so they are sought only here, and for the first few conflicts.
class ConflictFixes {
 public:
  ConflictFixes(const PieceView& view, const ActionWish& wish) : view_(view), wish_(wish) {}

  std::optional<CodeAction> find(const Finding& finding) {
    constexpr int most_searches = 4;
    if (finding.diagnostic.code != "bank-conflict" || ++searches_ > most_searches) return std::nullopt;
    const auto [built, index] = instruction_of(view_, finding);
    const std::string key = fmt::format("conflict {}", searches_);
    if (built == nullptr || !wish_.wants(key)) return std::nullopt;
    if (wish_.leaves_out(view_))
      return CodeAction{.title = "Look for registers that avoid this conflict", .deferred = key};
    try {
      if (built_ != built) renumbering_.emplace(renumbering_of(view_, *built));
      built_ = built;
      const std::optional<RegisterFix> fix = renumbering_->mend_conflict(index);
      if (!fix) return std::nullopt;
      return CodeAction{.title = fix->title, .edits = place_edits(view_, *built, fix->change)};
    } catch (const Error&) {
      return std::nullopt;
    }
  }

 private:
  const PieceView& view_;
  const ActionWish& wish_;
  const BuiltKernel* built_ = nullptr;
  std::optional<Renumbering> renumbering_;
  int searches_ = 0;
};

// It names the file if that is not the one on the screen.
std::string title_of(std::string title, const std::vector<SiteEdit>& edits, const DocumentPtr& here) {
  if (edits.empty() || edits[0].site.document == here) return title;
  const std::string name = file_name(*edits[0].site.document);
  return title.find(name) == std::string::npos ? fmt::format("{} (in {})", title, name) : title;
}

}  // namespace

bool ActionWish::leaves_out(const PieceView& view) const {
  size_t instructions = 0;
  for (const BuiltKernel* built : view.kernels()) instructions += built->kernel.instructions.size();
  return defers && resolves.empty() && instructions > 2 * long_piece_lines;
}

std::vector<CodeAction> quick_fixes(const Query& query, Range range, const ActionWish& wish) {
  const Range lines{query.document->line_range(range.begin).begin, query.document->line_range(range.end).end};
  std::vector<CodeAction> actions;
  std::vector<CodeAction> last_resorts;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    if (actions.size() + last_resorts.size() >= max_actions) break;
    const PieceView view = piece.view();
    bool on_hazard = false;
    ConflictFixes conflict_fixes(view, wish);
    for (const Finding& finding : view.built().build.findings) {
      const Diagnostic& diagnostic = finding.diagnostic;
      const std::optional<Range> place = shown_range(view, finding);
      const uint32_t begin = piece.range().begin;
      if (!place || begin + place->end < lines.begin || begin + place->begin > lines.end) continue;
      if (actions.size() + last_resorts.size() >= max_actions) break;
      const Problem problem = problem_of(piece, view, finding);
      const size_t first = actions.size();
      const auto add = [&](std::vector<CodeAction>& out, const std::string& title,
                           std::vector<SiteEdit> edits) {
        if (edits.empty() || !wish.resolves.empty()) return;
        out.push_back({title_of(shift_lines(title, piece.first_line()), edits, query.document),
                       std::move(edits), problem, &out == &actions && actions.size() == first});
      };
      for (const Fix& fix : diagnostic.fixes) {
        std::vector<SiteEdit> edits;
        edits.reserve(fix.edits.size());
        for (const TextEdit& edit : fix.edits)
          edits.push_back({view.site(FileRange{finding.file, edit.range}), edit.text});
        add(actions, fix.title, std::move(edits));
      }
      for (const Fix& fix : finding.indirect_fixes) add(actions, fix.title, carry_over(view, fix.edits));
      if (std::optional<CodeAction> fix = conflict_fixes.find(finding)) {
        if (!wish.resolves.empty()) return {std::move(*fix)};
        if (fix->deferred.empty())
          add(actions, fix->title, std::move(fix->edits));
        else
          actions.emplace_back(std::move(*fix)).mends = problem;
      }
      add(last_resorts, fmt::format("Allow {} on this line", diagnostic.code), allowance(view, finding));
      on_hazard |= is_hazard_error(finding);
    }
    const char* const scope = view.kernels().size() > 1 ? "file" : "kernel";
    const std::string key = fmt::format("hazards {}", piece.first_line());
    if (!on_hazard || !wish.wants(key)) continue;
    CodeAction& action = actions.emplace_back(CodeAction{fmt::format("Mend all hazards in this {}", scope)});
    if (wish.leaves_out(view))
      action.deferred = key;
    else
      action.edits = repairs(piece, view);
  }
  actions.insert(actions.end(), last_resorts.begin(), last_resorts.end());
  std::erase_if(actions,
                [](const CodeAction& action) { return action.edits.empty() && action.deferred.empty(); });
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
