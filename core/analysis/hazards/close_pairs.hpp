// Finds the dependences between fixed-latency accesses and what follows them closely, with their distance in
// cycles on the shortest path. The checker compares these with the latency tables; the miner makes the
// tables from them.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/hazards.hpp"
#include "core/analysis/hazards/flow_states.hpp"
#include "core/machine/ports.hpp"

namespace warpsmith {

// One register of one access.
struct Touch {
  uint32_t instruction = 0;
  uint16_t location = 0;
  RegisterFile file = RegisterFile::general;
  Port port = 0;
  int8_t operand = 0;
  bool write = false;
  Condition guard;  // of the instruction, as long as the predicate keeps its value
  bool guessed = false;
  bool timed = true;  // false if only a scoreboard covers it
  int32_t time = 0;   // from the start of the block at hand: negative if it lies in an earlier one
  uint32_t via = 0;   // if so, the instruction that leads into this block

  template <class Change>
  void rename(Change change) {
    change(instruction);
    change(via);
  }
  // With the instruction, these give the rest.
  Digest summary(const Steps& /*steps*/) const {
    return uint64_t{static_cast<uint16_t>(time)} << 48 | uint64_t{location} << 32 | uint32_t{port} << 24 |
           static_cast<uint8_t>(operand) << 16 | guard.code() << 8 | (write ? 2 : 0) | (guessed ? 1 : 0);
  }
};

// `Observer` has:
//   int horizon;                 no reach is longer
//   int reach(const Touch&);     the cycles after which this touch cannot matter
//   void enter(uint32_t instruction);
//   void pair(const Touch& first, const Touch& second);
//   void leave(const Touch& first, int age);   `first` is that old where its block ends and another follows
//   void boundary(const Touch& first, uint32_t instruction, int age);   the same at a Step::boundary
// Pairs inside a block are reported up to Control::max_stall beyond the horizon. With a table to `judge_by`,
// those that keep its likely latencies may be left out, and so are enter() and leave().
template <class Observer, class Event = Hazard>
class ClosePairs {
 public:
  ClosePairs(const Steps& steps, Observer& observer, const LatencyTable* judge_by = nullptr)
      : steps_(steps),
        flow_(steps.flow),
        observer_(observer),
        judge_by_(judge_by),
        digests_(steps.digests(Steps::Controls::stalls)) {
    if (!short_tails_) return;
    tail_cycles_ = 0;
    for (uint64_t groups = steps.groups(); groups != 0; groups &= groups - 1) {
      for (const bool write : {false, true})
        tail_cycles_ = std::max(tail_cycles_, judge_by->likely_group_reach(std::countr_zero(groups), write));
    }
    tail_cycles_ = std::min(tail_cycles_, observer.horizon);
  }

  // For steps with no memo.
  void run() {
    run(0, [](InstructionSpan, auto scan) {
      scan();
      return true;
    });
  }

  // Calls `observe(span, scan)` for each part of the code that is not remembered under `key`. Its `scan()`
  // starts some way before the span. It adds to `events`, and returns as a step of FlowStates does.
  template <class Observe>
  void run(Digest key, Observe observe) {
    if (crosses_blocks)
      sweep_until_settled(flow_, [&](uint32_t block, auto again) { pass_on(block, again); });
    key = digest(key + 1, observer_.horizon);
    for (const uint32_t number : flow_.order) {
      const Block& block = flow_.blocks[number];
      for (uint32_t lead_in = block.begin, begin = lead_in, end = 0; begin < block.end; begin = end) {
        const uint32_t next_lead_in = find_part(begin, end, block.end);
        if (lead_in == block.begin)
          states_.enter(number);
        else
          states_.clear();
        const bool leaves = end == block.end && !block.successors.empty();
        const uint64_t shape =
            uint64_t{begin - lead_in} << 2 | (lead_in == block.begin ? 2 : 0) | (leaves ? 1 : 0);
        states_.take(digest(key + digests_(lead_in, end), shape), [&](std::vector<Touch>& incoming) {
          return observe(InstructionSpan{begin, end}, [&] { scan({lead_in, end}, incoming, leaves); });
        });
        lead_in = next_lead_in;
      }
    }
  }

  std::vector<Event> events;
  bool crosses_blocks = true;

 private:
  struct Link {
    Touch touch;
    int32_t next;
  };

  [[gnu::always_inline]] static Touch touch_of(uint32_t index, const Step& step, const Access& access,
                                               int part, int time) {
    Condition guard = step.guard;
    if (guard.exists() && is_warp_wide(access.first.file)) guard = guard.for_warp();
    return {.instruction = index,
            .location = static_cast<uint16_t>(location_of(access.first) + part),
            .file = access.first.file,
            .port = port_of(*step.traits, access, part),
            .operand = access.operand,
            .write = access.write,
            .guard = access.operand == Access::guard ? Condition() : guard,
            .timed = is_timed(*step.traits, access),
            .time = time};
  }

  // Sets the end of the part that starts at `begin`. Returns the first line whose touches can outlast it.
  uint32_t find_part(uint32_t begin, uint32_t& end, uint32_t block_end) const {
    const int reach = observer_.horizon + Control::max_stall;
    int cycles = 0;
    end = steps_.next_part(begin) < block_end ? begin : block_end;
    while (end < block_end && cycles < reach) cycles += steps_.stall(end++);
    if (end < block_end) end = std::min(steps_.next_part(end - 1), block_end);
    uint32_t first = end;
    for (cycles = 0; end < block_end && cycles < reach;) cycles += steps_.stall(--first);
    return first;
  }

  // Hands the touches that are still in reach at the block's end to its successors.
  template <class Again>
  void pass_on(uint32_t number, Again again) {
    const Block& block = flow_.blocks[number];
    if (block.successors.empty() || block.calls_outside) return;
    states_.enter(number);
    states_.take(digest(digests_(block.begin, block.end), observer_.horizon << 1 | (short_tails_ ? 1 : 0)),
                 [&](std::vector<Touch>& touches) {
                   find_tail(block, touches);
                   touches.swap(tail_);
                   return true;
                 });
    if (states_.empty()) return;
    for (const Edge edge : block.successors) {
      const Condition condition = steps_.condition(block, edge);
      // A jump takes that long whatever its stall count says.
      const int delay =
          edge.kind == EdgeKind::fall ? 0 : std::max(0, quickest_jump - steps_[block.end - 1].stall);
      const auto send = [&](const std::vector<Touch>& tail, std::vector<Touch>& incoming) {
        bool changed = false;
        for (Touch touch : tail) {
          touch.time -= delay;
          touch.guessed |= edge.kind == EdgeKind::guessed;
          if (!touch.guard.excludes(condition)) changed |= merge(incoming, touch);
        }
        return changed;
      };
      if (states_.send(edge.block, delay << 16 | condition.code() << 8 | static_cast<int>(edge.kind), send))
        again(edge.block);
    }
  }

  void find_tail(const Block& block, const std::vector<Touch>& incoming) {
    ++stamp_;
    tail_.clear();
    uint16_t predicates_written = 0;
    const auto keep = [&](Touch touch) {
      if (-touch.time >= (short_tails_ ? likely_reach(touch) : observer_.reach(touch))) return;
      if ((touch.guard.predicate_bit() & predicates_written) != 0) touch.guard = {};
      const Overwrite last = overwritten_[touch.location];
      if (last.stamp == stamp_ && (!last.guard.exists() || last.guard == touch.guard)) return;
      touch.via = block.end - 1;
      tail_.push_back(touch);
    };
    int age = 0;
    for (uint32_t index = block.end; index-- > block.begin;) {
      const Step& step = steps_[index];
      age += step.stall;
      if (age >= tail_cycles_) break;
      predicates_written |= step.predicates_written;
      // Reads come first, so an instruction's own write does not hide them.
      for (const Access& access : step.accesses()) {
        const bool lasts =
            !short_tails_ || age < judge_by_->likely_group_reach(step.traits->group_id, access.write);
        if (!lasts && !access.write) continue;
        for (int part = 0; part < access.count; ++part) {
          const Touch touch = touch_of(index, step, access, part, -age);
          if (lasts && touch.timed) keep(touch);
          if (touch.write && (touch.guard.predicate_bit() & predicates_written) == 0) note_overwrite(touch);
        }
      }
    }
    for (Touch touch : incoming) {
      touch.time -= age;
      keep(touch);
    }
  }

  void note_overwrite(const Touch& touch) {
    Overwrite& last = overwritten_[touch.location];
    const bool twice = last.stamp == stamp_;
    last = {stamp_,
            twice && (!last.guard.exists() || last.guard.excludes(touch.guard)) ? Condition() : touch.guard};
  }

  int likely_reach(const Touch& touch) const {
    return judge_by_->likely_reach(touch.file, touch.port, touch.write);
  }

  // Of touches that are alike, only the youngest matters.
  static bool merge(std::vector<Touch>& touches, const Touch& touch) {
    for (Touch& old : touches) {
      if (old.location != touch.location || old.port != touch.port || old.write != touch.write ||
          old.guard != touch.guard || old.guessed != touch.guessed) {
        continue;
      }
      if (old.time >= touch.time) return false;
      old = touch;
      return true;
    }
    touches.push_back(touch);
    return true;
  }

  void scan(InstructionSpan span, std::vector<Touch>& incoming, bool leaves) {
    for (; link_count_ > 1; --link_count_) latest_[links_[link_count_ - 1].touch.location] = {};
    rewritten_at_.fill(-1);
    std::ranges::sort(incoming, {}, &Touch::time);
    for (const Touch& touch : incoming) record(touch);
    incoming.clear();
    const int time = judge_by_ != nullptr ? scan_steps<true>(span) : scan_steps<false>(span);
    if (leaves && judge_by_ == nullptr)
      for_each_recent(time, [&](const Touch& touch, int age) { observer_.leave(touch, age); });
  }

  // Returns the time at the end.
  template <bool Judges>
  [[gnu::noinline]] int scan_steps(InstructionSpan span) {
    int time = 0;
    const Step* step = &steps_[span.begin];
    for (uint32_t index = span.begin; index < span.end; ++index, time += step++->stall) {
      if (index % 1024 == 0) throw_if_cancelled();
      if (!Judges) observer_.enter(index);
      if (step->boundary) cross_boundary(index, time);
      const Access* access = step->first_access;
      const Access* const end = access + step->access_count;
      // Most reads are out of reach by the next instruction, and need not be kept.
      if (Judges && judge_by_->likely_group_reach(step->traits->group_id, false) <= step->stall) {
        for (; access != end && !access->write; ++access) {
          if (access->count > 1 || time < latest_[location_of(access->first)].writes_until)
            scan_brief_read(index, *step, *access, time);
        }
      }
      for (; access != end; ++access) {
        int part = 0;
        do scan_touch<Judges>(index, *step, *access, part, time);
        while (++part < access->count);
      }
      for (unsigned rest = step->predicates_written; rest != 0; rest &= rest - 1)
        rewritten_at_[std::countr_zero(rest)] = static_cast<int>(link_count_);
    }
    return time;
  }

  [[gnu::noinline]] void cross_boundary(uint32_t index, int time) {
    for_each_recent(time, [&](const Touch& touch, int age) { observer_.boundary(touch, index, age); });
  }

  [[gnu::always_inline]] void scan_brief_read(uint32_t index, const Step& step, const Access& access,
                                              int time) {
    const Heads* latest = &latest_[location_of(access.first)];
    int part = 0;
    do {
      if (time >= latest->writes_until) continue;
      const Link& last = links_[latest->write];
      const Latency latency = judge_by_->find(access.first.file, Dependence::read_after_write,
                                              last.touch.port, port_of(*step.traits, access, part));
      if (last.next != 0 || time - last.touch.time < latency.likely) report_read(index, access, part, time);
    } while (++latest, ++part < access.count);
  }

  [[gnu::noinline]] void report_read(uint32_t index, const Access& access, int part, int time) {
    const Touch touch = touch_of(index, steps_[index], access, part, time);
    report(latest_[touch.location].write, touch);
  }

  template <bool Judges>
  [[gnu::always_inline]] void scan_touch(uint32_t index, const Step& step, const Access& access, int part,
                                         int time) {
    // It is made where it would stay, since copying what has just been written stalls the processor.
    const Touch& touch = *new (&links_[link_count_].touch) Touch(touch_of(index, step, access, part, time));
    Heads& latest = latest_[touch.location];
    if (time < (touch.write ? latest.until : latest.writes_until)) {
      report(latest.write, touch);
      if (touch.write) report(latest.read, touch);
    }
    if (touch.write && !touch.guard.exists()) latest = {};
    // A guarded write that is not timed can still hide an earlier one.
    if (touch.timed || (touch.write && touch.guard.exists()))
      link_last(touch, Judges ? likely_reach(touch) : window_);
  }

  template <class Visit>
  void for_each_recent(int time, Visit visit) const {
    for (size_t i = link_count_; i-- > 1;) {
      const int age = time - links_[i].touch.time;
      if (age >= observer_.horizon + Control::max_stall) break;
      if (links_[i].touch.timed) visit(links_[i].touch, age);
    }
  }

  void record(const Touch& touch) {
    links_[link_count_].touch = touch;
    link_last(touch, judge_by_ != nullptr ? likely_reach(touch) : window_);
  }

  // Takes in the touch that lies past the last link, and makes room for another.
  [[gnu::always_inline]] void link_last(const Touch& touch, int reach) {
    Heads& latest = latest_[touch.location];
    const int until = touch.time + reach;
    const auto link = static_cast<int32_t>(link_count_++);
    latest.until = std::max(latest.until, until);
    if (touch.write) latest.writes_until = std::max(latest.writes_until, until);
    links_[link].next = std::exchange(touch.write ? latest.write : latest.read, link);
    if (link_count_ == links_.size()) links_.resize(2 * links_.size());
  }

  void report(int32_t link, const Touch& second) {
    // Bounds the work on a run of instructions that all have a stall of 0.
    int budget = observer_.horizon + Control::max_stall;
    for (Condition later; link != 0 && budget-- > 0; link = links_[link].next) {
      const Touch& first = links_[link].touch;
      if (second.time - first.time >= window_) return;
      if (first.instruction == second.instruction && first.time >= 0) continue;
      const Condition guard = link >= rewritten_at_[first.guard.predicate()] ? first.guard : Condition();
      if (guard.excludes(second.guard) || (guard.exists() && guard == later)) continue;
      // `@!P0 R2P` then `@P0 R2P` is an if and its else, which the old value of P0 serves as well.
      if (second.operand == Access::guard && first.guard.excludes(steps_[second.instruction].guard)) continue;
      if (first.timed) observer_.pair(first, second);
      // Touches of other blocks may come by different paths, so none hides another.
      if (!first.write || first.time < 0 || !guard.exists()) continue;
      if (guard == second.guard || guard.excludes(later)) return;
      later = guard;
    }
  }

  struct Overwrite {
    uint32_t stamp = 0;  // of the block's visit
    Condition guard;
  };
  struct Heads {
    int32_t write = 0, read = 0;  // in links_, where 0 is none
    // The times from which none of the touches, and none of the writes, is to be reported.
    int32_t until = 0, writes_until = 0;
  };

  const Steps& steps_;
  const FlowGraph& flow_;
  Observer& observer_;
  const LatencyTable* judge_by_;
  int window_ = observer_.horizon + (judge_by_ != nullptr ? 0 : Control::max_stall);
  // Whether touches leave a block only within their likely reach. At a call or return the others bear on
  // the order, and so on which register a hazard names.
  bool short_tails_ = judge_by_ != nullptr && !steps_.meets_outside_code();
  int tail_cycles_ = observer_.horizon;
  SpanDigests digests_;
  FlowStates<Touch, Event> states_{steps_, events};
  std::vector<Touch> tail_;
  std::array<Overwrite, first_variable_location> overwritten_{};
  uint32_t stamp_ = 0;
  std::vector<Link> links_ = std::vector<Link>(64);  // the first stands for none
  size_t link_count_ = 1;
  std::array<Heads, first_variable_location> latest_{};
  std::array<int, 16> rewritten_at_{};  // for each predicate, the count of links when it was last written
};

}  // namespace warpsmith
