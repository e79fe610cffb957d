// exposed-load: a load that a warp waits for before it issues the next one of the same array.
#include "core/analysis/flow.hpp"
#include "core/cost/findings.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

constexpr double fewest_repeats = 3;

struct AwaitedLoad {
  uint32_t instruction = 0;
  bool alone = true;  // else it is one of several that fetch a tile
  bool after_store = false;
  bool after_barrier = false;
};

class BatchFinder {
 public:
  explicit BatchFinder(const TracedLaunch& evidence)
      : evidence_(evidence), arch_(evidence.analysis.kernel().arch) {}

  // A batch is the loads that are on their way when the first of them is awaited.
  std::vector<AwaitedLoad> find() {
    auto access = evidence_.trace.accesses.begin();
    for (uint32_t index = 0; index < evidence_.operations.size(); ++index) {
      if (evidence_.trace.instructions[index].executed == 0) continue;
      const Instruction& instruction = evidence_.analysis[index];
      if ((scoreboard_waits(arch_, instruction).mask & scoreboards_) != 0) close_batch();
      if (has_trait(arch_, instruction, Trait::barrier)) mark(index, &AwaitedLoad::after_barrier);
      for (; access != evidence_.trace.accesses.end() && access->instruction <= index; ++access) {
        if (access->space == MemorySpace::global) add(*access);
      }
    }
    close_batch();
    std::erase_if(awaited_, [&](const AwaitedLoad& load) {
      return !load.alone && !(load.after_barrier && in_loop(load.instruction));
    });
    return std::move(awaited_);
  }

 private:
  void add(const AccessTrace& access) {
    const Instruction& instruction = evidence_.analysis[access.instruction];
    if (evidence_.operations[access.instruction].memory->effect != Effect::load)
      return mark(access.instruction, &AwaitedLoad::after_store);
    if (instruction.control.write_scoreboard == Control::no_scoreboard &&
        evidence_.operations[access.instruction].result_count == 0)
      return;
    batch_.push_back(&access);
    scoreboards_ |= scoreboard_bit(instruction.control.write_scoreboard);
  }

  // The store or barrier stands between the last loads of its loop and their next turn.
  void mark(uint32_t index, bool AwaitedLoad::* cause) {
    const FlowGraph& flow = evidence_.analysis.flow();
    const auto loop_of = [&](uint32_t at) { return flow.blocks[flow.block_of[at]].loop; };
    for (size_t at = awaited_.size(); at-- > awaited_.size() - std::min<size_t>(awaited_.size(), 64);) {
      if (loop_of(awaited_[at].instruction) == loop_of(index)) awaited_[at].*cause = true;
    }
  }

  bool in_loop(uint32_t index) const {
    return evidence_.analysis.flow().blocks[evidence_.analysis.flow().block_of[index]].loop >= 0;
  }

  void close_batch() {
    std::map<int, int> by_region;
    for (const AccessTrace* access : batch_) ++by_region[access->region];
    const bool lone = std::ranges::all_of(by_region, [](const auto& entry) { return entry.second == 1; });
    for (const AccessTrace* access : batch_) {
      const bool waits_on_purpose =
          has_trait(arch_, evidence_.analysis[access->instruction], Trait::is_volatile);
      if (!access->unknown && !waits_on_purpose) awaited_.push_back({access->instruction, lone});
    }
    batch_.clear();
    scoreboards_ = 0;
  }

  const TracedLaunch& evidence_;
  Arch arch_;
  std::vector<const AccessTrace*> batch_;
  uint8_t scoreboards_ = 0;
  std::vector<AwaitedLoad> awaited_;
};

// Without aliasing, what a loop stores to one place again and again is stored once.
void keep_sums_in_registers(Workload& load) {
  for (InstructionWork& work : load.instructions) {
    const bool stores = work.kind->effect == Effect::store && work.region >= 0 && work.region != local_region;
    if (stores && work.bytes > 2 * load.footprints[work.region][1])
      scale_work(work, load.footprints[work.region][1] / work.bytes);
  }
}

}  // namespace

void find_exposed_loads(const TracedLaunch& evidence, Suspects& out) {
  ByLine<AwaitedLoad> groups;
  const std::vector<AwaitedLoad> all = BatchFinder(evidence).find();
  for (const AwaitedLoad& load : all) groups[evidence.group_of(load.instruction)].push_back(load);
  const FlowGraph& flow = evidence.analysis.flow();
  const auto loop_of = [&](const AwaitedLoad& load) {
    return flow.blocks[flow.block_of[load.instruction]].loop;
  };
  // More loads on their way need more registers, which a full multiprocessor pays for with warps.
  const double resident = blocks_at_once(*evidence.load.gpu, evidence.load.blocks, evidence.occupancy) *
                          evidence.load.block_warps;
  const double loads_together = 4 * resident >= 3 * evidence.occupancy.most_warps ? 2 : 4;
  std::map<int, Suspect> by_loop;
  for (const auto& [line, loads] : groups) {
    std::map<int, double> by_region;
    for (const AwaitedLoad& load : loads)
      by_region[evidence.load.instructions[load.instruction].region] +=
          evidence.trace.instructions[load.instruction].longest;
    const double repeats =
        std::ranges::max_element(by_region, {}, &std::pair<const int, double>::second)->second /
        evidence.load.blocks;
    if (repeats < fewest_repeats) continue;
    const AwaitedLoad& main = *std::ranges::max_element(loads, {}, [&](const AwaitedLoad& load) {
      return evidence.trace.instructions[load.instruction].longest;
    });
    double size = 0;
    for (const AwaitedLoad& load : loads) size += evidence.load.instructions[load.instruction].dram_sectors;
    // The cure overlaps all the loads of the loop, so its other lines need no finding of their own.
    if (by_loop.contains(loop_of(main)) && by_loop[loop_of(main)].size >= size) continue;
    std::vector<uint32_t> overlapped;
    for (const AwaitedLoad& load : all) {
      if (loop_of(load) == loop_of(main) || evidence.group_of(load.instruction) == line)
        overlapped.push_back(load.instruction);
    }
    // The compiler moves no load across a branch, so in such a loop only a few can be made to overlap.
    const bool branches =
        loop_of(main) >= 0 && flow.loops[loop_of(main)].blocks.size() > 2 && !main.after_barrier;
    const bool aliased = main.after_store && !main.after_barrier &&
                         !evidence.analysis[main.instruction].has_modifier("CONSTANT");
    by_loop[loop_of(main)] = {
        "exposed-load",
        main.instruction,
        std::string("A warp waits for each of these loads before it starts the next") +
            (aliased ? ", because the store between them might change what they read" : ""),
        aliased ? "add __restrict__ to the pointers, or load several values before the first store"
        : main.after_barrier ? "load the next tile while this one is in use (in Triton, raise num_stages)"
                             : "unroll the loop, so that several loads are on their way at once",
        size,
        [overlapped, aliased,
         factor = 1 / std::min(branches ? 0.75 * loads_together : loads_together, repeats)](Workload& load) {
          for (const uint32_t index : overlapped) load.instructions[index].latency_factor = factor;
          if (aliased) keep_sums_in_registers(load);
        },
        1.05};
  }
  for (auto& [loop, suspect] : by_loop) out.push_back(std::move(suspect));
}

}  // namespace warpsmith
