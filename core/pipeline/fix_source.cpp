#include "core/pipeline/fix_source.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/sequence_diff.hpp"
#include "core/pipeline/build.hpp"
#include "core/pipeline/carry_edits.hpp"
#include "core/pipeline/fix.hpp"

namespace warpsmith {
namespace {

// The lines that one template makes may each need something else, and a round grants only one of them.
constexpr int max_rounds = 8;

struct Round {
  std::vector<FileEdit> edits;
  Diagnostics changes;
  bool certain = true;  // each edit has exactly the wanted effect
};

bool has_hazard(const Source& source, const Build& build, const Kernel& kernel) {
  // A finding stands for its repeats, which may lie in any kernel.
  return std::ranges::any_of(build.findings, [&](const Finding& finding) {
    const Diagnostic& item = finding.diagnostic;
    if (!item.hazard) return false;
    if (source.expansion() == nullptr) return kernel.range.contains(item.place.range.begin);
    if (item.kernel == kernel.name) return true;
    const auto uses = source.expansion()->map.expanded_offsets(finding.file, item.place.range.begin);
    return finding.repeats != 0 &&
           std::ranges::any_of(uses, [&](uint32_t at) { return kernel.range.contains(at); });
  });
}

Round plan_round(const Source& source, const Build& build, FixReach reach, bool guess) {
  Round round;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> first_wanted_at;
  const auto in_reach = [&](uint32_t file) { return file == 0 || reach == FixReach::includes; };
  for (const auto& built : build.kernels) {
    // A kernel whose hazards are all allowed by comments is as its author wants it.
    if (!has_hazard(source, build, built->kernel)) continue;
    const KernelFix fix = fix_hazards(built->kernel, source.text());
    std::set<uint32_t> edited_lines;
    for (const TextEdit& edit : fix.edits) {
      const bool direct = source.origin(edit.range).editable;
      const std::optional<FileEdit> carried = direct || guess ? carry_edit(source, edit) : std::nullopt;
      if (!carried || !in_reach(carried->file)) continue;
      // A template, or a file that is included twice, is edited for the first of its uses.
      const Range range = carried->edit.range;
      const auto first =
          first_wanted_at.try_emplace({carried->file, range.begin, range.end}, edit.range.begin);
      const bool repeats = first.first->second != edit.range.begin;
      round.certain &= direct && !repeats;
      if (repeats) continue;
      round.edits.push_back(*carried);
      edited_lines.insert(line_around(source.text(), edit.range.begin).begin);
    }
    for (const Note& change : fix.changes) {
      const uint32_t line = line_around(source.text(), change.place.range.begin).begin;
      if (source.expansion() == nullptr || edited_lines.contains(line))
        round.changes.add(Severity::hint, {}, change.place, change.message);
    }
  }
  make_disjoint(round.edits);
  return round;
}

struct Outcome {
  size_t hazards = 0;
  size_t other_errors = 0;
  std::vector<Symbol> mnemonics;  // sorted, since a schedule block may change its order
};

Outcome outcome_of(const Build& build) {
  Outcome outcome;
  for (const Finding& finding : build.findings) {
    const Diagnostic& item = finding.diagnostic;
    if (item.hazard) outcome.hazards += 1 + finding.repeats;
    if (!item.hazard && item.severity == Severity::error) ++outcome.other_errors;
  }
  for (const auto& built : build.kernels) {
    for (const Instruction& instruction : built->kernel.instructions) {
      if (instruction.mnemonic != "NOP") outcome.mnemonics.push_back(instruction.mnemonic);
    }
  }
  std::ranges::sort(outcome.mnemonics, {}, [](Symbol mnemonic) { return mnemonic.id(); });
  return outcome;
}

// One edit for each run of lines that differ.
void add_line_edits(uint32_t file, std::string_view before, std::string_view after,
                    std::vector<FileEdit>& out) {
  struct Lines {
    std::vector<uint32_t> ids;
    std::vector<uint32_t> starts{0};
  };
  std::unordered_map<std::string_view, uint32_t> ids;
  const auto lines_of = [&](std::string_view text) {
    Lines lines;
    while (lines.starts.back() < text.size()) {
      const Range line{lines.starts.back(), next_line_start(text, lines.starts.back())};
      lines.ids.push_back(ids.try_emplace(slice(text, line), ids.size()).first->second);
      lines.starts.push_back(line.end);
    }
    return lines;
  };
  const Lines old = lines_of(before);
  const Lines fresh = lines_of(after);
  std::vector<Match> matches = align(old.ids, fresh.ids);
  matches.push_back({static_cast<uint32_t>(old.ids.size()), static_cast<uint32_t>(fresh.ids.size())});
  Match next;
  for (const Match match : matches) {
    const Range removed{old.starts[next.before], old.starts[match.before]};
    const Range added{fresh.starts[next.after], fresh.starts[match.after]};
    if (!removed.empty() || !added.empty())
      out.push_back({file, {removed, std::string(slice(after, added))}});
    next = {match.before + 1, match.after + 1};
  }
}

// The start of the line of `before` that became the line of `after` with this position.
Range original_line(std::string_view before, std::string_view after, uint32_t position) {
  std::vector<FileEdit> back;
  add_line_edits(0, after, before, back);
  uint32_t start = line_around(after, position).begin;
  int64_t shift = 0;
  for (const auto& [file, edit] : back) {
    if (edit.range.end <= start) {
      shift += static_cast<int64_t>(edit.text.size()) - edit.range.size();
    } else {
      start = std::min(start, edit.range.begin);
    }
  }
  return {static_cast<uint32_t>(start + shift), static_cast<uint32_t>(start + shift)};
}

// Applies rounds, starting with this one, and keeps as many as leave the fewest hazards.
std::optional<SourceFix> fix_by_trial(const Source& source, const Build& build, Round round,
                                      const BuildOptions& options, FixReach reach) {
  const Outcome original = outcome_of(build);
  size_t fewest = original.hazards;
  std::optional<SourceFix> best;
  std::vector<Finding> changes;
  std::unique_ptr<const Source> edited;
  for (int count = 0; count < max_rounds && fewest != 0 && !round.edits.empty(); ++count) {
    const Source& current = edited ? *edited : source;
    for (Finding& change : current.locate(std::move(round.changes))) {
      Range& range = change.diagnostic.place.range;
      if (edited)
        range =
            original_line(source.files()[change.file].text, current.files()[change.file].text, range.begin);
      changes.push_back(std::move(change));
    }
    edited = edited_source(current, round.edits);
    const Build rebuilt = build_source(*edited, options);
    const Outcome outcome = outcome_of(rebuilt);
    if (outcome.other_errors > original.other_errors || outcome.mnemonics != original.mnemonics ||
        edited->files().size() != source.files().size()) {
      break;
    }
    if (outcome.hazards < fewest) {
      fewest = outcome.hazards;
      best = SourceFix{.changes = changes};
      for (uint32_t file = 0; file < source.files().size(); ++file)
        add_line_edits(file, source.files()[file].text, edited->files()[file].text, best->edits);
    }
    round = plan_round(*edited, rebuilt, reach, true);
  }
  return best;
}

}  // namespace

SourceFix fix_source(const Source& source, const BuildOptions& options, FixReach reach) {
  const Build build = build_source(source, options);
  Round round = plan_round(source, build, reach, true);
  if (!round.certain) {
    if (auto fixed = fix_by_trial(source, build, std::move(round), options, reach)) return std::move(*fixed);
    round = plan_round(source, build, reach, false);
  }
  return {std::move(round.edits), source.locate(std::move(round.changes))};
}

}  // namespace warpsmith
