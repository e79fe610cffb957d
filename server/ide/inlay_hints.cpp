#include "server/ide/inlay_hints.hpp"

#include <fmt/format.h>

#include "core/cost/cost.hpp"
#include "server/ide/cursor.hpp"
#include "server/ide/profile_hints.hpp"

namespace warpsmith::ide {
namespace {

using Hints = std::vector<InlayHint>;

// Calls `visit` with each instruction that the author wrote, and where its guard or else its opcode begins.
template <class Visit>
void for_each_written(const PieceView& view, Visit visit) {
  for (const BuiltKernel* built : view.kernels()) {
    for (const Instruction& instruction : built->kernel.instructions) {
      const InstructionSource& source = instruction.source;
      if (source.opcode.empty()) continue;
      const uint32_t begin = source.guard.empty() ? source.opcode.begin : source.guard.begin;
      if (const auto first = view.own_range({begin, begin + 1})) visit(*built, instruction, first->begin);
    }
  }
}

Hints control_code_hints(const QueryPiece& piece) {
  const PieceView view = piece.view();
  Hints hints;
  for_each_written(view, [&](const BuiltKernel& built, const Instruction& instruction, uint32_t offset) {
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

Hints register_hints(const QueryPiece& piece) {
  if (!piece.has_macros()) return {};
  const PieceView view = piece.view();
  Hints hints;
  for_each_written(view, [&](const BuiltKernel& built, const Instruction& instruction, uint32_t) {
    for (const Operand& operand : instruction.operands) {
      for (const Term& term : operand.terms) {
        if (term.kind != TermKind::reg || term.variable < 0 || !built.kernel.variables[term.variable].number)
          continue;
        const std::vector<Range> words = find_word(view.text(), operand.range, term.name.view());
        const std::optional<Range> name = view.own_range(words.empty() ? operand.range : words[0]);
        if (name)
          hints.push_back({name->end, fmt::format("{} b{}", term.reg.name(),
                                                  bank_of(built.kernel.arch, term.reg.number))});
      }
    }
  });
  return hints;
}

Hints cycle_hints(const QueryPiece& piece) {
  const PieceView view = piece.view();
  Hints hints;
  for_each_written(view, [&](const BuiltKernel& built, const Instruction& instruction, uint32_t) {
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

}  // namespace

std::vector<InlayHint> inlay_hints(const Query& query, Range range) {
  const Settings& settings = query.snapshot.settings;
  range = first_lines(*query.document, range, max_hinted_lines);
  Hints hints;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    const auto add = [&](Hints (*make)(const QueryPiece&)) {
      const std::shared_ptr<const Hints> made = piece.cached(make);
      for (const InlayHint& hint : *made) {
        const uint32_t offset = piece.range().begin + hint.offset;
        if (range.begin <= offset && offset <= range.end)
          hints.push_back({offset, hint.label, hint.before_text});
      }
    };
    if (settings.control_code_hints) add(control_code_hints);
    if (settings.register_hints) add(register_hints);
    if (settings.cycle_hints) add(cycle_hints);
  }
  // One line may become several instructions.
  std::ranges::stable_sort(hints, {}, &InlayHint::offset);
  hints.erase(std::ranges::unique(hints, {}, &InlayHint::offset).begin(), hints.end());
  std::ranges::move(profile_hints(query, range), std::back_inserter(hints));
  return hints;
}

}  // namespace warpsmith::ide
