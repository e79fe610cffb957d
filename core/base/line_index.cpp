#include "core/base/line_index.hpp"

#include <algorithm>

namespace warpsmith {

LineIndex::LineIndex(std::string_view text) : starts_{0} {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    starts_.push_back(static_cast<uint32_t>(end + 1));
  }
}

LineIndex::LineIndex(const LineIndex& old, Range removed, std::string_view added) : starts_(old.starts_) {
  const auto rest =
      starts_.erase(starts_.begin() + line_of(removed.begin) + 1, starts_.begin() + line_of(removed.end) + 1);
  const uint32_t growth = added.size() - removed.size();  // wraps around
  std::for_each(rest, starts_.end(), [growth](uint32_t& start) { start += growth; });
  std::vector<uint32_t> within = LineIndex(added).starts_;
  for (uint32_t& start : within) start += removed.begin;
  starts_.insert(rest, within.begin() + 1, within.end());
}

uint32_t LineIndex::line_of(uint32_t position) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(starts_, position) - starts_.begin() - 1);
}

uint32_t LineIndex::line_of(uint32_t position, uint32_t near) const {
  constexpr uint32_t reach = 4;
  if (near + reach >= line_count() || position < starts_[near] || position >= starts_[near + reach])
    return line_of(position);
  while (starts_[near + 1] <= position) ++near;
  return near;
}

Range line_around(std::string_view text, uint32_t position) {
  const size_t begin = text.substr(0, position).rfind('\n') + 1;
  size_t end = std::min(text.find('\n', begin), text.size());
  if (end > begin && text[end - 1] == '\r') --end;
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
}

uint32_t next_line_start(std::string_view text, uint32_t position) {
  const size_t end = text.find('\n', position);
  return static_cast<uint32_t>(end == std::string_view::npos ? text.size() : end + 1);
}

std::string_view line_end_at(std::string_view text, uint32_t position) {
  size_t end = text.find('\n', position);
  if (end == std::string_view::npos) end = text.rfind('\n');
  return end != std::string_view::npos && end > 0 && text[end - 1] == '\r' ? "\r\n" : "\n";
}

uint32_t count_line_ends(std::string_view text) {
  uint32_t count = 0;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) ++count;
  return count;
}

std::string apply_edits(std::string_view text, std::vector<TextEdit> edits) {
  std::ranges::stable_sort(edits, {},
                           [](const TextEdit& edit) { return std::pair(edit.range.begin, edit.range.end); });
  std::string result;
  uint32_t copied = 0;
  for (const TextEdit& edit : edits) {
    result += slice(text, {copied, edit.range.begin});
    result += edit.text;
    copied = edit.range.end;
  }
  return result += text.substr(copied);
}

}  // namespace warpsmith
