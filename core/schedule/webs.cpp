#include "core/schedule/webs.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/analysis/liveness.hpp"
#include "core/base/error.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/program/linkage.hpp"
#include "core/program/print.hpp"
#include "core/schedule/pins.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t no_node = UINT32_MAX;

struct WebSets {
  explicit WebSets(Arch arch) {
    sums.add(arch, "$adds-to-last-source");
    unfollowed.add(arch, "$unfollowed-jumps");
  }
  OpcodeSet sums, unfollowed;
};

bool overlap(const Access& one, const Access& other) {
  return one.first.file == other.first.file && one.first.number < other.first.number + other.count &&
         other.first.number < one.first.number + one.count;
}

// Each access is a node, and so is each register that is live at the end of a block. Nodes that must share
// their registers are united. It follows Liveness, as the allocator does, so the numbers that the code has
// are always one valid allocation.
class WebFinder {
 public:
  WebFinder(const KernelAnalysis& analysis, Sums sums, Subroutines subroutines)
      : analysis_(analysis),
        accesses_(analysis.accesses()),
        flow_(analysis.flow()),
        sums_(sums),
        subroutines_(subroutines),
        at_start_(flow_.blocks.size()),
        at_end_(flow_.blocks.size()) {
    for (size_t count = accesses_.all().size(); count > 0; --count) add_node(Pin::none);
  }

  std::vector<Web> find() {
    analysis_.liveness().walk([&](uint32_t index, const LocationSet& live) { visit(index, live); });
    for (uint32_t block = 0; block < flow_.blocks.size(); ++block) {
      for (const Edge edge : flow_.blocks[block].successors) join_edge(at_end_[block], at_start_[edge.block]);
    }
    return collect();
  }

 private:
  using Boundary = std::vector<std::pair<Location, uint32_t>>;  // ascending

  uint32_t add_node(Pin pin) {
    parents_.push_back(static_cast<uint32_t>(parents_.size()));
    pins_.push_back(pin);
    return parents_.back();
  }
  uint32_t node_of(const Access& access) const {
    return static_cast<uint32_t>(&access - accesses_.all().data());
  }
  uint32_t root(uint32_t node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }
  void unite(uint32_t one, uint32_t other) {
    if (other == no_node) return;
    one = root(one);
    other = root(other);
    parents_[other] = one;
    pins_[one] = std::max(pins_[one], pins_[other]);
  }

  void visit(uint32_t index, const LocationSet& live) {
    const uint32_t number = flow_.block_of[index];
    const Block& block = flow_.blocks[number];
    if (index + 1 == block.end) {
      below_.fill(no_node);
      const Pin pin = block.calls_outside || block.returns_outside ? Pin::call : Pin::none;
      live.for_each([&](Location location) {
        if (!is_variable(location)) at_end_[number].emplace_back(location, below_[location] = add_node(pin));
      });
    }
    const Instruction& instruction = analysis_[index];
    const bool replaces = instruction.guard.always() &&
                          !has_trait(analysis_.kernel().arch, instruction, Trait::keeps_part_of_result);
    for_each_location(index, true, [&](uint32_t node, Location location) {
      if (live.contains(location)) unite(node, below_[location]);
    });
    for_each_location(index, false, [&](uint32_t, Location location) {
      if (!live.contains(location)) below_[location] = no_node;
    });
    for_each_location(index, true, [&](uint32_t, Location location) {
      if (replaces || !live.contains(location)) below_[location] = no_node;
    });
    for_each_location(index, false, [&](uint32_t node, Location location) {
      unite(node, std::exchange(below_[location], node));
    });
    join_operands(index);
    if (index != block.begin) return;
    // A result of a call need not have been written, and so be live, before it.
    const bool entered_from_outside = (number == 0 && is_function(analysis_.kernel())) ||
                                      std::ranges::any_of(block.predecessors, [&](Edge edge) {
                                        return flow_.blocks[edge.block].calls_outside;
                                      });
    for (Location location = 0; location < below_.size(); ++location) {
      if (below_[location] == no_node) continue;
      at_start_[number].emplace_back(location, below_[location]);
      if (entered_from_outside) unite(add_node(Pin::call), below_[location]);
    }
  }

  template <class Visit>
  void for_each_location(uint32_t index, bool write, Visit visit) const {
    for (const Access& access : accesses_[index]) {
      if (access.write != write) continue;
      const Location first = location_of(access.first);
      for (Location location = first; location < first + access.count; ++location)
        visit(node_of(access), location);
    }
  }

  // A result stays with a source in the same register if one operand or one field names both. So it does in a
  // matrix instruction, which has no result that could take the place of another value's source.
  void join_operands(uint32_t index) {
    const Instruction& instruction = analysis_[index];
    const Arch arch = analysis_.kernel().arch;
    for (const Access& result : accesses_[index]) {
      for (const Access& other : accesses_[index]) {
        if (!result.write || &other == &result || !overlap(result, other)) continue;
        const bool is_addend = sums_ == Sums::joined &&
                               other.operand + 1 == std::ssize(instruction.operands) &&
                               is_running_sum(arch, instruction);
        const bool is_matrix = result.count > 1 && traits(arch, instruction).pipe == Pipe::tensor;
        if (other.write || is_addend || is_matrix || share_field(instruction, result, other) ||
            (other.operand == result.operand && other.term == result.term))
          unite(node_of(result), node_of(other));
      }
    }
  }

  void join_edge(const Boundary& from, const Boundary& to) {
    auto next = to.begin();
    for (const auto& [location, node] : from) {
      while (next != to.end() && next->first < location) ++next;
      if (next != to.end() && next->first == location) unite(node, next->second);
    }
  }

  std::vector<Web> collect() {
    const Pins pins(analysis_, subroutines_);
    std::vector<Web> webs;
    std::vector<uint32_t> web_of(parents_.size(), no_node);
    for (uint32_t index = 0; index < analysis_.kernel().instructions.size(); ++index) {
      for (const Access& access : accesses_[index]) {
        if (access.first.file == RegisterFile::carry) continue;
        const uint32_t node = root(node_of(access));
        if (web_of[node] == no_node) {
          web_of[node] = static_cast<uint32_t>(webs.size());
          webs.push_back({access.first, access.count, pins_[node]});
        }
        Web& web = webs[web_of[node]];
        const int end = std::max(web.first.number + web.size, access.first.number + access.count);
        web.first.number = std::min(web.first.number, access.first.number);
        web.size = static_cast<uint8_t>(end - web.first.number);
        web.pin = std::max(web.pin, pins.of(index, access));
        web.mentions.push_back({index, access});
      }
    }
    for (Web& web : webs) {
      if (std::ranges::none_of(web.mentions, [](const Mention& own) { return own.access.write; }))
        web.pin = std::max(web.pin, Pin::unwritten);
    }
    return webs;
  }

  const KernelAnalysis& analysis_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
  Sums sums_;
  Subroutines subroutines_;
  std::vector<uint32_t> parents_;
  std::vector<Pin> pins_;  // by root
  std::vector<Boundary> at_start_, at_end_;
  std::array<uint32_t, first_variable_location> below_{};  // the node that needs each register further down
};

// Whether the tables say what the instruction does with each register that it names.
bool has_all_roles(const Instruction& instruction, std::span<const Access> accesses) {
  for (int at = 0; at < std::ssize(instruction.operands); ++at) {
    const Operand& operand = instruction.operands[at];
    // `R[UR4]` picks its register while the kernel runs.
    if (operand.space == "R" || operand.space == "UR") return false;
    for (size_t term = 0; term < operand.terms.size(); ++term) {
      if (operand.terms[term].kind != TermKind::reg || operand.terms[term].reg.is_constant()) continue;
      const auto covers = [&](const Access& own) {
        return (own.operand == at && own.term == term) ||
               (own.first == operand.terms[term].reg && spellings(instruction, own) > 1);
      };
      if (std::ranges::none_of(accesses, covers)) return false;
    }
  }
  return true;
}

}  // namespace

bool is_running_sum(Arch arch, const Instruction& instruction) {
  return per_chip<WebSets>(arch).sums.contains(instruction);
}

std::string_view pin_reason(Pin pin) {
  constexpr auto reasons = std::to_array<std::string_view>({
      "",
      "the whole warp shares it, and lanes on another path may need it",
      "other lanes read it, or run this code from another place",
      "an instruction ties it to other registers",
      "a record of the cubin names it",
      "a warpgroup MMA uses it while it runs",
      "a function uses it",
      "an instruction uses it without naming it",
      "nothing writes it",
      "no path reaches the code that uses it",
      "other code gets it at a call or a return",
      "it is the stack pointer",
  });
  return reasons[static_cast<size_t>(pin)];
}

std::string obstacle_to_webs(const KernelAnalysis& analysis) {
  const Kernel& kernel = analysis.kernel();
  for (const Directive& directive : kernel.directives) {
    if (directive.name == "pinned" && !directive.arguments.empty())
      return "its code cannot move: " + directive.arguments.back();
  }
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const Instruction& instruction = analysis[index];
    if (instruction.form == nullptr || !traits(kernel.arch, instruction).known ||
        !has_all_roles(instruction, analysis.accesses()[index]))
      return fmt::format("which registers the instruction at {} uses is not known",
                         position_text(instruction));
    if (per_chip<WebSets>(kernel.arch).unfollowed.contains(instruction) ||
        instruction.annotation("coroutine_resume"))
      return fmt::format("where the code goes on after {} is not known", position_text(instruction));
    // It stands in for `...`.
    if (!analysis.text().empty() && instruction.mnemonic == "EXIT" && instruction.source.opcode.empty())
      return "lines are left out";
  }
  if (analysis.flow().runs_off_end) return "the code goes on past its last line";
  if (!analysis.flow().exact) return "the targets of a branch are not known";
  return {};
}

std::vector<Web> find_webs(const KernelAnalysis& analysis, Sums sums, Subroutines subroutines) {
  return WebFinder(analysis, sums, subroutines).find();
}

int add_variables(Kernel& kernel, const Web& web, bool keep_number) {
  const auto first = static_cast<int>(kernel.variables.size());
  for (int member = 0; member < web.size; ++member) {
    const auto number = static_cast<uint8_t>(web.first.number + member);
    kernel.variables.push_back({.name = Symbol(fmt::format("v{}", first + member)),
                                .number = keep_number ? std::optional(number) : std::nullopt,
                                .vector = web.size > 1 ? first : -1,
                                .vector_size = web.size,
                                .file = web.first.file,
                                .former = number});
  }
  for (const auto& [index, access] : web.mentions) {
    Instruction& instruction = kernel.instructions[index];
    const int variable = first + access.first.number - web.first.number;
    if (access.operand == Access::guard) instruction.guard_variable = variable;
    if (access.operand >= 0) instruction.operands[access.operand].terms[access.term].variable = variable;
  }
  return first;
}

Kernel with_variables(const Kernel& kernel) {
  const KernelAnalysis analysis(kernel);
  if (const std::string obstacle = obstacle_to_webs(analysis); !obstacle.empty()) throw Error(obstacle);
  Kernel result = kernel;
  for (const Web& web : find_webs(analysis, Sums::split, Subroutines::free)) {
    if (web.first.file == RegisterFile::general && web.pin == Pin::none) add_variables(result, web, false);
  }
  return result;
}

}  // namespace warpsmith
