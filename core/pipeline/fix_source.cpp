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

Round plan_round(const Source& source, const Build& build, FixReach reach, bool guess) {
  Round round;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> first_wanted_at;
  const auto in_reach = [&](uint32_t file) { return file == 0 || reach == FixReach::includes; };
  for (size_t index = 0; index < build.kernels.size(); ++index) {
    // A kernel whose hazards are all allowed by comments is as its author wants it.
    if (!build.has_hazard[index]) continue;
    const KernelFix fix = fix_hazards(*build.kernels[index]->analysis);
    std::set<uint32_t> edited_lines;
    for (const TextEdit& edit : fix.edits) {
      if (source.expansion() == nullptr) {
        round.edits.push_back({0, edit});
        continue;
      }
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

// Moves each change to the start of the line of `before` that became its line of `after`.
void trace_back(const Source& before, const Source& after, std::vector<Finding>& changes) {
  struct Edited {
    Range now;
    uint32_t former_begin = 0, former_end = 0;
  };
  std::map<uint32_t, std::vector<Edited>> by_file;
  for (Finding& change : changes) {
    const std::string_view text = after.files()[change.file].text;
    const auto [entry, is_new] = by_file.try_emplace(change.file, 1);
    std::vector<Edited>& runs = entry->second;
    std::vector<FileEdit> back;
    if (is_new) add_line_edits(0, text, before.files()[change.file].text, back);
    for (const auto& [file, edit] : back) {
      const uint32_t begin = runs.back().former_end + edit.range.begin - runs.back().now.end;
      runs.push_back({edit.range, begin, static_cast<uint32_t>(begin + edit.text.size())});
    }
    Range& range = change.diagnostic.place.range;
    const uint32_t start = line_around(text, range.begin).begin;
    const Edited& run =
        std::ranges::upper_bound(runs, start, {}, [](const Edited& own) { return own.now.begin; })[-1];
    range.begin = range.end = start < run.now.end ? run.former_begin : run.former_end + start - run.now.end;
  }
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
    std::vector<Finding> added = current.locate(std::move(round.changes));
    if (edited) trace_back(source, current, added);
    std::ranges::move(added, std::back_inserter(changes));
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

SourceFix fix_source(const Source& source, const Build& build, const BuildOptions& options, FixReach reach) {
  Round round = plan_round(source, build, reach, true);
  if (!round.certain) {
    if (auto fixed = fix_by_trial(source, build, std::move(round), options, reach)) return std::move(*fixed);
    round = plan_round(source, build, reach, false);
  }
  return {std::move(round.edits), source.locate(std::move(round.changes))};
}

}  // namespace warpsmith
