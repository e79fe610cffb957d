// bank-conflict: sources in one register bank, where they cost a loop time.
#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/cost/findings.hpp"

namespace warpsmith {

void find_register_conflicts(const TracedLaunch& evidence, Suspects& out) {
  const FlowGraph& flow = evidence.analysis.flow();
  std::map<int, std::vector<uint32_t>> by_loop;
  for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
    if (evidence.load.instructions[index].bank_cycles > 0 && evidence.load.instructions[index].executed > 0)
      by_loop[flow.blocks[flow.block_of[index]].loop].push_back(index);
  }
  for (const auto& [loop, indexes] : by_loop) {
    out.push_back({"bank-conflict", indexes[0],
                   fmt::format("Two or three sources lie in one register bank in {}{}",
                               amount(static_cast<double>(indexes.size()), "instruction"),
                               loop < 0 ? "" : " of this loop"),
                   "renumber the registers in the SASS; the source cannot choose them",
                   evidence.load.instructions[indexes[0]].executed * static_cast<double>(indexes.size()),
                   [indexes](Workload& load) {
                     for (const uint32_t index : indexes) load.instructions[index].bank_cycles = 0;
                   }});
  }
}

}  // namespace warpsmith
