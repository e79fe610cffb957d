// The states of a forward analysis: one at the start of each block, and the one at hand.
//
// With a memo a state is known by its digest, and a step that was taken from the same state before is not
// taken again. The analysis still visits the same blocks in the same order, so its results are the same.
#pragma once

#include <unordered_map>

#include "core/analysis/hazards/steps.hpp"

namespace warpsmith {

// A state is a list of items, and steps find events. Both have `rename(change)`, which calls `change` on each
// index of an instruction that they hold. An item has `summary(steps)`, a digest of the rest.
template <class Item, class Event>
class FlowStates {
 public:
  using State = std::vector<Item>;

  // Steps add their events to `events`.
  FlowStates(const Steps& steps, std::vector<Event>& events) : steps_(steps), events_(events) {
    if (memo_ == nullptr) {
      before_.resize(steps.flow.blocks.size());
    } else {
      known_ = &memo_->table<Known>();
      digests_before_.resize(steps.flow.blocks.size());
      // Code without control codes has about one on each line.
      events.reserve(std::min(known_->events.size(), 2 * steps.size()));
    }
  }

  void enter(uint32_t block) {
    if (memo_ == nullptr)
      current_ = before_[block];
    else
      digest_ = digests_before_[block];
  }
  // Empties the state at its start.
  void drop(uint32_t block) {
    if (memo_ == nullptr)
      before_[block] = State();
    else
      digests_before_[block] = 0;
  }
  void clear() {
    current_.clear();
    loaded_ = digest_ = 0;
  }
  bool empty() const { return memo_ == nullptr ? current_.empty() : digest_ == 0; }

  // `step(state)` changes the state at hand. It returns false if it looked at more than `key` stands for.
  template <class Step>
  void take(Digest key, Step step) {
    if (memo_ == nullptr) {
      step(current_);
      return;
    }
    key = digest(key, digest_);
    if (const Outcome* outcome = known_->find(key)) {
      digest_ = outcome->state;
      return append(known_->events_in(outcome->events), events_, to_index());
    }
    const size_t first = events_.size();
    const bool repeatable = step(current());
    loaded_ = digest_ = store(current_);
    if (!repeatable) return;
    const auto begin = static_cast<uint32_t>(known_->events.size());
    append(std::span(events_).subspan(first), known_->events, to_id());
    known_->add(key, {digest_, {begin, static_cast<uint32_t>(known_->events.size())}});
  }

  // `merge(state, target)` adds the state at hand to that of the block, and returns whether that changed.
  template <class Merge>
  bool send(uint32_t block, Digest key, Merge merge) {
    if (memo_ == nullptr) return merge(std::as_const(current_), before_[block]);
    Digest& target = digests_before_[block];
    key = digest(digest(key, digest_), target);
    const Outcome* outcome = known_->find(key);
    if (outcome == nullptr) {
      const bool changed = merge(std::as_const(current()), load(target, other_));
      outcome = &known_->add(key, {changed ? store(other_) : target, {}, changed});
    }
    target = outcome->state;
    return outcome->changed;
  }

 private:
  struct Outcome {
    Digest state = 0;  // 0 is the empty one
    Range events;      // in those of `Known`
    bool changed = false;
  };
  // What is kept names instructions by their ids.
  struct Known : Recall<Outcome> {
    std::unordered_map<Digest, State> states;
    std::vector<Event> events;  // in one piece, since they are mostly read again in this order

    std::span<const Event> events_in(Range part) const {
      return std::span(events).subspan(part.begin, part.size());
    }
    void on_cleared() override {
      std::unordered_map<Digest, State> kept_states;
      std::vector<Event> kept_events;
      for (auto& entry : this->entries()) {
        kept_states.insert(states.extract(entry.value.state));
        const auto begin = static_cast<uint32_t>(kept_events.size());
        std::ranges::copy(events_in(entry.value.events), std::back_inserter(kept_events));
        entry.value.events = {begin, static_cast<uint32_t>(kept_events.size())};
      }
      states = std::move(kept_states);
      events = std::move(kept_events);
    }
  };

  template <class Change>
  static void append(std::span<const Event> added, std::vector<Event>& events, Change change) {
    for (auto own = events.insert(events.end(), added.begin(), added.end()); own != events.end(); ++own)
      own->rename(change);
  }

  auto to_index() const {
    return [this](uint32_t& id) { id = memo_->index_of(id); };
  }
  auto to_id() const {
    return [this](uint32_t& index) { index = memo_->id(index); };
  }

  State& load(Digest name, State& state) const {
    state.clear();
    if (name != 0) state = known_->states.at(name);
    for (Item& item : state) item.rename(to_index());
    return state;
  }
  State& current() { return std::exchange(loaded_, digest_) == digest_ ? current_ : load(digest_, current_); }
  Digest store(const State& state) {
    if (state.empty()) return 0;
    Digest name = 0;
    for (uint64_t place = 0; Item item : state) {
      Digest own = item.summary(steps_);
      item.rename([&](uint32_t index) { own = digest(own, place << 32 | memo_->id(index)); });
      name += own;
      ++place;
    }
    if (const auto [kept, is_new] = known_->states.try_emplace(name, state); is_new) {
      for (Item& item : kept->second) item.rename(to_id());
    }
    return name;
  }

  const Steps& steps_;
  KernelMemo* memo_ = steps_.memo;
  std::vector<Event>& events_;
  State current_, other_;
  std::vector<State> before_;  // without a memo
  Known* known_ = nullptr;
  Digest digest_ = 0, loaded_ = 0;  // of the state at hand, and of what `current_` holds
  std::vector<Digest> digests_before_;
};

}  // namespace warpsmith
