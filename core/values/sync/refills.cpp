#include "core/values/sync/refills.hpp"

#include "core/values/sync/protocol.hpp"

namespace warpsmith::sync {

RefillFinder::RefillFinder(const Protocol& protocol, uint32_t warp)
    : protocol_(protocol), warp_(warp), rounds_(protocol.buffers().size()), owned_(0) {
  for (uint32_t number = 0; number < rounds_.size(); ++number) {
    const Buffer& buffer = protocol.buffers()[number];
    if (buffer.writer == warp && buffer.readers != 0) own_.push_back(number);
  }
}

std::vector<Refill> RefillFinder::find(const Walk& walk) {
  if (own_.empty()) return {};
  owned_.grow(protocol_.survey().sites.size());
  for (const uint32_t number : own_) rounds_[number].clear();
  std::vector<Refill> refills;
  for (uint32_t time = 0; time < walk.events.size(); ++time) {
    const Event& event = walk.events[time];
    if (event.action == Action::write || event.action == Action::fill) {
      for (const uint32_t number : buffers_of(event)) write(event, {time, number}, refills);
    } else if (event.action == Action::arrive) {
      for (const uint32_t number : protocol_.use(event.channel).buffers) rounds_[number].handed_on = time;
    } else if (event.action == Action::init) {
      for (const uint32_t number : protocol_.use(event.channel).buffers) rounds_[number].clear();
    }
  }
  return refills;
}

std::span<const uint32_t> RefillFinder::buffers_of(const Event& write) {
  return owned_.get(write.site, [&](std::vector<uint32_t>& owned) {
    for (const uint32_t number : protocol_.buffers_at(write.site)) {
      const Buffer& buffer = protocol_.buffers()[number];
      if (buffer.writer == warp_ && buffer.readers != 0 &&
          (write.action != Action::fill || buffer.channel == write.channel) &&
          std::ranges::binary_search(protocol_.buffers_written_by(write.instruction), number))
        owned.push_back(number);
    }
  });
}

void RefillFinder::write(const Event& event, Refill refill, std::vector<Refill>& refills) {
  Round& round = rounds_[refill.buffer];
  const auto first = std::ranges::upper_bound(round.writes, event.span.begin, {},
                                              [](const Write& own) { return own.span.end; });
  uint32_t earliest = UINT32_MAX;  // of the writes that it overlaps
  for (auto old = first; old != round.writes.end() && old->span.begin < event.span.end; ++old)
    earliest = std::min(earliest, old->time);
  const bool overlaps = earliest != UINT32_MAX;
  if (round.writes.empty() || (overlaps && (event.action == Action::fill || earliest < round.handed_on))) {
    if (overlaps) refill.previous = earliest;
    refills.push_back(refill);
    round.writes.assign(1, {event.span, refill.time});
  } else if (!overlaps) {
    round.writes.insert(first, {event.span, refill.time});
  }
}

}  // namespace warpsmith::sync
