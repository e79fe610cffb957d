#include "core/expand/workspace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/cancellation.hpp"
#include "core/base/line_index.hpp"

namespace warpsmith {

Workspace::Workspace(Expansion& expansion, SourceFile source) : expansion_(expansion) {
  add_file(std::move(source));
}

uint32_t Workspace::add_file(SourceFile file) {
  expansion_.map.files_.push_back(std::move(file));
  return static_cast<uint32_t>(map().files_.size() - 1);
}

uint32_t Workspace::add_output(FileRange script, std::vector<TracedLine> lines) {
  expansion_.map.outputs_.push_back({script, std::move(lines)});
  return static_cast<uint32_t>(map().files_.size() + map().outputs_.size() - 1);
}

void Workspace::blank(Range range) {
  char* text = expansion_.map.text_.data();
  std::replace_if(text + range.begin, text + range.end, [](char c) { return c != '\n'; }, ' ');
}

Diagnostic& Workspace::report(Severity severity, std::string_view code, FileRange location,
                              std::string message) {
  // A template that is wrong is wrong on every line that it makes.
  constexpr size_t most = 200;
  std::vector<ExpandDiagnostic>& all = expansion_.diagnostics;
  const auto is_repeat = [&](const ExpandDiagnostic& other) {
    return other.diagnostic.code == code && FileRange{other.file, other.diagnostic.place.range} == location;
  };
  const auto alike = [&](const ExpandDiagnostic& other) { return other.diagnostic.code == code; };
  if (std::ranges::any_of(all, is_repeat) || std::ranges::count_if(all, alike) == most) {
    return unreported_ = {};
  }
  all.push_back({location.file, {severity, code, {location.range}, std::move(message)}});
  return all.back().diagnostic;
}

Diagnostic& Workspace::report(Severity severity, std::string_view code, Range range, std::string message) {
  const SourceOrigin origin = map().origin(range);
  Diagnostic& diagnostic = report(severity, code, origin.location, std::move(message));
  if (&diagnostic != &unreported_) expansion_.diagnostics.back().generated = origin.generated;
  return diagnostic;
}

void Workspace::give_up(std::string_view code, FileRange location, std::string message) {
  report(Severity::error, code, location, std::move(message));
  expansion_.complete = false;
}

void Rewriter::append(SourceMap::Run run, std::string_view text) {
  throw_if_cancelled();
  if (text.empty()) return;
  if (text_.size() + text.size() > map_.files_[0].text.size() + max_growth) {
    const size_t files = map_.files_.size();
    throw PastLimit{"expansion-limit",
                    run.buffer < files ? FileRange{run.buffer, {run.source.begin, run.source.begin}}
                                       : map_.outputs_[run.buffer - files].script,
                    fmt::format("the expansion adds more than {} MB of text", max_growth >> 20)};
  }
  run.begin = size();
  runs_.push_back(run);
  text_ += text;
}

void Rewriter::remove(Range range) {
  copy({position_, range.begin});
  position_ = range.end;
}

void Rewriter::copy(Range range, bool macro) {
  for (size_t index = range.empty() ? 0 : map_.run_at(range.begin); !range.empty(); ++index) {
    SourceMap::Run run = map_.runs_[index];
    const Range part{range.begin, std::min(range.end, map_.run_range(index).end)};
    if (run.copied) {
      run.source.begin += part.begin - run.begin;
      run.source.end = run.source.begin + part.size();
    }
    run.macro |= macro;
    append(run, slice(map_.text_, part));
    range.begin = part.end;
  }
}

void Rewriter::substitute(Range range, std::string_view text, bool macro) {
  SourceMap::Run run = map_.runs_[map_.run_at(range.begin)];
  const SourceMap::Run& last = map_.runs_[map_.run_at(range.end - 1)];
  if (run.copied) run.source.begin += range.begin - run.begin;
  const uint32_t end = last.copied ? last.source.begin + range.end - last.begin : last.source.end;
  if (last.buffer == run.buffer && end > run.source.begin) run.source.end = end;
  run.copied = false;
  run.macro |= macro;
  append(run, text);
}

void Rewriter::insert(uint32_t buffer, std::string_view text, Range range) {
  append({.buffer = buffer, .source = range}, slice(text, range));
}

void Rewriter::finish() {
  copy({position_, static_cast<uint32_t>(map_.text_.size())});
  map_.text_ = std::move(text_);
  map_.runs_ = std::move(runs_);
}

}  // namespace warpsmith
