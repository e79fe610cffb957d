#include "core/syntax/characters.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstring>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr char escape = '\x1b';

struct Character {
  char32_t code = 0;
  uint32_t size = 0;  // 0 if the bytes are no UTF-8
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto size = static_cast<uint32_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return {};
  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  return {code, size};
}

struct Known {
  char32_t first;
  char32_t last;
  std::string_view name;
  std::string_view meant;  // what a word processor or a keyboard has made it from
  std::optional<Invisible::Kind> kind;
};

using enum Invisible::Kind;
constexpr auto known_characters = std::to_array<Known>({
    {0, 0, "a zero byte"},
    {'\r', '\r', "a carriage return", "", line_break},
    {escape, escape, "an escape"},
    {0x85, 0x85, "a next-line mark", "", line_break},
    {0xa0, 0xa0, "a no-break space", " ", blank},
    {0xad, 0xad, "a soft hyphen", "", nothing},
    {0xd7, 0xd7, "a multiplication sign", "x"},
    {0x370, 0x3ff, "a Greek letter"},
    {0x400, 0x4ff, "a Cyrillic letter"},
    {0x2000, 0x200a, "a space of another width", " ", blank},
    {0x200b, 0x200f, "a mark of no width", "", nothing},
    {0x2010, 0x2011, "a hyphen", "-"},
    {0x2012, 0x2015, "a dash", "-"},
    {0x2018, 0x2019, "a curly quote"},
    {0x201c, 0x201d, "a curly quote", "\""},
    {0x2026, 0x2026, "an ellipsis"},
    {0x2028, 0x2029, "a line separator", "", line_break},
    {0x202f, 0x202f, "a narrow no-break space", " ", blank},
    {0x2060, 0x2060, "a mark of no width", "", nothing},
    {0x2212, 0x2212, "a minus sign", "-"},
    {0x3000, 0x3000, "a full-width space", " ", blank},
    {0xfeff, 0xfeff, "a byte-order mark", "", nothing},
    {0xff0c, 0xff0c, "a full-width comma", ","},
    {0xff1a, 0xff1a, "a full-width colon", ":"},
    {0xff1b, 0xff1b, "a full-width semicolon", ";"},
    {0xfffd, 0xfffd, "the mark of a character that was lost in a conversion"},
});

const Known* find_known(Character character) {
  const auto* found = std::ranges::lower_bound(known_characters, character.code, {}, &Known::last);
  return character.size > 0 && found != known_characters.end() && found->first <= character.code ? found
                                                                                                 : nullptr;
}

// Of a control sequence such as `ESC [ 1 ; 31 m`, or of the `ESC ( B` that `tput` adds. 0 for anything else.
uint32_t sequence_size(std::string_view text) {
  if (text.substr(1).starts_with("(B")) return 3;
  const size_t last = text.substr(1).starts_with('[') ? text.find_first_not_of("0123456789;:?", 2) : npos;
  return last != npos && text[last] >= '@' && text[last] <= '~' ? static_cast<uint32_t>(last + 1) : 0;
}

size_t find_non_ascii(std::string_view text, size_t from) {
  for (std::array<uint64_t, 4> words{}; text.size() - from >= sizeof words; from += sizeof words) {
    std::memcpy(words.data(), text.data() + from, sizeof words);
    if (((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080) != 0) break;
  }
  while (from < text.size() && (text[from] & 0x80) == 0) ++from;
  return from < text.size() ? from : npos;
}

size_t find_lone_return(std::string_view text, size_t from) {
  size_t at = text.find('\r', from);
  while (at != npos && at + 1 < text.size() && text[at + 1] == '\n') at = text.find('\r', at + 1);
  return at;
}

// Finds each kind of candidate by a search of its own, which is far quicker than looking at every byte.
class InvisibleFinder {
 public:
  explicit InvisibleFinder(std::string_view text)
      : text_(text),
        non_ascii_(find_non_ascii(text, text.starts_with("\xef\xbb\xbf") ? 3 : 0)),
        escape_(text.find(escape)),
        return_(find_lone_return(text, 0)) {}

  std::optional<Invisible> next() {
    for (size_t at = 0; (at = std::min({non_ascii_, escape_, return_})) != npos;) {
      const Character character = first_character(text_.substr(at));
      const uint32_t sequence = at == escape_ ? sequence_size(text_.substr(at)) : 0;
      const auto begin = static_cast<uint32_t>(at);
      const Range range{begin, begin + std::max({character.size, sequence, 1U})};
      if (non_ascii_ < range.end) non_ascii_ = find_non_ascii(text_, range.end);
      if (escape_ < range.end) escape_ = text_.find(escape, range.end);
      if (return_ < range.end) return_ = find_lone_return(text_, range.end);
      if (sequence > 0) return Invisible{nothing, range};
      const Known* known = find_known(character);
      if (known != nullptr && known->kind && matters(*known->kind, range))
        return Invisible{*known->kind, range};
    }
    return {};
  }

 private:
  bool matters(Invisible::Kind kind, Range range) {
    if (range.begin >= line_.end) enter_line(range.begin);
    return kind == line_break ? range.end < last_word_ : range.begin < first_name_;
  }

  void enter_line(uint32_t position) {
    line_ = {line_around(text_, position).begin, next_line_start(text_, position)};
    const std::string_view line = slice(text_, line_);
    last_word_ = line_.begin + line.find_last_not_of(" \t\r\n") + 1;
    const size_t quote = line.find('"', std::min(line.find(".loc "), line.find(".inlined_at ")));
    first_name_ = quote == npos ? npos : line_.begin + quote;
  }

  std::string_view text_;
  size_t non_ascii_;  // these three are the next of their kind
  size_t escape_;
  size_t return_;
  Range line_;
  size_t last_word_ = 0;  // the end of it, in that line
  size_t first_name_ = npos;
};

}  // namespace

std::vector<Invisible> find_invisibles(std::string_view text) {
  std::vector<Invisible> all;
  InvisibleFinder finder(text);
  while (const std::optional<Invisible> found = finder.next()) {
    if (!all.empty() && all.back().kind == found->kind && all.back().range.end == found->range.begin) {
      all.back().range.end = found->range.end;
    } else {
      all.push_back(*found);
    }
  }
  return all;
}

bool has_invisibles(std::string_view text) { return InvisibleFinder(text).next().has_value(); }

std::string as_shown(std::string_view text) {
  std::vector<TextEdit> edits;
  for (const auto& [kind, range] : find_invisibles(text)) {
    if (kind != line_break) edits.push_back({range, kind == blank ? " " : ""});
  }
  return apply_edits(text, std::move(edits));
}

std::string character_name(std::string_view text) {
  const Character character = first_character(text);
  if (character.size == 0)
    return fmt::format("the byte {:#04x}, which is not UTF-8,", static_cast<uint8_t>(text[0]));
  const std::string code = fmt::format("U+{:04X}", uint32_t{character.code});
  if (const Known* known = find_known(character)) return fmt::format("{} ({})", code, known->name);
  return character.code < 0xa0 ? code + " (a control character)"
                               : fmt::format("{} (`{}`)", code, text.substr(0, character.size));
}

bool report_odd_character(std::string_view text, Range range, Diagnostics& out) {
  const std::string_view part = slice(text, range);
  const auto at =
      range.begin + static_cast<uint32_t>(std::ranges::find_if_not(part, is_plain) - part.begin());
  if (at == range.end) return false;
  const Character character = first_character(text.substr(at));
  const Range place{at, at + std::max(character.size, 1U)};
  Diagnostic& error = out.error("syntax", {place}, character_name(text.substr(at)) + " cannot stand here");
  if (const Known* known = find_known(character); known != nullptr && !known->meant.empty()) {
    error.message += fmt::format("; write `{}`", known->meant);
    error.fix(fmt::format("Write `{}`", known->meant), {{place, std::string(known->meant)}});
  }
  return true;
}

}  // namespace warpsmith
