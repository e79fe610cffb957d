// What a register holds, and where the lanes of a memory access fall.
#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/cost/findings.hpp"
#include "core/values/assumed_launch.hpp"
#include "core/values/formula.hpp"
#include "server/ide/hover_text.hpp"
#include "server/ide/markdown.hpp"

namespace warpsmith::ide {
namespace {

constexpr uint64_t hover_work = 150'000;

std::string formula_text(const Cursor& cursor, const Formula& formula) {
  std::string text = (formula.high ? "the upper word of " : "") + as_code(formula.text);
  for (const Unknown& unknown : formula.unknowns) {
    if (unknown.instructions.empty()) continue;
    static constexpr std::array meanings{"counts, from 0, the iterations of the loop at", "is loaded by",
                                         "is computed by", "comes from"};
    text += fmt::format("\n- {} {} {}", as_code(unknown.name), meanings[static_cast<size_t>(unknown.kind)],
                        cite(cursor, unknown.instructions));
  }
  return text;
}

struct SampledAccesses {
  std::vector<AccessTrace> accesses;
  std::vector<std::string> assumptions;
};

const SampledAccesses& sampled_accesses(const KernelAnalysis& analysis) {
  return analysis.derived([&] {
    AssumedLaunch assumed = complete_launch(analysis, {.grid = Dimensions{1, 1, 1}});
    return SampledAccesses{
        trace_launch(analysis, Environment(analysis.kernel(), assumed.launch), {.work = hover_work}).accesses,
        std::move(assumed.assumptions)};
  });
}

// Four rows of eight lanes. Sectors are numbered from the lowest.
std::string lane_table(const AccessTrace& access) {
  const LanePattern& pattern = access.worst;
  const bool shared = access.space == MemorySpace::shared;
  const uint64_t first_sector = sectors_of(pattern)[0];
  std::array<std::string, warp_size> cells;
  cells.fill("-");
  for_each_lane(pattern.lanes, [&](int lane) {
    const uint64_t address = pattern.addresses[lane];
    cells[lane] =
        std::to_string(shared ? address / bank_bytes % shared_banks : address / sector_bytes - first_sector);
  });
  const size_t width = std::ranges::max_element(cells, {}, &std::string::size)->size();
  std::string text = fmt::format("```text\nlanes  {}",
                                 shared ? (pattern.bytes > bank_bytes ? "first bank" : "bank") : "sector");
  for (int lane = 0; lane < warp_size; ++lane) {
    if (lane % 8 == 0) text += fmt::format("\n{:>2}-{:<2} ", lane, lane + 7);
    text += fmt::format(" {:>{}}", cells[lane], width);
  }
  return text + "\n```";
}

std::string pattern_text(const AccessTrace& access, const SampledAccesses& sampled) {
  const bool shared = access.space == MemorySpace::shared;
  std::string text = shared ? "**Banks**: " : "**Sectors**: ";
  if (access.unknown)
    return text + "unknown, as the address depends on loaded data or on a value that is not followed.";
  const auto [units, ideal] = access.worst_cost;
  text += amount(units, shared ? "pass" : "sector");
  text += units == ideal ? ", the least possible." : fmt::format(", where {} would do.", ideal);
  if (const std::optional<int64_t> stride = access.worst.stride())
    text += *stride == 0
                ? " The lanes share an address."
                : fmt::format(" The lanes are {} apart.", amount(static_cast<double>(*stride), "byte"));
  text += "\n\n" + lane_table(access) + "\n\nThis is the worst request of the first block";
  return text + (sampled.assumptions.empty()
                     ? "."
                     : ", assuming " + as_prose(join_words(sampled.assumptions, "and")) + '.');
}

}  // namespace

std::string value_text(const Cursor& cursor, const Access& access) {
  if (cursor.view.built().partial) return {};
  const std::optional<Formula> formula =
      formula_of(cursor.analysis(), cursor.indexes[0], location_of(cursor.kernel(), access), access.write);
  return formula ? (access.write ? "\n\n**Becomes** " : "\n\n**Holds** ") + formula_text(cursor, *formula)
                 : "";
}

std::string lanes_text(const Cursor& cursor) {
  const KernelAnalysis& analysis = cursor.analysis();
  const uint32_t index = cursor.indexes[0];
  const Operation operation =
      decode_operation(cursor.kernel().arch, analysis[index], analysis.accesses()[index]);
  if (!operation.memory || cursor.view.built().partial) return {};
  std::string text;
  for (const Address& address : operation.memory->addresses) {
    if (const std::optional<Formula> formula = formula_of(analysis, index, address))
      text += "**Address**: " + formula_text(cursor, *formula) + "\n\n";
  }
  const SampledAccesses& sampled = sampled_accesses(analysis);
  for (const AccessTrace& access :
       std::ranges::equal_range(sampled.accesses, index, {}, &AccessTrace::instruction)) {
    if (access.space != MemorySpace::local) text += pattern_text(access, sampled) + "\n\n";
  }
  return text;
}

}  // namespace warpsmith::ide
