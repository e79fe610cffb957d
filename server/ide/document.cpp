#include "server/ide/document.hpp"

#include <algorithm>
#include <cstring>

#include "core/expand/expand.hpp"
#include "core/syntax/foreign.hpp"
#include "core/text/error.hpp"
#include "core/text/strings.hpp"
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
  for (const std::string_view opening : {"<INCLUDE", "<CODE", "<COMMENT", "[+", "[-"}) {
    if (text.find(opening) != std::string_view::npos) return Macros::file;
  }
  return Macros::kernel;
}

std::shared_ptr<const SectionText> section_text(std::shared_ptr<const std::string> buffer, Range range) {
  const std::string_view text = slice(*buffer, range);
  SectionText content{std::move(buffer), text, LineIndex(text), find_surplus_bytes(text), macros_in(text)};
  if (content.macros == Macros::file) content.included_names = find_included_names(text);
  return std::make_shared<const SectionText>(std::move(content));
}

}  // namespace

std::vector<std::string> find_included_names(std::string_view text) {
  std::vector<std::string> names;
  for (size_t at = 0; (at = text.find("<INCLUDE")) != std::string_view::npos;) {
    text.remove_prefix(at);
    std::string_view tag = take_until(text, '>');
    take_until(tag, '"');
    const std::string_view path = take_until(tag, '"');
    names.emplace_back(path.substr(path.rfind('/') + 1));
  }
  return names;
}

Document::Document(std::string uri, int version, std::string text)
    : uri_(std::move(uri)), path_(path_of_uri(uri_)), version_(version) {
  replace_sections(0, 0, std::move(text));
}

Document Document::edited(int version, Range range, std::string_view replacement) const {
  if (size() - range.size() + replacement.size() > max_source_size) {
    throw Error("the text is past the limit of " + std::to_string(max_source_size) + " bytes");
  }
  size_t first = section_at(range.begin);
  // An edit to a kernel's first line can join that kernel to the one before.
  if (first > 0 && line_of(range.begin) == sections_[first].first_line) --first;
  const size_t last = section_at(range.end);
  std::string changed = text({sections_[first].begin(), range.begin});
  changed.append(replacement).append(text({range.end, sections_[last].piece.range.end}));

  Document result = *this;
  result.version_ = version;
  result.last_edit_ = range.begin;
  result.replace_sections(first, last + 1, std::move(changed));
  return result;
}

void Document::replace_sections(size_t first, size_t end, std::string text) {
  const auto buffer = std::make_shared<const std::string>(std::move(text));
  std::vector<Section> fresh;
  for (const Piece& piece : cut_pieces(*buffer)) {
    const bool unchanged =
        fresh.empty() && first < end && sections_[first].text() == slice(*buffer, piece.range);
    fresh.push_back({unchanged ? sections_[first].content : section_text(buffer, piece.range), piece});
  }
  sections_.insert(sections_.erase(sections_.begin() + first, sections_.begin() + end), fresh.begin(),
                   fresh.end());
  if (sections_.empty()) sections_.push_back({section_text(buffer, {})});

  uint32_t offset = 0;
  uint32_t line = 0;
  for (Section& section : sections_) {
    section.piece.range = {offset, offset + section.piece.range.size()};
    section.first_line = line;
    offset = section.piece.range.end;
    line += section.piece.line_ends;
  }
}

std::string file_name(const Document& document) {
  const std::string& name = document.path().empty() ? document.uri() : document.path();
  return name.substr(name.find_last_of(document.path().empty() ? "/:" : "/") + 1);
}

size_t Document::section_at(uint32_t offset) const {
  return std::ranges::upper_bound(sections_, offset, {}, &Section::begin) - sections_.begin() - 1;
}

std::vector<FileContext> Document::contexts() const {
  std::vector<Piece> pieces;
  pieces.reserve(sections_.size());
  for (const Section& section : sections_) pieces.push_back(section.piece);
  return file_contexts(pieces);
}

bool Document::has_shared_macros() const {
  return std::ranges::any_of(sections_, [](const Section& section) {
    return section.content->macros >= (section.piece.starts_kernel ? Macros::file : Macros::kernel);
  });
}

std::vector<std::string> Document::included_names() const {
  std::vector<std::string> names;
  for (const Section& section : sections_) {
    names.insert(names.end(), section.content->included_names.begin(), section.content->included_names.end());
  }
  return names;
}

std::string Document::text(Range range) const {
  std::string result;
  result.reserve(range.size());
  for (size_t i = section_at(range.begin); i < sections_.size() && sections_[i].begin() < range.end; ++i) {
    const uint32_t begin = std::max(range.begin, sections_[i].begin());
    result += sections_[i].text().substr(begin - sections_[i].begin(), range.end - begin);
  }
  return result;
}

Range Document::line_range(uint32_t offset) const {
  const Section& section = sections_[section_at(offset)];
  const Range line = line_around(section.text(), offset - section.begin());
  return {section.begin() + line.begin, section.begin() + line.end};
}

uint32_t Document::line_of(uint32_t offset) const { return position(offset, Encoding::utf8).line; }

uint32_t Document::offset(Position position, Encoding encoding) const {
  if (position.line >= line_count()) return size();
  const Section& section =
      *(std::ranges::upper_bound(sections_, position.line, {}, &Section::first_line) - 1);
  const std::string_view text = section.text();
  const Range line = line_around(text, section.content->lines.line_start(position.line - section.first_line));
  uint32_t at = line.begin;
  // A column inside a character means its end.
  for (uint32_t column = 0; at < line.end && (column < position.column || utf16_units(text[at]) == 0); ++at) {
    column += encoding == Encoding::utf8 ? 1 : utf16_units(text[at]);
  }
  return section.begin() + at;
}

Position Document::position(uint32_t offset, Encoding encoding) const {
  const Section& section = sections_[section_at(offset)];
  const uint32_t at = std::min(offset, size()) - section.begin();
  const uint32_t line = section.content->lines.line_of(at);
  const Range before{section.content->lines.line_start(line), at};
  uint32_t column = before.size();
  if (encoding == Encoding::utf16) {
    const std::vector<uint32_t>& surplus = section.content->surplus_bytes;
    column -= std::ranges::lower_bound(surplus, before.end) - std::ranges::lower_bound(surplus, before.begin);
  }
  return {section.first_line + line, column};
}

}  // namespace warpsmith::ide
