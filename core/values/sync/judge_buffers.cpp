#include <utility>

#include "core/values/sync/judges.hpp"

namespace warpsmith::sync {
namespace {

class BufferJudge {
 public:
  BufferJudge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts)
      : protocol_(protocol),
        buffers_(protocol.buffers()),
        warp_(warp),
        verdicts_(verdicts),
        rounds_(protocol, warp) {
    for (const Buffer& buffer : buffers_)
      holds_.push_back(buffer.writer != warp && is_mbarrier(buffer.channel) ? Hold::due : Hold::unknown);
  }

  void step(const Event& event) {
    apply(event);
    if (event.action == Action::wait || event.action == Action::arrive) came_from_ = event.instruction;
    ++time_;
  }

 private:
  void apply(const Event& event) {
    for (const Rounds::Start& start : rounds_.step(event, time_)) {
      const Buffer& buffer = buffers_[start.buffer];
      const bool in_turn =
          std::ranges::count_if(buffer.gates, [&](Channel gate) { return is_in_turn(gate, buffer); }) != 0;
      for (const Channel gate : buffer.gates) {
        if (!in_turn) turn(gate).stage.reset();
      }
      if (start.previous) judge_refill(event, buffer, *start.previous, in_turn);
    }
    switch (event.action) {
      case Action::wait:
        if (is_mbarrier(event.channel)) turn(event.channel).waited = true;
        return acquire(event.channel, awaited_.insert_or_assign(event.channel, time_).second);
      case Action::arrive:
        return hand_back(event.channel);
      case Action::fill:
        for (const uint32_t number : protocol_.buffers_at(protocol_.extent(event))) {
          const Buffer& buffer = buffers_[number];
          const bool own = buffer.filled && buffer.channel == event.channel && buffer.writer == warp_;
          if (own) judge_own_refill(event, number);
          // A store to another block says nothing of the copy that the warp has just stored in its own.
          if (event.background == Background::copy && holds_[number] == Hold::overwritten) continue;
          holds_[number] = own ? Hold::due : Hold::unknown;
        }
        return;
      case Action::write:
        return overwrite(event);
      case Action::read:
        return judge_read(event);
      case Action::proxy_fence:
        return std::ranges::replace(holds_, Hold::awaited, Hold::fenced), void();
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

  // Stand-ins for the parameters need not fit each other, so they may give an mbarrier of one stage and the
  // data of another. For such addresses it is enough that each turn to another stage follows a wait.
  struct Turn {
    std::optional<Channel> stage;
    bool waited = false;
  };
  Turn& turn(Channel channel) { return turns_[protocol_.use(channel).ring]; }
  bool is_in_turn(Channel awaited, const Buffer& buffer) {
    if (protocol_.use(awaited).stages == 1) return false;
    Turn& own = turn(awaited);
    if (std::exchange(own.waited, false)) own.stage = buffer.channel;
    return own.stage == buffer.channel;
  }

  void acquire(Channel channel, bool is_first) {
    for (size_t number = 0; number < buffers_.size(); ++number) {
      const Channel own = buffers_[number].channel;
      if (own == channel) {
        if (buffers_[number].writer != warp_ || holds_[number] == Hold::due) holds_[number] = Hold::awaited;
      } else if (holds_[number] == Hold::due) {
        // A warp that never waits for the data itself may hear of it from one that does.
        const ChannelUse& use = protocol_.use(own);
        const auto relay = use.relays.find(channel);
        if ((use.waiters >> warp_ & 1) == 0 && relay != use.relays.end() && (relay->second || !is_first))
          holds_[number] = Hold::relayed;
      }
    }
  }

  void hand_back(Channel channel) {
    for (size_t number = 0; number < buffers_.size(); ++number) {
      const Buffer& buffer = buffers_[number];
      // Sums that this warp has set, and then handed to the warp that runs the MMAs.
      if (holds_[number] == Hold::overwritten && buffer.background == Background::tensor_mma &&
          buffer.writer != warp_ && (protocol_.use(channel).waiters >> buffer.writer & 1) != 0)
        holds_[number] = Hold::due;
      if ((buffer.readers >> warp_ & 1) == 0 || !buffer.gates.contains(channel)) continue;
      // Whatever else the warp has had in that place is gone too.
      for (const Span span : buffer.spans) {
        for (const uint32_t other : protocol_.buffers_at(span)) {
          if (holds_[other] >= Hold::relayed || !is_mbarrier(buffers_[other].channel))
            holds_[other] = Hold::unknown;
        }
      }
      holds_[number] = Hold::due;
    }
  }

  // The warp then reads what it and its like have stored, whatever was there before.
  void overwrite(const Event& event) {
    if (event.background == Background::tensor_mma) return;
    const Span first = first_writes_.try_emplace(event.instruction, event.span).first->second;
    for (const uint32_t number :
         protocol_.buffers_at(protocol_.footprint(event.instruction, first, event.span))) {
      if (buffers_[number].writer == warp_ && !buffers_[number].filled) continue;
      holds_[number] = Hold::overwritten;
    }
  }

  // Kernels reuse the memory of a ring for other tiles, whose size is not always known.
  bool may_be_other_tile(const Buffer& due, Span read) const {
    for (size_t number = 0; number < buffers_.size(); ++number) {
      const Buffer& other = buffers_[number];
      if ((holds_[number] == Hold::awaited || holds_[number] == Hold::fenced) && other.most_bytes != 0 &&
          protocol_.use(other.channel).ring != protocol_.use(due.channel).ring && other.may_reach(read) &&
          std::ranges::any_of(other.spans, [&](Span span) { return overlaps_ring(due, span); }))
        return true;
    }
    return false;
  }
  bool is_shared(const Buffer& buffer, Span span) const {
    return protocol_.use(buffer.channel).stages == 1 &&
           std::ranges::any_of(protocol_.buffers_at(span), [&](uint32_t number) {
             return buffers_[number].readers != 0 && protocol_.use(buffers_[number].channel).stages > 1;
           });
  }
  bool overlaps_ring(const Buffer& stage, Span span) const {
    return std::ranges::any_of(protocol_.buffers_at(span), [&](uint32_t number) {
      return protocol_.use(buffers_[number].channel).ring == protocol_.use(stage.channel).ring;
    });
  }

  // judge_background() sees those in their order.
  bool is_own_store(uint32_t instruction) const {
    return std::ranges::any_of(
        buffers_, [&](const Buffer& own) { return own.writer == warp_ && own.writes.contains(instruction); });
  }

  void judge_read(const Event& event) {
    const Buffer *due = nullptr, *unfenced = nullptr;
    bool held = false, stale = false, relayed = false, unheard = false, fenced = false;
    // What a BAR hands over at the start or the end of a kernel is not the tile that an MMA reads there.
    const bool expects_tile =
        (event.background == Background::warpgroup_mma || event.background == Background::tensor_mma) &&
        std::ranges::any_of(protocol_.buffers_at(event.span), [&](uint32_t number) {
          return buffers_[number].filled && !buffers_[number].gates.empty() &&
                 (buffers_[number].readers >> warp_ & 1) != 0;
        });
    for (const uint32_t number : protocol_.buffers_at(event.span)) {
      const Buffer& buffer = buffers_[number];
      const Hold hold = holds_[number];
      if (buffer.filled && buffer.writer == warp_ && event.exact) own_reads_[number] = {&event, time_};
      // Of several mbarriers that follow the same write, the one that this warp uses is the one to name.
      if (hold == Hold::due && (due == nullptr || (buffer.readers >> warp_ & 1) != 0)) due = &buffer;
      if (expects_tile && !is_mbarrier(buffer.channel)) continue;
      held |= hold > Hold::due && hold != Hold::relayed;
      held |= (buffer.readers >> warp_ & 1) != 0 && is_in_turn(buffer.channel, buffer) && !event.exact;
      stale |= hold == Hold::overwritten && buffer.filled && buffer.writer == warp_;
      relayed |= hold == Hold::relayed;
      // No relay stands in for an mbarrier that is meant for this warp.
      const WarpMask waiters = protocol_.use(buffer.channel).waiters;
      unheard |= hold == Hold::due && (waiters == 0 || (waiters >> warp_ & 1) != 0);
      // Nothing excuses a read under the warp's own copy.
      if (hold == Hold::due && buffer.writer == warp_)
        return verdicts_.faulty(
            fault(FaultKind::not_awaited, event, buffer, buffer.instruction, buffer.channel), event);
      if (hold == Hold::awaited && buffer.unfenced_store && !is_own_store(*buffer.unfenced_store))
        unfenced = &buffer;
      else
        fenced |= hold > Hold::due;
    }
    held = held || (due != nullptr && may_be_other_tile(*due, event.span));
    // Where a guess has left out the warp's own copy, what it stored there earlier shows nothing.
    if (stale) return;
    if (held || (relayed && !unheard) || protocol_.buffers_at(event.span).empty())
      sound(FaultKind::not_awaited, event);
    else if (due != nullptr)
      faulty(fault(FaultKind::not_awaited, event, *due, due->instruction, due->channel), event);
    if (event.background == Background::none || event.span.in_tensor_memory()) return;
    // These verdicts are kept apart from those on the warp's own stores.
    const uint32_t detail = UINT8_MAX - event.occasion;
    if (fenced)
      verdicts_.sound(FaultKind::not_fenced, event, detail);
    else if (unfenced != nullptr)
      // The producers of cuBLAS have no fence where they store a tile that is not aligned.
      verdicts_.faulty({.kind = FaultKind::not_fenced,
                        .instruction = event.instruction,
                        .other = *unfenced->unfenced_store,
                        .doubt = Doubt::always},
                       event, detail);
  }

  void judge_refill(const Event& event, const Buffer& buffer, size_t previous, bool in_turn) {
    if ((protocol_.use(buffer.channel).waiters & buffer.readers) == 0) return;
    bool any = false, met = false;
    // Memory that two rings share has a gate for each.
    const bool shared = std::ranges::any_of(buffers_, [&](const Buffer& own) {
      return own.channel == buffer.channel &&
             std::ranges::any_of(own.spans, [&](Span span) { return is_shared(own, span); });
    });
    std::optional<Channel> missing = buffer.gates.empty() || shared ? buffer.unheard_gate : std::nullopt;
    // A BAR serves if the readers come to it, or a warp that has heard from them.
    WarpMask informed = buffer.readers;
    for (const Channel gate : buffer.gates)
      informed |= protocol_.use(gate).waiters & ~protocol_.use(buffer.channel).signallers;
    for (const auto& [channel, time] : awaited_) {
      any |= time > previous;
      met |= time > previous && !is_mbarrier(channel) && (protocol_.use(channel).signallers & informed) != 0;
    }
    for (const Channel gate : buffer.gates) {
      if (!event.exact && in_turn) continue;
      if (!awaited_.contains(gate) || awaited_.at(gate) < previous) missing = gate;
    }
    if (met || (any && !missing))
      sound(FaultKind::refilled_unheard, event);
    else
      faulty(fault(FaultKind::refilled_unheard, event, buffer, buffer.reading_instruction, missing), event);
  }

  // Where all warps read a buffer and one of them also fills it, they must have met since.
  void judge_own_refill(const Event& event, uint32_t number) {
    const Buffer& buffer = buffers_[number];
    const auto found = own_reads_.find(number);
    if (found == own_reads_.end()) return;
    const auto [read, since] = found->second;
    if (buffer.siblings == 0 || !event.exact || !read->span.overlaps(protocol_.extent(event))) return;
    own_reads_.erase(found);
    if (std::ranges::any_of(awaited_, [&, after = since](const auto& own) {
          return own.second > after && (protocol_.use(own.first).signallers & buffer.siblings) != 0;
        }))
      return verdicts_.sound(FaultKind::refilled_unmet, event);
    Fault unmet = fault(FaultKind::refilled_unmet, event, buffer, read->instruction, {});
    unmet.needs_two_warps = true;
    verdicts_.faulty(unmet, event);
  }

  // Whether another mbarrier than this one may be the one that guards the buffer.
  bool is_ambiguous(const Buffer& buffer, Channel mbarrier) const {
    if (mbarrier != buffer.channel) return !buffer.gates.empty() && !buffer.gates.contains(mbarrier);
    const ChannelUse& use = protocol_.use(mbarrier);
    // Stores are only taken to belong to the next arrival, which may be meant for another warp.
    if (!buffer.filled && use.waiters != 0 && (use.waiters >> warp_ & 1) == 0) return true;
    return std::ranges::any_of(buffers_, [&](const Buffer& other) {
      return is_mbarrier(other.channel) && other.readers != 0 &&
             protocol_.use(other.channel).ring != use.ring &&
             std::ranges::any_of(buffer.spans, [&](Span span) { return other.overlaps(span); });
    });
  }

  Fault fault(FaultKind kind, const Event& event, const Buffer& buffer, uint32_t other,
              std::optional<Channel> mbarrier) const {
    return {.kind = kind,
            .instruction = event.instruction,
            .other = other,
            .background = buffer.background,
            .in_tensor_memory = event.span.in_tensor_memory(),
            .mbarrier = event.exact && buffer.exact ? mbarrier : std::nullopt,
            .doubt = mbarrier && is_ambiguous(buffer, *mbarrier) ? Doubt::if_guessed : Doubt::none};
  }

  const Protocol& protocol_;
  const std::vector<Buffer>& buffers_;
  uint32_t warp_;
  uint32_t came_from_ = 0;
  size_t time_ = 0;
  std::map<uint32_t, std::pair<const Event*, size_t>> own_reads_;  // by buffer: the last, and its time
  Verdicts& verdicts_;
  Rounds rounds_;
  std::vector<Hold> holds_;
  std::map<Channel, Turn> turns_;      // by ring
  std::map<Channel, size_t> awaited_;  // the last time
  std::unordered_map<uint32_t, Span> first_writes_;
};

}  // namespace

void judge_buffers(const Protocol& protocol, uint32_t warp, const Walk& walk, Verdicts& verdicts) {
  BufferJudge judge(protocol, warp, verdicts);
  for (const Event& event : walk.events) judge.step(event);
}

}  // namespace warpsmith::sync
