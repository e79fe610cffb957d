#include "core/schedule/loop_copies.hpp"

#include <map>
#include <set>
#include <utility>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/analysis/liveness.hpp"
#include "core/schedule/insert_lines.hpp"
#include "core/schedule/webs.hpp"

namespace warpsmith {
namespace {

// Where a loop has room for copies.
struct Ends {
  bool before = false;  // it is entered only from the instruction above it
  bool after = false;   // it is left only for the instruction below it
};

Ends ends_of(const KernelAnalysis& analysis, int number) {
  const FlowGraph& flow = analysis.flow();
  const Loop& loop = flow.loops[number];
  if (loop.span.begin == 0 || flow.blocks[loop.header].begin != loop.span.begin ||
      is_return_site(flow, loop.header))
    return {};
  Ends ends{true, loop.span.end < analysis.kernel().instructions.size()};
  for_each_in_loop(flow, number, [&](uint32_t index) {
    const Block& block = flow.blocks[flow.block_of[index]];
    if (index + 1 != block.end) return;
    const bool is_call_target = std::ranges::count(block.predecessors, EdgeKind::call, &Edge::kind) != 0;
    const bool returns = std::ranges::count(block.successors, EdgeKind::ret, &Edge::kind) != 0;
    if (is_call_target || returns) ends = {};
    const auto all_inside = [&](const Edges& edges, bool may_fall) {
      return std::ranges::all_of(edges, [&](const Edge& edge) {
        return loop_holds(flow, number, edge.block) || edge.kind == EdgeKind::call ||
               edge.kind == EdgeKind::ret || (may_fall && edge.kind == EdgeKind::fall);
      });
    };
    ends.before &= all_inside(block.predecessors, block.begin == loop.span.begin) && !block.calls_outside;
    ends.after &= all_inside(block.successors, block.end == loop.span.end);
  });
  return ends;
}

std::vector<bool> called_blocks(const FlowGraph& flow) {
  std::vector<uint32_t> entries;
  for (const Block& block : flow.blocks) {
    for (const Edge& edge : block.successors) {
      if (edge.kind == EdgeKind::call) entries.push_back(edge.block);
    }
  }
  return blocks_from(flow, std::move(entries), true);
}

class Copier {
 public:
  explicit Copier(const Kernel& kernel)
      : analysis_(kernel), named_(with_variables(kernel)), accesses_(named_) {
    for (const Loop& loop : flow_.loops) {
      for (const uint32_t index : {loop.span.begin - 1, loop.span.end}) live_after_.try_emplace(index);
    }
    Liveness(named_, accesses_, flow_).walk([&](uint32_t index, const LocationSet& live) {
      if (const auto own = live_after_.find(index); own != live_after_.end()) own->second = live;
    });
  }

  Kernel finish() {
    // Outer loops come first, since their copies run least often.
    for (int loop = 0; std::cmp_less(loop, flow_.loops.size()); ++loop) {
      if (const Ends ends = ends_of(analysis_, loop); ends.before) add_copies(loop, ends);
    }
    // Only the instruction above may lead to the copies.
    insert_lines(named_, {}, std::move(copies_));
    return std::move(named_);
  }

 private:
  struct Use {
    bool written = false;
    bool tied = false;  // part of a wide operand, or known to a subroutine
  };

  std::map<int, Use> uses_in(int loop) const {
    std::map<int, Use> uses;
    const auto add = [&](uint32_t index, bool called) {
      for (const Access& access : accesses_[index]) {
        for (int offset = 0; access.variable >= 0 && offset < access.count; ++offset) {
          uses[access.variable + offset].written |= access.write;
          uses[access.variable + offset].tied |= access.count > 1 || called;
        }
      }
    };
    for_each_in_loop(flow_, loop, [&](uint32_t index) { add(index, false); });
    for (uint32_t index = 0; index < flow_.block_of.size(); ++index) {
      if (called_[flow_.block_of[index]]) add(index, true);
    }
    return uses;
  }

  // One source of each conflict in which none is free to move.
  std::set<int> members_to_copy(int loop, Ends ends, const std::map<int, Use>& uses) const {
    std::set<int> chosen;
    for_each_in_loop(flow_, loop, [&](uint32_t index) {
      const BankUse& banks = analysis_.banks()[index];
      if (banks.cost.avoidable() == 0) return;
      std::optional<int> member;
      for (const Access& access : accesses_[index]) {
        if (access.write || access.variable < 0 || ((banks.cached_operands >> access.operand) & 1) != 0 ||
            bank_of(named_.arch, access.first.number) != banks.cost.bank)
          continue;
        const int now = named_.instructions[index].operands[access.operand].terms[access.term].variable;
        if (named_.variables[now].vector < 0 || chosen.contains(now)) return;
        if (const Use use = uses.at(access.variable); !use.tied && (ends.after || !use.written))
          member = access.variable;
      }
      if (member) chosen.insert(*member);
    });
    return chosen;
  }

  bool is_live_after(uint32_t index, int variable) const {
    return live_after_.at(index).contains(first_variable_location + variable);
  }
  bool is_used_by(uint32_t index, int variable) const {
    return std::ranges::any_of(accesses_[index], [&](const Access& access) {
      return access.variable >= 0 && variable >= access.variable && variable < access.variable + access.count;
    });
  }

  void add_copies(int loop, Ends ends) {
    const InstructionSpan span = flow_.loops[loop].span;
    const std::map<int, Use> uses = uses_in(loop);
    std::map<int, int> apart;
    for (const int member : members_to_copy(loop, ends, uses)) {
      const int own = apart[member] =
          add_variables(named_, {.first = former_register(named_, member)}, false);
      if (is_live_after(span.begin - 1, member))
        copies_[span.begin].push_back(copy_line(named_, own, member));
      // Copied back even if unchanged, so that the vector's own register is free during the loop.
      if (ends.after && (is_live_after(span.end, member) || is_used_by(span.end, member)))
        copies_[span.end].push_back(copy_line(named_, member, own));
    }
    for_each_in_loop(flow_, loop, [&](uint32_t index) {
      for (const Access& access : accesses_[index]) {
        if (const auto own = apart.find(access.variable); own != apart.end())
          named_.instructions[index].operands[access.operand].terms[access.term].variable = own->second;
      }
    });
  }

  const KernelAnalysis analysis_;
  const FlowGraph& flow_ = analysis_.flow();
  Kernel named_;
  const AccessTable accesses_;
  const std::vector<bool> called_ = called_blocks(flow_);
  NewLines copies_;
  std::map<uint32_t, LocationSet> live_after_;  // for the instructions above and below each loop
};

}  // namespace

Kernel with_loop_copies(const Kernel& kernel) { return Copier(kernel).finish(); }

}  // namespace warpsmith
