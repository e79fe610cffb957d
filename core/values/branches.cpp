#include "core/values/branches.hpp"

#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/program/fetch_ahead.hpp"

namespace warpsmith {
namespace {

using Side = Stretch::Side;

constexpr uint32_t short_block = 24;
constexpr uint32_t look_back = 64;

class StretchFinder {
 public:
  explicit StretchFinder(const KernelAnalysis& analysis)
      : analysis_(analysis), flow_(analysis.flow()), arch_(analysis.kernel().arch) {}

  std::vector<Stretch> find() {
    std::vector<Stretch> stretches;
    for (uint32_t number = 0; number < flow_.blocks.size(); ++number) {
      const Block& block = flow_.blocks[number];
      first_of_.push_back(stretches.size());
      for (uint32_t index = block.begin, begin = index; index < block.end; ++index) {
        fetch_ahead(analysis_.kernel().instructions, index);
        const bool gathers = has_trait(arch_, analysis_[index], Trait::gathers_lanes);
        if (!gathers && index + 1 < block.end) continue;
        stretches.push_back({std::exchange(begin, index + 1), index + 1, number,
                             traits(arch_, analysis_[index]).flow, gathers});
      }
    }
    for (const Loop& loop : flow_.loops) waits_.push_back(is_wait(loop));
    for (Stretch& stretch : stretches) {
      if (stretch.kind == FlowKind::push || stretch.kind == FlowKind::converge) stretch.kind = FlowKind::next;
      if (stretch.kind == FlowKind::next) continue;
      find_targets(stretch);
      expect(stretch);
    }
    return stretches;
  }

 private:
  void find_targets(Stretch& stretch) {
    const Block& block = flow_.blocks[stretch.block];
    const Instruction& last = analysis_[stretch.end - 1];
    stretch.outside = block.calls_outside;
    stretch.if_diverged = last.has_modifier("DIV");
    for (const Edge edge : block.successors) {
      if (edge.kind == EdgeKind::jump || edge.kind == EdgeKind::call)
        stretch.targets.push_back(first_of_[edge.block]);
      // A call that only skips ahead, and never comes back.
      if (stretch.kind == FlowKind::call && edge.kind == EdgeKind::jump) stretch.kind = FlowKind::branch;
    }
    if (stretch.kind == FlowKind::branch && stretch.targets.empty() && block.successors.size() == 1 &&
        flow_.exact)
      stretch.targets.push_back(first_of_[block.successors[0].block]);
    const Directive* table = last.annotation("targets");
    if (stretch.kind != FlowKind::indirect_branch || table == nullptr) return;
    stretch.targets.clear();
    if (labels_.empty()) {
      for (const Label& label : analysis_.kernel().labels) labels_.emplace(label.name, label.index);
    }
    for (const std::string& name : table->arguments) {
      const auto label = labels_.find(Symbol(name));
      if (label != labels_.end() && label->second < flow_.block_of.size())
        stretch.targets.push_back(first_of_[flow_.block_of[label->second]]);
    }
    for (uint32_t index = block.begin; index < block.end; ++index) {
      const Operation operation = decode_operation(arch_, analysis_[index], analysis_.accesses()[index]);
      if (operation.op == Op::load_constant && operation.amount == 2) stretch.table_load = index;
    }
  }

  bool is_wait(const Loop& loop) const {
    uint32_t size = 0;
    bool polls = false;
    for (const uint32_t number : loop.blocks) {
      const Block& block = flow_.blocks[number];
      size += block.end - block.begin;
      for (uint32_t index = block.begin; index < block.end && size <= 2 * short_block; ++index)
        polls |= has_trait(arch_, analysis_[index], Trait::polls);
    }
    return polls && size <= 2 * short_block;
  }

  // The compiler's own routines for special operands, an assertion, a trap, or a loop that waits.
  bool is_rare(uint32_t number, int from_loop) const {
    if (number >= flow_.blocks.size()) return false;
    const Block& block = flow_.blocks[number];
    if (block.loop >= 0 && block.loop != from_loop && waits_[block.loop] &&
        !loop_holds(flow_, block.loop, current_))
      return true;
    if (block.end - block.begin > short_block) return false;
    const Instruction& last = analysis_[block.end - 1];
    if (block.calls_outside || has_trait(arch_, last, Trait::trap)) return true;
    if (traits(arch_, last).flow != FlowKind::call || last.operands.empty()) return false;
    const std::string_view callee = last.operands.back().terms[0].name.view();
    return callee.find("__cuda_") != std::string_view::npos ||
           callee.find("__internal_") != std::string_view::npos;
  }

  void expect(Stretch& stretch) {
    current_ = stretch.block;
    const int loop = flow_.blocks[stretch.block].loop;
    const auto size = static_cast<uint32_t>(flow_.block_of.size());
    std::optional<uint32_t> target;
    for (const Edge edge : flow_.blocks[stretch.block].successors) {
      if (edge.kind == EdgeKind::jump) target = edge.block;
    }
    const uint32_t reached = target ? flow_.blocks[*target].begin : size;
    stretch.at_stake = std::max(reached, stretch.end) - std::min(reached, stretch.end);
    if (loop >= 0 && stretch.kind != FlowKind::call) {
      if (!target || !loop_holds(flow_, loop, *target))
        stretch.leaves = Side::taken;
      else if (stretch.end == size || !loop_holds(flow_, loop, stretch.block + 1))
        stretch.leaves = Side::not_taken;
      if (waits_[loop]) stretch.usual = stretch.leaves;
    }
    if (stretch.usual != Side::either) return;
    if (stretch.kind == FlowKind::call
            ? is_rare(stretch.block, loop)
            : target && is_rare(*target, loop) && !is_rare(stretch.block + 1, loop))
      stretch.usual = Side::not_taken;
    else if (is_rare(stretch.block + 1, loop) && stretch.leaves == Side::either)
      stretch.usual = Side::taken;
  }

  const KernelAnalysis& analysis_;
  const FlowGraph& flow_;
  Arch arch_;
  std::unordered_map<Symbol, uint32_t> labels_;
  std::vector<uint32_t> first_of_;  // the first stretch of each block
  std::vector<bool> waits_;         // by loop
  uint32_t current_ = 0;
};

}  // namespace

bool is_range_check(const KernelAnalysis& analysis, uint32_t branch) {
  const std::vector<Operation>& operations = operations_of(analysis);
  const uint8_t flag = operations[branch].guard.flag;
  for (uint32_t index = branch; index-- > branch - std::min(branch, look_back);) {
    const Operation& operation = operations[index];
    if (std::ranges::count(operation.flags, flag) == 0) continue;
    if (operation.op != Op::float_compare) return analysis[index].mnemonic == "FCHK";
    const float bound = std::fabs(std::bit_cast<float>(static_cast<uint32_t>(operation.sources[1].value)));
    // The math library tests a double by its upper word, against a number with many digits.
    const bool magnitude = operation.sources[0].absolute || operation.sources[1].value % 0x1000 != 0;
    return operation.sources[1].kind == Input::Kind::number && bound != 0 &&
           !(bound > 1e-6F && bound < (magnitude ? 2.0F : 64.0F));
  }
  return false;
}

const std::vector<Stretch>& stretches_of(const KernelAnalysis& analysis) {
  return analysis.derived([&] { return StretchFinder(analysis).find(); });
}

}  // namespace warpsmith
