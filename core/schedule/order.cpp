#include "core/schedule/order.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "core/analysis/banks.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/base/cancellation.hpp"
#include "core/cost/units.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"
#include "core/schedule/controls.hpp"
#include "core/schedule/dependences.hpp"
#include "core/schedule/kernel_digests.hpp"
#include "core/schedule/steady_loop.hpp"

namespace warpsmith {
namespace {

// Keeps the time linear: how many ready instructions are looked at for one pick.
constexpr size_t max_candidates = 48;

using Order = std::vector<uint32_t>;  // of nodes

// A block, and what touches it.
struct Problem {
  const Kernel& kernel;
  const AccessTable& accesses;
  uint32_t begin = 0;
  std::vector<BlockLine> nodes;
  const Instruction* pairs_before = nullptr;  // the line before, if it has a stall of 0
  InstructionSpan loop;                       // that the block is most of, if it is one basic block
  const Instruction* after = nullptr;         // the line after, if the last may pair with it
  std::vector<BankSources> sources;           // by node, all flagged for reuse
};

// Issues nodes one after another. It counts either the cycles that stalls must cover, or all that are
// expected, with the waits for scoreboards that are yet to be worked out.
class Timeline {
 public:
  Timeline(const Problem& problem, bool expected)
      : problem_(problem), expected_(expected), units_(problem.kernel.arch) {
    earliest_.reserve(problem.nodes.size());
    for (const BlockLine& node : problem.nodes) earliest_.push_back(node.release);
    open_pair_ = problem.pairs_before;
    next_ = open_pair_ ? 1 : 0;
  }

  int cycle_for(uint32_t index) const {
    const BlockLine& node = problem_.nodes[index];
    const int ready = static_cast<int>(units_.free_from(*node.kind, std::max(earliest_[index], 0)));
    if (ready <= now_ && open_pair_ && node.kind->pipe != Pipe::alu && pairs_with(*node.instruction))
      return now_;
    return std::max(ready, next_);
  }
  // No node can issue sooner.
  int soonest() const { return open_pair_ ? now_ : next_; }
  int next() const { return next_; }

  int issue(uint32_t index) {
    const BlockLine& node = problem_.nodes[index];
    const int cycle = cycle_for(index);
    const bool second = open_pair_ && cycle == now_;
    open_pair_ = node.least_stall == 0 && !second ? node.instruction : nullptr;
    now_ = cycle;
    next_ = cycle + std::max<int>(node.least_stall, 1);
    end_ = std::max(end_, cycle + node.tail);
    if (holds_pipe(problem_.kernel.arch, *node.kind))
      units_.claim(*node.kind, cycle, node.kind->issue_interval);
    for (const Dependent& edge : node.dependents) {
      earliest_[edge.node] =
          std::max(earliest_[edge.node], cycle + (expected_ ? edge.expected : edge.cycles));
    }
    return cycle;
  }

  // The cycle in which the line after the block may issue.
  int end() const {
    const bool pairs = open_pair_ && problem_.after && end_ <= now_ && pairs_with(*problem_.after);
    return pairs ? now_ : std::max(end_, next_);
  }

 private:
  bool pairs_with(const Instruction& second) const {
    return can_dual_issue(problem_.kernel.arch, *open_pair_, second);
  }

  const Problem& problem_;
  bool expected_;
  std::vector<int> earliest_;
  Units units_;
  const Instruction* open_pair_ = nullptr;  // the last one, if another may issue with it
  int now_ = 0;
  int next_ = 0;
  int end_ = 0;
};

// Takes whichever node can issue first, and among those the first in `ranking`.
Order list_schedule(const Problem& problem, const Order& ranking) {
  const std::vector<BlockLine>& nodes = problem.nodes;
  std::vector<uint32_t> rank(nodes.size());
  std::vector<uint32_t> blockers(nodes.size());
  std::vector<uint32_t> ready;  // ranks, best last
  for (auto place = static_cast<uint32_t>(nodes.size()); place-- > 0;) {
    const uint32_t node = ranking[place];
    rank[node] = place;
    blockers[node] = nodes[node].predecessors;
    if (blockers[node] == 0) ready.push_back(place);
  }
  const bool pairs = chip(problem.kernel.arch).dual_issue;
  Timeline timeline(problem, true);
  Order order;
  order.reserve(nodes.size());
  while (!ready.empty()) {
    throw_if_cancelled();
    size_t best = 0;
    int best_key = INT32_MAX;
    const size_t oldest = ready.size() - std::min<size_t>(ready.size(), max_candidates);
    for (size_t at = ready.size(); at-- > oldest;) {
      const uint32_t node = ranking[ready[at]];
      const int cycle = timeline.cycle_for(node);
      // One that can be the second of a pair loses nothing by letting a first go ahead.
      const bool holds_back = pairs && cycle >= timeline.next() && nodes[node].kind->pipe != Pipe::alu;
      const int key = 2 * cycle + (holds_back ? 1 : 0);
      if (key >= best_key) continue;
      best = at;
      best_key = key;
      if (key == 2 * timeline.soonest()) break;
    }
    const uint32_t node = ranking[ready[best]];
    ready.erase(ready.begin() + static_cast<ptrdiff_t>(best));
    timeline.issue(node);
    order.push_back(node);
    for (const Dependent& edge : nodes[node].dependents) {
      if (--blockers[edge.node] != 0) continue;
      ready.insert(std::ranges::lower_bound(ready, rank[edge.node], std::greater()), rank[edge.node]);
    }
  }
  return order;
}

Order written_order(size_t count) {
  Order order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// Longest path to the end of the block first.
Order critical_ranking(const Problem& problem, uint16_t Dependent::* length, bool repeats = false) {
  std::vector<int> height(problem.nodes.size());
  for (size_t index = height.size(); index-- > 0;) {
    const BlockLine& node = problem.nodes[index];
    // In a loop the next iteration waits for a result, even if this one does not.
    height[index] = repeats && node.kind->effect != Effect::store ? node.kind->typical_latency : node.tail;
    for (const Dependent& edge : node.dependents) {
      height[index] = std::max(height[index], height[edge.node] + std::max<int>(edge.*length, 1));
    }
  }
  Order ranking = written_order(height.size());
  std::ranges::stable_sort(ranking, std::greater(), [&](uint32_t node) { return height[node]; });
  return ranking;
}

// Packs `order` towards the end of the block, one instruction to a cycle. That shows how early each must
// really issue, which the longest path does not where many chains compete.
Order deadline_ranking(const Problem& problem, const Order& order) {
  std::vector<int> before_end(order.size());
  std::vector<bool> taken;
  for (size_t place = order.size(); place-- > 0;) {
    const BlockLine& node = problem.nodes[order[place]];
    int cycles = node.tail;
    for (const Dependent& edge : node.dependents)
      cycles = std::max(cycles, before_end[edge.node] + edge.expected);
    // The others can be the second of a pair.
    if (node.kind->pipe == Pipe::alu) {
      const int latest = cycles + static_cast<int>(max_candidates);
      taken.resize(std::max<size_t>(taken.size(), latest + 1));
      while (cycles < latest && taken[cycles]) ++cycles;
      taken[cycles] = true;
    }
    before_end[order[place]] = cycles;
  }
  Order ranking = order;
  std::ranges::stable_sort(ranking, std::greater(), [&](uint32_t node) { return before_end[node]; });
  return ranking;
}

// The cycles that the banks add with the best reuse flags, if names get the best numbers.
int bank_cycles(const Problem& problem, const Order& order) {
  const Kernel& kernel = problem.kernel;
  const Chip& rule = chip(kernel.arch);
  ReuseCache cache(kernel.arch);
  int cycles = 0;
  for (const uint32_t node : order) {
    const uint32_t index = problem.begin + node;
    BankSources sources = problem.sources[node];
    cache.issue(kernel, index, problem.accesses[index], sources);
    const auto fresh = std::ranges::count(sources, false, &BankSource::cached);
    if (fresh < 2) continue;
    const int reads = std::max<int>(bank_cost(kernel.arch, sources).cycles,
                                    fresh > rule.bank_count * rule.bank_ports ? 2 : 1);
    cycles +=
        std::max(0, reads - (!chip(kernel.arch).dual_issue ? problem.nodes[node].kind->issue_interval : 1));
  }
  return cycles;
}

struct Candidate {
  std::string_view name;
  Order order;
  int cycles = 0;
};

Candidate evaluate(const Problem& problem, std::string_view name, Order order) {
  Timeline timeline(problem, true);
  // To delay the first line, the code before the block must change.
  const int lead_in = timeline.cycle_for(order.front()) > timeline.soonest() ? 2 : 0;
  for (const uint32_t node : order) timeline.issue(node);
  int cycles = lead_in + timeline.end();
  if (problem.loop.end != 0) {
    Order body(problem.loop.end - problem.loop.begin);
    std::iota(body.begin(), body.end(), problem.loop.begin);
    std::ranges::transform(order, body.begin() + (problem.begin - problem.loop.begin),
                           [&](uint32_t node) { return problem.begin + node; });
    cycles = steady_cycles(problem.kernel, problem.accesses, body);
  }
  cycles += bank_cycles(problem, order);
  return {name, std::move(order), cycles};
}

// The written order wins unless another is faster, as the author may know more than the model does.
Candidate best_order(const Problem& problem, std::string* trace) {
  const Order written = written_order(problem.nodes.size());
  Candidate best{.cycles = INT32_MAX};
  const auto consider = [&](std::string_view name, Order order) {
    Candidate candidate = evaluate(problem, name, std::move(order));
    if (trace) *trace += fmt::format("//   {}: about {} cycles\n", name, candidate.cycles);
    if (candidate.cycles < best.cycles) best = std::move(candidate);
  };
  consider("written order", written);
  if (!chip(problem.kernel.arch).dual_issue && std::cmp_less_equal(best.cycles, written.size())) return best;
  consider("written order with its gaps filled", list_schedule(problem, written));
  consider("loads and longest chains first",
           list_schedule(problem, critical_ranking(problem, &Dependent::urgency)));
  if (problem.loop.end != 0)
    consider("loads for the next iteration first",
             list_schedule(problem, critical_ranking(problem, &Dependent::expected, true)));
  if (chip(problem.kernel.arch).dual_issue) {
    consider("longest chains first", list_schedule(problem, critical_ranking(problem, &Dependent::expected)));
    consider("latest deadlines last", list_schedule(problem, deadline_ranking(problem, best.order)));
  }
  return best;
}

std::string_view reason_text(Reason reason) {
  switch (reason) {
    case Reason::value:
      return "reads a result of";
    case Reason::overwrite:
      return "overwrites a register of";
    case Reason::memory:
      return "keeps its memory order with";
    case Reason::scoreboard:
      return "keeps its barrier order with";
    case Reason::queue:
      return "sets the barrier that covers";
    case Reason::ordered:
      return "is ORDERED after";
    case Reason::pinned:
      return "may not change places with";
  }
  return {};
}

// `cycles` has each node's cycle.
void explain(const Problem& problem, const Candidate& chosen, const std::vector<int>& cycles,
             std::string& trace) {
  struct Cause {
    int until = -1;
    uint32_t node = 0;
    Reason reason = Reason::value;
  };
  std::vector<Cause> causes(problem.nodes.size());
  trace += fmt::format("//   chosen: {}\n//   cycle  line\n", chosen.name);
  int previous = -1;
  for (const uint32_t index : chosen.order) {
    const BlockLine& node = problem.nodes[index];
    const Cause& cause = causes[index];
    std::string why = cycles[index] == previous ? "dual issue; " : "";
    if (node.release > std::max(cause.until, 0)) {
      why += fmt::format("ready at {}: depends on code before the block", node.release);
    } else if (cause.until >= 0) {
      why += fmt::format("ready at {}: {} {}", cause.until, reason_text(cause.reason),
                         position_text(*problem.nodes[cause.node].instruction));
    } else {
      why += "ready from the start";
    }
    trace += fmt::format("//   {:5} {:5}  {:48} {}\n", cycles[index], node.instruction->source.line,
                         to_string(*node.instruction, {.register_names = true}), why);
    previous = cycles[index];
    for (const Dependent& edge : node.dependents) {
      const int until = cycles[index] + edge.cycles;
      if (until >= causes[edge.node].until) causes[edge.node] = {until, index, edge.reason};
    }
  }
}

// What a block comes to.
struct Outcome {
  Order order;
  std::vector<Control> controls;  // by node
  bool unpairs = false;           // the line before can no longer issue with the first
  std::vector<DependenceFinder::Overlap> overlaps;
};

// Returns each node's cycle.
std::vector<int> choose_stalls(const Problem& problem, Outcome& outcome) {
  const Order& order = outcome.order;
  Timeline timeline(problem, false);
  std::vector<int> cycles(order.size());
  for (const uint32_t node : order) cycles[node] = timeline.issue(node);
  outcome.unpairs = problem.pairs_before && cycles[order.front()] > 0;
  outcome.controls.resize(order.size());
  for (size_t place = 0; place < order.size(); ++place) {
    const uint32_t node = order[place];
    const int next = place + 1 < order.size() ? cycles[order[place + 1]] : timeline.end();
    outcome.controls[node] = stalled_control(problem.kernel, *problem.nodes[node].instruction,
                                             std::min(next - cycles[node], Control::max_stall));
  }
  return cycles;
}

bool has_label(const Kernel& kernel, uint32_t first, uint32_t last) {
  const auto label = std::ranges::lower_bound(kernel.labels, first, {}, &Label::index);
  return label != kernel.labels.end() && label->index <= last;
}

// Takes the blocks in turn, since each follows the stalls of the last. Instructions stay where they are.
class BlockScheduler {
 public:
  BlockScheduler(Kernel& kernel, std::string* trace, KernelMemo* memo)
      : kernel_(kernel),
        trace_(trace),
        memo_(memo),
        accesses_(shared_accesses(kernel, memo)),
        flow_(shared_flow(kernel, memo)),
        finder_(kernel, *accesses_, *flow_, memo),
        order_(written_order(kernel.instructions.size())) {
    if (memo != nullptr) digests_ = instruction_digests(kernel, *accesses_, *memo);
  }

  Order run() {
    const std::vector<ScheduleBlock>& blocks = kernel_.blocks;
    for (size_t number = 0; number < blocks.size(); ++number) {
      const auto [begin, end] = blocks[number].span;
      throw_if_cancelled();
      if (begin == end || has_label(kernel_, begin + 1, end - 1)) continue;
      schedule(blocks[number], number + 1 < blocks.size() ? blocks[number + 1].span.begin : order_.size());
    }
    return std::move(order_);
  }

 private:
  void schedule(const ScheduleBlock& block, uint32_t limit) {
    const auto [begin, end] = block.span;
    const bool pairs = chip(kernel_.arch).dual_issue;
    Problem problem{kernel_, *accesses_, begin};
    if (begin > 0 && pairs && kernel_.instructions[order_[begin - 1]].control.stall == 0)
      problem.pairs_before = &kernel_.instructions[order_[begin - 1]];
    const InstructionSpan loop = pairs ? InstructionSpan{} : simple_loop_around(*flow_, block.span);
    if (loop.end - loop.begin <= 4 * (end - begin)) problem.loop = loop;
    if (end < limit && !has_label(kernel_, end, end)) problem.after = &kernel_.instructions[end];
    const InstructionSpan context = finder_.context(block, order_, limit);
    if (memo_ == nullptr || trace_ != nullptr) return adopt(solve(problem, block, context), begin);

    const auto still_holds = [&](const DependenceFinder::Overlap& own) {
      return finder_.may_overlap(problem.begin + own.first, problem.begin + own.second) == own.possible;
    };
    auto& recall = memo_->table<Recall<Outcome>>();
    Digest key = digest_of(problem, block, context);
    const Outcome* known = recall.find(key);
    while (known != nullptr && !std::ranges::all_of(known->overlaps, still_holds))
      known = recall.find(key = digest(key, 0));
    adopt(known != nullptr ? *known : recall.add(key, solve(problem, block, context)), begin);
  }

  // Of all that solve() reads, but for the overlaps.
  Digest digest_of(const Problem& problem, const ScheduleBlock& block, InstructionSpan context) const {
    const uint32_t begin = problem.begin;
    const auto own = [begin](InstructionSpan span) {
      return uint64_t{span.begin - begin} << 32 | (span.end - begin);
    };
    Digest key = digest(digest(own(block.span), own(context)),
                        (problem.pairs_before ? 1U : 0U) | (problem.after ? 2U : 0U));
    const uint32_t first = std::min(context.begin, problem.pairs_before ? begin - 1 : begin);
    const uint32_t end = std::max(context.end, block.span.end + (problem.after ? 1 : 0));
    for (uint32_t place = first; place < end; ++place) {
      const uint32_t index = order_[place];
      const Instruction& line = kernel_.instructions[index];
      key += digest(digests_[index], uint64_t{place - begin} << 32 | line.control.bits() << 2 |
                                         static_cast<uint32_t>(line.control_origin));
    }
    for (uint32_t index = problem.loop.begin; index < problem.loop.end; ++index)
      key = digest(key, digests_[index]);
    for (const DependenceFinder::Awaited& access : finder_.awaited_in(block.span)) {
      key = digest(digest(key, access.waiter - begin),
                   uint64_t{access.first} << 16 | access.count << 1 | (access.write ? 1 : 0));
    }
    for (const InstructionSpan span : block.ordered) key = digest(key, own(span));
    for (const uint32_t index : block.forced) key = digest(key, own({index, index}) + 1);
    return key;
  }

  Outcome solve(Problem& problem, const ScheduleBlock& block, InstructionSpan context) const {
    const auto [begin, end] = block.span;
    Outcome outcome;
    problem.nodes = finder_.graph(block, order_, context, outcome.overlaps);
    problem.sources.reserve(end - begin);
    for (uint32_t index = begin; index < end; ++index) {
      problem.sources.push_back(bank_sources(kernel_, kernel_.instructions[index], (*accesses_)[index]));
      for (BankSource& source : problem.sources.back()) source.flagged = true;
    }
    if (trace_ != nullptr) {
      *trace_ += fmt::format("// Block of {} instructions from {}\n", end - begin,
                             position_text(kernel_.instructions[begin]));
    }
    const bool has_choice =
        trace_ != nullptr || std::ranges::none_of(block.ordered, [&](InstructionSpan own) {
          return own.end - own.begin == end - begin;
        });
    const Candidate chosen =
        has_choice ? best_order(problem, trace_) : Candidate{.order = written_order(end - begin)};
    outcome.order = chosen.order;
    const std::vector<int> cycles = choose_stalls(problem, outcome);
    if (trace_ != nullptr) explain(problem, chosen, cycles, *trace_);
    return outcome;
  }

  void adopt(const Outcome& outcome, uint32_t begin) {
    if (outcome.unpairs) {
      Instruction& before = kernel_.instructions[order_[begin - 1]];
      before.control.stall = 1;
      if (before.control_origin != ControlOrigin::missing) before.control_origin = ControlOrigin::worked_out;
    }
    for (uint32_t node = 0; node < outcome.order.size(); ++node) {
      kernel_.instructions[begin + node].control = outcome.controls[node];
      order_[begin + node] = begin + outcome.order[node];
    }
  }

  Kernel& kernel_;
  std::string* trace_;
  KernelMemo* memo_;
  std::shared_ptr<const AccessTable> accesses_;
  std::shared_ptr<const FlowGraph> flow_;
  DependenceFinder finder_;
  Order order_;                  // of instructions
  std::vector<Digest> digests_;  // with a memo
};

}  // namespace

std::vector<uint32_t> schedule_blocks(Kernel& kernel, std::string* trace, KernelMemo* memo) {
  Order order = BlockScheduler(kernel, trace, memo).run();
  std::vector<Instruction> moved;
  for (const ScheduleBlock& block : kernel.blocks) {
    const auto own = std::span(order).subspan(block.span.begin, block.span.end - block.span.begin);
    if (std::ranges::is_sorted(own)) continue;
    moved.clear();
    for (const uint32_t former : own) moved.push_back(std::move(kernel.instructions[former]));
    std::ranges::move(moved, kernel.instructions.begin() + block.span.begin);
    if (memo != nullptr) memo->reorder(block.span, own);
  }
  return order;
}

}  // namespace warpsmith
