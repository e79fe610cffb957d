#include "core/values/sync/walker.hpp"

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/isa/form.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith::sync {
namespace {

constexpr uint64_t longest_walk = 60'000;
// Beyond a few entries for each step. Real kernels stay far below this.
constexpr size_t largest_memo = 100'000;
// Fewer steps are as quickly looked up one by one.
constexpr uint32_t shortest_passage = 4;

// A compiler that runs out of predicates keeps them as bits of a register, with P2R or with guarded logic.
bool packs_guard(const Operation& operation) {
  constexpr uint8_t either = 0xfc, both = 0xc0;
  return operation.op == Op::logic && (operation.table[0] == either || operation.table[0] == both) &&
         operation.sources[1].kind == Input::Kind::number && !operation.guard.is_constant();
}

// Whether the registers alone tell what it does, with no guess.
bool is_settled_by_registers(const Step& step) {
  const Operation& operation = *step.operation;
  if (step.waits.counted != Control::no_scoreboard) return false;
  if (step.role == Role::access) return !step.computes && !hands_over_words(operation);
  if (step.role != Role::none)
    return joins_runs(step.role) && !step.computes && operation.guard.is_constant();
  return !step.computes || (!step.decides && !uses_kept_words(operation) &&
                            operation.op != Op::pack_predicates && !packs_guard(operation));
}

// Whether the steps, which a loop of one stretch ends with, do nothing but try a wait until it succeeds.
bool only_retries(std::span<const Step> steps, const Operation& branch) {
  const auto sets_condition = [&](const Step& step) {
    const auto& flags = step.operation->flags;
    return step.role == Role::wait && step.sync->mbarrier && flags.size() == 1 &&
           flags[0] == branch.guard.flag;
  };
  const auto tries_again = [&](const Step& step) {
    return sets_condition(step) && step.operation->guard == branch.guard;
  };
  return branch.guard.negated && branch.conditions.empty() && sets_condition(steps[0]) &&
         steps[0].operation->guard == FlagUse{} && std::ranges::all_of(steps.subspan(1), tries_again);
}

}  // namespace

Walker::Walker(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment)
    : analysis_(analysis),
      slice_(slice),
      paths_(analysis),
      guesser_(analysis, slice),
      warp_(slice, environment),
      recorder_(analysis, slice, warp_, guesser_),
      passages_(slice, warp_, recorder_),
      spins_(slice.steps.size()),
      first_address_(chip(analysis.kernel().arch).first_shared_address) {
  const std::vector<Stretch>& stretches = paths_.stretches();
  std::vector<uint32_t> first_stretches(analysis.flow().blocks.size());
  for (uint32_t number = stretches.size(); number-- > 0;) first_stretches[stretches[number].block] = number;
  for (const Stretch& stretch : stretches) {
    const uint32_t landing = slice.landing[stretch.block];
    const bool branches = stretch.kind != FlowKind::next &&
                          (slice.branch_matters[stretch.block] ||
                           std::ranges::none_of(analysis.flow().blocks[stretch.block].successors,
                                                [](Edge edge) { return edge.kind == EdgeKind::fall; }));
    Leg leg{
        .landing = landing == stretch.block ? static_cast<uint32_t>(legs_.size()) : first_stretches[landing],
        .work = slice.first_step[stretch.end] - slice.first_step[stretch.begin],
        .branch = branches ? &slice.operations[stretch.end - 1] : nullptr};
    leg.moves.begin = moves_.size();
    add_moves(stretch);
    leg.moves.end = moves_.size();
    if (stretch.kind == FlowKind::branch && branches && !stretch.if_diverged &&
        std::ranges::count(stretch.targets, legs_.size()) != 0)
      find_spin(stretch, *leg.branch);
    legs_.push_back(leg);
  }
}

void Walker::find_spin(const Stretch& loop, const Operation& branch) {
  const uint32_t end = slice_.first_step[loop.end];
  uint32_t at = slice_.first_step[loop.begin];
  while (at < end && slice_.steps[at].role == Role::none) ++at;
  if (at < end) spins_[at] = only_retries(std::span(slice_.steps).subspan(at, end - at), branch);
}

void Walker::add_moves(const Stretch& stretch) {
  const uint32_t end = slice_.first_step[stretch.end];
  for (uint32_t at = slice_.first_step[stretch.begin]; at < end; at = moves_.back().steps.end) {
    Move& move = moves_.emplace_back(Move{.steps{at, at}});
    bool only_computes = true;
    for (; move.steps.end < end; ++move.steps.end) {
      const Step& step = slice_.steps[move.steps.end];
      if (!is_settled_by_registers(step) || step.instruction == stretch.table_load) break;
      move.waits |= step.waits.mask;
      only_computes &= step.role == Role::none && step.computes;
    }
    const uint32_t count = move.steps.end - at;
    if (count == 0) {
      ++move.steps.end;
    } else if (only_computes && count < shortest_passage) {
      move.kind = Move::Kind::arithmetic;
    } else {
      move.kind = Move::Kind::passage;
      move.passage = passages_.add(at, move.steps.end);
    }
  }
}

Walk Walker::walk(uint32_t warp_index, uint32_t seed, Length length) {
  throw_if_cancelled();
  if (warp_.memo_size() + recorder_.memo_size() + passages_.memo_size() / 8 >
      largest_memo + 4 * slice_.steps.size()) {
    warp_.forget_all();
    recorder_.forget_runs();
    passages_.forget_outcomes();
  }
  recorder_.start_walk();
  sides_.resize(std::max<size_t>(sides_.size(), warp_index + 1));
  sides_[warp_index].resize(analysis_.flow().blocks.size());
  own_sides_ = sides_[warp_index].data();
  failed_waits_.clear();
  role_address_.reset();
  counting_ = 0;
  work_limit_ = work_ + longest_walk;
  guesser_.start(seed, length);
  running_ = warp_.start(warp_index);
  paths_.start(running_);
  while (std::optional<Path> path = paths_.next()) follow(*path);
  return recorder_.walk();
}

std::vector<bool> Walker::open_blocks(uint32_t warp_index) const {
  const FlowGraph& flow = analysis_.flow();
  std::vector<bool> open(flow.blocks.size());
  for (std::vector<uint32_t> due{0}; !due.empty();) {
    const uint32_t block = due.back();
    due.pop_back();
    const Sides sides = sides_[warp_index][block];
    for (const Edge edge : flow.blocks[block].successors) {
      const bool closed = edge.kind == EdgeKind::fall
                              ? sides.taken && !sides.not_taken
                              : edge.kind == EdgeKind::jump && sides.not_taken && !sides.taken;
      if (!closed && !open[edge.block]) open[edge.block] = true, due.push_back(edge.block);
    }
  }
  open[0] = true;
  return open;
}

bool Walker::has_own_way(uint32_t warp_index) const {
  for (size_t block = 0; block < sides_[warp_index].size(); ++block) {
    Sides own = sides_[warp_index][block];
    if (own.taken == own.not_taken) continue;
    for (size_t other = 0; other < sides_.size() && (own.taken || own.not_taken); ++other) {
      if (other == warp_index) continue;
      own = {own.taken && !sides_[other][block].taken, own.not_taken && !sides_[other][block].not_taken};
    }
    if (own.taken || own.not_taken) return true;
  }
  return false;
}

inline LaneMask Walker::lanes_running(const Operation& operation, Role role, LaneMask path) {
  const Flag guard = warp_.flag(operation.guard);
  if ((path & ~guard.known) == 0) return path & guard.set;
  recorder_.note_guess();
  if (runs_if_it_may(role)) return path & (guard.set | ~guard.known);
  pin(operation.guard, guesser_.chance(85), path);
  return path & warp_.flag(operation.guard).set;
}

[[gnu::always_inline]] inline void Walker::run_move(const Move& move, const Stretch& stretch,
                                                    LaneMask lanes) {
  const bool is_quiet = (move.waits & counting_) == 0;
  if (move.kind == Move::Kind::arithmetic && is_quiet) {
    for (uint32_t at = move.steps.begin; at < move.steps.end; ++at) warp_.execute(at, lanes);
  } else if (move.kind == Move::Kind::passage && is_quiet && lanes == all_lanes && recorder_.walk().guessed) {
    // An access under an unknown guard is a guess, which only matters if it is the first.
    if (passages_.run(move.passage, [&] { run_passage(move.steps); })) failed_waits_.clear();
  } else {
    for (uint32_t at = move.steps.begin; at < move.steps.end; ++at) run_step(at, stretch, lanes);
  }
}

void Walker::run_passage(Range steps) {
  for (uint32_t at = steps.begin; at < steps.end; ++at) {
    const Step& step = slice_.steps[at];
    if (step.computes) {
      warp_.execute(at, all_lanes);
    } else if (step.role != Role::none) {
      const LaneMask lanes = lanes_running(*step.operation, step.role, all_lanes);
      if (lanes != 0) recorder_.add(at, lanes, step.instruction);
    }
  }
}

void Walker::follow(Path& path) {
  const std::vector<Stretch>& stretches = paths_.stretches();
  guesser_.change_path();
  while (path.stretch < stretches.size() && ++work_ < work_limit_) {
    if (paths_.is_whole(path))
      path.stretch = legs_[path.stretch].landing;
    else
      paths_.rejoin(path);
    const Stretch& stretch = stretches[path.stretch];
    const Leg& leg = legs_[path.stretch];
    const LaneMask lanes = path.lanes;
    guesser_.enter(path, stretch);
    work_ += leg.work;
    for (const Move& move : std::span(moves_.data() + leg.moves.begin, moves_.data() + leg.moves.end))
      run_move(move, stretch, lanes);
    recorder_.end_run();
    if (recorder_.has_ended()) work_limit_ = 0;
    if (work_limit_ == 0 || !leave(path, stretch, leg)) return;
  }
}

bool Walker::leave(Path& path, const Stretch& stretch, const Leg& leg) {
  LaneMask taking = leg.branch == nullptr ? 0 : lanes_taking(path, stretch, *leg.branch);
  if (taking == 0) return paths_.leave(path, 0, table_offsets_);
  if (jumps_by_data(stretch, table_offsets_, taking)) recorder_.note_guess();
  if (stretch.kind == FlowKind::exit) {
    const SyncOperation* last = slice_.sync_operations[stretch.end - 1].get();
    running_ &= last != nullptr && last->role == Role::exit ? ~taking : all_lanes;
    if (running_ == 0) recorder_.add(stretch.end - 1, Action::exit);
  }
  if (taking != path.lanes && stretch.leaves != Stretch::Side::not_taken) {
    paths_.put_aside(path, taking, table_offsets_);
    taking = 0;
  }
  return paths_.leave(path, taking, table_offsets_);
}

void Walker::pin(FlagUse use, bool holds, LaneMask lanes) {
  warp_.write_flag(use.flag, {holds != use.negated ? all_lanes : 0, all_lanes},
                   ~warp_.flag(use).known & (use.flag >= 8 ? all_lanes : lanes));
}

LaneMask Walker::lanes_taking(const Path& path, const Stretch& stretch, const Operation& branch) {
  const bool conditional = !branch.guard.is_constant() || !branch.conditions.empty();
  if (conditional && guesser_.must_leave(stretch)) {
    recorder_.note_guess();
    return stretch.leaves == Stretch::Side::taken ? path.lanes : 0;
  }
  const Flag condition = branch_condition(warp_, branch, stretch);
  const LaneMask unknown = stretch.if_diverged ? 0 : path.lanes & ~condition.known;
  if (stretch.kind == FlowKind::branch) {
    Sides& sides = own_sides_[stretch.block];
    sides.taken |= (unknown | (path.lanes & condition.set)) != 0;
    sides.not_taken |= (unknown | (path.lanes & ~condition.set)) != 0;
  }
  if (unknown == 0) return path.lanes & condition.set;
  recorder_.note_guess();
  const bool taken = guesser_.takes(stretch, paths_.stretches());
  // Later code that tests the same predicate must agree.
  if (taken || branch.conditions.empty()) pin(branch.guard, taken, path.lanes);
  for (const FlagUse own : branch.conditions) {
    if (taken || branch.guard.is_constant()) pin(own, taken, path.lanes);
  }
  return (path.lanes & condition.set & ~unknown) | (taken ? unknown : 0);
}

void Walker::run_step(uint32_t at, const Stretch& stretch, LaneMask path) {
  const Step& step = slice_.steps[at];
  const Operation& operation = *step.operation;
  const Role role = step.role;
  if ((step.waits.mask & counting_) != 0 || step.waits.counted != Control::no_scoreboard) drain(step);
  if (step.instruction == stretch.table_load) table_offsets_ = warp_.read(operation.sources[0]);
  const LaneMask lanes = role == Role::none || role == Role::exit ? 0 : lanes_running(operation, role, path);
  if (role == Role::wait) return lanes == 0 ? void() : try_wait(at, lanes);
  if (lanes != 0) {
    failed_waits_.clear();
    recorder_.add(at, lanes, step.instruction);
    if (role == Role::tensor_load || role == Role::bulk_commit)
      counting_ |= scoreboard_bit(counting_scoreboard(role, analysis_[step.instruction].control));
    if (role == Role::access && hands_over_words(operation)) hand_over(step, lanes);
  }
  if (step.computes) compute(at, path);
}

void Walker::settle(const Step& step, uint8_t flag, uint32_t percent, LaneMask lanes) {
  if ((lanes & ~warp_.flag({flag}).known) == 0) return;
  recorder_.note_guess();
  pin({flag}, guesser_.holds(8 * step.instruction + flag % 8, percent), lanes);
}

void Walker::compute(uint32_t at, LaneMask lanes) {
  const Step& step = slice_.steps[at];
  const Operation& operation = *step.operation;
  if (uses_kept_words(operation)) return access_memory(operation, lanes);
  // One unknown bit would make all the others unknown, such as the one that tells the warp's role.
  if (packs_guard(operation)) settle(step, operation.guard.flag, 50, lanes);
  for (const uint8_t flag : packed_flags(operation)) settle(step, flag, 50, lanes);
  warp_.execute(at, lanes);
  for (const uint8_t flag : operation.flags) {
    if (step.decides) settle(step, flag, 80, lanes);
  }
  // All warps must take the same place for the tensor memory that one of them got.
  if (step.role == Role::tensor_allocate && operation.result_count != 0)
    warp_.write(operation.result, unknown_value, all_lanes);
}

void Walker::access_memory(const Operation& operation, LaneMask lanes) {
  const Flag guard = warp_.flag(operation.guard);
  lanes &= guard.set | ~guard.known;
  if (lanes == 0) return;
  const Address& address = operation.memory->addresses[0];
  if (address.space == MemorySpace::local) {
    warp_.access_stack(operation, lanes);
  } else {
    const bool is_handed = !handed_.empty();
    const uint32_t first = is_handed ? warp_.first_address(address, lanes) : 0;
    for (uint32_t word = 0; word < operation.result_count; ++word) {
      warp_.write(result_slot(operation, word),
                  is_handed ? take_over(first + 4 * word, operation.memory->bytes) : unknown_value, lanes);
    }
  }
  for (const uint8_t flag : operation.flags) warp_.write_flag(flag, {}, lanes);
}

// What a load finds in shared memory.
Value Walker::take_over(uint32_t address, uint32_t bytes) {
  auto found = handed_.find(address);
  if (found == handed_.end()) found = handed_.find(address & ~3U);
  if (found == handed_.end()) return unknown_value;
  // A byte that another warp has set to a number tells the warp its role. It comes back for another at the
  // end.
  const bool tells_role = bytes == 1 && found->second.known && found->first >= first_address_;
  if (role_address_ == address) recorder_.end_walk();
  if (tells_role) role_address_ = address, recorder_.note_guess();
  return Value::of(
      found->second.value >> 8 * (address - found->first) & low_ones(8 * std::min<int>(bytes, 4)),
      everywhere(tells_role));
}

void Walker::hand_over(const Step& step, LaneMask lanes) {
  const Operation& store = *step.operation;
  const uint32_t address = warp_.first_address(store.memory->addresses[0], all_lanes);
  for (uint32_t word = 0; 4 * word < store.memory->bytes; ++word) {
    const auto [kept, is_new] = handed_.try_emplace(address + 4 * word);
    // Later code stores other things there, such as the order to exit.
    if (!is_new && kept->second.instruction <= step.instruction) continue;
    const Lanes value = warp_.read(stored_word(store, word));
    kept->second = {step.instruction, value.words[std::countr_zero(lanes)], (value.known & lanes) != 0};
  }
}

void Walker::drain(const Step& step) {
  for (uint32_t ended = step.waits.mask & counting_; ended != 0; ended &= ended - 1)
    recorder_.add(step.instruction, Action::drain, first_scoreboard + std::countr_zero(ended));
  counting_ &= ~step.waits.mask;
  if (step.waits.counted == Control::no_scoreboard) return;
  if (const Flag guard = warp_.flag(step.operation->guard); (guard.set | ~guard.known) != 0)
    recorder_.add(step.instruction, Action::drain, first_scoreboard + step.waits.counted,
                  step.waits.remaining);
}

// A wait may give up, and it does so here until the same instruction tries again. In a loop that does nothing
// else, that would show nothing.
void Walker::try_wait(uint32_t at, LaneMask lanes) {
  const Step& step = slice_.steps[at];
  if (!step.sync->mbarrier) return;
  const Try own{step.instruction, warp_.first_address(*step.sync->mbarrier, lanes)};
  const bool succeeds =
      spins_[at] || std::ranges::count(failed_waits_, own.instruction, &Try::instruction) != 0;
  if (spins_[at]) own_sides_[analysis_.flow().block_of[step.instruction]].taken = true;
  if (succeeds) {
    // The first try is the one that people know as the wait.
    const auto first = std::ranges::find(failed_waits_, own.address, &Try::address);
    recorder_.add(at, lanes, first == failed_waits_.end() ? own.instruction : first->instruction);
    failed_waits_.clear();
  } else {
    failed_waits_.push_back(own);
  }
  for (const uint8_t flag : step.operation->flags)
    warp_.write_flag(flag, {everywhere(succeeds), all_lanes}, flag >= 8 ? all_lanes : lanes);
}

}  // namespace warpsmith::sync
