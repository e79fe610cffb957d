#include "server/ide/formatting.hpp"

#include "core/syntax/foreign.hpp"
#include "core/syntax/format.hpp"

namespace warpsmith::ide {

std::vector<TextEdit> formatting_edits(const Document& document, Range range) {
  // More than foreign_text() looks at.
  constexpr uint32_t start_size = 1 << 16;
  const auto is_pasted = [](const StoredPiece& stored) { return stored.content->pasted; };
  const bool whole =
      document.size() <= start_size || std::ranges::any_of(document.stored_pieces(), is_pasted);
  if (!whole && (document.contexts()[0].listing || foreign_text(document.text({0, start_size})))) return {};
  const Range lines = whole ? Range{0, document.size()} : document.parsable_lines(range);
  const std::string text = document.text(lines);
  std::vector<TextEdit> edits = whole ? format_edits(text) : format_line_edits(text);
  for (TextEdit& edit : edits) edit.range = {lines.begin + edit.range.begin, lines.begin + edit.range.end};
  const uint32_t first = document.line_range(range.begin).begin;
  std::erase_if(
      edits, [&](const TextEdit& edit) { return edit.range.begin < first || edit.range.begin > range.end; });
  return edits;
}

}  // namespace warpsmith::ide
