#include <utility>

#include "core/values/sync/judges.hpp"
#include "core/values/sync/lazy_lists.hpp"

namespace warpsmith::sync {
namespace {

class BufferJudge {
 public:
  BufferJudge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts)
      : protocol_(protocol),
        buffers_(protocol.buffers()),
        warp_(warp),
        verdicts_(verdicts),
        relayed_(protocol.survey().channel_count()),
        handed_back_(protocol.survey().channel_count()),
        neighbours_(buffers_.size()),
        other_tiles_(protocol.survey().channel_count()) {
    for (const Buffer& buffer : buffers_) {
      const bool reads = has_warp(buffer.readers, warp), writes = buffer.writer == warp;
      const WarpMask waiters = protocol.use(buffer.channel).waiters;
      parts_.push_back({.reads = reads,
                        .writes = writes,
                        .fills = writes && buffer.filled,
                        .has_mbarrier = is_mbarrier(buffer.channel),
                        .is_tile = reads && buffer.filled && !buffer.gates.empty(),
                        .should_wait = waiters == 0 || has_warp(waiters, warp),
                        .lacks_fence = buffer.unfenced_store && !is_own_store(*buffer.unfenced_store)});
      first_holds_.push_back(!writes && is_mbarrier(buffer.channel) ? Hold::due : Hold::unknown);
    }
  }

  void operator()(size_t number) {
    const Walk& walk = protocol_.survey().warps[warp_].walks[number];
    const std::vector<Refill>& refills = protocol_.refills(warp_, number);
    holds_ = first_holds_;
    forget_claims();
    own_reads_.assign(buffers_.size(), {});
    channels_.assign(protocol_.survey().channel_count(), {});
    awaited_.clear();
    unfenced_.clear();
    came_from_ = last_wait_ = 0;
    auto refill = refills.begin();
    for (time_ = 0; time_ < walk.events.size(); ++time_) {
      const Event& event = walk.events[time_];
      for (; refill != refills.end() && refill->time == time_; ++refill) start_round(event, *refill);
      apply(event);
      if (event.action == Action::wait || event.action == Action::arrive) came_from_ = event.instruction;
    }
  }

 private:
  static bool is_same(Protocol::Numbers a, Protocol::Numbers b) {
    return a.data() == b.data() && a.size() == b.size();
  }

  // Due before a hold or a turn changes.
  void forget_claims() {
    for (std::optional<LastClaim>& last : last_claims_) last.reset();
    just_overwritten_ = {};
  }

  void start_round(const Event& event, const Refill& refill) {
    forget_claims();
    const Buffer& buffer = buffers_[refill.buffer];
    const bool in_turn =
        std::ranges::count_if(buffer.gates, [&](Channel gate) { return is_in_turn(gate, buffer); }) != 0;
    for (const Channel gate : buffer.gates) {
      if (!in_turn) turn(gate).stage = no_channel;
    }
    if (refill.previous) judge_refill(event, buffer, *refill.previous, in_turn);
  }

  void apply(const Event& event) {
    if (event.action == Action::read) return judge_read(event);
    if (event.action == Action::write) return overwrite(event);
    if (event.action == Action::commit || event.action == Action::drain) return;
    forget_claims();
    switch (event.action) {
      case Action::wait:
        if (is_mbarrier(event.channel)) turn(event.channel).waited = true;
        return acquire(event.channel);
      case Action::arrive:
        return hand_back(event.channel);
      case Action::fill:
        for (const uint32_t number : protocol_.buffers_in_extent(event.site)) {
          const Buffer& buffer = buffers_[number];
          const bool own = buffer.filled && buffer.channel == event.channel && buffer.writer == warp_;
          if (own) judge_own_refill(event, number);
          // A store to another block says nothing of the copy that the warp has just stored in its own.
          if (event.background == Background::copy && holds_[number] == Hold::overwritten) continue;
          holds_[number] = own ? Hold::due : Hold::unknown;
        }
        return;
      case Action::proxy_fence:
        for (const uint32_t number : unfenced_) {
          if (holds_[number] == Hold::awaited) holds_[number] = Hold::fenced;
        }
        return unfenced_.clear();
      default:
        return;
    }
  }

  // Where two paths meet, one may lack a wait that the other has. So each verdict is also given for the last
  // signal before it. That is more often an artefact of a guess, so it counts only where the mbarrier is
  // sure.
  uint32_t path_detail() const { return 256 + came_from_; }
  void sound(FaultKind kind, const Event& event) {
    verdicts_.sound(kind, event);
    verdicts_.sound(kind, event, path_detail());
  }
  void faulty(Fault fault, const Event& event) {
    verdicts_.faulty(fault, event);
    if (!fault.mbarrier || fault.doubt != Doubt::none) return;
    fault.doubt = Doubt::if_guessed;
    verdicts_.faulty(fault, event, path_detail());
  }

  // What this warp may do with a buffer.
  enum class Hold : uint8_t { unknown, due, awaited, fenced, relayed, overwritten };

  // This warp's part in a buffer.
  struct Part {
    bool reads = false, writes = false, fills = false;
    bool has_mbarrier = false;
    bool is_tile = false;      // of a ring that it reads
    bool should_wait = false;  // it does so somewhere, or no warp does
    bool lacks_fence = false;  // after another warp's stores
  };

  // Stand-ins for the parameters need not fit each other, so they may give an mbarrier of one stage and the
  // data of another. For such addresses it is enough that each turn to another stage follows a wait.
  struct Turn {
    Channel stage = no_channel;
    bool waited = false;
  };
  struct ChannelState {
    uint32_t awaited = 0;  // the last time
    bool ever_awaited = false;
    Turn turn;  // for the first of a ring
  };
  struct Read {
    const Event* event = nullptr;
    uint32_t time = 0;
  };
  Turn& turn(Channel channel) { return channels_[protocol_.use(channel).ring].turn; }
  bool is_in_turn(Channel awaited, const Buffer& buffer) {
    if (protocol_.use(awaited).stages == 1) return false;
    Turn& own = turn(awaited);
    if (std::exchange(own.waited, false)) own.stage = buffer.channel;
    return own.stage == buffer.channel;
  }

  void acquire(Channel channel) {
    const bool is_first = !std::exchange(channels_[channel].ever_awaited, true);
    if (is_first) awaited_.push_back(channel);
    channels_[channel].awaited = last_wait_ = time_;
    for (const uint32_t number : protocol_.use(channel).buffers) {
      if (parts_[number].writes && holds_[number] != Hold::due) continue;
      holds_[number] = Hold::awaited;
      unfenced_.push_back(number);
    }
    // A warp that never waits for the data itself may hear of it from one that does.
    const auto find_relayed = [&](std::vector<uint32_t>& numbers) {
      for (uint32_t number = 0; number < buffers_.size(); ++number) {
        const Channel own = buffers_[number].channel;
        if (!has_warp(protocol_.use(own).waiters, warp_) && protocol_.relay(own, channel) != Relay::none)
          numbers.push_back(number);
      }
    };
    for (const uint32_t number : relayed_.get(channel, find_relayed)) {
      if (holds_[number] == Hold::due &&
          (!is_first || protocol_.relay(buffers_[number].channel, channel) == Relay::by_first_signal))
        holds_[number] = Hold::relayed;
    }
  }

  void hand_back(Channel channel) {
    // Sums that this warp has set, and then handed to the warp that runs the MMAs.
    const auto hands_sums = [&](const Buffer& buffer) {
      return buffer.background == Background::tensor_mma && buffer.writer != warp_ &&
             has_warp(protocol_.use(channel).waiters, buffer.writer);
    };
    const auto frees = [&](const Buffer& buffer) {
      return has_warp(buffer.readers, warp_) && buffer.has_gate(channel);
    };
    const auto find_concerned = [&](std::vector<uint32_t>& numbers) {
      for (uint32_t number = 0; number < buffers_.size(); ++number) {
        if (hands_sums(buffers_[number]) || frees(buffers_[number])) numbers.push_back(number);
      }
    };
    for (const uint32_t number : handed_back_.get(channel, find_concerned)) {
      if (holds_[number] == Hold::overwritten && hands_sums(buffers_[number])) holds_[number] = Hold::due;
      if (!frees(buffers_[number])) continue;
      // Whatever else the warp has had in that place is gone too.
      for (const uint32_t other : neighbours(number)) {
        if (holds_[other] >= Hold::relayed || !is_mbarrier(buffers_[other].channel))
          holds_[other] = Hold::unknown;
      }
      holds_[number] = Hold::due;
    }
  }

  uint32_t number_of(const Buffer& buffer) const { return &buffer - buffers_.data(); }
  // The buffers that overlap that one, itself included.
  std::span<const uint32_t> neighbours(uint32_t number) {
    return neighbours_.get(number, [&](std::vector<uint32_t>& numbers) {
      const auto before = std::ssize(numbers);
      for (const Span span : buffers_[number].spans)
        std::ranges::copy(protocol_.buffers_at(span), std::back_inserter(numbers));
      std::sort(numbers.begin() + before, numbers.end());
      numbers.erase(std::unique(numbers.begin() + before, numbers.end()), numbers.end());
    });
  }
  Channel ring_of(uint32_t number) const { return protocol_.use(buffers_[number].channel).ring; }

  // The warp then reads what it and its like have stored, whatever was there before.
  void overwrite(const Event& event) {
    const Protocol::Numbers numbers = protocol_.buffers_in_extent(event.site);
    if (event.background == Background::tensor_mma || is_same(numbers, just_overwritten_)) return;
    forget_claims();
    just_overwritten_ = numbers;
    for (const uint32_t number : numbers) {
      if (!parts_[number].writes || parts_[number].fills) holds_[number] = Hold::overwritten;
    }
  }

  // Kernels reuse the memory of a ring for other tiles, whose size is not always known.
  bool may_be_other_tile(const Buffer& due, Span read) {
    const Channel ring = protocol_.use(due.channel).ring;
    const auto find_tiles = [&](std::vector<uint32_t>& numbers) {
      for (uint32_t number = 0; number < buffers_.size(); ++number) {
        if (buffers_[number].most_bytes != 0 && ring_of(number) != ring &&
            std::ranges::any_of(neighbours(number), [&](uint32_t other) { return ring_of(other) == ring; }))
          numbers.push_back(number);
      }
    };
    return std::ranges::any_of(other_tiles_.get(ring, find_tiles), [&](uint32_t number) {
      return (holds_[number] == Hold::awaited || holds_[number] == Hold::fenced) &&
             buffers_[number].may_reach(read);
    });
  }
  // Whether the memory of a single buffer belongs to a ring too.
  bool is_shared(Channel channel) {
    const auto is_stage = [&](uint32_t other) {
      return buffers_[other].readers != 0 && protocol_.use(buffers_[other].channel).stages > 1;
    };
    return protocol_.use(channel).stages == 1 &&
           std::ranges::any_of(protocol_.use(channel).buffers, [&](uint32_t number) {
             return std::ranges::any_of(neighbours(number), is_stage);
           });
  }

  // judge_background() sees those in their order.
  bool is_own_store(uint32_t instruction) const {
    return std::ranges::any_of(protocol_.buffers_written_by(instruction),
                               [&](uint32_t number) { return buffers_[number].writer == warp_; });
  }

  // What the warp's holds say of a read of some buffers.
  struct Claim {
    const Buffer *due = nullptr, *unfenced = nullptr;
    bool under_own_copy = false;  // which is `due`
    bool held = false, stale = false, fenced = false;
    bool reads_own_fill = false;
  };
  // Reads come in rows, with the same buffers and nothing between them that changes a hold.
  struct LastClaim {
    Protocol::Numbers numbers;
    bool exact = false;
    Claim claim;
  };

  Claim find_claim(Protocol::Numbers numbers, bool by_mma, bool exact) {
    Claim claim;
    bool relayed = false, unheard = false;
    // What a BAR hands over at the start or the end of a kernel is not the tile that an MMA reads there.
    const bool expects_tile =
        by_mma && std::ranges::any_of(numbers, [&](uint32_t number) { return parts_[number].is_tile; });
    for (const uint32_t number : numbers) {
      const Buffer& buffer = buffers_[number];
      const Part part = parts_[number];
      const Hold hold = holds_[number];
      claim.reads_own_fill |= part.fills;
      // Of several mbarriers that follow the same write, the one that this warp uses is the one to name.
      if (hold == Hold::due && (claim.due == nullptr || part.reads)) claim.due = &buffer;
      if (expects_tile && !part.has_mbarrier) continue;
      claim.held |= part.reads && is_in_turn(buffer.channel, buffer) && !exact;
      if (hold == Hold::unknown) continue;
      claim.held |= hold > Hold::due && hold != Hold::relayed;
      claim.stale |= hold == Hold::overwritten && part.fills;
      relayed |= hold == Hold::relayed;
      // No relay stands in for an mbarrier that is meant for this warp.
      unheard |= hold == Hold::due && part.should_wait;
      // Nothing excuses a read under the warp's own copy.
      if (hold == Hold::due && part.writes)
        return {.due = &buffer, .under_own_copy = true, .reads_own_fill = true};
      if (hold == Hold::awaited && part.lacks_fence)
        claim.unfenced = &buffer;
      else
        claim.fenced |= hold > Hold::due;
    }
    claim.held |= (relayed && !unheard) || numbers.empty();
    return claim;
  }

  const Claim& claim_of(const Event& read) {
    const Protocol::Numbers numbers = protocol_.buffers_at(read.site);
    const bool by_mma =
        read.background == Background::warpgroup_mma || read.background == Background::tensor_mma;
    std::optional<LastClaim>& last = last_claims_[by_mma ? 1 : 0];
    if (!last || !is_same(last->numbers, numbers) || last->exact != read.exact)
      last = {numbers, read.exact, find_claim(numbers, by_mma, read.exact)};
    return last->claim;
  }

  void judge_read(const Event& event) {
    const Claim& claim = claim_of(event);
    const Buffer* due = claim.due;
    if (claim.reads_own_fill && event.exact) {
      for (const uint32_t number : protocol_.buffers_at(event.site)) {
        if (parts_[number].fills) own_reads_[number] = {&event, time_};
      }
    }
    const auto not_awaited = [&] {
      return fault(FaultKind::not_awaited, event, *due, due->instruction, due->channel);
    };
    if (claim.under_own_copy) return verdicts_.faulty(not_awaited(), event);
    // Where a guess has left out the warp's own copy, what it stored there earlier shows nothing.
    if (claim.stale) return;
    if (claim.held || (due != nullptr && may_be_other_tile(*due, event.span)))
      sound(FaultKind::not_awaited, event);
    else if (due != nullptr)
      faulty(not_awaited(), event);
    if (event.background == Background::none || event.span.in_tensor_memory()) return;
    // These verdicts are kept apart from those on the warp's own stores.
    const uint32_t detail = UINT8_MAX - event.occasion;
    if (claim.fenced)
      verdicts_.sound(FaultKind::not_fenced, event, detail);
    else if (claim.unfenced != nullptr)
      // The producers of cuBLAS have no fence where they store a tile that is not aligned.
      verdicts_.faulty({.kind = FaultKind::not_fenced,
                        .instruction = event.instruction,
                        .other = *claim.unfenced->unfenced_store,
                        .doubt = Doubt::always},
                       event, detail);
  }

  void judge_refill(const Event& event, const Buffer& buffer, uint32_t previous, bool in_turn) {
    if ((protocol_.use(buffer.channel).waiters & buffer.readers) == 0) return;
    // Memory that two rings share has a gate for each.
    Channel missing = no_channel;
    if (buffer.unheard_gate && (buffer.gates.empty() || is_shared(buffer.channel)))
      missing = *buffer.unheard_gate;
    // A BAR serves if the readers come to it, or a warp that has heard from them.
    WarpMask informed = buffer.readers;
    for (const Channel gate : buffer.gates)
      informed |= protocol_.use(gate).waiters & ~protocol_.use(buffer.channel).signallers;
    const bool any = last_wait_ > previous;
    bool met = false;
    for (Channel channel = first_block_barrier; channel <= cluster_barrier; ++channel)
      met |= channels_[channel].awaited > previous && (protocol_.use(channel).signallers & informed) != 0;
    for (const Channel gate : buffer.gates) {
      if (!event.exact && in_turn) continue;
      if (!channels_[gate].ever_awaited || channels_[gate].awaited < previous) missing = gate;
    }
    if (met || (any && missing == no_channel))
      sound(FaultKind::refilled_unheard, event);
    else
      faulty(fault(FaultKind::refilled_unheard, event, buffer, buffer.reading_instruction, missing), event);
  }

  // Where all warps read a buffer and one of them also fills it, they must have met since.
  void judge_own_refill(const Event& event, uint32_t number) {
    const Buffer& buffer = buffers_[number];
    const auto [read, since] = own_reads_[number];
    if (read == nullptr || buffer.siblings == 0 || !event.exact ||
        !read->span.overlaps(protocol_.extent(event.site)))
      return;
    own_reads_[number] = {};
    if (std::ranges::any_of(awaited_, [&, after = since](Channel own) {
          return channels_[own].awaited > after && (protocol_.use(own).signallers & buffer.siblings) != 0;
        }))
      return verdicts_.sound(FaultKind::refilled_unmet, event);
    Fault unmet = fault(FaultKind::refilled_unmet, event, buffer, read->instruction, no_channel);
    unmet.needs_two_warps = true;
    verdicts_.faulty(unmet, event);
  }

  // Whether another mbarrier than this one may be the one that guards the buffer.
  bool is_ambiguous(const Buffer& buffer, Channel mbarrier) {
    if (mbarrier != buffer.channel) return !buffer.gates.empty() && !buffer.has_gate(mbarrier);
    const ChannelUse& use = protocol_.use(mbarrier);
    // Stores are only taken to belong to the next arrival, which may be meant for another warp.
    if (!buffer.filled && use.waiters != 0 && !has_warp(use.waiters, warp_)) return true;
    return std::ranges::any_of(neighbours(number_of(buffer)), [&](uint32_t other) {
      return is_mbarrier(buffers_[other].channel) && buffers_[other].readers != 0 &&
             ring_of(other) != use.ring;
    });
  }

  Fault fault(FaultKind kind, const Event& event, const Buffer& buffer, uint32_t other, Channel mbarrier) {
    return {
        .kind = kind,
        .instruction = event.instruction,
        .other = other,
        .background = buffer.background,
        .in_tensor_memory = event.span.in_tensor_memory(),
        .mbarrier = event.exact && buffer.exact && is_mbarrier(mbarrier)
                        ? std::optional(protocol_.survey().address_of(mbarrier))
                        : std::nullopt,
        .doubt = mbarrier != no_channel && is_ambiguous(buffer, mbarrier) ? Doubt::if_guessed : Doubt::none};
  }

  const Protocol& protocol_;
  const std::vector<Buffer>& buffers_;
  uint32_t warp_;
  Verdicts& verdicts_;
  LazyLists relayed_, handed_back_;  // by channel
  LazyLists neighbours_;             // by buffer
  LazyLists other_tiles_;            // by ring

  std::vector<Part> parts_;
  std::vector<Hold> first_holds_;

  std::array<std::optional<LastClaim>, 2> last_claims_;  // of other reads, and of those by MMAs
  Protocol::Numbers just_overwritten_;
  uint32_t came_from_ = 0, time_ = 0, last_wait_ = 0;
  std::vector<Hold> holds_;
  std::vector<uint32_t> unfenced_;  // the buffers that were awaited since the last fence
  std::vector<Read> own_reads_;     // by buffer: the last
  std::vector<ChannelState> channels_;
  std::vector<Channel> awaited_;
};

}  // namespace

WalkJudge buffer_judge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts) {
  return BufferJudge(protocol, warp, verdicts);
}

}  // namespace warpsmith::sync
