#include "server/ide/register_actions.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/pipeline/mapping_text.hpp"

namespace warpsmith::ide {
namespace {

std::set<std::string> mapped_names(const PieceView& view) {
  std::set<std::string> names;
  for (const MappedName& name : view.names()) names.insert(name.name);
  return names;
}

Site own_site(const PieceView& view, Range range) {
  if (!view.own_range(range))
    throw Error("an include or Perl makes some of the lines that would have to change");
  return view.site(range);
}

// The start of the line after the kernel's directives, in the built text.
uint32_t end_of_header(std::string_view text, const Kernel& kernel) {
  uint32_t code = kernel.range.end;
  for (const Instruction& instruction : kernel.instructions)
    code = std::min(code, instruction.source.whole.begin);
  for (const Label& label : kernel.labels) {
    if (!label.range.empty()) code = std::min(code, label.range.begin);
  }
  for (const ScheduleBlock& block : kernel.blocks) code = std::min(code, block.range.begin);
  return line_around(text, code).begin;
}

std::string with_line_ends(std::string_view lines, std::string_view line_end) {
  std::string out;
  while (!lines.empty()) out.append(take_until(lines, '\n')).append(line_end);
  return out;
}

size_t error_count(const PieceView& view) {
  return std::ranges::count(view.built().build.findings, Severity::error,
                            [](const Finding& finding) { return finding.diagnostic.severity; });
}

// Names and blocks that the source already has are worked out afresh, which the trial cannot foresee.
bool builds_as_well(const QueryPiece& piece, const PieceView& view, const std::vector<SiteEdit>& edits) {
  if (!piece.has_macros()) return true;
  const Query& query = piece.query();
  std::vector<TextEdit> own;
  own.reserve(edits.size());
  for (const SiteEdit& edit : edits) own.push_back({edit.site.range, edit.text});
  const auto document = std::make_shared<const Document>(query.document->uri(), query.document->version(),
                                                         apply_edits(query.document->text(), std::move(own)));
  const Snapshot after = with_documents(query.snapshot, {document});
  const Query again{after, document, query.stop};
  const std::optional<QueryPiece> rebuilt = piece_at(again, piece.range().begin);
  return rebuilt && error_count(rebuilt->view()) <= error_count(view);
}

}  // namespace

Renumbering renumbering_of(const PieceView& view, const BuiltKernel& built) {
  std::span<const Variable> declared;
  if (view.expansion() != nullptr && !built.kernel.instructions.empty())
    declared = view.expansion()->mappings.scope_at(built.kernel.instructions[0].source.whole.begin).variables;
  return {*built.analysis, declared, mapped_names(view)};
}

std::vector<SiteEdit> place_edits(const PieceView& view, const BuiltKernel& built,
                                  const RegisterEdits& change) {
  std::vector<SiteEdit> edits;
  if (!change.mapping.empty() || !change.directives.empty()) {
    const uint32_t header = end_of_header(view.text(), built.kernel);
    const Site code = own_site(view, {header, header + 1});
    const std::string_view line_end = line_end_at(view.text(), header);
    const Site start = view.site(Range{built.kernel.range.begin, built.kernel.range.begin + 1});
    const uint32_t begin =
        start.document == code.document ? std::min(start.range.begin, code.range.begin) : code.range.begin;
    const std::string before = code.document->text({begin, code.range.begin});
    const size_t closing = before.rfind("</REGISTER_MAPPING>");
    const auto insert = [&](uint32_t at, std::string_view lines) {
      if (!lines.empty()) edits.push_back({{code.document, {at, at}}, with_line_ends(lines, line_end)});
    };
    if (closing != std::string::npos) insert(begin + line_around(before, closing).begin, change.mapping);
    insert(code.range.begin,
           change.directives + (closing == std::string::npos ? mapping_block(change.mapping) : ""));
  }
  for (const TextEdit& edit : change.edits) edits.push_back({own_site(view, edit.range), edit.text});
  std::ranges::stable_sort(
      edits, {}, [](const SiteEdit& edit) { return std::pair(edit.site.range.begin, edit.site.range.end); });
  return edits;
}

std::optional<CodeAction> naming_action(const Query& query, Range range, bool asked_for,
                                        const ActionWish& wish) {
  const std::string line = query.document->text(query.document->line_range(range.begin));
  const bool on_header = trim(line).starts_with(".kernel");
  // Editors ask at each move of the cursor, and naming takes as long as several builds.
  const bool selects =
      !on_header && query.document->line_of(range.begin) != query.document->line_of(range.end);
  if ((!on_header && !selects && !asked_for) || !wish.wants("names")) return std::nullopt;
  const std::optional<QueryPiece> piece = piece_at(query, range.begin);
  if (!piece || piece->context().listing) return std::nullopt;
  const PieceView view = piece->view();
  const char* const title = selects ? "Name the values in these lines" : "Name the values of this kernel";
  if (wish.leaves_out(view)) return CodeAction{.title = title, .deferred = "names"};
  const Range lines{query.document->line_range(range.begin).begin, range.end};
  for (const BuiltKernel* built : view.kernels()) {
    NamingOptions options{.taken = mapped_names(view)};
    const auto touches = [&](Range part) {
      const Site site = view.site(part);
      return site.document == query.document && site.range.begin <= lines.end && lines.begin < site.range.end;
    };
    for (const Instruction& instruction : built->kernel.instructions) {
      const Range own = instruction.source.whole;
      if (!selects || !touches(own) || view.site(own).range.begin == lines.end) continue;
      const Range known = options.selection.value_or(own);
      options.selection = {std::min(known.begin, own.begin), std::max(known.end, own.end)};
    }
    const bool meant = selects ? options.selection.has_value()
                               : view.kernels().size() == 1 ||
                                     built == view.kernel_at(view.built_offset(range.begin).value_or(0));
    if (!meant) continue;
    try {
      const RegisterEdits change = naming_edits(*built->analysis, name_values(*built->analysis, options));
      if (change.mapping.empty()) return std::nullopt;
      CodeAction action{title, place_edits(view, *built, change)};
      if (builds_as_well(*piece, view, action.edits)) return action;
      throw Error("the source would have new errors");
    } catch (const Error& reason) {
      return CodeAction{.title = "Name the values",
                        .disabled = fmt::format("This cannot be done safely, because {}", reason.what())};
    }
  }
  return std::nullopt;
}

}  // namespace warpsmith::ide
