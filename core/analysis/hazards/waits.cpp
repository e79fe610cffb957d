// Follows each variable-latency access until a wait shows that it is over.
#include <algorithm>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards/callees.hpp"
#include "core/analysis/hazards/flow_states.hpp"
#include "core/analysis/hazards/implied_delays.hpp"
#include "core/analysis/hazards/parts.hpp"
#include "core/analysis/hazards/pending.hpp"
#include "core/analysis/hazards/wait_doubts.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/ports.hpp"

namespace warpsmith {
namespace {

struct WaitEvent : Hazard {
  enum class Role : uint8_t {
    plain,
    branched,
    outran,   // a wait that came too soon let it through
    awaited,  // no hazard: some path waits for the producer's result after a branch
  };
  Role role = Role::plain;
};

class WaitChecker {
 public:
  WaitChecker(const Steps& steps, HazardOptions options, Hazards& out)
      : steps_(steps), flow_(steps.flow), options_(options), out_(out) {}

  void run() {
    find_early_waits();
    if (options_.skips_missing_waits) return collect();
    callee_waits_ = waits_in_callees(steps_);
    if (options_.doubts_only) filter_.emplace(steps_);
    const SpanDigests digests = steps_.digests(Steps::Controls::scoreboards);
    const auto visit = [&](uint32_t number, auto again) {
      const Block& block = flow_.blocks[number];
      states_.enter(number);
      if (only_follows(number)) states_.drop(number);
      for (uint32_t begin = block.begin, end = 0; begin < block.end; begin = end) {
        end = std::min(steps_.next_part(begin), block.end);
        states_.take(key_of({begin, end}, digests),
                     [&](std::vector<Pending>& state) { return scan({begin, end}, state); });
      }
      pass_on(number, again);
    };
    sweep_until_settled(flow_, visit, [&](uint32_t number) { states_.drop(number); });
    collect();
  }

 private:
  static constexpr size_t pile = 256;
  static constexpr int few_producers = 4;

  // Such a block gets a whole state each time. Every cycle has another block, at which the states settle.
  bool only_follows(uint32_t number) const {
    const Edges& edges = flow_.blocks[number].predecessors;
    return edges.size() == 1 && edges[0].block < number && edges[0].kind == EdgeKind::fall;
  }

  Digest key_of(InstructionSpan span, const SpanDigests& digests) const {
    if (steps_.memo == nullptr) return 0;
    // A hazard names the line before its consumer.
    const uint64_t previous = span.begin == 0 ? 0 : steps_.memo->id(span.begin - 1) + 1;
    Digest key = digest(digests(span.begin, span.end), previous << 1 | (options_.safe_latencies ? 1 : 0));
    for (const Hazard& early : early_waits_in(span)) {
      key = digest(key, uint64_t{steps_.memo->id(early.producer)} << 32 | steps_.memo->id(early.consumer));
      key = digest(key, early.scoreboard);
    }
    return key;
  }

  // The scheduler mends those, so to it they let nothing through.
  std::span<const Hazard> early_waits_in(InstructionSpan span) const {
    if (options_.safe_latencies || early_waits_.empty()) return {};
    return {std::ranges::lower_bound(early_waits_, span.begin, {}, &Hazard::consumer),
            std::ranges::lower_bound(early_waits_, span.end, {}, &Hazard::consumer)};
  }

  void collect() {
    using enum WaitEvent::Role;
    std::vector<bool> awaited_somewhere(steps_.size());
    std::vector<Hazard> let_through;
    out_.hazards.reserve(out_.hazards.size() + events_.size() + early_waits_.size());
    for (const WaitEvent& event : events_) {
      if (event.role == plain) out_.hazards.push_back(event);
      if (event.role == outran) let_through.push_back(event);
      if (event.role == awaited) awaited_somewhere[event.producer] = true;
    }
    // A guarded load that some paths wait for is usually one whose guard is false on the others.
    for (WaitEvent& event : events_) {
      if (event.role != branched) continue;
      if (awaited_somewhere[event.producer]) event.certainty = Certainty::doubtful;
      out_.hazards.push_back(event);
    }
    std::ranges::stable_sort(let_through, {}, &Hazard::producer);
    for (Hazard early : early_waits_) {
      const auto harm = std::ranges::lower_bound(let_through, early.producer, {}, &Hazard::producer);
      if (harm != let_through.end() && harm->producer == early.producer) {
        early.certainty = Certainty::certain;
        early.dependence = harm->dependence;
        early.reg = harm->reg;
      }
      if (early.certain() || early.scoreboard != mma_counter) out_.hazards.push_back(early);
    }
  }

  void find_early_waits() {
    const bool has_mma = steps_.has(AsyncRole::warpgroup_mma);
    for (const uint32_t number : flow_.order) {
      for (uint32_t setter = flow_.blocks[number].begin, end = flow_.blocks[number].end; setter < end;
           ++setter) {
        if (!has_mma && (!steps_.sets_any(setter) || steps_.stall(setter) >= scoreboard_latency)) continue;
        const Step& step = steps_[setter];
        if (step.sets() != 0 && step.stall < scoreboard_latency)
          look_for_early_waits(setter, step.sets(), scoreboard_latency);
        if (step.traits->async == AsyncRole::warpgroup_mma &&
            ends_mma_group(steps_.kernel.instructions[setter]))
          look_for_early_waits(setter, 1U << mma_counter, mma_counter_latency);
      }
    }
    if (!options_.safe_latencies) std::ranges::stable_sort(early_waits_, {}, &Hazard::consumer);
  }

  void look_for_early_waits(uint32_t setter, unsigned counters, int needed) {
    const auto look = [&](const Successor& next) {
      const Step& step = steps_[next.index];
      const unsigned awaited =
          step.control.wait_mask | (step.waits.counted == mma_counter ? 1U << mma_counter : 0);
      for (unsigned rest = counters & awaited; rest != 0; rest &= rest - 1) {
        early_waits_.push_back(
            {.kind = HazardKind::wait_too_soon,
             .producer = setter,
             .consumer = next.index,
             .needed = static_cast<uint8_t>(needed),
             .given = static_cast<uint8_t>(next.stalls),
             .scoreboard = static_cast<uint8_t>(std::countr_zero(rest)),
             .previous = next.previous,
             .certainty = options_.safe_latencies ? Certainty::certain : Certainty::unconfirmed,
             .origin = Origin::published});
      }
      return true;
    };
    // Most setters have a stall of 1 inside a block, and need no search.
    const bool one_follows = setter + 1 < flow_.blocks[flow_.block_of[setter]].end &&
                             steps_.stall(setter) < needed &&
                             steps_.stall(setter) + steps_.stall(setter + 1) >= needed;
    if (one_follows)
      look({setter + 1, setter, steps_[setter].stall});
    else
      visit_within(steps_, setter, needed, Delays::stalls_only, look);
  }

  // Returns as a step of FlowStates does.
  bool scan(InstructionSpan span, std::vector<Pending>& state) {
    pending_.swap(state);
    guards_ = 0;
    judged_ = false;
    for (const Pending& entry : pending_) note(entry);
    const Step* step = &steps_[span.begin];
    for (uint32_t index = span.begin; index < span.end; ++index, ++step) {
      if (index % 256 == 0) throw_if_cancelled();
      if (!pending_.empty()) {
        if (step->waits.mask != 0 || step->waits.counted != Control::no_scoreboard) wait(index);
        if (step->guard.exists() && step->traits->async != AsyncRole::none) wait_under_guard(*step);
        if (step->boundary) check_boundary(index);
        for (const Access& access : step->accesses()) {
          if (marks_.conflict_with(access)) check(index, access);
        }
      }
      if (step->queued) issue(index);
      if ((guards_ & step->predicates_written) != 0) forget_guards(step->predicates_written);
    }
    state.swap(pending_);
    return !judged_;
  }

  void note(const Pending& entry) {
    guards_ |= entry.implied.empty() ? entry.guard.predicate_bit() : UINT16_MAX;
    marks_.add(entry);
  }

  void forget_guards(uint16_t predicates) {
    const Conditions others = Conditions::all_but(predicates);
    for (Pending& entry : pending_) {
      if (entry.guard.exists() && (entry.guard.predicate_bit() & predicates) != 0) entry.guard = {};
      entry.implied.keep_only(others);
    }
    guards_ &= ~predicates;
  }

  [[gnu::noinline]] void wait(uint32_t index) {
    const ScoreboardWaits waits = steps_[index].waits;
    const std::span<const Hazard> early_waits = early_waits_in({index, index + 1});
    Pending* kept = pending_.data();
    for (Pending& entry : pending_) {
      unsigned shown_by = entry.shown_over_by(waits);
      for (const Hazard& hazard : early_waits) {
        if (hazard.producer != entry.producer || ((shown_by >> hazard.scoreboard) & 1) == 0) continue;
        shown_by &= ~(1U << hazard.scoreboard);
        entry.outran = true;
      }
      if ((entry.read_cover & waits.mask) != 0) entry.guessed = true;
      if (shown_by == 0) {
        *kept++ = entry;
        continue;
      }
      marks_.remove(entry);
      if (entry.branched && entry.write && !options_.safe_latencies)
        events_.push_back(
            {{.producer = entry.producer, .consumer = index, .previous = index}, WaitEvent::Role::awaited});
    }
    pending_.resize(kept - pending_.data());
  }

  // What a guarded DEPBAR waits for stays pending in the threads where its guard is false.
  void wait_under_guard(const Step& step) {
    for (Pending& entry : pending_) {
      if (entry.shown_over_by(step.guarded_waits) != 0) entry.narrow(Conditions(step.guard.opposite()));
    }
    std::erase_if(pending_, [](const Pending& entry) { return entry.excludes(entry.implied); });
    guards_ = UINT16_MAX;
  }

  [[gnu::noinline]] void check_boundary(uint32_t index) {
    // The registers that a USETMAXREG leaves to the warp may stay in use.
    const Instruction& instruction = steps_.kernel.instructions[index];
    const bool resizes = steps_[index].traits->flow == FlowKind::next && instruction.form != nullptr;
    const int64_t kept = resizes ? instruction.operands.back().terms[0].value - chip_.reserved_registers : 0;
    for (size_t i = pending_.size(); i-- > 0;) {
      const Pending entry = pending_[i];
      if (resizes && (entry.location + entry.count <= kept || !is_general(entry.location))) continue;
      if (entry.excludes(steps_[index].implied)) continue;
      report(entry, index, {register_at(entry.location), entry.count, !entry.write}, HazardSubject::boundary);
      i = pending_.size();
    }
  }

  [[gnu::noinline]] void check(uint32_t index, const Access& access) {
    const Step& step = steps_[index];
    const Location first = location_of(access.first);
    marks_.clear(first, access.count);
    for (size_t i = pending_.size(); i-- > 0;) {
      if (!pending_[i].overlaps(first, access.count)) continue;
      const Pending entry = pending_[i];
      marks_.add(entry);
      if (!entry.write && !access.write) continue;
      if (access.operand != Access::guard && entry.excludes(step.implied)) continue;
      const Traits& producer = *steps_[entry.producer].traits;
      if (stays_behind(entry.producer, entry.write, index, access.write) ||
          continues_mma(producer, step, access))
        continue;
      const bool arrives = step.traits->async == AsyncRole::warpgroup_arrive;
      report(entry, index, access, arrives ? HazardSubject::arrival : HazardSubject::operand);
      i = pending_.size();
    }
  }

  // Whether the instruction `index` makes its access after that of `producer`. From sm_70 a scheduler relies
  // only on the order of reads within one queue, and of results of one mnemonic.
  bool stays_behind(uint32_t producer, bool wrote, uint32_t index, bool writes) const {
    const Traits& earlier = *steps_[producer].traits;
    const Traits& later = *steps_[index].traits;
    if (!is_ordered(earlier, wrote, later, writes)) return false;
    if (!is_cautious()) return true;
    const std::vector<Instruction>& lines = steps_.kernel.instructions;
    if (!wrote || earlier.queue == Queue::tensor) return earlier.queue == later.queue;
    return lines[producer].mnemonic == lines[index].mnemonic;
  }
  bool is_cautious() const { return options_.safe_latencies && !chip_.loose_hand_scheduling; }

  // A chain of warpgroup MMAs hands on its accumulators without a wait.
  static bool continues_mma(const Traits& producer, const Step& step, const Access& access) {
    return producer.async == AsyncRole::warpgroup_mma && is_warpgroup_access(*step.traits, access) &&
           access.operand != 1;
  }

  // Goes on as if the hazard were mended, which removes at least `entry`.
  void report(const Pending& entry, uint32_t index, const Access& access, HazardSubject subject) {
    Hazard hazard{.subject = subject,
                  .dependence = dependence_of(entry.write, access.write),
                  .producer = entry.producer,
                  .consumer = index,
                  .reg = register_at(std::max<Location>(entry.location, location_of(access.first))),
                  .producer_operand = entry.operand,
                  .consumer_operand = access.operand,
                  .previous = index == 0 ? 0 : index - 1,
                  .certainty = !options_.safe_latencies && is_doubtful(steps_, entry, index, access)
                                   ? Certainty::doubtful
                                   : Certainty::certain,
                  .origin = Origin::published};
    const Step& producer = steps_[entry.producer];
    if (producer.traits->async == AsyncRole::warpgroup_mma) {
      hazard.kind = HazardKind::warpgroup_not_awaited;
      if (entry.cover != 0) hazard.scoreboard = mma_counter;
      std::erase_if(pending_, [&](const Pending& other) { return other.kind == entry.kind; });
    } else if (entry.cover == 0) {
      hazard.kind = HazardKind::missing_scoreboard;
      std::erase_if(pending_, [&](const Pending& other) {
        return other.producer == entry.producer && other.cover == 0 && (entry.write || !other.write);
      });
    } else {
      hazard.kind = HazardKind::missing_wait;
      const Control control = producer.control;
      hazard.scoreboard = entry.write || control.read_scoreboard == Control::no_scoreboard
                              ? control.write_scoreboard
                              : control.read_scoreboard;
      if (((entry.cover >> hazard.scoreboard) & 1) == 0) hazard.scoreboard = std::countr_zero(entry.cover);
      std::erase_if(pending_, [&](const Pending& other) {
        if (!hazard.certain()) return other.producer == entry.producer && other.shape() == entry.shape();
        return ((other.cover >> hazard.scoreboard) & 1) != 0;
      });
    }
    using enum WaitEvent::Role;
    judged_ |= !options_.safe_latencies;
    events_.push_back({hazard, entry.outran                                 ? outran
                               : entry.branched && !options_.safe_latencies ? branched
                                                                            : plain});
  }

  // Counts this instruction's scoreboards in for the earlier work of its queue, then adds its own accesses.
  [[gnu::noinline]] void issue(uint32_t index) {
    const Step& step = steps_[index];
    const Traits& traits = *step.traits;
    const bool ends_group =
        traits.async == AsyncRole::warpgroup_mma && ends_mma_group(steps_.kernel.instructions[index]);
    const uint8_t write_scoreboard = step.control.write_scoreboard,
                  read_scoreboard = step.control.read_scoreboard;
    const bool converts = traits.queue == Queue::special && chip_.loose_hand_scheduling;
    const auto count_in = [&](Pending& entry, bool write_covers, bool read_covers) {
      if (write_scoreboard < Control::scoreboard_count && write_covers) entry.count_in(write_scoreboard);
      if (read_scoreboard < Control::scoreboard_count && read_covers) entry.count_in(read_scoreboard);
      // Hand-written Maxwell kernels, NVIDIA's among them, take a conversion's read scoreboard for its
      // result.
      if (converts && entry.write && entry.cover == 0 && entry.kind == traits.group_id)
        entry.read_cover |= scoreboard_bit(read_scoreboard);
    };
    if (traits.effect == Effect::pinned && !step.never && !is_cautious()) drain(index);
    if (step.sets() != 0 || ends_group) {
      const Step* const producers = &steps_[0];
      for (auto entry = pending_.begin(), end = pending_.end(); entry != end;) {
        // Neighbours mostly come from one opcode.
        const Traits* const earlier = producers[entry->producer].traits;
        if (earlier->async == AsyncRole::warpgroup_mma) {
          if (ends_group) entry->count_in(mma_counter);
          ++entry;
          continue;
        }
        // The queue of an unknown instruction may be any.
        const bool any = !traits.known && !options_.safe_latencies;
        const bool write_after_write = any || stays_behind(entry->producer, true, index, true);
        const bool write_after_read = any || stays_behind(entry->producer, false, index, true);
        const bool read_after_read = any || stays_behind(entry->producer, false, index, false);
        for (; entry != end && producers[entry->producer].traits == earlier; ++entry) {
          if (entry->write)
            count_in(*entry, write_after_write, false);
          else
            count_in(*entry, write_after_read, read_after_read);
        }
      }
    }
    if (traits.async == AsyncRole::warpgroup_arrive) return;
    for (const Access& access : steps_.accesses(index)) {
      if (!is_late(traits, access) && !is_warpgroup_access(traits, access)) continue;
      if (filter_ && !filter_->may_be_doubted(index, access.write)) continue;
      Pending entry{.write = access.write,
                    .guard = step.guard,
                    .kind = traits.group_id,
                    .count = access.count,
                    .location = static_cast<uint16_t>(location_of(access.first)),
                    .producer = index,
                    .implied = step.implied,
                    .operand = access.operand};
      if (entry.is_warp_wide()) {
        entry.guard = entry.guard.for_warp();
        entry.implied = entry.implied.for_warp();
      }
      if (ends_group) entry.count_in(mma_counter);
      // An atomic's predicate tells of its address, and is known once that is read.
      const bool early = traits.effect == Effect::atomic && access.first.file == RegisterFile::predicate;
      if (traits.variable_latency) count_in(entry, true, !access.write || early);
      if (traits.queue != Queue::none && marks_.has_like(entry)) {
        drop_outlasted(entry, traits);
      }
      pending_.push_back(entry);
      note(entry);
      // Keeps the time linear where accesses pile up that nothing waits for.
      if (pending_.size() % pile == 0) thin_out(pending_, producers());
    }
  }

  int producers() const { return options_.safe_latencies ? most_safe_producers : few_producers; }

  void drain(uint32_t index) {
    const Step& step = steps_[index];
    const bool is_barrier = has_trait(steps_.kernel.arch, steps_.kernel.instructions[index], Trait::barrier);
    size_t kept = 0;
    for (Pending& entry : pending_) {
      const Traits& earlier = *steps_[entry.producer].traits;
      entry.past_bar |= is_barrier && counts_barriers(earlier, entry.write);
      if (!entry.write && drains_reads(earlier, *step.traits)) {
        if (!step.guard.exists() || entry.guard == step.guard) continue;
        entry.guard = step.guard.opposite();
        guards_ |= entry.guard.predicate_bit();
      }
      pending_[kept++] = entry;
    }
    pending_.resize(kept);
  }

  // Whatever shows that `entry` is over shows it for these too.
  void drop_outlasted(const Pending& entry, const Traits& traits) {
    if (entry.write && !traits.writes_in_order && traits.async != AsyncRole::warpgroup_mma) return;
    std::erase_if(pending_, [&](const Pending& old) {
      return old.location == entry.location && old.count <= entry.count && old.write == entry.write &&
             old.kind == entry.kind && (!entry.guard.exists() || old.guard == entry.guard);
    });
  }

  // A wait for a guarded access bears on how its hazards elsewhere are judged.
  bool matters_to_callees(const Pending& entry) const {
    bool used = !options_.safe_latencies && steps_[entry.producer].guard.exists();
    for (int part = 0; part < entry.count; ++part) used |= (*used_in_callees_)[entry.location + part];
    return used;
  }

  void follow_edge(std::vector<Pending>& entries, EdgeKind kind, Conditions conditions, bool forks) const {
    if (!conditions.empty()) {
      std::erase_if(entries, [conditions](const Pending& entry) { return entry.excludes(conditions); });
      for (Pending& entry : entries) entry.narrow(conditions);
    }
    if (kind == EdgeKind::ret) {
      std::erase_if(entries, [](const Pending& entry) { return entry.inherited; });
      return;
    }
    if (kind == EdgeKind::call) {
      std::erase_if(entries, [this](const Pending& entry) { return !matters_to_callees(entry); });
      for (Pending& entry : entries) entry.inherited = true;
    }
    if (kind == EdgeKind::guessed) {
      for (Pending& entry : entries) entry.guessed = true;
    }
    if (!forks) return;
    // Hand-scheduled code often skips a wait where it knows more about the branch than we do.
    for (Pending& entry : entries) {
      if (entry.past_bar) entry.guessed = true;
      if (!entry.branched && steps_[entry.producer].guard.exists()) entry.branched = true;
    }
  }

  template <class Again>
  void pass_on(uint32_t number, Again again) {
    const Block& block = flow_.blocks[number];
    if (states_.empty()) return;
    const auto send = [&](uint32_t target, uint64_t key, auto adapt) {
      const auto merge = [&](const std::vector<Pending>& state, std::vector<Pending>& before) {
        adapt(sent_ = state);
        if (options_.forgets_piles) keep_latest(sent_, block.end);
        const bool is_crowded = before.size() + sent_.size() > 2 * pile;
        return merge_pending(before, sent_, is_crowded ? few_producers : producers());
      };
      if (options_.forgets_piles && steps_.memo != nullptr) key = digest(key, steps_.memo->id(block.end - 1));
      if (states_.send(target, key << 8 | producers(), merge)) again(target);
    };
    for (const Edge edge : block.successors) {
      const Conditions conditions = steps_.conditions(number, edge);
      const bool forks = block.successors.size() > 1;
      uint64_t key = uint64_t{conditions.bits()} << 8 | static_cast<int>(edge.kind) << 2 | (forks ? 2 : 0);
      if (edge.kind == EdgeKind::call) {
        if (!used_in_callees_) used_in_callees_ = used_in_callees(steps_);
        key = digest(key, std::hash<RegisterBits>()(*used_in_callees_));
      }
      send(edge.block, key,
           [&](std::vector<Pending>& entries) { follow_edge(entries, edge.kind, conditions, forks); });
      // What a caller leaves pending comes back to that caller only.
      if (edge.kind == EdgeKind::call && is_return_site(flow_, number + 1)) {
        send(number + 1, callee_waits_[number + 1] << 1 | 1, [&](std::vector<Pending>& entries) {
          std::erase_if(entries,
                        [&](const Pending& entry) { return (entry.cover & callee_waits_[number + 1]) != 0; });
        });
      }
    }
  }

  const Steps& steps_;
  const FlowGraph& flow_;
  const Chip& chip_ = chip(steps_.kernel.arch);
  HazardOptions options_;
  Hazards& out_;
  std::vector<uint8_t> callee_waits_;
  std::optional<DoubtFilter> filter_;
  std::optional<RegisterBits> used_in_callees_;
  std::vector<Hazard> early_waits_;
  std::vector<WaitEvent> events_;
  FlowStates<Pending, WaitEvent> states_{steps_, events_};
  bool judged_ = false;  // the scan at hand has weighed a hazard by where its instructions stand
  std::vector<Pending> pending_, sent_;
  PendingMarks marks_;
  uint16_t guards_ = 0;  // has the predicates that the entries' conditions name
};

}  // namespace

void find_unawaited_accesses(const Steps& steps, HazardOptions options, Hazards& out) {
  WaitChecker(steps, options, out).run();
}

}  // namespace warpsmith
