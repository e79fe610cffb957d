// divergent-branch: code that runs with lanes idle, which other lanes of the block could fill.
#include <fmt/format.h>

#include "core/cost/findings.hpp"

namespace warpsmith {

void find_divergence(const TracedLaunch& evidence, Suspects& out) {
  // Where data decides, the lanes may well agree. A short stretch, or one inside a library function, is not
  // worth a doubt.
  constexpr size_t long_stretch = 48;
  ByLine<uint32_t> groups;
  for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
    const InstructionTrace& traced = evidence.trace.instructions[index];
    if (traced.narrowed_by == no_instruction || traced.executed == 0) continue;
    if (evidence.other != nullptr && evidence.other->instructions[index].narrowed_by == no_instruction)
      continue;
    groups[evidence.group_of(traced.narrowed_by)].push_back(index);
  }
  for (const auto& [line, indexes] : groups) {
    double executed = 0, lanes = 0;
    std::vector<std::pair<uint32_t, double>> kept;
    for (const uint32_t index : indexes) {
      const InstructionTrace& traced = evidence.trace.instructions[index];
      executed += traced.executed;
      lanes += traced.lanes;
      kept.emplace_back(index,
                        std::min(1.0, std::max(traced.lanes / warp_size, traced.busiest) / traced.executed));
    }
    const InstructionTrace& main = evidence.trace.instructions[*std::ranges::max_element(
        indexes, {}, [&](uint32_t index) { return evidence.trace.instructions[index].executed; })];
    const double entries = std::max(evidence.trace.instructions[main.narrowed_by].executed, 1.0);
    const bool one_call = line.first.line != 0 && std::ranges::all_of(indexes, [&](uint32_t index) {
                            return evidence.lines[index] == line.first;
                          });
    if (main.narrowed_by_data && (one_call || executed / entries < long_stretch)) continue;
    if (lanes > 0.8 * warp_size * executed) continue;
    out.push_back({"divergent-branch", main.narrowed_by,
                   main.narrowed_by_data
                       ? "If the data differs between the lanes of a warp, they part here and take turns"
                       : fmt::format("The lanes of a warp part here, and the code that follows runs with "
                                     "{:.2g} of 32 on average",
                                     lanes / executed),
                   main.narrowed_by_data
                       ? "sort or group the data so that a warp goes one way"
                       : "let whole warps go the same way, for instance by testing threadIdx.x / 32",
                   executed, [kept](Workload& load) {
                     for (const auto& [index, share] : kept) {
                       InstructionWork& work = load.instructions[index];
                       // The same data still has to move.
                       work.executed *= share;
                       work.critical *= share;
                       if (work.region < 0) work.l1_cycles *= share;
                     }
                   }});
  }
}

}  // namespace warpsmith
