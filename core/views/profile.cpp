#include "core/views/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/views/profile_match.hpp"
#include "core/views/stall_causes.hpp"

namespace warpsmith {
namespace {

using Tables = std::vector<const ProfileTable*>;

Tables tables_for(const KernelAnalysis& analysis, std::span<const ProfileTable> profile) {
  const std::string& symbol = analysis.kernel().name;
  Tables found;
  std::optional<CodeDifference> difference;  // from the table that agrees for longest
  for (const ProfileTable& table : profile) {
    if (!names_kernel(table, symbol)) continue;
    std::optional<CodeDifference> own = code_difference(table, analysis);
    if (!own) {
      found.push_back(&table);
    } else if (!difference || own->instruction > difference->instruction) {
      difference = std::move(own);
    }
  }
  if (!found.empty()) return found;
  const std::string name = symbol.empty() ? "the kernel" : demangle(symbol);
  if (!difference)
    throw Error(fmt::format("the profile does not hold {}; it has:{}", name, profiled_kernels(profile)));
  throw Error(
      fmt::format("the profile of {} was measured on other code: {}. Give the binary that was profiled, "
                  "or profile this one",
                  name, difference->text));
}

void add_stall(Samples& samples, const std::string& reason, uint64_t count) {
  if (count == 0) return;
  const auto found = std::ranges::find(samples.stalls, reason, &StallCount::reason);
  (found == samples.stalls.end() ? samples.stalls.emplace_back(StallCount{reason}) : *found).samples += count;
}

InstructionProfile instruction_profile(const Tables& tables, size_t index) {
  InstructionProfile own;
  ProfileRow sum;
  uint64_t counted_launches = 0;
  for (const ProfileTable* table : tables) {
    if (index >= table->rows.size()) continue;
    const ProfileRow& row = table->rows[index];
    std::ranges::transform(sum.counts, row.counts, sum.counts.begin(), std::plus());
    for (size_t reason = 0; reason < row.stalls.size(); ++reason)
      add_stall(own.samples, table->reasons[reason], row.stalls[reason]);
    if (table->has_executed) counted_launches += table->launches;
  }
  const auto excess = [&](ProfileCount real, ProfileCount ideal) -> std::optional<double> {
    if (sum[real] == 0 || sum[ideal] == 0) return {};
    return static_cast<double>(sum[real]) / static_cast<double>(sum[ideal]);
  };
  own.samples.count = own.samples.caused = sum[ProfileCount::samples];
  rank_stalls(own.samples);
  if (counted_launches > 0) own.executed = sum[ProfileCount::executed] / counted_launches;
  own.shared_excess = excess(ProfileCount::shared_passes, ProfileCount::ideal_passes);
  own.global_excess = excess(ProfileCount::sectors, ProfileCount::ideal_sectors);
  return own;
}

std::vector<LineProfile> line_profiles(const std::vector<InstructionProfile>& instructions) {
  std::map<SourceLine, LineProfile> by_line;
  for (uint32_t index = 0; index < instructions.size(); ++index) {
    const InstructionProfile& own = instructions[index];
    if (own.line.line == 0 || (own.samples.count == 0 && own.samples.caused == 0)) continue;
    LineProfile& line = by_line.try_emplace(own.line, LineProfile{own.line, index}).first->second;
    if (own.samples.count > instructions[line.instruction].samples.count) line.instruction = index;
    add_samples(line.samples, own.samples);
  }
  std::vector<LineProfile> lines;
  lines.reserve(by_line.size());
  for (auto& [place, line] : by_line) rank_stalls(lines.emplace_back(std::move(line)).samples);
  std::ranges::stable_sort(lines, std::greater(),
                           [](const LineProfile& line) { return line.samples.caused; });
  return lines;
}

// An unrolled loop has the same stall many times.
std::vector<TracedStall> grouped_stalls(const std::vector<InstructionProfile>& instructions) {
  std::vector<TracedStall> all;
  for (const InstructionProfile& own : instructions)
    all.insert(all.end(), own.traced.begin(), own.traced.end());
  std::ranges::stable_sort(all, std::greater(), &TracedStall::samples);
  using Site = std::pair<SourceLine, uint32_t>;
  const auto site = [&](uint32_t index) {
    return Site(instructions[index].line, instructions[index].line.line == 0 ? index : 0);
  };
  std::map<std::tuple<Site, Site, std::string_view>, size_t> groups;
  std::vector<TracedStall> grouped;
  for (const TracedStall& stall : all) {
    const auto [group, added] =
        groups.try_emplace({site(stall.waiter), site(stall.cause), stall.reason}, grouped.size());
    if (added) {
      grouped.push_back(stall);
    } else {
      grouped[group->second].samples += stall.samples;
    }
  }
  std::ranges::stable_sort(grouped, std::greater(), &TracedStall::samples);
  return grouped;
}

}  // namespace

void add_samples(Samples& sum, const Samples& part) {
  sum.count += part.count;
  sum.caused += part.caused;
  for (const StallCount& stall : part.stalls) add_stall(sum, stall.reason, stall.samples);
}

// Ties go by name, so that the order of the columns does not show.
void rank_stalls(Samples& samples) {
  std::ranges::sort(samples.stalls, [](const StallCount& a, const StallCount& b) {
    return std::tie(b.samples, a.reason) < std::tie(a.samples, b.reason);
  });
}

KernelProfile profile_of(const KernelAnalysis& analysis, std::span<const ProfileTable> profile) {
  const Tables tables = tables_for(analysis, profile);
  KernelProfile result;
  for (const ProfileTable* table : tables) result.launches += table->launches;
  for (const SourceLine& line : user_lines(analysis.kernel()))
    result.instructions.emplace_back(instruction_profile(tables, result.instructions.size())).line = line;
  trace_stalls(analysis, result.instructions);
  for (const InstructionProfile& own : result.instructions) {
    add_samples(result.samples, own.samples);
    if (own.executed) result.executed = result.executed.value_or(0) + *own.executed;
  }
  rank_stalls(result.samples);
  result.lines = line_profiles(result.instructions);
  result.traced = grouped_stalls(result.instructions);
  return result;
}

std::string profiled_kernels(std::span<const ProfileTable> profile) {
  constexpr size_t most_named = 10;
  std::set<std::string_view> names;
  for (const ProfileTable& table : profile) {
    if (names.size() < most_named) names.insert(table.kernel);
  }
  return fmt::format("\n  {}", fmt::join(names, "\n  "));
}

std::string stall_summary(const Samples& samples) {
  constexpr size_t most_reasons = 3;
  constexpr uint64_t least_part = 20;  // one in so many
  std::vector<std::string> parts;
  for (const StallCount& stall : samples.stalls) {
    if (parts.size() == most_reasons || (!parts.empty() && stall.samples * least_part < samples.count)) break;
    parts.push_back(
        fmt::format("{} {}", stall.reason,
                    percent_text(static_cast<double>(stall.samples), static_cast<double>(samples.count))));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string percent_text(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  return fmt::format("{:.{}f}%", percent, percent >= 0.05 && percent < 0.95 ? 1 : 0);
}

}  // namespace warpsmith
