#include "core/syntax/long_constructs.hpp"

#include <algorithm>
#include <string>

#include "core/base/line_index.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;

size_t find_line_with(std::string_view text, std::string_view tag, size_t from) {
  for (size_t at = text.find(tag, from); at != npos; at = text.find(tag, at + 1)) {
    const size_t before = text.find_last_not_of(" \t", at - 1);
    if (before != npos && text[before] == '\n') return at;
  }
  return npos;
}

// `closing(position)` finds the end of what opens there, or npos if that opens nothing.
template <class Closing>
void add_each(std::string_view text, std::string_view opening, std::vector<Range>& found, Closing closing) {
  Range last;
  for (size_t at = text.find(opening); at != npos; at = text.find(opening, at + 1)) {
    const size_t end = closing(at);
    if (end == npos || end < last.end) continue;
    last = {last.contains(at) ? last.begin : line_around(text, at).begin, next_line_start(text, end)};
    found.push_back(last);
  }
}

void merge(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  size_t kept = 0;
  for (const Range range : ranges) {
    if (kept > 0 && range.begin < ranges[kept - 1].end)
      ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
    else
      ranges[kept++] = range;
  }
  ranges.resize(kept);
}

// Searches again only once the last find lies behind, which keeps the time linear.
template <class Find>
auto next_of(Find find) {
  return [find, found = size_t{0}](size_t from) mutable { return found < from ? found = find(from) : found; };
}

}  // namespace

bool may_bound_long_construct(std::string_view text) {
  constexpr std::string_view marks[] = {"<CO", "</CO", "<REGISTER", "</REGISTER", "[+", "[-", "+]", "-]"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return text.find(mark) != npos; });
}

std::vector<Range> find_long_constructs(std::string_view text) {
  std::vector<Range> found;
  for (const std::string_view marks : {"[++]", "[--]"}) {
    auto closing = next_of([&](size_t from) { return text.find(marks.substr(2), from); });
    add_each(text, marks.substr(0, 2), found, [&](size_t at) {
      // `[-0x8]` is an address.
      const bool is_address = marks[1] == '-' && text.substr(at + 2, 1).find_first_of("0123456789]") == 0;
      return is_address ? npos : closing(at + (marks[1] == '-' ? 3 : 2));
    });
  }
  // A numbered block of Perl ends at any numbered tag.
  const auto ends_block = [&](size_t at, bool numbered) {
    return (text.substr(at + 6, 1) != ">") == numbered;
  };
  for (const bool numbered : {false, true}) {
    auto closing = next_of([&](size_t from) {
      size_t at = find_line_with(text, "</CODE", from);
      while (at != npos && !ends_block(at, numbered)) at = find_line_with(text, "</CODE", at + 1);
      return std::min(at, text.size());
    });
    add_each(text, "<CODE", found,
             [&](size_t at) { return ends_block(at - 1, numbered) ? closing(at + 1) : npos; });
  }
  auto comment_end =
      next_of([&](size_t from) { return std::min(find_line_with(text, "</COMMENT>", from), text.size()); });
  add_each(text, "<COMMENT>", found, [&](size_t at) { return comment_end(at + 1); });
  merge(found);

  const std::vector<Range> inner = found;
  for (const std::string tag : {"REGISTER_MAPPING>", "CONSTANT_MAPPING>"}) {
    auto closing = next_of([&](size_t from) {
      size_t at = find_line_with(text, "</" + tag, from);
      for (; at != npos; at = find_line_with(text, "</" + tag, at + 1)) {
        const auto around = std::ranges::upper_bound(inner, at, {}, &Range::end);
        if (around == inner.end() || around->begin > at) break;
      }
      return std::min(at, text.size());
    });
    add_each(text, '<' + tag, found, [&](size_t at) { return closing(at + 1); });
  }
  merge(found);
  return found;
}

Range with_whole_constructs(Range lines, std::span<const Range> constructs) {
  for (uint32_t* bound : {&lines.begin, &lines.end}) {
    const auto around = std::ranges::upper_bound(constructs, *bound, {}, &Range::end);
    if (around != constructs.end() && around->begin < *bound)
      *bound = bound == &lines.begin ? around->begin : around->end;
  }
  return lines;
}

}  // namespace warpsmith
