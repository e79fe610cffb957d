#include "tools/mutate/synchronisation.hpp"

#include <map>
#include <set>

#include "core/analysis/flow.hpp"
#include "core/codec/codec.hpp"
#include "core/values/sync/faults.hpp"
#include "core/values/sync/slice.hpp"

namespace warpsmith {
namespace {

using sync::Role;

class Remover {
 public:
  explicit Remover(const Kernel& kernel) : kernel_(kernel), analysis_(kernel) {
    const SomeOperations operations(analysis_);
    for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
      roles_.push_back(sync::decode_sync_operation(operations, index).value_or(sync::SyncOperation{}));
      if (roles_.back().role == Role::bulk_commit)
        bulk_scoreboards_ |=
            scoreboard_bit(sync::counting_scoreboard(Role::bulk_commit, analysis_[index].control));
    }
    find_free_waits();
  }

  std::vector<Mutant> list() const {
    std::vector<Mutant> mutants;
    for (uint32_t index = 0; index < roles_.size(); ++index) {
      if (!analysis_.flow().blocks[analysis_.flow().block_of[index]].reachable) continue;
      const auto [kind, needed] = classify(index);
      if (!kind.empty())
        mutants.push_back({std::string(kind) + (needed ? "" : ", not needed"), index, without(index)});
    }
    return mutants;
  }

 private:
  Role role(uint32_t index) const { return roles_[index].role; }
  bool stores(uint32_t index) const {
    return role(index) == Role::access && roles_[index].data[0].written &&
           analysis_[index].mnemonic != "LDGSTS";
  }
  bool is_bulk_wait(uint32_t index) const {
    return analysis_[index].mnemonic == "DEPBAR" &&
           (scoreboard_bit(depbar_operands(analysis_[index]).counted) & bulk_scoreboards_) != 0;
  }

  // LDGSTS copies may share their scoreboard with the bulk stores.
  bool awaits_plain_copies(uint32_t depbar) const {
    const FlowGraph& flow = analysis_.flow();
    for (uint32_t at = depbar; at-- > flow.blocks[flow.block_of[depbar]].begin;) {
      if (role(at) == Role::bulk_commit) break;
      if (analysis_[at].mnemonic == "LDGDEPBAR") return true;
    }
    return false;
  }

  // Whether some path leads from `start` to an instruction that is `wanted`, and passes none that `stops` it.
  template <class Wanted, class Stops>
  bool reaches(uint32_t start, int direction, Wanted wanted, Stops stops) const {
    const FlowGraph& flow = analysis_.flow();
    std::vector<bool> seen(roles_.size());
    for (std::vector<uint32_t> due{start}; !due.empty();) {
      const uint32_t index = due.back();
      due.pop_back();
      const auto visit = [&](uint32_t next) {
        // Triton's warps end each role at an indirect branch, which then gives them none.
        const bool dispatches = traits(kernel_.arch, analysis_[next]).flow == FlowKind::indirect_branch;
        if (!seen[next] && !stops(next) && !dispatches) due.push_back(next);
        seen[next] = true;
      };
      if (index != start && wanted(index)) return true;
      const Block& block = flow.blocks[flow.block_of[index]];
      if (index != (direction > 0 ? block.end - 1 : block.begin)) {
        visit(index + direction);
        continue;
      }
      for (const Edge edge : direction > 0 ? block.successors : block.predecessors)
        visit(direction > 0 ? flow.blocks[edge.block].begin : flow.blocks[edge.block].end - 1);
    }
    return false;
  }

  // A wait guards nothing if no access follows it, as when a producer collects its stages before it exits.
  // Nor does its first wait for an empty stage, since the phase before the first counts as ended.
  void find_free_waits() {
    for (const sync::WarpWalks& warp : sync::survey_warps(analysis_)) {
      for (const sync::Walk& walk : warp.walks) {
        const auto last =
            std::find_if(walk.events.rbegin(), walk.events.rend(), [](const sync::Event& event) {
              return event.action >= sync::Action::fill && event.action <= sync::Action::write;
            });
        const bool exits = !walk.events.empty() && walk.events.back().action == sync::Action::exit;
        std::set<sync::Channel> awaited;
        for (const sync::Event& event : walk.events) {
          if (event.action != sync::Action::wait) continue;
          const bool first = awaited.insert(event.channel).second;
          const bool is_late = exits && &event >= std::to_address(last.base());
          is_free_.emplace(event.instruction, true).first->second &= is_late || (first && event.amount == 1);
        }
      }
    }
  }

  std::pair<std::string_view, bool> classify(uint32_t index) const {
    const auto never = [](uint32_t) { return false; };
    const auto same_role = [&](uint32_t other) { return role(other) == role(index); };
    // A wait is one try or several, and the last is repeated. Where the first succeeds, the others are
    // skipped.
    if (role(index) == Role::wait && !is_free_.contains(index)) return {"later try of a wait", true};
    if (role(index) == Role::wait)
      return {"mbarrier wait",
              !is_free_.at(index) &&
                  reaches(index, 1, [&](uint32_t other) { return !roles_[other].data.empty(); }, never)};
    if (role(index) == Role::tensor_store_wait)
      return {
          "tensor wait",
          reaches(index, -1, [&](uint32_t other) { return role(other) == Role::tensor_store; }, same_role)};
    if (role(index) == Role::proxy_fence) {
      const auto reads = [&](uint32_t other) {
        return role(other) == Role::tile_store || role(other) == Role::warpgroup_mma ||
               role(other) == Role::tensor_mma;
      };
      // One between a load and the arrival that hands its buffer back publishes no store.
      const auto waits_or_fences = [&](uint32_t other) {
        return same_role(other) || role(other) == Role::wait;
      };
      const auto store = [&](uint32_t other) { return stores(other); };
      const bool hands_back =
          !reaches(index, -1, store, waits_or_fences) && !reaches(index, 1, reads, [&](uint32_t other) {
            return same_role(other) || role(other) == Role::arrive;
          });
      return {"proxy fence",
              !hands_back && reaches(index, -1, store, same_role) && reaches(index, 1, reads, same_role)};
    }
    if (!is_bulk_wait(index) || awaits_plain_copies(index)) return {};
    const auto as_strict = [&](uint32_t other) {
      return is_bulk_wait(other) &&
             depbar_operands(analysis_[other]).remaining <= depbar_operands(analysis_[index]).remaining;
    };
    const auto reuses = [&](uint32_t other) {
      return stores(other) || role(other) == Role::exit || role(other) == Role::tile_load ||
             role(other) == Role::arrive;
    };
    return {"bulk wait",
            reaches(
                index, -1, [&](uint32_t other) { return role(other) == Role::tile_store; }, as_strict) &&
                reaches(index, 1, reuses, as_strict)};
  }

  // A wait says at once that it has succeeded. The others become a NOP.
  Instruction without(uint32_t index) const {
    const Instruction& old = analysis_[index];
    Instruction line{.mnemonic = Symbol("NOP"), .control = old.control, .offset = old.offset};
    line.control.read_scoreboard = line.control.write_scoreboard = Control::no_scoreboard;
    if (role(index) == Role::wait) {
      line.mnemonic = Symbol("PLOP3");
      line.modifiers.push_back(Symbol("LUT"));
      line.operands.assign(5, Operand::of(Term::of({RegisterFile::predicate, Register::constant})));
      line.operands[0] = old.operands[0];
      for (const int table : {0x80, 0}) line.operands.push_back(Operand::of(Term::of_integer(table)));
      line.control.stall = Control::max_stall;
      line.control.yield = true;
    }
    if (encode(kernel_.arch, line)) throw std::logic_error("a mutant does not encode");
    return line;
  }

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  std::vector<sync::SyncOperation> roles_;
  std::map<uint32_t, bool> is_free_;  // by the first try of each wait
  uint8_t bulk_scoreboards_ = 0;
};

}  // namespace

std::vector<Mutant> remove_synchronisation(const Kernel& kernel) { return Remover(kernel).list(); }

}  // namespace warpsmith
