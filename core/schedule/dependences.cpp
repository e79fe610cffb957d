#include "core/schedule/dependences.hpp"

#include <array>
#include <functional>
#include <unordered_map>
#include <utility>

#include "core/base/cancellation.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/ordering.hpp"
#include "core/machine/ports.hpp"
#include "core/machine/timing.hpp"
#include "core/schedule/in_flight.hpp"

namespace warpsmith {
namespace {

// No fixed latency reaches further across the edge of a block.
constexpr int context_cycles = 32;
// Writes under different guards that are told apart, for one register.
constexpr size_t max_guarded_writes = 4;
// Keeps a load ahead of arithmetic in the ranking, without hiding the differences between chains.
constexpr int max_urgency = 12;

// Keeps the time linear: how many earlier accesses to memory an address is compared with.
constexpr size_t max_compared_accesses = 24;

// Likewise: how many setters of a scoreboard each of its waits follows directly, and the other way round.
constexpr size_t max_direct_uses = 64;

constexpr int space_count = 7;
constexpr int queue_count = 9;

// Accesses that exclude one another, and those that may overtake each other between two of them.
struct Sequence {
  std::vector<uint32_t> exclusive;
  std::vector<uint32_t> shared;
};

struct Touch {
  uint32_t position = 0;
  const Access* access = nullptr;  // none for a wait that stands in for an access
  int32_t guard_version = -1;
};

struct History {
  std::vector<Touch> writes;
  std::vector<Touch> reads;
};

// The spaces that an access may reach, as a mask.
unsigned reach(const Traits& kind) {
  const auto bit = [](MemorySpace space) { return 1U << static_cast<int>(space); };
  const unsigned generic = bit(MemorySpace::global) | bit(MemorySpace::shared) | bit(MemorySpace::local);
  if (kind.effect == Effect::fence) return generic | bit(MemorySpace::tensor);
  const bool anywhere =
      kind.space == MemorySpace::generic || kind.space == MemorySpace::none || kind.async != AsyncRole::none;
  return anywhere ? generic : bit(kind.space);
}

// A clock or a performance counter measures the code around it.
bool reads_counter(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    if (!operand.is(TermKind::name)) return false;
    const std::string_view name = operand.terms[0].name.view();
    return name.starts_with("SR_CLOCK") || name.starts_with("SR_GLOBALTIMER") || name.starts_with("SR_PM");
  });
}

// Positions count through the code before the block, the block, and the code after it.
class GraphBuilder {
 public:
  GraphBuilder(const Kernel& kernel, const AccessTable& accesses, const ScheduleBlock& block,
               std::function<bool(uint32_t, uint32_t)> may_overlap)
      : kernel_(kernel),
        accesses_(accesses),
        block_(block),
        may_overlap_(std::move(may_overlap)),
        nodes_(block.span.end - block.span.begin) {}

  // `cycles` is the distance from its issue to the block's start, or from the block's end to its issue.
  void add_context(uint32_t index, int cycles) {
    add_registers(enter(index, -1, cycles));
    add_scoreboards(current());
  }

  void add(uint32_t node, std::span<const DependenceFinder::Awaited> awaited) {
    throw_if_cancelled();
    const uint32_t position = enter(block_.span.begin + node, static_cast<int32_t>(node), 0);
    const Instruction& instruction = instruction_at(position);
    const Traits& kind = traits(kernel_.arch, instruction);
    nodes_[node].instruction = &instruction;
    nodes_[node].kind = &kind;
    const int least = settling_stall(kernel_.arch, instruction);
    nodes_[node].least_stall = static_cast<uint8_t>(!chip(kernel_.arch).dual_issue || least > 1 ? least : 0);

    add_registers(position);
    add_scoreboards(position);
    for (const DependenceFinder::Awaited& access : awaited) {
      for (Location location = access.first; location < access.first + access.count; ++location) {
        History& own = history(location);
        (access.write ? own.writes : own.reads).push_back({position});
      }
    }
    const bool pinned = kind.effect == Effect::pinned || !instruction.form || reads_counter(instruction);
    follow(pins_, pinned, Reason::pinned);
    if (kind.effect != Effect::none && !pinned) add_memory(instruction, kind);
    // A scoreboard also stands for the earlier instructions of its queue.
    if (kind.queue != Queue::none) {
      Sequence& queue = queues_[static_cast<size_t>(kind.queue)];
      if (scoreboards_set(instruction.control) != 0) {
        follow(queue, true, Reason::queue);
      } else {
        queue.shared.push_back(position);
      }
    }
  }

  std::vector<BlockLine> finish() {
    for (const InstructionSpan& span : block_.ordered) {
      for (uint32_t index = span.begin + 1; index < span.end; ++index) {
        const uint32_t node = index - block_.span.begin;
        connect(node - 1, {.node = node, .reason = Reason::ordered});
      }
    }
    return std::move(nodes_);
  }

 private:
  struct Entry {
    uint32_t index = 0;
    int32_t node = -1;
    int cycles = 0;
  };

  uint32_t enter(uint32_t index, int32_t node, int cycles) {
    entries_.push_back({index, node, cycles});
    return current();
  }
  uint32_t current() const { return static_cast<uint32_t>(entries_.size() - 1); }
  const Instruction& instruction_at(uint32_t position) const {
    return kernel_.instructions[entries_[position].index];
  }

  History& history(Location location) { return histories_[location]; }

  void connect(uint32_t from, const Dependent& edge) {
    std::vector<Dependent>& edges = nodes_[from].dependents;
    if (edges.empty() || edges.back().node != edge.node) {
      edges.push_back(edge);
      ++nodes_[edge.node].predecessors;
      return;
    }
    Dependent& known = edges.back();
    if (edge.expected > known.expected) known.reason = edge.reason;
    known.cycles = std::max(known.cycles, edge.cycles);
    known.expected = std::max(known.expected, edge.expected);
    known.urgency = std::max(known.urgency, edge.urgency);
  }

  // The current instruction follows the one at `position`. `typical` is given if a scoreboard lies between
  // them.
  void depend(uint32_t position, Reason reason, int cycles = 0, int typical = 0) {
    const Entry& from = entries_[position];
    const Entry& to = entries_.back();
    if (position == current()) return;
    if (from.node < 0) {
      if (to.node >= 0) nodes_[to.node].release = std::max(nodes_[to.node].release, cycles - from.cycles);
    } else if (to.node < 0) {
      nodes_[from.node].tail = std::max(nodes_[from.node].tail, cycles - to.cycles);
    } else {
      const bool open = instruction_at(position).control_origin == ControlOrigin::missing;
      const int expected = std::max(cycles, open ? typical : 0);
      connect(from.node,
              {static_cast<uint32_t>(to.node), static_cast<uint16_t>(cycles), static_cast<uint16_t>(expected),
               static_cast<uint16_t>(std::max(expected, std::min(typical, max_urgency))), reason});
    }
  }

  void follow(Sequence& sequence, bool exclusive, Reason reason) {
    for (const uint32_t position : sequence.exclusive) depend(position, reason);
    if (!exclusive) {
      sequence.shared.push_back(current());
      return;
    }
    for (const uint32_t position : sequence.shared) depend(position, reason);
    sequence.shared.clear();
    sequence.exclusive.assign(1, current());
  }

  void follow_touch(const Touch& earlier, const Access& access) {
    if (earlier.position == current()) return;
    if (!earlier.access) return depend(earlier.position, Reason::scoreboard);
    const Arch arch = kernel_.arch;
    const Instruction& first = instruction_at(earlier.position);
    const Instruction& second = instruction_at(current());
    int cycles = latency(arch, first, *earlier.access, second, access).safe;
    int typical = 0;
    if (needs_scoreboard(arch, first, *earlier.access) &&
        !ordered_by_queue(arch, first, *earlier.access, second, access)) {
      if (first.control_origin == ControlOrigin::missing) cycles = std::max(cycles, scoreboard_latency);
      typical =
          earlier.access->write ? typical_latency(arch, first) : traits(arch, first).typical_read_latency;
    }
    depend(earlier.position, access.write ? Reason::overwrite : Reason::value, cycles, typical);
  }

  void add_registers(uint32_t position) {
    const Instruction& instruction = instruction_at(position);
    const Guard guard = instruction.guard;
    int32_t version = -1;
    if (!guard.reg.is_constant()) {
      const std::vector<Touch>& writes = history(location_of(guard.reg)).writes;
      version = writes.empty() ? 0 : static_cast<int32_t>(writes.back().position) + 1;
    }
    const auto other_threads = [&](const Touch& touch) {
      return version >= 0 && touch.guard_version == version &&
             instruction_at(touch.position).guard == Guard{guard.reg, !guard.negated};
    };
    for (const Access& access : accesses_[entries_[position].index]) {
      const Location first = location_of(kernel_, access);
      for (Location location = first; location < first + access.count; ++location) {
        History& own = history(location);
        const bool settles = access.write && (guard.always() || own.writes.size() >= max_guarded_writes);
        // A write to other threads commutes. A read still follows it, and through it the writes before.
        for (const Touch& write : own.writes) {
          if (!access.write || settles || is_warp_wide(access.first.file) || !other_threads(write))
            follow_touch(write, access);
        }
        if (access.write) {
          for (const Touch& read : own.reads) follow_touch(read, access);
        }
        if (settles) {
          own.writes.clear();
          own.reads.clear();
        }
        (access.write ? own.writes : own.reads).push_back({position, &access, settles ? -1 : version});
      }
    }
  }

  // Each wait stays after the setters that precede it and before those that follow.
  void add_scoreboards(uint32_t position) {
    const Instruction& instruction = instruction_at(position);
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      Sequence& uses = scoreboards_[scoreboard];
      if (instruction.control.waits_for(scoreboard)) {
        for (const uint32_t setter : uses.shared) {
          depend(setter, Reason::scoreboard, scoreboard_latency,
                 traits(kernel_.arch, instruction_at(setter)).typical_latency);
        }
        // Waits with no setter between them may change places.
        if (uses.shared.empty() && last_setters_[scoreboard].size() > max_direct_uses) {
          depend(uses.exclusive.front(), Reason::scoreboard);
        } else if (uses.shared.empty()) {
          for (const uint32_t setter : last_setters_[scoreboard])
            depend(setter, Reason::scoreboard, scoreboard_latency);
        } else {
          last_setters_[scoreboard] = std::exchange(uses.shared, {});
          uses.exclusive.clear();
        }
        uses.exclusive.push_back(position);
      }
      if (((scoreboards_set(instruction.control) >> scoreboard) & 1) == 0) continue;
      follow(uses, false, Reason::scoreboard);
      if (uses.exclusive.size() > max_direct_uses) uses.exclusive.assign(1, position);
    }
    if (instruction.control.wait_mask != 0) waits_.push_back(position);
  }

  // A plain load or store follows only those that it may overlap. The threads of a warp may exchange data, so
  // that must be ruled out for any two of them.
  void follow_overlapping(Sequence& sequence, bool stores) {
    const auto follows = [&](uint32_t position) {
      const bool overlaps = std::ranges::binary_search(barriers_, position) ||
                            may_overlap_(entries_[position].index, entries_.back().index);
      if (overlaps) depend(position, Reason::memory);
      return overlaps;
    };
    std::ranges::for_each(sequence.exclusive, follows);
    if (stores) std::ranges::for_each(sequence.shared, follows);
    (stores ? sequence.exclusive : sequence.shared).push_back(current());
  }

  bool is_plain(const Instruction& instruction) const {
    const Traits& kind = traits(kernel_.arch, instruction);
    return (kind.effect == Effect::load || kind.effect == Effect::store) &&
           std::has_single_bit(reach(kind)) && has_trait(kernel_.arch, instruction, Trait::lane_addresses) &&
           !has_trait(kernel_.arch, instruction, Trait::is_volatile);
  }

  void add_memory(const Instruction& instruction, const Traits& kind) {
    const unsigned spaces = reach(kind);
    const bool changes =
        kind.effect != Effect::load || has_trait(kernel_.arch, instruction, Trait::is_volatile);
    for (int space = 0; space < space_count; ++space) {
      if (((spaces >> space) & 1) == 0) continue;
      Sequence& sequence = memory_[space];
      const bool few =
          sequence.exclusive.size() + (changes ? sequence.shared.size() : 0) < max_compared_accesses;
      if (few && is_plain(instruction)) {
        follow_overlapping(sequence, changes);
      } else {
        follow(sequence, changes, Reason::memory);
        if (changes) barriers_.push_back(current());
      }
    }
    // A wait may be there to let a load finish before other warps go on.
    if (kind.effect == Effect::fence) {
      for (const uint32_t waiter : std::exchange(waits_, {})) depend(waiter, Reason::scoreboard);
    }
  }

  const Kernel& kernel_;
  const AccessTable& accesses_;
  const ScheduleBlock& block_;
  std::function<bool(uint32_t, uint32_t)> may_overlap_;
  std::vector<BlockLine> nodes_;
  std::vector<Entry> entries_;
  std::unordered_map<Location, History> histories_;
  Sequence pins_;
  std::array<Sequence, space_count> memory_;
  std::array<Sequence, queue_count> queues_;
  std::array<Sequence, Control::scoreboard_count> scoreboards_;
  std::array<std::vector<uint32_t>, Control::scoreboard_count> last_setters_;
  std::vector<uint32_t> barriers_;  // accesses that all later ones of their spaces follow
  std::vector<uint32_t> waits_;     // since the last fence
};

}  // namespace

DependenceFinder::DependenceFinder(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                                   KernelMemo* memo)
    : kernel_(kernel), accesses_(accesses), flow_(flow), memo_(memo) {
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& instruction = kernel.instructions[index];
    if (instruction.control_origin == ControlOrigin::missing) continue;
    if (!traits(kernel.arch, instruction).variable_latency) continue;
    std::array<std::optional<Flight>, 2> flights;
    for (const Access& access : accesses[index]) {
      if (!needs_scoreboard(kernel.arch, instruction, access)) continue;
      std::optional<Flight>& flight = flights[access.write ? 1 : 0];
      if (!flight) flight = follow_flight(kernel, flow, index, access.write);
      for (const uint32_t waiter : flight->waiters) {
        awaited_.push_back({waiter, location_of(kernel, access), access.count, access.write});
      }
    }
  }
  std::ranges::stable_sort(awaited_, {}, &Awaited::waiter);
}

std::span<const DependenceFinder::Awaited> DependenceFinder::awaited_in(InstructionSpan span) const {
  return {std::ranges::lower_bound(awaited_, span.begin, {}, &Awaited::waiter),
          std::ranges::lower_bound(awaited_, span.end, {}, &Awaited::waiter)};
}

bool DependenceFinder::may_overlap(uint32_t first, uint32_t second) const {
  if (!aliasing_) aliasing_.emplace(kernel_, accesses_, flow_, memo_);
  return aliasing_->may_overlap(first, second);
}

int DependenceFinder::stall_of(uint32_t index) const {
  return effective_stall(kernel_.arch, kernel_.instructions[index].control);
}

InstructionSpan DependenceFinder::context(const ScheduleBlock& block, const std::vector<uint32_t>& order,
                                          uint32_t limit) const {
  const auto falls_through = [&](uint32_t position) {
    const Block& own = flow_.blocks[flow_.block_of[position]];
    return own.end != position + 1 || std::ranges::count(own.successors, EdgeKind::fall, &Edge::kind) > 0;
  };
  auto [first, last] = block.span;
  const uint32_t earliest = first - std::min<uint32_t>(first, context_cycles);
  for (int cycles = 0; first > earliest && cycles < context_cycles && falls_through(first - 1);)
    cycles += stall_of(order[--first]);
  limit = std::min(limit, last + context_cycles);
  for (int cycles = 0; last < limit && cycles < context_cycles && falls_through(last - 1);)
    cycles += stall_of(last++);
  return {first, last};
}

std::vector<BlockLine> DependenceFinder::graph(const ScheduleBlock& block, const std::vector<uint32_t>& order,
                                               InstructionSpan context, std::vector<Overlap>& asked) const {
  const uint32_t begin = block.span.begin;
  const uint32_t end = block.span.end;
  GraphBuilder builder(kernel_, accesses_, block, [&](uint32_t first, uint32_t second) {
    asked.push_back({first - begin, second - begin, may_overlap(first, second)});
    return asked.back().possible;
  });

  int cycles = 0;
  for (uint32_t place = context.begin; place < begin; ++place) cycles += stall_of(order[place]);
  for (uint32_t place = context.begin; place < begin; cycles -= stall_of(order[place++]))
    builder.add_context(order[place], cycles);
  for (uint32_t index = begin; index < end; ++index)
    builder.add(index - begin, awaited_in({index, index + 1}));
  for (uint32_t index = end; index < context.end; cycles += stall_of(index++))
    builder.add_context(index, cycles);

  std::vector<BlockLine> nodes = builder.finish();
  for (const uint32_t index : block.forced) {
    BlockLine& node = nodes[index - begin];
    node.least_stall = std::max(node.least_stall, node.instruction->control.stall);
  }
  // Under maxas the last line keeps its stall, which authors use to put time between it and what follows.
  nodes.back().tail = std::max<int>(nodes.back().tail, stall_of(end - 1) > 1 ? stall_of(end - 1) : 0);
  return nodes;
}

}  // namespace warpsmith
