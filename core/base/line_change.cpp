#include "core/base/line_change.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/line_index.hpp"

namespace warpsmith {

LineChange changed_lines(std::string_view before, std::string_view after) {
  constexpr size_t stride = 512;
  const size_t shorter = std::min(before.size(), after.size());
  size_t head = 0;
  while (head + stride <= shorter && std::memcmp(&before[head], &after[head], stride) == 0) head += stride;
  while (head < shorter && before[head] == after[head]) ++head;
  head = before.substr(0, head).rfind('\n') + 1;

  size_t tail = 0;
  const auto ends_alike = [&](size_t count) {
    return head + tail + count <= shorter && before.substr(before.size() - tail - count, count) ==
                                                 after.substr(after.size() - tail - count, count);
  };
  while (ends_alike(stride)) tail += stride;
  while (ends_alike(1)) ++tail;
  const auto starts_line = [&](std::string_view text) {
    return text.size() - tail == head || text[text.size() - tail - 1] == '\n';
  };
  if (!starts_line(before) || !starts_line(after))
    tail = after.size() - next_line_start(after, after.size() - tail);
  const auto lines = [&](std::string_view text) {
    return Range{static_cast<uint32_t>(head), static_cast<uint32_t>(text.size() - tail)};
  };
  return {lines(before), lines(after)};
}

LineChange with_lines_around(LineChange change, std::string_view after, int count) {
  const uint32_t growth = change.growth();
  Range lines = change.after;
  for (; count > 0; --count) {
    if (lines.begin > 0) lines.begin = line_around(after, lines.begin - 1).begin;
    lines.end = next_line_start(after, lines.end);
  }
  return {{lines.begin, lines.end - growth}, lines};
}

}  // namespace warpsmith
