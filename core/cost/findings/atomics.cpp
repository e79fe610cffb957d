// contended-atomic: many atomics on few addresses, which take turns.
#include <fmt/format.h>

#include <cmath>

#include "core/analysis/flow.hpp"
#include "core/cost/findings.hpp"

namespace warpsmith {

void find_contended_atomics(const TracedLaunch& evidence, Suspects& out) {
  // Enough of them on each address that combining them first is worth the trouble.
  constexpr double crowded = 256;
  ByLine<const AccessTrace*> groups;
  for (const AccessTrace& access : evidence.trace.accesses) {
    if (access.repeats == 0) continue;
    const bool contended =
        access.space == MemorySpace::shared
            ? access.repeats > 1.5 * access.requests &&
                  (!access.unknown || access.most - access.least < line_bytes / 2)
            : access.lanes * access.worst.bytes >= crowded * evidence.load.footprints[access.region][1] ||
                  access.repeats > 4 * access.requests;
    if (contended) groups[evidence.group_of(access.instruction)].push_back(&access);
  }
  for (const auto& [line, sites] : groups) {
    const AccessTrace& main = **std::ranges::max_element(sites, {}, &AccessTrace::repeats);
    double operations = 0;
    for (const AccessTrace* site : sites) operations += site->lanes;
    const bool shared = main.space == MemorySpace::shared;
    const double addresses = std::ceil(evidence.load.footprints[main.region][1] / main.worst.bytes);
    // Where each thread of a block has an address of its own, a block has to take over the work of several.
    const double one_each =
        addresses * evidence.load.blocks >= operations / 2 && addresses > 4 ? 1.0 / 16 : 1;
    // One for each warp in shared memory, and one for each block in global memory.
    const double kept = shared ? main.requests / main.repeats
                               : std::min({1.0, addresses * evidence.load.blocks / operations, one_each});
    if (kept > 0.5) continue;
    out.push_back(
        {"contended-atomic", main.instruction,
         shared ? fmt::format("{} of a warp update the same word of shared memory, one after the other",
                              amount(main.repeats / main.requests, "lane"))
                : fmt::format("About {:.2g} atomics fall on {}, and those on one address take turns",
                              operations, amount(addresses, "address")),
         shared          ? "combine the lanes' values first, with __shfl_down_sync or __reduce_add_sync"
         : one_each < 1  ? "let each block add up more of the data, and launch fewer blocks"
         : addresses > 4 ? "collect them in shared memory, and add each block's totals once"
                         : "reduce within the warp and the block first, and let one thread do the atomic",
         operations,
         [sites, kept, shared, &evidence](Workload& load) {
           for (const AccessTrace* site : sites) {
             if (const int loop = retry_loop(evidence.analysis, site->instruction); loop >= 0) {
               for_each_in_loop(evidence.analysis.flow(), loop, [&](uint32_t index) {
                 InstructionWork& tried = load.instructions[index];
                 if (tried.executed > 0)
                   scale_work(tried, evidence.trace.instructions[index].executed / tried.executed);
               });
             }
             InstructionWork& work = load.instructions[site->instruction];
             const double executed = work.executed, critical = work.critical;
             scale_work(work, kept);
             work.executed = executed;
             work.critical = critical;
             if (!shared) work.l1_cycles += 2 * executed;
           }
         },
         one_each < 1 ? 1.2 : 1.02});
  }
}

}  // namespace warpsmith
