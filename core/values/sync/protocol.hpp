// What the walks of all warps show of how they hand data to each other.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "core/values/sync/event.hpp"

namespace warpsmith::sync {

using WarpMask = uint32_t;

// Memory that one role of warp writes, and whose readers then wait on one channel: a stage of a ring.
struct Buffer {
  Channel channel = 0;
  uint32_t writer = 0;       // the warp
  uint32_t instruction = 0;  // one that writes it
  Background background = Background::none;
  bool filled = false;  // by copies that count their bytes
  bool exact = true;
  std::vector<Span> spans;    // ascending and apart
  std::set<uint32_t> writes;  // the instructions
  // Where ordinary stores are handed on with no proxy fence, on every walk.
  std::optional<uint32_t> unfenced_store;
  WarpMask readers = 0;   // other roles
  WarpMask siblings = 0;  // warps that read it too, and have no role of their own
  uint32_t reading_instruction = 0;
  // The mbarriers by which the readers hand it back, as the writer's waits show them.
  std::set<Channel> gates;
  // Its readers hand it back on an mbarrier that nothing waits for.
  std::optional<Channel> unheard_gate;

  // The spans of its tiles may fall short, but no tile is larger than this.
  uint32_t most_bytes = 0;

  bool overlaps(Span span) const;
  bool may_reach(Span span) const {
    return overlaps({span.begin - std::min(span.begin, most_bytes), span.end});
  }
};

struct ChannelUse {
  WarpMask signallers = 0, waiters = 0;
  std::optional<uint32_t> first_state;
  uint32_t most_announced = 0;  // bytes
  bool reused = false;          // some wait is not for its first phase
  bool heeded = false;          // some warp does more work after waiting for it
  // Its place among the mbarriers that the same instructions use in turn.
  Channel ring = 0;
  uint32_t stage = 0, stages = 1;
  // What its waiters signal later, and whether their first signal there may already tell of it.
  std::map<Channel, bool> relays;
};

// Stands in front of a hash table whose values stay where they are, and is several times as quick.
template <class Value>
class RecentLookups {
 public:
  // `look_up` may return null, which is not remembered.
  template <class LookUp>
  const Value* find(uint64_t key, LookUp look_up) {
    Entry& entry = entries_[key * 0x9e3779b97f4a7c15 >> (64 - index_bits)];
    if (entry.value == nullptr || entry.key != key) entry = {key, look_up()};
    return entry.value;
  }

 private:
  static constexpr int index_bits = 10;
  struct Entry {
    uint64_t key = 0;
    const Value* value = nullptr;
  };
  std::vector<Entry> entries_ = std::vector<Entry>(size_t{1} << index_bits);
};

class Protocol {
 public:
  explicit Protocol(std::span<const WarpWalks> warps);

  const std::vector<Buffer>& buffers() const { return buffers_; }
  WarpMask leaders() const { return leaders_; }
  const ChannelUse& use(Channel channel) const;
  // All that a fill writes, as far as the bytes announced on its mbarrier show that.
  Span extent(const Event& fill) const;
  // What all warps write with that instruction, where one warp first wrote `first` and now writes `own`.
  Span footprint(uint32_t instruction, Span first, Span own) const;
  // The numbers of the buffers that overlap the span.
  const std::vector<uint32_t>& buffers_at(Span span) const;

 private:
  void find_uses(std::span<const WarpWalks> warps);
  void find_relays(const Walk& walk);
  void find_rings(std::span<const WarpWalks> warps);
  void find_extents(std::span<const WarpWalks> warps);
  void find_buffers(uint32_t warp, const WarpWalks& walks);
  void find_readers(uint32_t warp, const Walk& walk);
  void find_siblings(uint32_t warp, const Walk& walk);
  void find_gates(uint32_t warp, const WarpWalks& walks);
  bool same_stage(Channel a, Channel b) const;

  WarpMask leaders_ = 0;
  std::vector<Buffer> buffers_;
  std::unordered_map<Channel, ChannelUse> uses_;
  std::unordered_map<uint32_t, uint32_t> tile_bytes_;  // by instruction
  std::unordered_map<uint32_t, Span> first_writes_;    // by instruction
  mutable std::unordered_map<uint64_t, std::vector<uint32_t>> buffers_at_;
  mutable RecentLookups<ChannelUse> recent_uses_;
  mutable RecentLookups<std::vector<uint32_t>> recent_spans_;
};

// Tells when a warp begins to write one of its buffers anew.
class Rounds {
 public:
  Rounds(const Protocol& protocol, uint32_t warp)
      : protocol_(protocol), warp_(warp), states_(protocol.buffers().size()) {}

  struct Start {
    uint32_t buffer = 0;
    std::optional<size_t> previous;  // the time of the write before
  };
  std::vector<Start> step(const Event& event, size_t time);

 private:
  struct Write {
    Span span;
    size_t time = 0;
  };
  struct State {
    std::vector<Write> writes;  // of this round; ascending and apart
    size_t handed_on = 0;
  };

  const Protocol& protocol_;
  uint32_t warp_;
  std::vector<State> states_;
};

}  // namespace warpsmith::sync
