#include "core/syntax/markdown.hpp"

#include <algorithm>

#include "core/base/line_index.hpp"
#include "core/syntax/foreign.hpp"

namespace warpsmith {
namespace {

// Adds the lines that start with the fence.
void find_fences(std::string_view text, std::string_view fence, std::vector<Range>& lines) {
  for (size_t at = text.find(fence); at != std::string_view::npos; at = text.find(fence, at)) {
    const Range line = line_around(text, static_cast<uint32_t>(at));
    if (text.find_first_not_of(" \t\xef\xbb\xbf", line.begin) == at) lines.push_back(line);
    at = line.end;
  }
}

std::vector<Range> fence_lines(std::string_view text) {
  std::vector<Range> lines;
  find_fences(text, "```", lines);
  find_fences(text, "~~~", lines);
  std::ranges::sort(lines, {}, &Range::begin);
  return lines;
}

}  // namespace

bool has_fences(std::string_view text) { return !fence_lines(text).empty(); }

std::vector<Range> find_prose(std::string_view text) {
  std::vector<Range> fences = fence_lines(text);
  if (fences.empty()) return {};
  const auto size = static_cast<uint32_t>(text.size());
  fences.push_back({size, size});
  std::vector<Range> prose;
  uint32_t begin = 0;
  for (const Range fence : fences) {
    if (const Range part{begin, fence.begin}; !holds_sass(slice(text, part))) prose.push_back(part);
    begin = fence.end;
  }
  return prose;
}

}  // namespace warpsmith
