#include "server/ide/code_lenses.hpp"

#include "core/cost/cost.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

std::vector<CodeLens> lenses_of(const QueryPiece& piece) {
  const PieceView view = piece.view();
  std::vector<CodeLens> lenses;
  // Figures for code with parts missing would mislead.
  if (view.expansion() != nullptr && !view.expansion()->complete) return lenses;
  const auto add = [&](Range range, std::string title) {
    const FileRange place = view.origin(range).location;
    if (place.file == view.own_file()) lenses.push_back({place.range, std::move(title)});
  };
  for (const BuiltKernel* built : view.kernels()) {
    const Kernel& kernel = built->kernel;
    if (kernel.instructions.empty()) continue;
    const KernelCost& cost = cost_of(*built->analysis);
    add(kernel.name_range.empty() ? kernel.instructions[0].source.whole : kernel.name_range, summary(cost));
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

std::vector<CodeLens> code_lenses(const Query& query) {
  std::vector<CodeLens> lenses;
  if (!query.snapshot.settings.code_lenses) return lenses;
  for (const QueryPiece& piece : all_pieces(query)) {
    const uint32_t begin = piece.range().begin;
    const auto made = piece.cached(lenses_of);
    for (const auto& [range, title] : *made)
      lenses.push_back({{begin + range.begin, begin + range.end}, title});
  }
  return lenses;
}

}  // namespace warpsmith::ide
