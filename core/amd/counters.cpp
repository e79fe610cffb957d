#include "core/amd/counters.hpp"

#include <algorithm>

#include "core/analysis/dataflow.hpp"

namespace warpsmith::amd {
namespace {

// No counter goes higher, so older operations need not be told apart.
constexpr uint8_t max_younger = 63;
// Keeps the time linear in code that never waits.
constexpr size_t max_pending = 256;

auto key_of(const Pending& own) { return std::pair(own.index, own.event.counter); }
bool writes_nothing(const Pending& own) {
  return own.registers.file == File::unknown && own.index != from_caller;
}

}  // namespace

std::array<bool, counter_count> find_disorder(const std::vector<Pending>& pending) {
  std::array<bool, counter_count> disorder{};
  std::array<std::optional<Queue>, counter_count> queues;
  for (const Pending& own : pending) {
    const auto counter = static_cast<size_t>(own.event.counter);
    disorder[counter] |=
        own.event.queue == Queue::any || queues[counter].value_or(own.event.queue) != own.event.queue;
    queues[counter] = own.event.queue;
  }
  return disorder;
}

void CounterAnalysis::State::add(const Pending& own) {
  const auto place = std::ranges::lower_bound(pending, key_of(own), {}, key_of);
  if (place != pending.end() && key_of(*place) == key_of(own)) {
    *place = own;
  } else {
    pending.insert(place, own);
  }
  if (pending.size() <= max_pending) return;
  const auto spare = std::ranges::find_if(pending, writes_nothing);
  pending.erase(spare == pending.end() ? pending.begin() : spare);
}

void CounterAnalysis::State::wait(const Waits& waits) {
  const auto disorder = find_disorder(pending);
  std::erase_if(pending,
                [&](const Pending& own) { return waits[own.event.counter] <= done_at(own, disorder); });
  most.include(waits);
}

bool CounterAnalysis::State::merge(const State& other) {
  bool changed = false;
  for (const Pending& own : other.pending) {
    const auto place = std::ranges::lower_bound(pending, key_of(own), {}, key_of);
    if (place != pending.end() && key_of(*place) == key_of(own)) {
      changed |= own.event.queue != Queue::any && own.younger < place->younger;
      place->younger = std::min(place->younger, own.younger);
    } else if (pending.size() < (writes_nothing(own) ? max_pending / 4 : max_pending)) {
      pending.insert(place, own);
      changed = true;
    }
  }
  for (size_t i = 0; i < counter_count; ++i) {
    changed |= other.most.counts[i] > most.counts[i];
    most.counts[i] = std::max(most.counts[i], other.most.counts[i]);
  }
  return changed;
}

CounterAnalysis::CounterAnalysis(const Listing& listing, const Flow& flow, const Chip& chip)
    : listing_(listing), graph_(flow.graph), chip_(chip), rules_(chip) {
  for (uint32_t block = 0; block < graph_.blocks.size(); ++block) entries_.push_back(entry_state(block));
  sweep_until_settled(graph_, [&](uint32_t number, const auto& again) {
    const Block& block = graph_.blocks[number];
    State state = entries_[number];
    for (uint32_t index = block.begin; index < block.end; ++index) step(state, index);
    for (const Edge edge : block.successors) {
      if (entries_[edge.block].merge(state)) again(edge.block);
    }
  });
  for (uint32_t number = 0; number < graph_.blocks.size(); ++number) {
    State state = entries_[number];
    for (uint32_t index = graph_.blocks[number].begin; index < graph_.blocks[number].end; ++index) {
      const Instruction& own = listing_.instructions[index];
      if (own.is(Trait::wait) && own.is_exact && !own.waits.empty() &&
          std::ranges::equal(state.most.counts, own.waits.counts, std::less_equal()))
        needless_.push_back(index);
      if (const std::optional<MissingWait> found = step(state, index)) missing_.push_back(*found);
    }
  }
  // In a graph with copies of a block, one wait must serve them all.
  std::ranges::stable_sort(missing_, {}, &MissingWait::index);
  for (size_t i = missing_.size(); i-- > 1;) {
    if (missing_[i - 1].index == missing_[i].index) missing_[i - 1].needed.include(missing_[i].needed);
  }
  const auto repeats = std::ranges::unique(missing_, {}, &MissingWait::index);
  missing_.erase(repeats.begin(), repeats.end());
}

CounterAnalysis::State CounterAnalysis::entry_state(uint32_t block) const {
  const uint32_t first = graph_.blocks[block].begin;
  const Function& function = listing_.function_of(first);
  const bool is_entry = function.begin == first;
  State state;
  if (is_entry ? function.descriptor == nullptr : graph_.blocks[block].predecessors.empty()) state.most = {};
  if (!is_entry || !function.is_callable) return state;
  for (const Counter counter : {Counter::load, Counter::ds, Counter::scalar}) {
    if (!chip_.counter_name(counter).empty()) state.add({from_caller, {counter}});
  }
  return state;
}

const std::vector<Event>& CounterAnalysis::events(uint32_t index) const {
  static const std::vector<Event> none;
  const Instruction& own = listing_.instructions[index];
  return own.is(Trait::salu, Trait::valu) && !own.is(Trait::message) ? none
                                                                     : rules_.events(own.opcode.traits);
}

std::optional<MissingWait> CounterAnalysis::find_missing(const State& state, uint32_t index) const {
  const Instruction& own = listing_.instructions[index];
  const bool returns = own.is(Trait::indirect) && own.target.empty() &&
                       listing_.function_of(index).is_callable && !own.accesses.empty() &&
                       own.accesses[0].registers.first() == 30;
  // Two loads of one queue write in order, except for gfx12's and for those that pass a sampler.
  const auto writes_later = [&](const Pending& first) {
    if (first.event.queue == Queue::any ||
        (first.event.queue == Queue::memory && chip_.family == Family::rdna4))
      return false;
    if (own.is(Trait::sampler, Trait::bvh) !=
        listing_.instructions[first.index].is(Trait::sampler, Trait::bvh))
      return false;
    return std::ranges::any_of(events(index), [&](Event event) {
      return event.counter == first.event.counter && event.queue == first.event.queue;
    });
  };
  std::optional<MissingWait> found;
  for (const Pending& pending : state.pending) {
    if (writes_nothing(pending)) continue;
    const Access* access = nullptr;
    for (const Access& used : own.accesses) {
      const bool conflicts =
          pending.index == from_caller
              ? used.registers.file != File::unknown && used.registers.first() < first_named_sgpr
              : used.registers.overlaps(pending.registers) && (used.reads || !writes_later(pending));
      if (conflicts && (access == nullptr || (used.reads && !access->reads))) access = &used;
    }
    if (access == nullptr && !returns) continue;
    const auto disorder = find_disorder(state.pending);
    if (!found) found = {index, {}, pending, disorder[static_cast<size_t>(pending.event.counter)], access};
    const Counter counter = pending.event.counter;
    // The highest count means no wait.
    const auto count =
        static_cast<uint8_t>(std::min<int>(done_at(pending, disorder), chip_.counter_limit(counter) - 1));
    found->needed[counter] = std::min(found->needed[counter], count);
  }
  return found;
}

std::optional<MissingWait> CounterAnalysis::step(State& state, uint32_t index) const {
  const Instruction& own = listing_.instructions[index];
  if (own.is(Trait::wait)) {
    state.wait(own.waits);
    return std::nullopt;
  }
  const std::optional<MissingWait> found = state.pending.empty() ? std::nullopt : find_missing(state, index);
  if (found) {
    const Waits most = state.most;
    state.wait(found->needed);
    state.most = most;
  }
  if (own.is(Trait::opaque, Trait::call)) state.pending.clear();
  if (own.is(Trait::opaque, Trait::call, Trait::uncounted) || !own.is_exact) state.most = {};
  for (const Event event : events(index)) {
    for (Pending& older : state.pending) {
      if (older.event.counter == event.counter && older.event.queue == event.queue &&
          older.younger < max_younger)
        ++older.younger;
    }
    std::erase_if(state.pending,
                  [](const Pending& older) { return older.younger == max_younger && writes_nothing(older); });
    state.add({index, event, 0, own.result()});
    // Some scalar loads count twice, and a loop that never waits must settle soon.
    uint8_t& most = state.most[event.counter];
    most = event.queue == Queue::any || most >= max_younger ? Waits::none : most + 1;
  }
  return found;
}

std::vector<Pending> CounterAnalysis::pending_before(uint32_t index) const {
  const uint32_t block = graph_.block_of[index];
  State state = entries_[block];
  for (uint32_t before = graph_.blocks[block].begin; before < index; ++before) step(state, before);
  return state.pending;
}

}  // namespace warpsmith::amd
