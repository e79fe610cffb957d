#include "core/expand/source_map.hpp"

#include <algorithm>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {

size_t SourceMap::run_at(uint32_t position) const {
  return std::ranges::upper_bound(runs_, position, {}, &Run::begin) - runs_.begin() - 1;
}

Range SourceMap::run_range(size_t index) const {
  const size_t end = index + 1 < runs_.size() ? runs_[index + 1].begin : text_.size();
  return {runs_[index].begin, static_cast<uint32_t>(end)};
}

// Of the part of `expanded` that lies in the run. `generated` only says whether there is such a line.
SourceOrigin SourceMap::origin_in_run(size_t index, Range expanded) const {
  const Run& run = runs_[index];
  const Range whole = run_range(index);
  const auto in_source = [&](uint32_t position) {
    return run.source.begin + std::clamp(position, whole.begin, whole.end) - whole.begin;
  };
  const Range source = run.copied ? Range{in_source(expanded.begin), in_source(expanded.end)} : run.source;
  const std::string_view made = text_;
  SourceOrigin origin{{run.buffer, source}, run.macro ? made : "", run.copied && !run.macro};
  if (run.buffer < files_.size()) return origin;

  const Output& output = outputs_[run.buffer - files_.size()];
  if (output.lines.empty()) return {output.script, made};
  auto line = std::ranges::lower_bound(output.lines, source.begin, {},
                                       [](const TracedLine& traced) { return traced.range.end; });
  if (line == output.lines.end()) --line;
  if (!line->same) return {line->source, made};
  const auto in_script = [&](uint32_t position) {
    return line->source.range.begin + std::clamp(position, line->range.begin, line->range.end) -
           line->range.begin;
  };
  origin.location = {line->source.file, {in_script(source.begin), in_script(source.end)}};
  origin.editable &= line->only && source.begin >= line->range.begin && source.end <= line->range.end;
  return origin;
}

SourceOrigin SourceMap::origin(Range expanded) const {
  if (runs_.empty()) return {};
  expanded.begin = std::min<size_t>(expanded.begin, text_.size());
  const size_t first = run_at(expanded.begin);
  const size_t last = expanded.end > expanded.begin ? run_at(expanded.end - 1) : first;
  SourceOrigin origin = origin_in_run(first, expanded);
  // A constant is worth spelling out only if the range is all about it.
  bool generated = !origin.generated.empty() || (first == last && !runs_[first].copied);
  // Runs are short only within lines, so the first few show whether Perl had a hand in this one.
  for (size_t index = first + 1; index < std::min(last, first + 16); ++index) {
    generated |= !origin_in_run(index, expanded).generated.empty();
  }
  if (last != first) {
    const SourceOrigin end = origin_in_run(last, expanded);
    Range& range = origin.location.range;
    if (end.location.file == origin.location.file) range.end = std::max(range.end, end.location.range.end);
    origin.editable = false;
    generated |= !end.generated.empty();
  }
  origin.generated = generated ? trim(slice(text_, line_around(text_, expanded.begin))) : "";
  return origin;
}

std::vector<uint32_t> SourceMap::expanded_offsets(uint32_t file, uint32_t offset) const {
  std::vector<uint32_t> offsets;
  for (const Run& run : runs_) {
    const auto add = [&](uint32_t position) {
      if (run.source.contains(position) && (run.copied || !run.macro)) {
        offsets.push_back(run.begin + (run.copied ? position - run.source.begin : 0));
      }
    };
    if (run.buffer == file) add(offset);
    if (run.buffer < files_.size()) continue;
    const std::vector<TracedLine>& lines = outputs_[run.buffer - files_.size()].lines;
    auto line = std::ranges::lower_bound(lines, run.source.begin, {},
                                         [](const TracedLine& traced) { return traced.range.end; });
    for (; line != lines.end() && line->range.begin < run.source.end; ++line) {
      if (line->source.file != file || !line->source.range.contains(offset)) continue;
      add(line->range.begin + (line->same ? offset - line->source.range.begin : 0));
    }
  }
  return offsets;
}

Range SourceMap::expanded_span(FileRange place) const {
  const auto touches = [&](FileRange other) {
    return other.file == place.file && other.range.begin <= place.range.end &&
           place.range.begin <= other.range.end;
  };
  std::vector<bool> made(outputs_.size());
  for (size_t output = 0; output < made.size(); ++output)
    made[output] = std::ranges::any_of(outputs_[output].lines, touches, &TracedLine::source);
  std::optional<Range> span;
  for (size_t index = 0; index < runs_.size(); ++index) {
    const Run& run = runs_[index];
    const bool is_output = run.buffer >= files_.size();
    if (is_output ? !made[run.buffer - files_.size()] : !touches({run.buffer, run.source})) continue;
    Range own = run_range(index);
    if (!is_output && run.copied) {
      own.begin += std::max(place.range.begin, run.source.begin) - run.source.begin;
      own.end -= run.source.end - std::min(place.range.end, run.source.end);
    }
    span = {span.value_or(own).begin, own.end};
  }
  return span.value_or(Range());
}

std::optional<uint32_t> SourceMap::only_copy_of(FileRange place) const {
  std::optional<uint32_t> begin;
  for (const Run& run : runs_) {
    if (run.buffer != place.file || run.source.end < place.range.begin || run.source.begin > place.range.end)
      continue;
    if (begin || !run.copied || run.macro || run.source.begin >= place.range.begin ||
        run.source.end <= place.range.end)
      return {};
    begin = run.begin + place.range.begin - run.source.begin;
  }
  return begin;
}

void SourceMap::take_over(const SourceMap& earlier, uint32_t file, LineChange change, LineChange expanded) {
  text_.assign(earlier.text_, 0, expanded.before.begin)
      .append(slice(files_[file].text, change.after))
      .append(earlier.text_, expanded.before.end);
  runs_ = earlier.runs_;
  for (Run& run : runs_) {
    if (run.begin > expanded.before.begin) run.begin += change.growth();
    if (run.buffer == file) change.move(run.source);
  }
  const auto move = [&](FileRange& place) {
    if (place.file == file) change.move(place.range);
  };
  outputs_ = earlier.outputs_;
  for (Output& output : outputs_) {
    move(output.script);
    for (TracedLine& line : output.lines) move(line.source);
  }
}

}  // namespace warpsmith
