#include "core/schedule/conventions.hpp"

#include "core/analysis/locations.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/program/linkage.hpp"
#include "core/schedule/in_flight.hpp"

namespace warpsmith {
namespace {

// Keeps the time linear: how far ahead an access to memory is looked for.
constexpr uint32_t max_distance = 256;

enum class Signal : uint8_t { none, read, write };

struct Convention {
  Symbol mnemonic;
  std::string_view modifier;
  int first_sm = 70;
  int stall = 1;                  // 0 drains
  Signal signal = Signal::none;   // the scoreboard that the next access to memory waits for
  Signal counted = Signal::none;  // the scoreboard that a DEPBAR counts
};

// The first that matches counts. Read off what ptxas makes of each fence, scoreboard and bulk copy of PTX.
const Convention* convention_for(Arch arch, const Instruction& instruction) {
  static const Convention conventions[] = {
      {Symbol("BAR"), "", 70, 6},

      {Symbol("CCTL"), "LDCU", 100, 5, Signal::write},
      {Symbol("CCTL"), "", 50, 7},
      {Symbol("CGAERRBAR"), "", 90, 8},
      {Symbol("DEPBAR"), "", 70, 4},
      {Symbol("ERRBAR"), "", 70, 0},
      {Symbol("FENCE"), "", 90, 2, Signal::write},
      {Symbol("LDGDEPBAR"), "", 80, 1, Signal::none, Signal::write},
      {Symbol("MEMBAR"), "ALL", 100, 0},
      {Symbol("MEMBAR"), "CTA", 90, 6, Signal::read},
      {Symbol("MEMBAR"), "", 50, 6},
      {Symbol("NANOSLEEP"), "", 90, 5},
      {Symbol("SYNCS"), "EXCH", 90, 1, Signal::write},
      {Symbol("UTMACMDFLUSH"), "", 90, 1, Signal::none, Signal::read},
      {Symbol("WARPGROUP"), "DEPBAR", 90, 2},

  };
  for (const Convention& convention : conventions) {
    if (convention.mnemonic == instruction.mnemonic && arch.sm >= convention.first_sm &&
        (convention.modifier.empty() || instruction.has_modifier(convention.modifier))) {
      return &convention;
    }
  }
  return nullptr;
}

bool is_open(const Instruction& instruction) { return instruction.control_origin == ControlOrigin::missing; }

// The calls and returns that lead to code which this kernel does not hold.
std::vector<uint32_t> ways_out(const Kernel& kernel, const FlowGraph& flow) {
  std::vector<uint32_t> found;
  for (const Block& block : flow.blocks) {
    const bool returns = traits(kernel.arch, kernel.instructions[block.end - 1]).flow == FlowKind::ret &&
                         std::ranges::count(block.successors, EdgeKind::ret, &Edge::kind) == 0;
    if (block.reachable && (block.calls_outside || returns)) found.push_back(block.end - 1);
  }
  return found;
}

class ConventionChecker {
 public:
  ConventionChecker(const Kernel& kernel, const FlowGraph& flow) : kernel_(kernel), flow_(flow) {}

  void check_ordering(uint32_t index) {
    static const Symbol cache_control("CCTL");
    const Instruction& instruction = kernel_.instructions[index];
    const Traits& kind = traits(kernel_.arch, instruction);
    if (kind.effect == Effect::none || kind.effect == Effect::store) return;
    if (const Convention* convention = convention_for(kernel_.arch, instruction)) {
      if (convention->signal != Signal::none) require(index, next_access(index), convention->signal);
    } else if (kind.allows_write_scoreboard && instruction.has_modifier("STRONG")) {
      // An acquiring load is a strong one that is over before the cache is invalidated. Within a
      // multiprocessor nothing needs invalidating, so there any may be acquiring.
      const uint32_t next = next_access(index);
      const bool near = instruction.has_modifier("SM") || instruction.has_modifier("CTA");
      if (near || kernel_.instructions[next].mnemonic == cache_control) require(index, next, Signal::write);
    }
  }

  // The wait is there already.
  void check_call(uint32_t index, std::span<const Access> accesses, uint32_t way_out) {
    const Instruction& instruction = kernel_.instructions[index];
    const auto is_late = [&](const Access& access) {
      return needs_scoreboard(kernel_.arch, instruction, access);
    };
    const auto last = std::find_if(accesses.rbegin(), accesses.rend(), is_late);
    if (last == accesses.rend() || instruction.control.write_scoreboard != Control::no_scoreboard) return;
    if (last->write || instruction.control.read_scoreboard == Control::no_scoreboard) {
      add(HazardKind::missing_scoreboard, index, way_out, last->write ? Signal::write : Signal::read);
    }
  }

  std::vector<Hazard> finish() { return std::move(unmet_); }

 private:
  // Or the end of the basic block.
  uint32_t next_access(uint32_t index) const {
    const auto last = static_cast<uint32_t>(kernel_.instructions.size() - 1);
    const uint32_t end = std::min(flow_.blocks[flow_.block_of[index]].end - 1, index + max_distance);
    uint32_t next = std::min(index + 1, last);
    while (next < end && traits(kernel_.arch, kernel_.instructions[next]).effect == Effect::none) ++next;
    return next;
  }

  Hazard& add(HazardKind kind, uint32_t producer, uint32_t consumer, Signal signal) {
    const auto dependence =
        signal == Signal::write ? Dependence::read_after_write : Dependence::write_after_read;
    return unmet_.emplace_back(
        Hazard{.kind = kind, .dependence = dependence, .producer = producer, .consumer = consumer});
  }

  void require(uint32_t producer, uint32_t consumer, Signal signal) {
    if (consumer == producer) return;
    const Control control = kernel_.instructions[producer].control;
    const uint8_t scoreboard = signal == Signal::write ? control.write_scoreboard : control.read_scoreboard;
    if (scoreboard == Control::no_scoreboard) {
      add(HazardKind::missing_scoreboard, producer, consumer, signal);
      return;
    }
    for (uint32_t index = producer + 1; index <= consumer; ++index) {
      if (kernel_.instructions[index].control.waits_for(scoreboard)) return;
    }
    add(HazardKind::missing_wait, producer, consumer, signal).scoreboard = scoreboard;
  }

  const Kernel& kernel_;
  const FlowGraph& flow_;
  std::vector<Hazard> unmet_;
};

}  // namespace

int settling_stall(Arch arch, const Instruction& instruction) {
  const Convention* convention = convention_for(arch, instruction);
  return std::max(minimum_stall(arch, instruction), convention ? convention->stall : 1);
}

int time_before_branch(const Kernel& kernel, size_t index) {
  constexpr size_t cycles = 4;
  if (chip(kernel.arch).branch_stack ||
      traits(kernel.arch, kernel.instructions[index]).flow != FlowKind::push)
    return 0;
  for (size_t distance = 1; distance < cycles && index + distance < kernel.instructions.size(); ++distance) {
    const FlowKind next = traits(kernel.arch, kernel.instructions[index + distance]).flow;
    if (next != FlowKind::next) return static_cast<int>(cycles + 1 - distance);
  }
  return 0;
}

bool drains(Arch arch, const Instruction& instruction) {
  const Convention* convention = convention_for(arch, instruction);
  return convention && convention->stall == 0;
}

void apply_conventions(Kernel& kernel, const FlowGraph& flow) {
  std::optional<uint8_t> commit;
  for (Instruction& instruction : kernel.instructions) {
    const Convention* convention = is_open(instruction) ? convention_for(kernel.arch, instruction) : nullptr;
    if (!convention || convention->counted == Signal::none) continue;
    if (!commit) commit = commit_scoreboard(kernel);
    Control& control = instruction.control;
    (convention->counted == Signal::write ? control.write_scoreboard : control.read_scoreboard) = *commit;
  }
  std::vector<uint32_t> borders = ways_out(kernel, flow);
  const bool function = is_function(kernel);
  for (const Block& block : flow.blocks) {
    if (block.begin == 0 ? function : block.reachable && block.predecessors.empty())
      borders.push_back(block.begin);
    if (block.calls_outside && block.end < kernel.instructions.size()) borders.push_back(block.end);
  }
  for (const uint32_t index : borders) {
    Instruction& instruction = kernel.instructions[index];
    if (!is_open(instruction)) continue;
    instruction.control.wait_mask = all_scoreboards;
    const FlowKind kind = traits(kernel.arch, instruction).flow;
    if (kind != FlowKind::call && kind != FlowKind::ret) continue;
    instruction.control.stall = Control::max_stall;
    instruction.control.yield = true;
  }
}

std::vector<Hazard> unmet_conventions(const Kernel& kernel, const AccessTable& accesses,
                                      const FlowGraph& flow, bool for_calls) {
  ConventionChecker checker(kernel, flow);
  const std::vector<uint32_t> exits = for_calls ? ways_out(kernel, flow) : std::vector<uint32_t>();
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    if (!is_open(kernel.instructions[index])) continue;
    checker.check_ordering(index);
    if (exits.empty()) continue;
    const auto next = std::ranges::upper_bound(exits, index);
    checker.check_call(index, accesses[index], next == exits.end() ? exits.back() : *next);
  }
  return checker.finish();
}

uint8_t counted_scoreboards(const Kernel& kernel) {
  uint8_t mask = 0;
  for (const Instruction& instruction : kernel.instructions) {
    if (traits(kernel.arch, instruction).async != AsyncRole::count_wait) continue;
    const Term* counter = instruction.operands.empty() ? nullptr : &instruction.operands[0].terms[0];
    const std::string_view name = counter ? counter->name.view() : "";
    if (name.size() == 3 && name.starts_with("SB")) mask |= scoreboard_bit(name[2] - '0');
  }
  return mask;
}

uint8_t commit_scoreboard(const Kernel& kernel) {
  const uint8_t counted = counted_scoreboards(kernel);
  return static_cast<uint8_t>(counted == 0 ? 0 : std::countr_zero(counted));
}

}  // namespace warpsmith
