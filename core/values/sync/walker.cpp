#include "core/values/sync/walker.hpp"

#include <utility>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/isa/form.hpp"
#include "core/machine/chip.hpp"
#include "core/values/warp_memory.hpp"

namespace warpsmith::sync {
namespace {

constexpr uint64_t longest_walk = 60'000;
// TMA's tiles are aligned to this. Their size is in the tensor map, which the code does not show.
constexpr uint32_t least_tile = 128;
constexpr uint32_t beyond_shared_memory = 0x80000;
// Compilers fill registers a part at a time, and what was there before does not count.
const Lanes unwritten = Lanes::of(16 * beyond_shared_memory);

uint32_t address_in_range(Pointer::Kind kind, uint64_t value) {
  if (kind == Pointer::Kind::descriptor) return (value & 0x3fff) << 4;
  if (kind == Pointer::Kind::shared) return value & window_mask;
  // The upper half names a lane. Two sums of 64 rows may share their columns, 16 lanes apart.
  return first_tensor_address + ((value & 0x3ff) + (value >> 20 & 1) * 0x800) * column_bytes;
}

// From the least address to the greatest.
Span bounds(Pointer::Kind kind, const LaneAddresses& addresses, LaneMask lanes) {
  lanes = addresses.distinct(lanes);
  if (kind == Pointer::Kind::shared && (lanes & (lanes - 1)) != 0) {
    const auto [least, most] = addresses.bounds(lanes);
    return {least, most};
  }
  Span span{UINT32_MAX, 0};
  for_each_lane(lanes, [&](int lane) {
    const uint32_t address = address_in_range(kind, addresses[lane]);
    span = {std::min(span.begin, address), std::max(span.end, address)};
  });
  return span;
}

}  // namespace

Walker::Walker(const KernelAnalysis& analysis, const Slice& slice, const Environment& environment)
    : analysis_(analysis),
      slice_(slice),
      paths_(analysis),
      guesser_(analysis, slice),
      warp_(environment, Warp::UnknownFloats::computed),
      first_address_(chip(analysis.kernel().arch).first_shared_address),
      first_writes_(slice.steps.size()) {
  std::array<bool, first_predicate_location> written{};
  sources_.reserve(slice.steps.size());
  for (const Step& step : slice.steps) {
    const Operation& operation = *step.operation;
    sources_.push_back(step.computes && operation.op != Op::opaque ? warp_.locate_sources(operation)
                                                                   : Warp::Sources{});
    for (Location word = 0; step.computes && word < operation.result_count; ++word)
      written[std::min(operation.result + word, first_predicate_location - 1)] = true;
  }
  for (Location slot = 0; slot < written.size(); ++slot) {
    warp_.write(slot, unwritten, all_lanes);
    if (written[slot]) written_.push_back(slot);
  }
}

Walk Walker::walk(uint32_t warp_index, uint32_t seed, Length length) {
  walk_.events.clear();
  walk_.guessed = false;
  ++walk_number_;
  warp_index_ = warp_index;
  sides_.resize(std::max<size_t>(sides_.size(), warp_index + 1));
  sides_[warp_index].resize(analysis_.flow().blocks.size());
  failed_waits_.clear();
  role_address_.reset();
  counting_ = 0;
  throw_if_cancelled();
  work_limit_ = work_ + longest_walk;
  guesser_.start(seed, length);
  running_ = warp_.restart({}, warp_index);
  for (const Location slot : written_) warp_.write(slot, unwritten, all_lanes);
  paths_.start(running_);
  while (std::optional<Path> path = paths_.next()) follow(*path);
  return walk_;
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

Survey Walker::survey(std::span<const WarpWalks> warps) const {
  return {warps, sites_.keys(), mbarriers_.keys(),
          static_cast<uint32_t>(analysis_.kernel().instructions.size())};
}

void Walker::follow(Path& path) {
  const std::vector<Stretch>& stretches = paths_.stretches();
  while (path.stretch < stretches.size() && ++work_ < work_limit_) {
    paths_.rejoin(path);
    const Stretch& stretch = stretches[path.stretch];
    guesser_.enter(path, stretch);
    for (uint32_t at = slice_.first_step[stretch.begin]; at < slice_.first_step[stretch.end]; ++at, ++work_) {
      const Step& step = slice_.steps[at];
      const Operation& operation = *step.operation;
      const Role role = step.role;
      if (step.waits.mask != 0 || step.waits.counted != Control::no_scoreboard) drain(step);
      if (step.instruction == stretch.table_load)
        table_offsets_ = warp_.read(operation.sources[0], 0, table_offsets_);
      const LaneMask lanes =
          role == Role::none || role == Role::exit ? 0 : lanes_running(operation, role, path.lanes);
      if (lanes != 0) {
        const size_t before = walk_.events.size();
        perform(step, lanes);
        for (Event& event : std::span(walk_.events).subspan(before)) find_site(event, first_writes_[at]);
      }
      if (work_limit_ == 0) return;
      if (step.computes && role != Role::wait) compute(step, sources_[at], path.lanes);
    }
    LaneMask taking = stretch.kind == FlowKind::next ? 0 : lanes_taking(path, stretch);
    walk_.guessed |= taking != 0 && jumps_by_data(stretch, table_offsets_, taking);
    if (taking != 0 && stretch.kind == FlowKind::exit) {
      const uint32_t last = slice_.first_step[stretch.end - 1];
      const bool exits = last != slice_.first_step[stretch.end] && slice_.steps[last].role == Role::exit;
      running_ &= exits ? ~taking : all_lanes;
      if (running_ == 0) add(slice_.steps[last], Action::exit);
    }
    if (taking != 0 && taking != path.lanes && stretch.leaves != Stretch::Side::not_taken) {
      paths_.put_aside(path, taking, table_offsets_);
      taking = 0;
    }
    if (!paths_.leave(path, taking, table_offsets_)) return;
  }
}

void Walker::pin(FlagUse use, bool holds, LaneMask lanes) {
  warp_.write_flag(use.flag, {holds != use.negated ? all_lanes : 0, all_lanes},
                   ~warp_.flag(use).known & (use.flag >= 8 ? all_lanes : lanes));
}

LaneMask Walker::lanes_taking(const Path& path, const Stretch& stretch) {
  const Operation& branch = slice_.operations[stretch.end - 1];
  const bool conditional = !branch.guard.is_constant() || !branch.conditions.empty();
  if (conditional && guesser_.must_leave(stretch)) {
    walk_.guessed = true;
    return stretch.leaves == Stretch::Side::taken ? path.lanes : 0;
  }
  const Flag condition = branch_condition(warp_, branch, stretch);
  const LaneMask unknown = stretch.if_diverged ? 0 : path.lanes & ~condition.known;
  if (stretch.kind == FlowKind::branch) {
    Sides& sides = sides_[warp_index_][stretch.block];
    sides.taken |= (unknown | (path.lanes & condition.set)) != 0;
    sides.not_taken |= (unknown | (path.lanes & ~condition.set)) != 0;
  }
  if (unknown == 0) return path.lanes & condition.set;
  walk_.guessed = true;
  const bool taken = guesser_.takes(stretch, paths_.stretches());
  // Later code that tests the same predicate must agree.
  if (taken || branch.conditions.empty()) pin(branch.guard, taken, path.lanes);
  for (const FlagUse own : branch.conditions) {
    if (taken || branch.guard.is_constant()) pin(own, taken, path.lanes);
  }
  return (path.lanes & condition.set & ~unknown) | (taken ? unknown : 0);
}

LaneMask Walker::lanes_running(const Operation& operation, Role role, LaneMask path) {
  const Flag guard = warp_.flag(operation.guard);
  if ((path & ~guard.known) == 0) return path & guard.set;
  walk_.guessed = true;
  if (runs_if_it_may(role)) return path & (guard.set | ~guard.known);
  pin(operation.guard, guesser_.chance(85), path);
  return path & warp_.flag(operation.guard).set;
}

// A compiler that runs out of predicates keeps them as bits of a register. One unknown bit would make all the
// others unknown, such as the one that tells the warp's role.
void Walker::settle_packed_predicates(const Step& step, LaneMask lanes) {
  const Operation& operation = *step.operation;
  const auto settle = [&](uint8_t flag) {
    if ((lanes & ~warp_.flag({flag}).known) == 0) return;
    walk_.guessed = true;
    pin({flag}, guesser_.holds(8 * step.instruction + flag % 8, 50), lanes);
  };
  constexpr uint8_t either = 0xfc, both = 0xc0;
  if (operation.op == Op::logic && (operation.table[0] == either || operation.table[0] == both) &&
      operation.sources[1].kind == Input::Kind::number)
    settle(operation.guard.flag);
  for (uint8_t number = 0; number < 7 && operation.op == Op::pack_predicates; ++number) {
    if ((operation.sources[1].value >> number & 1) != 0) settle(number + (operation.uniform ? 8 : 0));
  }
}

void Walker::compute(const Step& step, const Warp::Sources& sources, LaneMask lanes) {
  const Operation& operation = *step.operation;
  if (operation.memory) return access_memory(operation, lanes);
  if (operation.op == Op::logic || operation.op == Op::pack_predicates) settle_packed_predicates(step, lanes);
  warp_.execute(operation, lanes, sources);
  for (const uint8_t flag : operation.flags) {
    if (!step.decides || (lanes & ~warp_.flag({flag}).known) == 0) continue;
    walk_.guessed = true;
    pin({flag}, guesser_.holds(8 * step.instruction + flag % 8, 80), lanes);
  }
  // All warps must take the same place for the tensor memory that one of them got.
  if (step.role == Role::tensor_allocate && operation.result_count != 0)
    warp_.write(operation.result, Lanes::of(0, false), all_lanes);
}

void Walker::access_memory(const Operation& operation, LaneMask lanes) {
  const Flag guard = warp_.flag(operation.guard);
  lanes &= guard.set | ~guard.known;
  if (lanes == 0) return;
  const Address& address = operation.memory->addresses[0];
  if (address.space == MemorySpace::local) {
    access_stack(operation, lanes);
  } else {
    const uint32_t first = LaneAddresses(address, warp_).first_of(lanes) & window_mask;
    for (uint32_t word = 0; word < operation.result_count; ++word) {
      warp_.write(operation.result + word,
                  address.space == MemorySpace::shared ? take_over(first + 4 * word, operation.memory->bytes)
                                                       : Lanes::of(0, false),
                  lanes);
    }
  }
  for (const uint8_t flag : operation.flags) warp_.write_flag(flag, {}, lanes);
}

void Walker::access_stack(const Operation& operation, LaneMask lanes) {
  const MemoryOperation& memory = *operation.memory;
  LanePattern pattern{.lanes = lanes, .bytes = memory.bytes};
  const LaneMask known =
      find_addresses(memory.addresses[0], warp_, pattern) & warp_.flag(operation.guard).known;
  enter_window(pattern);
  if (memory.effect != Effect::load) store_on_stack(operation, warp_, pattern, known);
  for (uint32_t word = 0; word < operation.result_count; ++word) {
    const auto slot = memory.bytes >= 4 ? common_slot(warp_, pattern, known, word) : std::nullopt;
    warp_.write(operation.result + word, slot ? warp_[*slot] : Lanes::of(0, false), lanes);
  }
}

// What a load finds in shared memory.
Lanes Walker::take_over(uint32_t address, uint32_t bytes) {
  auto found = handed_.find(address);
  if (found == handed_.end()) found = handed_.find(address & ~3U);
  if (found == handed_.end()) return Lanes::of(0, false);
  // A byte that another warp has set to a number tells the warp its role. It comes back for another at the
  // end.
  const bool tells_role = bytes == 1 && found->second.known && found->first >= first_address_;
  if (role_address_ == address) work_limit_ = 0;
  if (tells_role) role_address_ = address, walk_.guessed = true;
  return Lanes::of(
      found->second.value >> 8 * (address - found->first) & low_ones(8 * std::min<int>(bytes, 4)),
      tells_role);
}

Event& Walker::add(const Step& step, Action action, Channel channel) {
  if (action != Action::drain) failed_waits_.clear();
  return walk_.events.emplace_back(Event{.instruction = step.instruction,
                                         .action = action,
                                         .occasion = guesser_.occasion(),
                                         .certain = !walk_.guessed,
                                         .channel = channel});
}

void Walker::find_site(Event& event, FirstWrite& first) {
  if (!event.has_site()) return;
  const bool writes = event.action == Action::write;
  if (writes && first.walk != walk_number_) first = {walk_number_, event.span};
  event.site =
      sites_.number({event.instruction, event.span, writes ? first.span : Span{}, event.channel, event.action,
                     event.background, event.action == Action::fill && event.amount != 0});
  if (event.site == last_walks_.size()) last_walks_.push_back(0);
  if (std::exchange(last_walks_[event.site], walk_number_) != walk_number_) guesser_.note_new_site();
}

void Walker::drain(const Step& step) {
  for (uint32_t ended = step.waits.mask & counting_; ended != 0; ended &= ended - 1)
    add(step, Action::drain, first_scoreboard + std::countr_zero(ended));
  counting_ &= ~step.waits.mask;
  if (step.waits.counted == Control::no_scoreboard) return;
  if (const Flag guard = warp_.flag(step.operation->guard); (guard.set | ~guard.known) != 0)
    add(step, Action::drain, first_scoreboard + step.waits.counted).amount = step.waits.remaining;
}

std::optional<uint32_t> Walker::amount(const Step& step, LaneMask lanes) {
  const Lanes& value = warp_.read(step.sync->amount, 0, scratch_);
  const int lane = std::countr_zero(lanes);
  return (value.known >> lane & 1) != 0 ? std::optional(value.words[lane]) : std::nullopt;
}

// A path that cannot be taken may skip the code that computes an address. The walk then ends.
bool Walker::has_strayed(bool address_is_absurd) {
  if (address_is_absurd && walk_.guessed && !counts_from_zero_) work_limit_ = 0;
  return work_limit_ == 0;
}

void Walker::commit(const Step& step, Background background, Channel counter) {
  add(step, Action::commit, counter).background = background;
}

// Each lane may name another mbarrier.
void Walker::signal(const Step& step, LaneMask lanes, Action action, Background background) {
  if (!step.sync->mbarrier) return;
  const LaneAddresses addresses(*step.sync->mbarrier, warp_);
  const bool exact = (addresses.known() & lanes) == lanes;
  const size_t first = walk_.events.size();
  for_each_lane(addresses.distinct(lanes), [&](int lane) {
    const uint32_t address = addresses[lane] & window_mask;
    counts_from_zero_ |= address < first_address_ && action == Action::init;
    // Such an address comes from a register that nothing has written.
    if (address >= beyond_shared_memory) work_limit_ = 0;
    if (has_strayed(address == 0)) return;
    const Channel channel = channel_at(address);
    if (walk_.events.size() > first && walk_.events.back().channel == channel) return;
    if (background != Background::none) commit(step, background, channel);
    Event& event = add(step, action, channel);
    event.exact = exact;
    event.background = background;
    if (action == Action::wait)
      event.amount = amount(step, lanes) ? *amount(step, lanes) >> 31 : unknown_parity;
    else if (action == Action::init || step.role == Role::arrive_and_expect || step.role == Role::expect)
      event.amount = amount(step, lanes).value_or(0);
  });
}

// A wait may give up, and it does so here until the same instruction tries again.
void Walker::try_wait(const Step& step, LaneMask lanes) {
  if (!step.sync->mbarrier) return;
  const Try own{step.instruction, LaneAddresses(*step.sync->mbarrier, warp_).first_of(lanes)};
  const bool succeeds = std::ranges::count(failed_waits_, own.instruction, &Try::instruction) != 0;
  if (succeeds) {
    // The first try is the one that people know as the wait.
    const auto first = std::ranges::find(failed_waits_, own.address, &Try::address);
    const uint32_t instruction = first == failed_waits_.end() ? own.instruction : first->instruction;
    const size_t before = walk_.events.size();
    signal(step, lanes, Action::wait);
    for (Event& event : std::span(walk_.events).subspan(before)) event.instruction = instruction;
  } else {
    failed_waits_.push_back(own);
  }
  for (const uint8_t flag : step.operation->flags)
    warp_.write_flag(flag, {succeeds ? all_lanes : 0, all_lanes}, flag >= 8 ? all_lanes : lanes);
}

void Walker::touch(const Step& step, LaneMask lanes, Background background) {
  const Operation& operation = *step.operation;
  if (operation.memory && operation.memory->matrices != 0) lanes &= low_ones(8 * operation.memory->matrices);
  if (lanes == 0) return;
  const uint32_t size = step.sync->bytes != 0 ? step.sync->bytes
                        : step.role == Role::tile_store || step.role == Role::tile_load
                            ? 16 * amount(step, lanes).value_or(1)
                            : 16;
  for (const Pointer& pointer : step.sync->data) {
    const LaneAddresses addresses(pointer.address, warp_);
    const bool exact = (addresses.known() & lanes) == lanes;
    // The stand-ins of an address make sense only in the lanes where those of its guard hold.
    if (!exact && step.role == Role::access) lanes &= warp_.flag(operation.guard).set;
    if (lanes == 0) return;
    if (pointer.address.space == MemorySpace::generic &&
        (!exact || space_at(addresses.first_of(lanes)) != MemorySpace::shared))
      continue;
    Span span = bounds(pointer.kind, addresses, lanes);
    span.end += size == 0 ? least_tile : size;
    if (pointer.kind == Pointer::Kind::shared && exact &&
        has_strayed(span.begin >= beyond_shared_memory ||
                    (span.begin < first_address_ && step.role != Role::access)))
      return;
    Event& event = add(step, pointer.written ? Action::write : Action::read);
    event.background = background;
    event.exact = exact;
    event.span = span;
    event.occasion += 8 * (&pointer - step.sync->data.begin());
  }
}

void Walker::fill(const Step& step, LaneMask lanes) {
  if (!step.sync->mbarrier) return;
  const size_t before = walk_.events.size();
  touch(step, lanes, step.role == Role::remote_store ? Background::copy : Background::none);
  if (walk_.events.size() == before) return;
  const LaneAddresses addresses(*step.sync->mbarrier, warp_);
  Event& event = walk_.events.back();
  event.exact &= (addresses.known() & lanes) == lanes;
  event.action = Action::fill;
  const uint32_t address = addresses.first_of(lanes) & window_mask;
  event.channel = channel_at(address);
  event.exact &= address < beyond_shared_memory;
  event.amount = step.sync->bytes != 0 || amount(step, lanes).value_or(0) != 0 ? 1 : 0;
}

void Walker::hand_over(const Step& step, LaneMask lanes) {
  const Operation& store = *step.operation;
  const uint32_t address = LaneAddresses(store.memory->addresses[0], warp_)[0] & window_mask;
  for (uint32_t word = 0; 4 * word < store.memory->bytes; ++word) {
    const Lanes& value = warp_.read(stored_word(store, word), 0, scratch_);
    const HandedWord own{step.instruction, value.words[std::countr_zero(lanes)], (value.known & lanes) != 0};
    // Later code stores other things there, such as the order to exit.
    HandedWord& kept = handed_.try_emplace(address + 4 * word, own).first->second;
    if (own.instruction < kept.instruction) kept = own;
  }
}

void Walker::perform(const Step& step, LaneMask lanes) {
  const Operation& operation = *step.operation;
  const Role role = step.role;
  switch (role) {
    case Role::init:
      return signal(step, lanes, Action::init);
    case Role::wait:
      return try_wait(step, lanes);
    case Role::expect:
      return signal(step, lanes, Action::expect);
    case Role::complete:
      return signal(step, lanes, Action::fill);
    case Role::arrive:
    case Role::arrive_and_expect:
      return signal(step, lanes, Action::arrive);
    case Role::tensor_commit:
      return signal(step, lanes, Action::arrive, Background::tensor_mma);
    case Role::block_arrive:
    case Role::block_wait:
      add(step, Action::arrive, first_block_barrier + amount(step, lanes).value_or(0) % 16);
      if (role == Role::block_wait) add(step, Action::wait, walk_.events.back().channel);
      return;
    case Role::cluster_arrive:
    case Role::cluster_wait:
      add(step, role == Role::cluster_wait ? Action::wait : Action::arrive, cluster_barrier);
      return;
    case Role::tile_load:
    case Role::remote_store:
    case Role::work_request:
      return fill(step, lanes);
    case Role::tile_store:
      return touch(step, lanes, Background::bulk_store);
    case Role::tensor_load:
      touch(step, lanes, Background::tensor_load);
      [[fallthrough]];
    case Role::bulk_commit:
      if (const uint8_t own = counting_scoreboard(role, analysis_[step.instruction].control);
          own != Control::no_scoreboard) {
        counting_ |= scoreboard_bit(own);
        commit(step, role == Role::bulk_commit ? Background::bulk_store : Background::tensor_load,
               first_scoreboard + own);
      }
      return;
    case Role::warpgroup_mma:
      touch(step, lanes, Background::warpgroup_mma);
      if (ends_mma_group(analysis_[step.instruction]))
        commit(step, Background::warpgroup_mma, warpgroup_counter);
      return;
    case Role::tensor_store:
      return touch(step, lanes, Background::tensor_store);
    case Role::tensor_store_wait:
      commit(step, Background::tensor_store, tensor_store_counter);
      add(step, Action::drain, tensor_store_counter);
      return;
    case Role::tensor_mma:
      return touch(step, lanes, Background::tensor_mma);
    case Role::proxy_fence:
    case Role::tensor_release:
      add(step, role == Role::proxy_fence ? Action::proxy_fence : Action::release);
      return;
    case Role::access:
      touch(step, lanes, operation.memory->addresses.size() == 2 ? Background::copy : Background::none);
      if (hands_over_words(operation)) hand_over(step, lanes);
      return;
    default:
      return;
  }
}

}  // namespace warpsmith::sync
