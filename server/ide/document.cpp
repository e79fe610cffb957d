#include "server/ide/document.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/expand/expand.hpp"
#include "core/pipeline/kernel_history.hpp"
#include "core/syntax/foreign.hpp"
#include "core/syntax/long_constructs.hpp"
#include "core/syntax/tokens.hpp"
#include "server/ide/uri.hpp"

namespace warpsmith::ide {
namespace {

// Each character counts at its first byte.
uint32_t utf16_units(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if ((byte & 0xc0) == 0x80) return 0;
  return byte >= 0xf0 ? 2 : 1;
}

std::vector<uint32_t> find_surplus_bytes(std::string_view text) {
  std::vector<uint32_t> places;
  for (uint32_t at = 0; at < text.size();) {
    uint64_t bytes = 0;
    const bool has_word = text.size() - at >= sizeof bytes;
    if (has_word) std::memcpy(&bytes, text.data() + at, sizeof bytes);
    if (has_word && (bytes & 0x8080808080808080) == 0) {
      at += sizeof bytes;
      continue;
    }
    // The second byte of four stands for the second half of a surrogate pair.
    if (utf16_units(text[at]) == 0 && (at == 0 || utf16_units(text[at - 1]) != 2)) places.push_back(at);
    ++at;
  }
  return places;
}

Macros macros_in(std::string_view text) {
  if (!needs_expansion(text)) return Macros::none;
  if (has_pasted_matter(text)) return Macros::file;
  for (const std::string_view opening : {"<INCLUDE", "<CODE", "<COMMENT", "[+", "[-"}) {
    if (text.find(opening) != std::string_view::npos) return Macros::file;
  }
  return Macros::kernel;
}

// Whether the lines declare nothing.
bool holds_only_instructions(std::string_view lines) {
  return std::ranges::none_of(tokenize(lines), [](const Token& token) {
    return token.kind == TokenKind::label || token.kind == TokenKind::directive ||
           token.kind == TokenKind::tag || token.kind == TokenKind::kernel_name;
  });
}

uint64_t new_version() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

std::shared_ptr<const PieceContent> piece_content(std::shared_ptr<const std::string> buffer, Range range,
                                                  std::shared_ptr<SourceHistory> history = nullptr) {
  const std::string_view text = slice(*buffer, range);
  PieceContent content{std::move(buffer), text, LineIndex(text), find_surplus_bytes(text), macros_in(text)};
  if (content.macros == Macros::file) content.included_names = find_included_names(text);
  content.pasted = content.macros == Macros::file && has_pasted_matter(text);
  if (content.macros != Macros::none || content.lines.line_count() > long_piece_lines)
    content.history = history ? std::move(history) : std::make_shared<SourceHistory>();
  return std::make_shared<const PieceContent>(std::move(content));
}

}  // namespace

std::vector<std::string> find_included_names(std::string_view text) {
  std::vector<std::string> names;
  for (size_t at = 0; (at = text.find("<INCLUDE")) != std::string_view::npos;) {
    text.remove_prefix(at);
    std::string_view tag = take_until(text, '>');
    take_until(tag, '"');
    names.emplace_back(take_until(tag, '"'));
  }
  return names;
}

Document::Document(std::string uri, int version, std::string text)
    : uri_(std::move(uri)),
      path_(path_of_uri(uri_)),
      version_(version),
      whole_history_(std::make_shared<SourceHistory>()) {
  replace_pieces(0, 0, std::move(text));
}

Document Document::edited(int version, Range range, std::string_view replacement) const {
  if (size() - range.size() + replacement.size() > max_source_size) {
    throw Error("the text is past the limit of " + std::to_string(max_source_size) + " bytes");
  }
  Document result = *this;
  result.version_ = version;
  result.last_edit_ = range.begin;
  size_t first = piece_index(range.begin);
  if (result.edit_within(first, range, replacement)) return result;
  // An edit to a kernel's first line can join that kernel to the one before.
  if (first > 0 && line_of(range.begin) == pieces_[first].first_line) --first;
  const size_t last = piece_index(range.end);
  std::string changed = text({pieces_[first].begin(), range.begin});
  changed.append(replacement).append(text({range.end, pieces_[last].range.end}));
  result.replace_pieces(first, last + 1, std::move(changed));
  return result;
}

// Spares a long piece the scans of all its text. False if the edit may change what they find.
bool Document::edit_within(size_t index, Range range, std::string_view replacement) {
  constexpr uint32_t longest = 4096;
  StoredPiece& stored = pieces_[index];
  const PieceContent& old = *stored.content;
  if (stored.line_ends < long_piece_lines || old.pasted || range.end >= stored.range.end ||
      range.size() + replacement.size() > longest)
    return false;
  const Range own{range.begin - stored.begin(), range.end - stored.begin()};
  auto buffer = std::make_shared<std::string>();
  buffer->reserve(old.text.size() + replacement.size());
  buffer->append(old.text, 0, own.begin).append(replacement).append(old.text, own.end);
  const uint32_t growth = buffer->size() - old.text.size();  // wraps around
  const Range touched{line_around(old.text, own.begin).begin, next_line_start(old.text, own.end)};
  const LineChange change{touched, {touched.begin, touched.end + growth}};
  const std::string_view before = slice(old.text, change.before), after = slice(*buffer, change.after);
  const Macros macros = macros_in(before);
  if (!cut_alike(old.text, *buffer, change) || may_bound_long_construct(before) ||
      may_bound_long_construct(after) || macros == Macros::file || macros != macros_in(after) ||
      before.find("<IN") != std::string_view::npos || after.find("<IN") != std::string_view::npos)
    return false;

  const Range lines{line_range(range.begin).begin, line_range(range.end).end};
  const auto holds_edit = [&](Range construct) {
    return construct.begin <= lines.end && lines.begin < construct.end;
  };
  if (std::ranges::any_of(long_constructs_, holds_edit)) return false;
  for (Range& construct : long_constructs_) {
    if (construct.begin > lines.end) construct = {construct.begin + growth, construct.end + growth};
  }
  if (!holds_only_instructions(before) || !holds_only_instructions(after))
    declarations_version_ = new_version();
  const std::string_view text = *buffer;
  const bool is_ascii = old.surplus_bytes.empty() && find_surplus_bytes(after).empty();
  stored.content = std::make_shared<const PieceContent>(
      PieceContent{.buffer = std::move(buffer),
                   .text = text,
                   .lines = LineIndex(old.lines, own, replacement),
                   .surplus_bytes = is_ascii ? old.surplus_bytes : find_surplus_bytes(text),
                   .macros = old.macros,
                   .included_names = old.included_names,
                   .history = old.history});
  stored.range.end += growth;
  stored.line_ends = stored.content->lines.line_count() - 1;
  number_pieces();
  return true;
}

void Document::replace_pieces(size_t first, size_t end, std::string text) {
  const auto buffer = std::make_shared<const std::string>(std::move(text));
  std::vector<StoredPiece> fresh;
  for (const Piece& piece : cut_pieces(*buffer)) {
    const bool unchanged =
        fresh.empty() && first < end && pieces_[first].text() == slice(*buffer, piece.range);
    const size_t old = first + fresh.size();
    fresh.push_back({piece, unchanged ? pieces_[first].content
                                      : piece_content(buffer, piece.range,
                                                      old < end ? pieces_[old].content->history : nullptr)});
  }
  pieces_.insert(pieces_.erase(pieces_.begin() + first, pieces_.begin() + end), fresh.begin(), fresh.end());
  if (pieces_.empty()) pieces_.push_back({{}, piece_content(buffer, {})});
  number_pieces();
  declarations_version_ = new_version();
  const auto has_macros = [](const StoredPiece& stored) { return stored.content->macros != Macros::none; };
  long_constructs_ =
      std::ranges::any_of(pieces_, has_macros) ? find_long_constructs(this->text()) : std::vector<Range>();
}

void Document::number_pieces() {
  uint32_t offset = 0;
  uint32_t line = 0;
  for (StoredPiece& stored : pieces_) {
    stored.range = {offset, offset + stored.range.size()};
    stored.first_line = line;
    offset = stored.range.end;
    line += stored.line_ends;
  }
}

std::string file_name(const Document& document) {
  const std::string& name = document.path().empty() ? document.uri() : document.path();
  return name.substr(name.find_last_of(document.path().empty() ? "/:" : "/") + 1);
}

size_t Document::piece_index(uint32_t offset) const {
  return std::ranges::upper_bound(pieces_, offset, {}, &StoredPiece::begin) - pieces_.begin() - 1;
}

std::vector<FileContext> Document::contexts() const {
  return file_contexts(std::vector<Piece>(pieces_.begin(), pieces_.end()));
}

bool Document::has_shared_macros() const {
  return std::ranges::any_of(pieces_, [](const StoredPiece& stored) {
    return stored.content->macros >= (stored.starts_kernel ? Macros::file : Macros::kernel);
  });
}

std::vector<std::string> Document::included_names() const {
  std::vector<std::string> names;
  for (const StoredPiece& stored : pieces_) {
    names.insert(names.end(), stored.content->included_names.begin(), stored.content->included_names.end());
  }
  return names;
}

std::string Document::text(Range range) const {
  std::string result;
  result.reserve(range.size());
  for (size_t i = piece_index(range.begin); i < pieces_.size() && pieces_[i].begin() < range.end; ++i) {
    const uint32_t begin = std::max(range.begin, pieces_[i].begin());
    result += pieces_[i].text().substr(begin - pieces_[i].begin(), range.end - begin);
  }
  return result;
}

Range Document::parsable_lines(Range range) const {
  return with_whole_constructs({line_range(range.begin).begin, offset({line_of(range.end) + 1, 0})},
                               long_constructs_);
}

Range Document::line_range(uint32_t offset) const {
  const StoredPiece& stored = pieces_[piece_index(offset)];
  const Range line = line_around(stored.text(), offset - stored.begin());
  return {stored.begin() + line.begin, stored.begin() + line.end};
}

uint32_t Document::line_of(uint32_t offset) const { return position(offset, Encoding::utf8).line; }

uint32_t Document::offset(Position position, Encoding encoding) const {
  if (position.line >= line_count()) return size();
  const StoredPiece& stored =
      *(std::ranges::upper_bound(pieces_, position.line, {}, &StoredPiece::first_line) - 1);
  const std::string_view text = stored.text();
  const Range line = line_around(text, stored.content->lines.line_start(position.line - stored.first_line));
  uint32_t at = line.begin;
  // A column inside a character means its end.
  for (uint32_t column = 0; at < line.end && (column < position.column || utf16_units(text[at]) == 0); ++at) {
    column += encoding == Encoding::utf8 ? 1 : utf16_units(text[at]);
  }
  return stored.begin() + at;
}

Position Document::position(uint32_t offset, Encoding encoding) const {
  const StoredPiece& stored = pieces_[piece_index(offset)];
  const uint32_t at = std::min(offset, size()) - stored.begin();
  const uint32_t line = stored.content->lines.line_of(at);
  const Range before{stored.content->lines.line_start(line), at};
  uint32_t column = before.size();
  if (encoding == Encoding::utf16) {
    const std::vector<uint32_t>& surplus = stored.content->surplus_bytes;
    column -= std::ranges::lower_bound(surplus, before.end) - std::ranges::lower_bound(surplus, before.begin);
  }
  return {stored.first_line + line, column};
}

}  // namespace warpsmith::ide
