#include "core/values/sync/recorder.hpp"

#include <utility>

#include "core/machine/chip.hpp"

namespace warpsmith::sync {
namespace {

// Of the events that a run has so far. Code seldom takes turns between more tiles.
constexpr size_t look_back = 8;
// A descriptor shows only where a matrix starts. Those this close lie in one row of a tile.
constexpr uint32_t row_bytes = 128;

bool is_access(const Draft& draft) {
  return (draft.event.action == Action::read || draft.event.action == Action::write) &&
         draft.stray == Draft::Stray::no;
}

}  // namespace

Recorder::Recorder(const KernelAnalysis& analysis, const Slice& slice, MemoWarp& warp, Guesser& guesser)
    : analysis_(analysis),
      slice_(slice),
      warp_(warp),
      guesser_(guesser),
      reads_(slice.steps.size()),
      known_runs_(slice.steps.size() / 2),
      first_writes_(analysis.kernel().instructions.size()),
      reached_(first_writes_.size()) {
  const auto add = [&](Slot slot) { slots_.push_back(slot); };
  for (size_t at = 0; at < reads_.size(); ++at) {
    const Step& step = slice.steps[at];
    if (step.sync == nullptr) continue;
    Reads& reads = reads_[at];
    reads.first = slots_.size();
    for (const Pointer& pointer : step.sync->data) for_each_slot(pointer.address, add);
    if (step.sync->mbarrier) for_each_slot(*step.sync->mbarrier, add);
    for_each_slot(step.sync->amount, add);
    if (step.role == Role::access && !step.operation->guard.is_constant())
      add(flag_slot(step.operation->guard.flag));
    reads.count = slots_.size() - reads.first;
    reads.joins_runs = joins_runs(step.role);
  }
}

void Recorder::start_walk() {
  walk_.events.clear();
  walk_.firsts.clear();
  walk_.guessed = has_ended_ = false;
  ++walk_number_;
}

void Recorder::forget_runs() {
  known_runs_.clear();
  drafts_.clear();
  instructions_.clear();
  members_.clear();
  values_.clear();
  kept_members_ = kept_values_ = 0;
}

void Recorder::note_reached(const Walk& walk) {
  for (const uint32_t instruction : walk.firsts) reached_[instruction] = true;
}

Survey Recorder::survey(std::span<const WarpWalks> warps) const {
  return {warps, sites_.keys(), mbarriers_.keys(), static_cast<uint32_t>(reached_.size())};
}

[[gnu::always_inline]] inline void Recorder::record(Event& event) {
  if (event.action == Action::write) {
    FirstWrite& first = first_writes_[event.instruction];
    if (first.walk != walk_number_) first = {walk_number_, event.span};
    if (event.site == no_site || sites_.keys()[event.site].first != first.span) find_site(event, first.span);
  } else if (event.site == no_site && event.has_site()) {
    find_site(event, {});
  }
  if (event.has_site() && std::exchange(last_walks_[event.site], walk_number_) != walk_number_)
    guesser_.note_new_site();
  walk_.events.push_back(event);
  Event& own = walk_.events.back();
  own.occasion += guesser_.occasion();
  own.certain = !walk_.guessed;
}

void Recorder::add(uint32_t instruction, Action action, Channel channel, uint32_t amount) {
  end_run();
  Event event{.instruction = instruction, .action = action, .channel = channel, .amount = amount};
  if (!has_ended_) record(event);
}

void Recorder::add(uint32_t step, LaneMask lanes, uint32_t instruction) {
  const bool is_alone = !reads_[step].joins_runs;
  if (is_alone) end_run();
  const std::span<const Slot> inputs = inputs_of(step);
  Digest key = extended(extended(key_, uint64_t{instruction} << 32 | step), lanes);
  for (const Slot slot : inputs) key = extended(key, warp_[slot].digest);
  if (KnownRun* known = is_alone ? known_runs_.find(key) : nullptr) return replay(*known);
  key_ = key;
  const auto number = static_cast<uint32_t>(members_.size());
  run_.emplace_back() = {number, number + 1};
  members_.emplace_back() = {step, lanes, instruction, static_cast<uint32_t>(values_.size())};
  for (const Slot slot : inputs) values_.push_back(warp_[slot]);
  if (is_alone) record_run();
}

void Recorder::record_run() {
  KnownRun* known = known_runs_.find(key_);
  replay(known != nullptr ? *known : known_runs_.insert(key_, learn_run()));
  run_.clear();
  members_.resize(kept_members_);
  values_.resize(kept_values_);
}

void Recorder::replay(KnownRun& run) {
  key_ = 0;
  for (uint32_t at = run.drafts.begin; at < run.drafts.end && !has_ended_; ++at) {
    Draft& draft = drafts_[at];
    if ((draft.stray == Draft::Stray::no && !draft.mbarrier) || admit(draft)) record(draft.event);
  }
  if (has_ended_ || run.instructions.end == 0) return;
  const size_t before = walk_.firsts.size();
  for (uint32_t at = run.instructions.begin; at < run.instructions.end; ++at) {
    if (!reached_[instructions_[at]]) walk_.firsts.push_back(instructions_[at]);
  }
  if (walk_.firsts.size() == before) run.instructions = {};
}

Recorder::KnownRun Recorder::learn_run() {
  KnownRun run;
  run.drafts.begin = drafts_.size();
  run.instructions.begin = instructions_.size();
  for (const Range range : run_) {
    for (uint32_t at = range.begin; at < range.end; ++at) learn_member(members_[at], run.drafts.begin);
  }
  run.drafts.end = drafts_.size();
  run.instructions.end = instructions_.size();
  return run;
}

void Recorder::learn_member(const Member& member, size_t first_draft) {
  const Value* value = values_.data() + member.first_value;
  for (const Slot slot : inputs_of(member.step)) warp_.show(slot, *value++);
  size_t end = drafts_.size();
  draft_events(analysis_, slice_.steps[member.step], warp_.evaluator(), member.lanes, drafts_);
  if (drafts_.size() != end) instructions_.push_back(member.instruction);
  for (size_t at = end; at < drafts_.size(); ++at) {
    if (join_earlier(drafts_[at], first_draft, end)) continue;
    Event& event = (drafts_[end++] = drafts_[at]).event;
    event.instruction = member.instruction;
    event.site = no_site;
  }
  drafts_.resize(end);
}

// Tries the drafts in [first, end), from the last.
bool Recorder::join_earlier(const Draft& draft, size_t first, size_t end) {
  if (!is_access(draft)) return false;
  const Event& event = draft.event;
  const bool by_descriptor = event.background == Background::warpgroup_mma ||
                             (event.background == Background::tensor_mma && !event.span.in_tensor_memory());
  const uint32_t gap = by_descriptor ? row_bytes : 0;
  for (size_t at = end; at > first && end - at < look_back && is_access(drafts_[at - 1]); --at) {
    Event& earlier = drafts_[at - 1].event;
    if (earlier.action == event.action && earlier.background == event.background &&
        earlier.exact == event.exact && earlier.occasion == event.occasion &&
        Span{earlier.span.begin, earlier.span.end + gap}.overlaps({event.span.begin, event.span.end + gap})) {
      earlier.span.widen(event.span);
      return true;
    }
    if (earlier.span.overlaps(event.span) &&
        (earlier.action == Action::write || event.action == Action::write))
      return false;
  }
  return false;
}

// Gives the event its channel, unless the walk ends there.
bool Recorder::admit(Draft& draft) {
  counts_from_zero_ |= draft.event.action == Action::init && draft.mbarrier &&
                       std::cmp_less(*draft.mbarrier, chip(analysis_.kernel().arch).first_shared_address);
  has_ended_ = draft.stray == Draft::Stray::always ||
               (draft.stray == Draft::Stray::if_guessed && walk_.guessed && !counts_from_zero_);
  if (has_ended_) return false;
  if (draft.mbarrier) draft.event.channel = first_mbarrier + mbarriers_.number(*draft.mbarrier);
  draft.mbarrier.reset();
  return true;
}

void Recorder::find_site(Event& event, Span first) {
  event.site = sites_.number({event.instruction, event.span, first, event.channel, event.action,
                              event.background, event.action == Action::fill && event.amount != 0});
  if (event.site == last_walks_.size()) last_walks_.push_back(0);
}

}  // namespace warpsmith::sync
