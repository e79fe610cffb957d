#include "core/cost/findings.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/cost/launch_time.hpp"
#include "core/cubin/resources.hpp"

namespace warpsmith {
namespace {

// Each suspect costs a pass over the kernel, and this many instructions may be passed over in all.
constexpr size_t instructions_to_pass = 120'000, fewest_suspects = 8;

std::string gain_text(double speedup) {
  if (speedup < 1.5) return fmt::format("To be about {:.0f}% faster", 100 * (speedup - 1));
  return fmt::format("To be about {:.{}f} times as fast", speedup, speedup < 10 ? 1 : 0);
}

struct Remedy {
  std::string_view code, text;
};

// Triton's authors choose tiles and options, not threads. Other remedies suit them as they are.
constexpr Remedy triton_remedies[] = {
    {"uncoalesced-access", "let the block's last axis run along the dimension whose stride is 1"},
    {"narrow-access",
     "let Triton see that pointers, strides and the mask's bound are multiples of 16, as with "
     "tl.multiple_of, and give each warp at least 512 bytes"},
    {"shared-bank-conflict",
     "try another shape of tile or another num_warps, or avoid the transpose or change of layout"},
    {"register-spill", "use smaller tiles, or raise num_warps"},
    {"double-precision", "convert to tl.float32, unless the precision is needed"}};

std::string_view remedy_for(const Suspect& suspect, const TracedLaunch& evidence) {
  const auto own = std::ranges::find(triton_remedies, suspect.code, &Remedy::code);
  // Numba has Python lines too, but leaves the block's size to the launch.
  const bool is_triton = evidence.lines[suspect.instruction].file.ends_with(".py") &&
                         stated_resources(evidence.analysis.kernel()).required_block;
  return is_triton && own != std::end(triton_remedies) ? own->text : suspect.remedy;
}

}  // namespace

std::pair<SourceLine, int> TracedLaunch::group_of(uint32_t instruction) const {
  const FlowGraph& flow = analysis.flow();
  // PTX is unrolled already, so each of its lines alone would gain too little.
  if (lines[instruction].line != 0 && !lines[instruction].file.ends_with(".ptx"))
    return {lines[instruction], -1};
  return {{}, flow.blocks[flow.block_of[instruction]].loop};
}

const AccessTrace& TracedLaunch::in_other_launch(const AccessTrace& access) const {
  const auto same = std::ranges::equal_range((other != nullptr ? *other : trace).accesses, access.instruction,
                                             {}, &AccessTrace::instruction);
  const auto found = std::ranges::find(same, access.space, &AccessTrace::space);
  return found == same.end() ? access : *found;
}

std::string amount(double count, std::string_view noun) {
  const bool whole = count >= 10 || std::abs(count - std::round(count)) < 0.05;
  const std::string_view ending = whole && std::round(count) == 1 ? "" : noun.ends_with('s') ? "es" : "s";
  return fmt::format("{:.{}f} {}{}", count, whole ? 0 : 1, noun, ending);
}

std::vector<CostFinding> rank_findings(const TracedLaunch& evidence, double cycles) {
  Suspects suspects;
  for (const auto search :
       {find_wasteful_accesses, find_exposed_loads, find_contended_atomics, find_local_traffic,
        find_slow_arithmetic, find_divergence, find_low_occupancy, find_register_conflicts}) {
    throw_if_cancelled();
    search(evidence, suspects);
  }

  // Sizes compare only within a code, so the largest of each code go first.
  std::ranges::stable_sort(suspects, std::greater(), &Suspect::size);
  std::map<std::string_view, int> seen;
  std::vector<std::pair<int, const Suspect*>> order;
  for (const Suspect& suspect : suspects) order.emplace_back(seen[suspect.code]++, &suspect);
  std::ranges::stable_sort(order, {}, &std::pair<int, const Suspect*>::first);
  order.resize(
      std::min(order.size(), std::max(fewest_suspects, instructions_to_pass / evidence.operations.size())));

  std::vector<CostFinding> findings;
  Workload cured;
  for (const auto& [place, suspect] : order) {
    cured = evidence.load;
    suspect->cure(cured);
    const double speedup = cycles / estimate_time(cured).cycles;
    if (speedup < suspect->least_gain) continue;
    findings.push_back(
        {suspect->code, suspect->instruction, evidence.lines[suspect->instruction], speedup,
         fmt::format("{}. {}, {}.", suspect->problem, gain_text(speedup), remedy_for(*suspect, evidence))});
  }
  std::ranges::stable_sort(findings, std::greater(), &CostFinding::speedup);
  std::set<std::pair<std::string_view, SourceLine>> said;
  std::erase_if(findings, [&](const CostFinding& own) {
    return own.line.line != 0 && !said.emplace(own.code, own.line).second;
  });
  return findings;
}

}  // namespace warpsmith
