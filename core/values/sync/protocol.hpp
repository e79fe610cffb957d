// What the walks of all warps show of how they hand data to each other.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "core/values/sync/digest_map.hpp"
#include "core/values/sync/refills.hpp"

namespace warpsmith::sync {

using WarpMask = uint32_t;
constexpr bool has_warp(WarpMask warps, uint32_t warp) { return (warps >> warp & 1) != 0; }

// Memory that one role of warp writes, and whose readers then wait on one channel: a stage of a ring.
struct Buffer {
  Channel channel = no_channel;
  uint32_t writer = 0;       // the warp
  uint32_t instruction = 0;  // one that writes it
  Background background = Background::none;
  bool filled = false;  // by copies that count their bytes
  bool exact = true;
  std::vector<Span> spans;  // ascending and apart
  // Where ordinary stores are handed on with no proxy fence, on every walk.
  std::optional<uint32_t> unfenced_store;
  WarpMask readers = 0;   // other roles
  WarpMask siblings = 0;  // warps that read it too, and have no role of their own
  uint32_t reading_instruction = 0;
  // The mbarriers by which the readers hand it back, as the writer's waits show them; by ascending address.
  std::vector<Channel> gates;
  // Its readers hand it back on an mbarrier that nothing waits for.
  std::optional<Channel> unheard_gate;

  // The spans of its tiles may fall short, but no tile is larger than this.
  uint32_t most_bytes = 0;

  bool overlaps(Span span) const;
  bool may_reach(Span span) const {
    return overlaps({span.begin - std::min(span.begin, most_bytes), span.end});
  }
  bool has_gate(Channel gate) const { return std::ranges::find(gates, gate) != gates.end(); }
};

// Whether those who wait for one channel later signal another, and so pass the news on.
enum class Relay : uint8_t { none, by_later_signals, by_first_signal };

struct ChannelUse {
  WarpMask signallers = 0, waiters = 0;
  std::optional<uint32_t> first_state;
  uint32_t most_announced = 0;  // bytes
  bool reused = false;          // some wait is not for its first phase
  bool heeded = false;          // some warp does more work after waiting for it
  // Its place among the mbarriers that the same instructions use in turn.
  Channel ring = no_channel;
  uint32_t stage = 0, stages = 1;
  std::vector<uint32_t> buffers;  // that it hands over
};

class Protocol {
 public:
  using Numbers = std::span<const uint32_t>;  // of buffers, ascending

  explicit Protocol(const Survey& survey);
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;
  // Takes in one more walk of that warp, and learns nothing from it. The survey has no new mbarrier.
  void admit(const Survey& survey, uint32_t warp);

  const Survey& survey() const { return survey_; }
  const std::vector<Buffer>& buffers() const { return buffers_; }
  WarpMask leaders() const { return leaders_; }
  const ChannelUse& use(Channel channel) const { return uses_[channel]; }
  Relay relay(Channel awaited, Channel signalled) const {
    return relays_[awaited].empty() ? Relay::none : relays_[awaited][signalled];
  }
  // Of a fill: all that it writes, as far as the bytes announced on its mbarrier show that. Of a store: what
  // all warps write with it.
  Span extent(uint32_t site) const { return sites_[site].extent; }
  // The buffers that overlap the span or the extent of a leader's site, or any span. Equal lists of sites lie
  // in the same place.
  Numbers buffers_at(uint32_t site) const { return numbers(sites_[site].at_span); }
  Numbers buffers_in_extent(uint32_t site) const { return numbers(sites_[site].in_extent); }
  std::vector<uint32_t> buffers_at(Span span) const;
  Numbers buffers_written_by(uint32_t instruction) const;
  // Of one walk of a leader, in order.
  const std::vector<Refill>& refills(uint32_t warp, size_t walk) const { return refills_[warp][walk]; }

 private:
  struct SiteFacts {
    uint32_t count = 0;  // of its events
    bool is_located = false;
    Span extent;
    Range at_span, in_extent;  // parts of `numbers_`
  };
  // A span of a buffer.
  struct Piece {
    Span span;
    uint32_t buffer = 0;
    uint32_t reach = 0;  // the last end of this piece and those before
  };
  struct Writer {
    Span first{UINT32_MAX, 0};  // covers what all warps first write with that instruction
    uint32_t tile_bytes = 0;
    std::vector<uint32_t> buffers;
  };

  Numbers numbers(Range part) const { return {numbers_.data() + part.begin, numbers_.data() + part.end}; }
  Writer& writer(uint32_t instruction);
  void add_buffers_at(Span span, std::vector<uint32_t>& found) const;

  void find_uses(uint32_t warp, const Walk& walk, std::vector<uint32_t>& least_announced);
  void find_relays(const Walk& walk);
  void find_rings();
  void find_extents(std::span<const uint32_t> least_announced);
  void find_buffers(uint32_t warp);
  void find_extent(uint32_t number);
  void index_buffers();
  void locate_buffers(const Walk& walk);
  void find_readers(uint32_t warp);
  void find_siblings(Buffer& buffer) const;
  void find_gates(uint32_t warp);
  bool same_stage(Channel a, Channel b) const;

  Survey survey_;
  WarpMask leaders_ = 0;
  std::vector<Channel> by_address_;  // the mbarriers
  std::vector<Buffer> buffers_;
  std::vector<ChannelUse> uses_;
  std::vector<std::vector<Relay>> relays_;
  std::vector<SiteFacts> sites_;
  std::vector<uint32_t> writer_of_;  // by instruction, from 1
  std::vector<Writer> writers_;
  std::vector<Piece> pieces_;  // by ascending start
  std::vector<uint32_t> numbers_, found_;
  DigestMap<Range> lists_;               // the parts of `numbers_`, by what they hold
  mutable std::vector<uint64_t> marks_;  // a bit for each buffer; all clear between searches
  std::vector<std::optional<RefillFinder>> refill_finders_;  // by warp
  std::vector<std::vector<std::vector<Refill>>> refills_;
};

}  // namespace warpsmith::sync
