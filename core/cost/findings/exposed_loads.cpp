// exposed-load: a load that a warp waits for before it issues the next one of the same array.
#include "core/analysis/flow.hpp"
#include "core/cost/findings.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

constexpr double loads_together = 4;  // once mended
constexpr double fewest_repeats = 3;

struct LoneLoad {
  uint32_t instruction = 0;
  bool after_store = false;
  bool after_barrier = false;
};

class BatchFinder {
 public:
  explicit BatchFinder(const TracedLaunch& evidence)
      : evidence_(evidence), arch_(evidence.analysis.kernel().arch) {}

  // A batch is the loads that are on their way when the first of them is awaited.
  std::vector<LoneLoad> find() {
    auto access = evidence_.trace.accesses.begin();
    for (uint32_t index = 0; index < evidence_.operations.size(); ++index) {
      if (evidence_.trace.instructions[index].executed == 0) continue;
      const Instruction& instruction = evidence_.analysis[index];
      if ((scoreboard_waits(arch_, instruction).mask & scoreboards_) != 0) close_batch();
      if (has_trait(arch_, instruction, Trait::barrier)) mark(index, &LoneLoad::after_barrier);
      for (; access != evidence_.trace.accesses.end() && access->instruction <= index; ++access) {
        if (access->space == MemorySpace::global) add(*access);
      }
    }
    close_batch();
    return std::move(lone_);
  }

 private:
  void add(const AccessTrace& access) {
    const Instruction& instruction = evidence_.analysis[access.instruction];
    if (evidence_.operations[access.instruction].memory->effect != Effect::load)
      return mark(access.instruction, &LoneLoad::after_store);
    if (instruction.control.write_scoreboard == Control::no_scoreboard &&
        evidence_.operations[access.instruction].result_count == 0)
      return;
    batch_.push_back(&access);
    scoreboards_ |= scoreboard_bit(instruction.control.write_scoreboard);
  }

  // The store or barrier stands between the last loads of its loop and their next turn.
  void mark(uint32_t index, bool LoneLoad::* cause) {
    const FlowGraph& flow = evidence_.analysis.flow();
    const auto loop_of = [&](uint32_t at) { return flow.blocks[flow.block_of[at]].loop; };
    for (size_t at = lone_.size(); at-- > lone_.size() - std::min<size_t>(lone_.size(), 8);) {
      if (loop_of(lone_[at].instruction) == loop_of(index)) lone_[at].*cause = true;
    }
  }

  void close_batch() {
    std::map<int, int> by_region;
    for (const AccessTrace* access : batch_) ++by_region[access->region];
    const bool lone = std::ranges::all_of(by_region, [](const auto& entry) { return entry.second == 1; });
    for (const AccessTrace* access : batch_) {
      const bool waits_on_purpose =
          has_trait(arch_, evidence_.analysis[access->instruction], Trait::is_volatile);
      if (lone && !access->unknown && !waits_on_purpose) lone_.push_back({access->instruction});
    }
    batch_.clear();
    scoreboards_ = 0;
  }

  const TracedLaunch& evidence_;
  Arch arch_;
  std::vector<const AccessTrace*> batch_;
  uint8_t scoreboards_ = 0;
  std::vector<LoneLoad> lone_;
};

}  // namespace

void find_exposed_loads(const TracedLaunch& evidence, Suspects& out) {
  ByLine<LoneLoad> groups;
  const std::vector<LoneLoad> all = BatchFinder(evidence).find();
  for (const LoneLoad& load : all) groups[evidence.group_of(load.instruction)].push_back(load);
  const FlowGraph& flow = evidence.analysis.flow();
  const auto loop_of = [&](const LoneLoad& load) {
    return flow.blocks[flow.block_of[load.instruction]].loop;
  };
  std::map<int, Suspect> by_loop;
  for (const auto& [line, loads] : groups) {
    std::map<int, double> by_region;
    for (const LoneLoad& load : loads)
      by_region[evidence.load.instructions[load.instruction].region] +=
          evidence.trace.instructions[load.instruction].longest;
    const double repeats =
        std::ranges::max_element(by_region, {}, &std::pair<const int, double>::second)->second /
        evidence.load.blocks;
    if (repeats < fewest_repeats) continue;
    const LoneLoad& main = *std::ranges::max_element(loads, {}, [&](const LoneLoad& load) {
      return evidence.trace.instructions[load.instruction].longest;
    });
    double size = 0;
    for (const LoneLoad& load : loads) size += evidence.load.instructions[load.instruction].dram_sectors;
    // The cure overlaps all the loads of the loop, so its other lines need no finding of their own.
    if (by_loop.contains(loop_of(main)) && by_loop[loop_of(main)].size >= size) continue;
    std::vector<uint32_t> overlapped;
    for (const LoneLoad& load : all) {
      if (loop_of(load) == loop_of(main) || evidence.group_of(load.instruction) == line)
        overlapped.push_back(load.instruction);
    }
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
        [overlapped, factor = 1 / std::min(loads_together, repeats)](Workload& load) {
          for (const uint32_t index : overlapped) load.instructions[index].latency_factor = factor;
        }};
  }
  for (auto& [loop, suspect] : by_loop) out.push_back(std::move(suspect));
}

}  // namespace warpsmith
