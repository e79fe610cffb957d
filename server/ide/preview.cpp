#include "server/ide/preview.hpp"

#include <fmt/format.h>

#include "core/base/cancellation.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/pipeline/expanded_text.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

constexpr uint32_t max_previewed_lines = 200'000;

Preview preview_of(const PieceView& view, const DocumentPtr& document) {
  std::vector<int> instruction_lines;
  for (const BuiltKernel* built : view.kernels()) {
    for (const Instruction& instruction : built->kernel.instructions) {
      throw_if_cancelled();
      const Site site = view.site(instruction.source.whole);
      instruction_lines.push_back(site.document == document ? static_cast<int>(site.line()) : -1);
    }
  }
  Preview preview;
  if (has_errors(view.built().build.findings))
    preview.text = "// The source has errors, so this is not its final code.\n";
  preview.text += expanded_text(*view.built().expanded.source, view.built().build);
  size_t next = 0;
  for (std::string_view rest = preview.text; !rest.empty();) {
    throw_if_cancelled();
    const std::string_view line = trim(take_until(rest, '\n'));
    const bool is_instruction =
        line.find(';') < line.find("//") && (!line.starts_with('.') || line.starts_with(".inst"));
    preview.lines.push_back(is_instruction && next < instruction_lines.size() ? instruction_lines[next++]
                                                                              : -1);
  }
  return preview;
}

}  // namespace

Preview preview(const Query& query) {
  if (query.document->line_count() > max_previewed_lines) {
    throw Error(fmt::format("a text of more than {} lines has no preview", max_previewed_lines));
  }
  const std::optional<QueryPiece> piece = piece_at(query, 0);
  if (!piece) throw Error(*plan_for(query)->foreign);
  return preview_of(piece->view_of_all(), query.document);
}

}  // namespace warpsmith::ide
