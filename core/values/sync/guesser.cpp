#include "core/values/sync/guesser.hpp"

#include <utility>

#include "core/analysis/flow.hpp"

namespace warpsmith::sync {
namespace {

using Side = Stretch::Side;

// Enough to go around the longest rings in use, and around most of them twice.
constexpr uint32_t long_loop = 18, longest_loop = 40;
// One for each occasion.
constexpr uint32_t fewest_trips = 3;

}  // namespace

Guesser::Guesser(const KernelAnalysis& analysis, const Slice& slice)
    : flow_(analysis.flow()), loops_(flow_.loops.size()), ahead_(flow_.blocks.size()) {
  for (const Block& block : flow_.blocks) inside_.push_back(block.loop);
  for (const Loop& loop : flow_.loops) inside_[loop.header] = at_header;
  std::vector<uint32_t> own(flow_.blocks.size());
  for (const Step& step : slice.steps) {
    const Role role = step.role;
    if (role == Role::none || role == Role::exit) continue;
    const uint32_t block = flow_.block_of[step.instruction];
    ++own[block];
    for (int loop = flow_.blocks[block].loop; loop >= 0 && role != Role::wait;
         loop = flow_.loops[loop].parent)
      loops_[loop].works = true;
  }
  for (size_t loop = 0; loop < loops_.size(); ++loop) {
    if (const int parent = flow_.loops[loop].parent; parent >= 0)
      loops_[parent].is_outer |= loops_[loop].works;
  }
  // The second pass carries the counts over the edges that lead back.
  for (int pass = 0; pass < 2; ++pass) {
    for (size_t at = flow_.order.size(); at-- > 0;) {
      uint32_t most = 0;
      for (const Edge edge : flow_.blocks[flow_.order[at]].successors)
        most = std::max(most, ahead_[edge.block]);
      ahead_[flow_.order[at]] = own[flow_.order[at]] + most;
    }
  }
}

void Guesser::start(uint32_t seed, Length length) {
  dice_.seed(hash_word(seed + 1, 30) + 1);
  length_ = length;
  outcomes_.clear();
  for (LoopState& loop : loops_) loop.entries = loop.period = 0;
}

void Guesser::aim_at(uint32_t instruction) {
  if (std::exchange(aim_, instruction) == instruction) return;
  leads_to_aim_.assign(flow_.blocks.size(), false);
  if (instruction == no_instruction) return;
  leads_to_aim_[flow_.block_of[instruction]] = true;
  for (size_t at = flow_.order.size(); at-- > 0;) {
    for (const Edge edge : flow_.blocks[flow_.order[at]].successors) {
      if (leads_to_aim_[edge.block] && edge.block != flow_.order[at]) leads_to_aim_[flow_.order[at]] = true;
    }
  }
}

void Guesser::cross_loops(const Path& path, const Stretch& stretch) {
  const Block& block = flow_.blocks[stretch.block];
  if (block.loop >= 0 && stretch.begin == block.begin) enter_loops(path, stretch.block);
  loop_ = block.loop;
  is_spent_ = loop_ >= 0 && loops_[loop_].iteration >= (length_ == Length::probe ? 4 : longest_loop);
  int number = block.loop;
  while (number >= 0 && !loops_[number].works) number = flow_.loops[number].parent;
  occasion_ = number < 0 ? 0 : std::min(loops_[number].iteration, 2U) + (loops_[number].entries > 1 ? 3 : 0);
}

void Guesser::enter_loops(const Path& path, uint32_t block) {
  const int innermost = flow_.blocks[block].loop;
  for (int number = innermost; number >= 0; number = flow_.loops[number].parent) {
    LoopState& loop = loops_[number];
    if (path.from == no_instruction ? number != innermost : loop_holds(flow_, number, path.from)) {
      if (flow_.loops[number].header != block) return;
      ++loop.iteration;
      if (std::exchange(loop.new_sites, new_sites_) != new_sites_)
        loop.period = std::max(loop.period, loop.iteration);
      return;
    }
    ++loop.entries;
    loop.iteration = 0;
    loop.new_sites = new_sites_;
    loop.spare_trips = loop.works ? dice_() % 3 : 0;
    if (!loop.works || length_ == Length::probe)
      loop.trips = loop.works ? 2 : 1;
    else if (length_ == Length::inner && !loop.is_outer && loop.entries <= 2)
      loop.trips = long_loop - dice_() % 4;
    else
      loop.trips = length_ == Length::outer && loop.entries == 1 ? 6 : 1 + dice_() % 3;
  }
}

// Twice around a ring shows all of it.
uint32_t Guesser::trips_of(const LoopState& loop) const {
  return std::min(loop.trips, std::max(2 * loop.period + loop.spare_trips, fewest_trips));
}

bool Guesser::takes(const Stretch& stretch, const std::vector<Stretch>& stretches) {
  const uint32_t target = stretch.targets.empty() ? no_instruction : stretches[stretch.targets[0]].block;
  if (stretch.leaves != Side::either) {
    const LoopState& loop = loops_[flow_.blocks[stretch.block].loop];
    const bool leaves = loop.iteration + 1 >= trips_of(loop) && chance(75);
    return leaves == (stretch.leaves == Side::taken);
  }
  const auto leads_to_aim = [&](uint32_t block) {
    return block < leads_to_aim_.size() && leads_to_aim_[block];
  };
  if (leads_to_aim(stretch.block) && leads_to_aim(target) != leads_to_aim(stretch.block + 1) && chance(95))
    return leads_to_aim(target);
  // An early exit shows little, so the side with more ahead of it is the likelier one.
  const uint32_t taken = target == no_instruction ? 0 : ahead_[target];
  const uint32_t other = stretch.block + 1 < ahead_.size() ? ahead_[stretch.block + 1] : 0;
  const uint32_t weight = 1 + 2 * taken;
  return dice_() % (weight + 1 + 2 * other) < weight;
}

bool Guesser::holds(uint32_t condition, uint32_t percent) {
  const auto [outcome, fresh] = outcomes_.try_emplace(condition);
  if (fresh || chance(length_ == Length::inner ? 10 : 50)) outcome->second = chance(percent);
  return outcome->second;
}

}  // namespace warpsmith::sync
