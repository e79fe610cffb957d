#include "core/analysis/flow.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "core/analysis/kernel_memo.hpp"
#include "core/analysis/loops.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t nowhere = UINT32_MAX;

// Whether execution can also go on to the next instruction.
bool is_conditional(const Instruction& instruction) {
  if (!instruction.guard.always() || instruction.has_modifier("DIV") || instruction.has_modifier("CONV"))
    return true;
  return std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    if (operand.terms.empty()) return false;
    if (operand.is(RegisterFile::predicate) || operand.is(RegisterFile::uniform_predicate)) {
      return !operand.terms[0].reg.is_constant() || operand.logical_not;
    }
    return operand.is(TermKind::name) && operand.terms[0].name.view().starts_with("CC.") &&
           operand.terms[0].name != "CC.T";
  });
}

// Turns what a branch names into the index of an instruction.
class Targets {
 public:
  explicit Targets(const Kernel& kernel)
      : kernel_(kernel), labels_(std::bit_ceil(2 * kernel.labels.size() + 1)) {
    for (const Label& label : kernel.labels) {
      if (const Label*& slot = labels_[slot_of(label.name)]; slot == nullptr) slot = &label;
    }
  }

  uint32_t named(Symbol name) const {
    const Label* label = labels_[slot_of(name)];
    return label == nullptr ? nowhere : label->index;
  }

  uint32_t of(const Instruction& instruction) {
    if (instruction.operands.empty() || instruction.operands.back().terms.empty()) return nowhere;
    const Operand& operand = instruction.operands.back();
    const Term& term = operand.terms[0];
    if (operand.is_address() || term.kind == TermKind::reg) return nowhere;
    return term.name.empty() ? at(term.value) : named(term.name);
  }

 private:
  size_t slot_of(Symbol name) const {
    size_t at = digest(0, name.id()) & (labels_.size() - 1);
    while (labels_[at] != nullptr && labels_[at]->name != name) at = (at + 1) & (labels_.size() - 1);
    return at;
  }

  uint32_t at(int64_t address) {
    const std::vector<Instruction>& code = kernel_.instructions;
    if (address < 0 || address > INT32_MAX) return nowhere;
    if (!kernel_.arch.inline_control() && address % 32 == 0) address += 8;
    const size_t index = instruction_index(kernel_.arch, address);
    if (index < code.size() && code[index].offset == address) return index;
    if (index == code.size() && code.back().offset == instruction_offset(kernel_.arch, index - 1))
      return index;
    // An excerpt or an edited listing: the offsets are those of its column.
    if (offsets_.empty()) {
      for (uint32_t i = 0; i < code.size(); ++i) offsets_.emplace(code[i].offset, i);
    }
    const auto found = offsets_.find(address);
    return found == offsets_.end() ? nowhere : found->second;
  }

  const Kernel& kernel_;
  std::vector<const Label*> labels_;  // a hash table
  std::unordered_map<uint32_t, uint32_t> offsets_;
};

using Indexes = boost::container::small_vector<uint32_t, 2>;

// An instruction that is not FlowKind::next.
struct Transfer {
  uint32_t index = 0;
  FlowKind kind = FlowKind::next;
  bool conditional = false;
  Indexes targets;
};

// Before Volta, SYNC, BRK, CONT and RET find their targets on a stack that SSY, PBK, PCNT and PRET push.
// Equal stacks have equal numbers; 0 is the empty one.
class TokenStacks {
 public:
  struct Token {
    Symbol popped_by;
    uint32_t target = nowhere;
    uint32_t below = 0;
    int depth = 0;
  };

  uint32_t push(uint32_t stack, const Instruction& instruction, uint32_t target) {
    static const std::unordered_map<Symbol, Symbol> partners{{Symbol("SSY"), Symbol("SYNC")},
                                                             {Symbol("PBK"), Symbol("BRK")},
                                                             {Symbol("PCNT"), Symbol("CONT")},
                                                             {Symbol("PRET"), Symbol("RET")}};
    const auto partner = partners.find(instruction.mnemonic);
    if (partner == partners.end() || tokens_[stack].depth == max_depth) return stack;
    const auto [found, added] = numbers_.try_emplace({stack, target, partner->second.id()}, tokens_.size());
    if (added) tokens_.push_back({partner->second, target, stack, tokens_[stack].depth + 1});
    return found->second;
  }

  // The stack whose top token this instruction takes, or 0.
  uint32_t find(uint32_t stack, const Instruction& instruction) const {
    while (stack != 0 && tokens_[stack].popped_by != instruction.mnemonic) stack = tokens_[stack].below;
    return stack;
  }
  const Token& top(uint32_t stack) const { return tokens_[stack]; }

 private:
  static constexpr int max_depth = 256;
  std::vector<Token> tokens_{Token{}};
  std::map<std::array<uint32_t, 3>, uint32_t> numbers_;
};

class FlowBuilder {
 public:
  explicit FlowBuilder(const Kernel& kernel) : kernel_(kernel), code_(kernel.instructions) {}

  // `candidates` has the index of every transfer.
  FlowGraph build(std::span<const uint32_t> candidates) {
    if (code_.empty()) return {};
    find_transfers(candidates);
    cut_blocks();
    visits_.resize(flow_.blocks.size());
    start_routine(0, true);
    explore();
    adopt_orphans();
    link_returns();
    for (uint32_t i = 0; i < flow_.blocks.size(); ++i) {
      for (const Edge edge : flow_.blocks[i].successors)
        flow_.blocks[edge.block].predecessors.push_back({i, edge.kind});
    }
    for (const Transfer& transfer : transfers_) {
      Block& block = flow_.blocks[flow_.block_of[transfer.index]];
      block.returns_outside |=
          transfer.kind == FlowKind::ret &&
          std::ranges::all_of(block.successors, [](Edge edge) { return edge.kind == EdgeKind::fall; });
    }
    order_and_find_loops(flow_, roots_);
    return std::move(flow_);
  }

 private:
  struct Visit {
    SmallList<uint32_t, 4> stacks;  // compiled code has one; more than these are not followed
    uint32_t routine = nowhere;
  };
  struct Work {
    uint32_t block, stack, routine;
  };
  // Routines that share code are merged, since a return in it serves them all.
  struct Routine {
    uint32_t merged_into;
    std::vector<uint32_t> returns, sites;
    std::vector<Work> waiting;  // the sites, until it is known to return
  };

  void find_transfers(std::span<const uint32_t> candidates) {
    Targets targets(kernel_);
    transfers_.reserve(candidates.size());
    for (const uint32_t i : candidates) {
      const Instruction& instruction = code_[i];
      FlowKind kind = traits(kernel_.arch, instruction).flow;
      if (kind == FlowKind::next || kind == FlowKind::converge) continue;
      if (kind == FlowKind::push ? !chip(kernel_.arch).branch_stack : instruction.guard.never()) continue;
      if (instruction.annotation("indirect_call") != nullptr) kind = FlowKind::call;
      Transfer& transfer = transfers_.emplace_back(Transfer{i, kind, is_conditional(instruction)});
      const auto add = [&](uint32_t target) {
        if (target != nowhere)
          transfer.targets.push_back(target);
        else if (kind != FlowKind::call)
          flow_.exact = false;
      };
      if (const Directive* listed = instruction.annotation("targets")) {
        for (const std::string& name : listed->arguments) add(targets.named(Symbol(name)));
        std::ranges::sort(transfer.targets);
        transfer.targets.erase(std::unique(transfer.targets.begin(), transfer.targets.end()),
                               transfer.targets.end());
      } else if (kind == FlowKind::branch || kind == FlowKind::push ||
                 (kind == FlowKind::call && is_direct_call(instruction))) {
        add(targets.of(instruction));
      }
      if (kind == FlowKind::call && is_loop_exit(transfer)) transfer.kind = FlowKind::branch;
    }
  }

  static bool is_direct_call(const Instruction& call) {
    if (call.operands.empty() || call.operands.back().terms.empty()) return false;
    // An absolute address that is a plain number is a placeholder for a relocation.
    if (call.has_modifier("ABS") || call.mnemonic == "JCAL")
      return !call.operands.back().terms[0].name.empty();
    return std::ranges::none_of(call.operands, [](const Operand& operand) {
      return !operand.terms.empty() &&
             (operand.is(RegisterFile::general) || operand.is(RegisterFile::uniform));
    });
  }

  // ptxas leaves long loops with a guarded CALL over the branch back, and never returns from it.
  bool is_loop_exit(const Transfer& call) const {
    return !chip(kernel_.arch).branch_stack && call.conditional && call.targets == Indexes{call.index + 2} &&
           traits(kernel_.arch, code_[call.index + 1]).flow == FlowKind::branch;
  }

  void cut_blocks() {
    const auto count = static_cast<uint32_t>(code_.size());
    std::vector<uint8_t> starts(count + 1);
    starts[count] = 1;
    for (const Label& label : kernel_.labels) starts[std::min(label.index, count)] = 1;
    for (const Transfer& transfer : transfers_) {
      if (transfer.kind != FlowKind::push) starts[transfer.index + 1] = 1;
      for (const uint32_t target : transfer.targets) starts[std::min(target, count)] = 1;
    }
    flow_.block_of.reserve(count);
    flow_.blocks.reserve(std::ranges::count(starts, 1));
    uint32_t transfer = 0;
    for (uint32_t begin = 0, end = 0; begin < count; begin = end) {
      end = std::find(starts.begin() + begin + 1, starts.end(), 1) - starts.begin();
      flow_.block_of.resize(end, flow_.blocks.size());
      flow_.blocks.push_back({.begin = begin, .end = end});
      first_transfer_.push_back(transfer);
      while (transfer < transfers_.size() && transfers_[transfer].index < end) ++transfer;
    }
    first_transfer_.push_back(transfer);
  }

  uint32_t resolve(uint32_t routine) {
    while (routines_[routine].merged_into != routine) {
      routine = routines_[routine].merged_into = routines_[routines_[routine].merged_into].merged_into;
    }
    return routine;
  }

  uint32_t start_routine(uint32_t block, bool root) {
    if (root) roots_.push_back(block);
    if (visits_[block].routine == nowhere) {
      routines_.push_back({static_cast<uint32_t>(routines_.size())});
      reach({block, 0, routines_.back().merged_into});
    }
    return resolve(visits_[block].routine);
  }

  void reach(Work work) {
    Visit& visit = visits_[work.block];
    if (visit.routine == nowhere) visit.routine = work.routine;
    merge_routines(resolve(visit.routine), resolve(work.routine));
    if (visit.stacks.full() || std::ranges::find(visit.stacks, work.stack) != visit.stacks.end()) return;
    visit.stacks.push_back(work.stack);
    work_.push_back(work);
  }

  void merge_routines(uint32_t kept, uint32_t other) {
    if (kept == other) return;
    const auto absorb = [](auto& into, auto& from) {
      if (into.size() < from.size()) into.swap(from);
      into.insert(into.end(), from.begin(), from.end());
      from.clear();
    };
    routines_[other].merged_into = kept;
    absorb(routines_[kept].returns, routines_[other].returns);
    absorb(routines_[kept].sites, routines_[other].sites);
    absorb(routines_[kept].waiting, routines_[other].waiting);
    resume_callers(kept);
  }

  void resume_callers(uint32_t routine) {
    if (routines_[routine].returns.empty()) return;
    for (const Work site : std::exchange(routines_[routine].waiting, {})) reach(site);
  }

  // Adds the edge to an instruction; false if that is the kernel's end.
  bool link(uint32_t from, uint32_t target, EdgeKind kind) {
    if (target >= code_.size()) {
      flow_.runs_off_end = flow_.blocks[from].end - 1;
      return false;
    }
    Edges& edges = flow_.blocks[from].successors;
    const Edge edge{flow_.block_of[target], kind};
    const bool seen = visits_[from].stacks.size() > 1 && std::ranges::any_of(edges, [&](Edge old) {
                        return old.block == edge.block && old.kind == kind;
                      });
    if (!seen) edges.push_back(edge);
    return true;
  }

  void go(Work from, uint32_t target, EdgeKind kind) {
    if (link(from.block, target, kind)) reach({flow_.block_of[target], from.stack, from.routine});
  }

  void explore() {
    while (!work_.empty()) {
      Work work = work_.back();
      work_.pop_back();
      bool falls = true;
      for (uint32_t i = first_transfer_[work.block]; i < first_transfer_[work.block + 1]; ++i) {
        falls = follow(transfers_[i], work) || transfers_[i].conditional;
      }
      if (falls) go(work, flow_.blocks[work.block].end, EdgeKind::fall);
    }
  }

  // True if the next instruction always follows.
  bool follow(const Transfer& transfer, Work& work) {
    const Instruction& instruction = code_[transfer.index];
    switch (transfer.kind) {
      case FlowKind::push:
        if (!transfer.targets.empty())
          work.stack = stacks_.push(work.stack, instruction, transfer.targets[0]);
        return true;
      case FlowKind::call:
        return instruction.annotation("indirect_call") != nullptr ? call_by_jump(transfer, work)
                                                                  : call(transfer, work);
      case FlowKind::pop:
      case FlowKind::ret:
        pop(transfer, work);
        return false;
      case FlowKind::exit:
        return false;
      default:
        for (const uint32_t target : transfer.targets) go(work, target, EdgeKind::jump);
        if (transfer.targets.empty()) {
          flow_.exact = false;
          if (transfer.kind == FlowKind::indirect_branch) open_branches_.emplace(work.block, work);
        }
        return false;
    }
  }

  // Before Volta an indirect call is a jump, and returns to where the last PRET points.
  bool call_by_jump(const Transfer& transfer, Work& work) {
    const TokenStacks::Token token = stacks_.top(work.stack);
    work.stack = token.below;
    const bool falls = call(transfer, work);
    if (!falls || token.popped_by != "RET" || token.target == transfer.index + 1) return falls;
    go(work, token.target, EdgeKind::jump);
    return false;
  }

  bool call(const Transfer& transfer, Work work) {
    if (transfer.targets.empty()) return has_outside_call_ = flow_.blocks[work.block].calls_outside = true;
    for (const uint32_t target : transfer.targets) {
      if (!link(work.block, target, EdgeKind::call)) continue;
      const uint32_t callee = start_routine(flow_.block_of[target], false);
      if (work.block + 1 == flow_.blocks.size()) continue;
      routines_[callee].sites.push_back(work.block + 1);
      routines_[callee].waiting.push_back({work.block + 1, work.stack, work.routine});
      resume_callers(callee);
    }
    return false;
  }

  void pop(const Transfer& transfer, Work work) {
    const Instruction& instruction = code_[transfer.index];
    if (const uint32_t stack = stacks_.find(work.stack, instruction)) {
      // CONT leaves its token for the next iteration.
      work.stack = instruction.mnemonic == "CONT" ? stack : stacks_.top(stack).below;
      go(work, stacks_.top(stack).target, EdgeKind::jump);
    } else if (transfer.kind == FlowKind::ret) {
      const uint32_t routine = resolve(work.routine);
      routines_[routine].returns.push_back(work.block);
      resume_callers(routine);
    } else {
      for (const uint32_t target : transfer.targets) go(work, target, EdgeKind::jump);
      flow_.exact &= !transfer.targets.empty();
    }
  }

  bool is_padding(const Block& block) const {
    for (uint32_t i = block.begin; i < block.end; ++i) {
      if (code_[i].mnemonic == "NOP") continue;
      const uint32_t transfer = first_transfer_[flow_.block_of[i]];
      return i + 1 == block.end && transfer < transfers_.size() && transfers_[transfer].targets == Indexes{i};
    }
    return true;
  }

  // Code that nothing is known to reach belongs to the indirect branch before it, or to an indirect call.
  void adopt_orphans() {
    for (uint32_t block = 1; block < flow_.blocks.size(); ++block) {
      if (visits_[block].routine != nowhere || is_padding(flow_.blocks[block])) continue;
      auto branch = open_branches_.lower_bound(block);
      if (branch != open_branches_.begin())
        go((--branch)->second, flow_.blocks[block].begin, EdgeKind::guessed);
      else if (has_outside_call_)
        start_routine(block, true);
      explore();
    }
  }

  void link_returns() {
    // Keeps the graph linear where a routine has both very many returns and very many callers.
    constexpr size_t full_mesh = 16;
    for (Routine& routine : routines_) {
      for (std::vector<uint32_t>* list : {&routine.returns, &routine.sites}) {
        std::ranges::sort(*list);
        list->erase(std::unique(list->begin(), list->end()), list->end());
      }
      for (size_t i = 0; i < routine.returns.size(); ++i) {
        const size_t count = i < full_mesh ? routine.sites.size() : std::min(full_mesh, routine.sites.size());
        flow_.exact &= count == routine.sites.size();
        for (size_t site = 0; site < count; ++site) {
          flow_.blocks[routine.returns[i]].successors.push_back({routine.sites[site], EdgeKind::ret});
        }
      }
    }
  }

  const Kernel& kernel_;
  const std::vector<Instruction>& code_;
  FlowGraph flow_;
  std::vector<Transfer> transfers_;
  std::vector<uint32_t> first_transfer_;  // for each block, and the end
  TokenStacks stacks_;
  std::vector<Visit> visits_;
  std::vector<Routine> routines_;
  std::vector<Work> work_;
  std::vector<uint32_t> roots_;
  std::map<uint32_t, Work> open_branches_;  // by block: the indirect branches that list no targets
  bool has_outside_call_ = false;
};

// What may be a transfer, and the NOPs that may be padding. The graph depends on no other instruction.
std::vector<uint32_t> shaping_instructions(const Kernel& kernel, KernelMemo* memo) {
  static const Symbol idle("NOP");
  const std::span<const uint8_t> may_transfer = per_chip<PlainTraits>(kernel.arch).may_transfer;
  return select(kernel, memo, [may_transfer](const Instruction& own) {
    return own.mnemonic == idle ||
           (own.mnemonic.id() < may_transfer.size() && may_transfer[own.mnemonic.id()] != 0);
  });
}

}  // namespace

bool is_return_site(const FlowGraph& flow, uint32_t block) {
  return block < flow.blocks.size() &&
         std::ranges::any_of(
             flow.blocks[block].predecessors, [](Edge edge) { return edge.kind == EdgeKind::ret; });
}

FlowGraph build_flow(const Kernel& kernel) {
  return FlowBuilder(kernel).build(shaping_instructions(kernel, nullptr));
}

std::shared_ptr<const FlowGraph> shared_flow(const Kernel& kernel, KernelMemo* memo) {
  // The scheduler meets the kernel in several forms. Graphs are large, so only the last version's are kept.
  struct Recent : KernelMemo::Table {
    std::map<Digest, std::shared_ptr<const FlowGraph>> used, earlier;
    void end_version() override { earlier = std::exchange(used, {}); }
  };
  if (memo == nullptr || kernel.instructions.empty()) return std::make_shared<FlowGraph>(build_flow(kernel));
  const std::vector<uint32_t> candidates = shaping_instructions(kernel, memo);
  // Offsets lag behind while the scheduler adds lines.
  const Digest key = digest(places_digest(kernel, *memo, candidates), kernel.instructions.back().offset);
  Recent& recent = memo->table<Recent>();
  recent.used.insert(recent.earlier.extract(key));
  // Cancelled versions do not end.
  if (constexpr size_t most = 16; recent.used.size() > most) recent.end_version();
  std::shared_ptr<const FlowGraph>& flow = recent.used[key];
  if (!flow) flow = std::make_shared<FlowGraph>(FlowBuilder(kernel).build(candidates));
  return flow;
}

std::vector<bool> blocks_from(const FlowGraph& flow, std::vector<uint32_t> starts, bool follows_calls) {
  std::vector<bool> reached(flow.blocks.size());
  while (!starts.empty()) {
    const uint32_t block = starts.back();
    starts.pop_back();
    if (reached[block]) continue;
    reached[block] = true;
    for (const Edge edge : flow.blocks[block].successors) {
      if (edge.kind == EdgeKind::call && is_return_site(flow, block + 1)) starts.push_back(block + 1);
      if ((edge.kind != EdgeKind::call || follows_calls) && edge.kind != EdgeKind::ret)
        starts.push_back(edge.block);
    }
  }
  return reached;
}

}  // namespace warpsmith
