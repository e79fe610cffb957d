#include "server/ide/inlay_hints.hpp"

#include <fmt/format.h>

#include "core/base/cancellation.hpp"
#include "core/cost/cost.hpp"
#include "server/ide/cursor.hpp"
#include "server/ide/profile_hints.hpp"

namespace warpsmith::ide {
namespace {

using Hints = std::vector<InlayHint>;

// Calls `visit` for each instruction that the author wrote in some lines of the piece, with the offset in the
// piece where its guard or else its opcode begins.
template <class Visit>
void for_each_written(const PieceView& view, Range lines, Visit visit) {
  const Range near =
      view.expansion() == nullptr ? lines : view.expansion()->map.expanded_span({view.own_file(), lines});
  for (const BuiltKernel* built : view.kernels()) {
    if (built->kernel.range.end < near.begin || built->kernel.range.begin > near.end) continue;
    const InstructionSpan span = instructions_near(built->kernel, near);
    for (uint32_t index = span.begin; index < span.end; ++index) {
      throw_if_cancelled();
      const Instruction& instruction = built->kernel.instructions[index];
      const InstructionSource& source = instruction.source;
      if (source.opcode.empty()) continue;
      const uint32_t begin = source.guard.empty() ? source.opcode.begin : source.guard.begin;
      const std::optional<Range> first = view.own_range({begin, begin + 1});
      if (first && lines.contains(first->begin)) visit(*built, instruction, first->begin);
    }
  }
}

Hints control_code_hints(const QueryPiece& piece, Range lines) {
  const PieceView view = piece.view();
  Hints hints;
  for_each_written(
      view, lines, [&](const BuiltKernel& built, const Instruction& instruction, uint32_t offset) {
        const Notation notation = built.kernel.notation;
        const bool decoded =
            notation == Notation::listing && instruction.control_origin == ControlOrigin::written;
        if (!decoded && instruction.control_origin != ControlOrigin::worked_out) return;
        std::string code = to_string(instruction.control, notation);
        const std::string_view written = slice(view.text(), instruction.source.control);
        if (code == written) return;
        hints.push_back({offset, decoded || written.empty() ? std::move(code) : "→ " + code, true});
      });
  return hints;
}

Hints register_hints(const QueryPiece& piece, Range lines) {
  if (!piece.has_macros()) return {};
  const PieceView view = piece.view();
  Hints hints;
  for_each_written(view, lines, [&](const BuiltKernel& built, const Instruction& instruction, uint32_t) {
    for (const Operand& operand : instruction.operands) {
      for (const Term& term : operand.terms) {
        if (term.kind != TermKind::reg || term.variable < 0 || !built.kernel.variables[term.variable].number)
          continue;
        const std::vector<Range> words = find_word(view.text(), operand.range, term.name.view());
        const std::optional<Range> name = view.own_range(words.empty() ? operand.range : words[0]);
        if (!name) continue;
        hints.push_back({name->end, term.reg.name()});
        if (term.reg.file == RegisterFile::general)
          hints.back().label += fmt::format(" b{}", bank_of(built.kernel.arch, term.reg.number));
      }
    }
  });
  return hints;
}

Hints cycle_hints(const QueryPiece& piece, Range lines) {
  const PieceView view = piece.view();
  Hints hints;
  for_each_written(view, lines, [&](const BuiltKernel& built, const Instruction& instruction, uint32_t) {
    const uint32_t end = instruction.source.whole.end;
    const std::optional<Range> last = view.own_range({end - 1, end});
    if (!last || instruction.control_origin == ControlOrigin::unknown) return;
    const InstructionCost& cost =
        cost_of(*built.analysis).timeline[&instruction - built.kernel.instructions.data()];
    hints.push_back({last->end, fmt::format("cycle {}", cost.issue)});
    if (cost.waited != 0) hints.back().label += fmt::format(", waited {}", cost.waited);
  });
  return hints;
}

template <Hints (*make)(const QueryPiece&, Range)>
Hints of_whole(const QueryPiece& piece) {
  return make(piece, {0, piece.range().size()});
}

// Those of a whole piece are kept, so that it need not be built again for them.
template <Hints (*make)(const QueryPiece&, Range)>
void add_hints(const QueryPiece& piece, Range range, Hints& hints) {
  const Range own = piece.range();
  const Document& document = *piece.query().document;
  const Range lines{std::max(document.line_range(range.begin).begin, own.begin) - own.begin,
                    std::min(document.line_range(range.end).end + 1, own.end) - own.begin};
  const auto made = lines.size() == own.size() ? piece.cached(of_whole<make>)
                                               : std::make_shared<const Hints>(make(piece, lines));
  for (const InlayHint& hint : *made) {
    throw_if_cancelled();
    const uint32_t offset = own.begin + hint.offset;
    if (range.begin <= offset && offset <= range.end) hints.push_back({offset, hint.label, hint.before_text});
  }
}

// The first at each place, since one line may become several instructions. To sort the hints themselves would
// take too long to go uncancelled.
Hints in_order(Hints hints) {
  std::vector<std::pair<uint32_t, uint32_t>> places;
  places.reserve(hints.size());
  for (const InlayHint& hint : hints) places.emplace_back(hint.offset, places.size());
  std::ranges::stable_sort(places);
  Hints sorted;
  sorted.reserve(hints.size());
  for (const auto& [offset, index] : places) {
    throw_if_cancelled();
    if (sorted.empty() || sorted.back().offset != offset) sorted.push_back(std::move(hints[index]));
  }
  return sorted;
}

}  // namespace

std::vector<InlayHint> inlay_hints(const Query& query, Range range) {
  const Settings& settings = query.snapshot.settings;
  range = first_lines(*query.document, range, max_hinted_lines);
  Hints hints;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    if (settings.control_code_hints) add_hints<control_code_hints>(piece, range, hints);
    if (settings.register_hints) add_hints<register_hints>(piece, range, hints);
    if (settings.cycle_hints) add_hints<cycle_hints>(piece, range, hints);
  }
  hints = in_order(std::move(hints));
  std::ranges::move(profile_hints(query, range), std::back_inserter(hints));
  return hints;
}

}  // namespace warpsmith::ide
