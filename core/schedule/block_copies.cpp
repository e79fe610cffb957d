#include "core/schedule/block_copies.hpp"

#include <map>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/schedule/insert_lines.hpp"
#include "core/schedule/webs.hpp"

namespace warpsmith {
namespace {

// A reader that comes sooner after the copy would have to wait for it.
constexpr int copy_latency = 4;

// The reads of a variable in one block, with no write between them. The copy follows the first, which has
// waited for the value anyway.
struct Run {
  int variable = 0;
  uint32_t first = 0;
  int first_cycle = 0;
  std::vector<Mention> readers;  // that would take the copy
  int conflicts = 0;             // among those

  uint32_t last() const { return readers.back().instruction; }
};

std::vector<Run> find_runs(const KernelAnalysis& analysis, const Kernel& named, const AccessTable& accesses,
                           const Block& block) {
  std::vector<Run> runs;
  std::map<int, size_t> open;
  int cycle = 0;
  for (uint32_t index = block.begin; index < block.end; cycle += analysis[index++].control.stall) {
    const BankUse& banks = analysis.banks()[index];
    const BankSources sources = bank_sources(named, named.instructions[index], accesses[index]);
    for (const Access& access : accesses[index]) {
      if (access.variable < 0) continue;
      if (access.write) {
        open.erase(open.lower_bound(access.variable), open.lower_bound(access.variable + access.count));
        continue;
      }
      if (access.count > 1 || sources.empty()) continue;
      const auto [found, fresh] = open.emplace(access.variable, runs.size());
      if (fresh) runs.push_back({access.variable, index, cycle});
      Run& run = runs[found->second];
      if (cycle - run.first_cycle <= copy_latency) continue;
      const bool conflicts =
          banks.cost.avoidable() != 0 && bank_of(named.arch, access.first.number) == banks.cost.bank;
      run.conflicts += conflicts && ((banks.cached_operands >> access.operand) & 1) == 0 ? 1 : 0;
      // A vector's member leaves its place altogether, and the allocator chooses anew for all its readers.
      if (conflicts || named.variables[access.variable].vector >= 0) run.readers.push_back({index, access});
    }
  }
  // The copy takes as long as one conflict.
  std::erase_if(runs, [](const Run& run) { return run.conflicts < 2; });
  std::ranges::stable_sort(runs, std::greater{}, &Run::conflicts);
  return runs;
}

}  // namespace

Kernel with_block_copies(const Kernel& kernel) {
  const KernelAnalysis analysis(kernel);
  Kernel named = with_variables(kernel);
  const AccessTable accesses(named);
  NewLines copies;
  std::map<uint32_t, uint32_t> taken;  // the first instruction of each chosen run, by its last
  for (const Block& block : analysis.flow().blocks) {
    for (const Run& run : find_runs(analysis, named, accesses, block)) {
      const auto next = taken.lower_bound(run.first);
      if (next != taken.end() && next->second <= run.last()) continue;
      taken.emplace(run.last(), run.first);
      const int copy = add_variables(named, {.first = former_register(named, run.variable)}, false);
      copies[run.first + 1].push_back(copy_line(named, copy, run.variable));
      for (const auto& [index, access] : run.readers)
        named.instructions[index].operands[access.operand].terms[access.term].variable = copy;
    }
  }
  insert_lines(named, std::move(copies));
  return named;
}

}  // namespace warpsmith
