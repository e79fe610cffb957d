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
      first_writes_(analysis.kernel().instructions.size()),
      reached_(first_writes_.size()) {
  const auto add = [&](MemoWarp::Slot slot) { slots_.push_back(slot); };
  const auto add_address = [&](const Address& address) {
    MemoWarp::for_each_slot(address.base, add);
    MemoWarp::for_each_slot(address.uniform, add);
  };
  for (size_t at = 0; at < reads_.size(); ++at) {
    const Step& step = slice.steps[at];
    if (step.sync == nullptr) continue;
    Reads& reads = reads_[at];
    reads.first = slots_.size();
    for (const Pointer& pointer : step.sync->data) add_address(pointer.address);
    if (step.sync->mbarrier) add_address(*step.sync->mbarrier);
    MemoWarp::for_each_slot(step.sync->amount, add);
    if (step.role == Role::access && !step.operation->guard.is_constant())
      add(MemoWarp::slot_of(step.operation->guard));
    reads.count = slots_.size() - reads.first;
    reads.joins_runs =
        step.role == Role::access || step.role == Role::warpgroup_mma || step.role == Role::tensor_mma;
  }
}

void Recorder::start_walk() {
  walk_.events.clear();
  walk_.firsts.clear();
  walk_.guessed = strayed_ = false;
  ++walk_number_;
}

void Recorder::forget_runs() {
  keys_ = {};
  known_runs_.clear();
  drafts_.clear();
  instructions_.clear();
}

void Recorder::note_reached(const Walk& walk) {
  for (const uint32_t instruction : walk.firsts) reached_[instruction] = true;
}

Survey Recorder::survey(std::span<const WarpWalks> warps) const {
  return {warps, sites_.keys(), mbarriers_.keys(), static_cast<uint32_t>(reached_.size())};
}

void Recorder::add(uint32_t instruction, Action action, Channel channel, uint32_t amount) {
  end_run();
  Event event{.instruction = instruction, .action = action, .channel = channel, .amount = amount};
  if (!strayed_) record(event);
}

void Recorder::record_run() {
  const uint32_t number = keys_.number(std::exchange(key_, 0));
  if (number == known_runs_.size()) learn_run();
  run_.clear();
  values_.clear();
  KnownRun& run = known_runs_[number];
  for (uint32_t at = run.drafts.begin; at < run.drafts.end && !strayed_; ++at) {
    Draft& draft = drafts_[at];
    if ((draft.stray == Draft::Stray::no && !draft.mbarrier) || admit(draft)) record(draft.event);
  }
  if (strayed_ || run.instructions.end == 0) return;
  const size_t before = walk_.firsts.size();
  for (uint32_t at = run.instructions.begin; at < run.instructions.end; ++at) {
    if (!reached_[instructions_[at]]) walk_.firsts.push_back(instructions_[at]);
  }
  if (walk_.firsts.size() == before) run.instructions = {};
}

void Recorder::learn_run() {
  const auto first = static_cast<uint32_t>(drafts_.size()),
             first_instruction = static_cast<uint32_t>(instructions_.size());
  const Value* value = values_.data();
  for (const Member& member : run_) {
    for (const MemoWarp::Slot slot : slots_of(reads_[member.step])) warp_.show(slot, *value++);
    size_t end = drafts_.size();
    draft_events(analysis_, slice_.steps[member.step], warp_.evaluator(), member.lanes, drafts_);
    if (drafts_.size() != end) instructions_.push_back(member.instruction);
    for (size_t at = end; at < drafts_.size(); ++at) {
      if (join_earlier(drafts_[at], first, end)) continue;
      Event& event = (drafts_[end++] = drafts_[at]).event;
      event.instruction = member.instruction;
      event.site = no_site;
    }
    drafts_.resize(end);
  }
  known_runs_.push_back({{first, static_cast<uint32_t>(drafts_.size())},
                         {first_instruction, static_cast<uint32_t>(instructions_.size())}});
}

// Tries the drafts in [first, end), from the last.
bool Recorder::join_earlier(const Draft& draft, size_t first, size_t end) {
  if (!is_access(draft)) return false;
  const Event& event = draft.event;
  const bool by_descriptor = event.background == Background::warpgroup_mma ||
                             (event.background == Background::tensor_mma && !event.span.in_tensor_memory());
  const uint32_t gap = by_descriptor ? row_bytes : 0;
  for (size_t at = end; at-- > first && end - at <= look_back && is_access(drafts_[at]);) {
    Event& earlier = drafts_[at].event;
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
  strayed_ = draft.stray == Draft::Stray::always ||
             (draft.stray == Draft::Stray::if_guessed && walk_.guessed && !counts_from_zero_);
  if (strayed_) return false;
  if (draft.mbarrier) draft.event.channel = first_mbarrier + mbarriers_.number(*draft.mbarrier);
  draft.mbarrier.reset();
  return true;
}

void Recorder::record(Event& event) {
  if (event.action == Action::write) {
    FirstWrite& first = first_writes_[event.instruction];
    if (first.walk != walk_number_) first = {walk_number_, event.span};
    if (event.site == no_site || sites_.keys()[event.site].first != first.span) find_site(event, first.span);
  } else if (event.site == no_site && event.has_site()) {
    find_site(event, {});
  }
  if (event.has_site() && std::exchange(last_walks_[event.site], walk_number_) != walk_number_)
    guesser_.note_new_site();
  Event& own = walk_.events.emplace_back(event);
  own.occasion += guesser_.occasion();
  own.certain = !walk_.guessed;
}

void Recorder::find_site(Event& event, Span first) {
  event.site = sites_.number({event.instruction, event.span, first, event.channel, event.action,
                              event.background, event.action == Action::fill && event.amount != 0});
  if (event.site == last_walks_.size()) last_walks_.push_back(0);
}

}  // namespace warpsmith::sync
