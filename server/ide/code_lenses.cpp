#include "server/ide/code_lenses.hpp"

#include "core/cost/cost.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/source_findings.hpp"

namespace warpsmith::ide {
namespace {

// Some editors resolve every lens, in view or not.
constexpr size_t max_pieces_with_verdicts = 64;

std::vector<CodeLens> lenses_of(const QueryPiece& piece) {
  const PieceView view = piece.view();
  std::vector<CodeLens> lenses;
  // Figures for code with parts missing would mislead.
  if (view.expansion() != nullptr && !view.expansion()->complete) return lenses;
  const bool can_estimate = std::ranges::none_of(view.built().build.findings, [](const Finding& finding) {
    return finding.diagnostic.severity == Severity::error && !finding.diagnostic.hazard;
  });
  const auto add = [&](Range range, std::string title) {
    const FileRange place = view.origin(range).location;
    if (place.file == view.own_file()) lenses.push_back({place.range, std::move(title)});
  };
  for (const BuiltKernel* built : view.kernels()) {
    const Kernel& kernel = built->kernel;
    if (kernel.instructions.empty()) continue;
    const KernelCost& cost = cost_of(*built->analysis);
    const Range heading = kernel.name_range.empty() ? kernel.instructions[0].source.whole : kernel.name_range;
    add(heading, summary(cost));
    if (can_estimate) add(heading, "");
    for (const RegionCost& loop : cost.loops) {
      const auto label = std::ranges::lower_bound(kernel.labels, loop.span.begin, {}, &Label::index);
      const bool labelled =
          label != kernel.labels.end() && label->index == loop.span.begin && !label->range.empty();
      add(labelled ? label->range : kernel.instructions[loop.span.begin].source.whole, loop_summary(loop));
    }
  }
  return lenses;
}

}  // namespace

std::vector<CodeLens> code_lenses(const Query& query, bool with_verdicts) {
  std::vector<CodeLens> lenses;
  if (!query.snapshot.settings.code_lenses) return lenses;
  const std::vector<QueryPiece> pieces = all_pieces(query);
  const Compilation* viewed = viewed_compilation(query.snapshot, *query.document);
  with_verdicts &= viewed == nullptr && pieces.size() <= max_pieces_with_verdicts;
  for (const QueryPiece& piece : pieces) {
    const uint32_t begin = piece.range().begin;
    const auto made = piece.cached(lenses_of);
    for (const CodeLens& lens : *made) {
      if (with_verdicts || !lens.title.empty())
        lenses.push_back({{begin + lens.range.begin, begin + lens.range.end}, lens.title});
    }
  }
  if (viewed != nullptr) std::ranges::move(view_lenses(*viewed, query.document), std::back_inserter(lenses));
  return lenses;
}

std::string verdict_at(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return {};
  const PieceView view = piece->view();
  const std::optional<uint32_t> built_offset = view.built_offset(offset);
  const BuiltKernel* built = built_offset ? view.kernel_at(*built_offset) : nullptr;
  if (built == nullptr || !built->has_kernel || built->kernel.instructions.empty()) return {};
  const Estimate found = estimate(*built->analysis, piece->plan().root->path());
  const std::string assumed = assumptions_title(found);
  return verdict_title(found) + (assumed.empty() ? "" : " · " + assumed);
}

}  // namespace warpsmith::ide
