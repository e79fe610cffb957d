#include "server/ide/moved_lines.hpp"

#include "core/base/sequence_diff.hpp"
#include "core/base/strings.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide {
namespace {

std::vector<uint32_t> line_hashes(const Document& document) {
  const std::string text = document.text();
  std::vector<uint32_t> hashes;
  for (const std::string_view line : split(text, '\n'))
    hashes.push_back(static_cast<uint32_t>(std::hash<std::string_view>()(trim(line))));
  return hashes;
}

}  // namespace

MovedLines::MovedLines(const Snapshot& snapshot, const DocumentPtr& compiled) : present_(compiled) {
  for (const auto& [uri, open] : snapshot.sources) {
    if (same_file(open.document->path(), compiled->path())) present_ = open.document;
  }
  if (present_ == compiled) return;
  const std::vector<uint32_t> before = line_hashes(*compiled);
  const std::vector<uint32_t> after = line_hashes(*present_);
  if (before == after) return;
  std::vector<Match> matches = align(before, after);
  matches.push_back({static_cast<uint32_t>(before.size()), static_cast<uint32_t>(after.size())});
  // Lines that were changed pair up in order with those that took their place.
  uint32_t next = 0;
  for (const Match& match : matches) {
    for (; lines_.size() < match.before; ++next) lines_.push_back(std::min(next, match.after));
    lines_.push_back(match.after);
    next = match.after + 1;
  }
}

uint32_t MovedLines::present_line(uint32_t compiled_line) const {
  const uint32_t line = compiled_line - 1 < lines_.size() ? lines_[compiled_line - 1] + 1 : compiled_line;
  return std::clamp(line, 1U, present_->line_count());
}

Site MovedLines::site(uint32_t compiled_line) const {
  const Range line = present_->line_range(present_->offset({present_line(compiled_line) - 1, 0}));
  const std::string text = present_->text(line);
  const std::string_view code = trim(text);
  const auto begin = static_cast<uint32_t>(line.begin + (code.empty() ? 0 : code.data() - text.data()));
  return {present_, {begin, static_cast<uint32_t>(begin + code.size())}};
}

}  // namespace warpsmith::ide
