#include "core/values/sync/judges.hpp"

namespace warpsmith::sync {
namespace {

class BackgroundJudge {
 public:
  BackgroundJudge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts)
      : protocol_(protocol), warp_(warp), verdicts_(verdicts) {}

  void step(const Event& event) {
    ++time_;
    switch (event.action) {
      case Action::read:
      case Action::write:
      case Action::fill:
        return access(event);
      case Action::commit:
        groups_[event.channel].push_back({event.background, time_});
        if (is_mbarrier(event.channel)) hand_over(event);
        return;
      case Action::wait:
        if (!is_mbarrier(event.channel)) meeting_ = {event.instruction, time_};
        return drain(event.channel, 0);
      case Action::drain:
        return drain(event.channel, event.amount);
      case Action::arrive:
        return judge_arrival(event);
      case Action::proxy_fence:
        fenced_ = time_;
        return;
      case Action::release:
        return judge(FaultKind::released, event, [&](const Access& own) {
          return own.span.in_tensor_memory() && own.time > handed_over_;
        });
      case Action::exit:
        return judge(FaultKind::exited, event, [](const Access& own) {
          return own.event->background != Background::tensor_mma &&
                 own.event->background != Background::tensor_load;
        });
      default:
        return;
    }
  }

 private:
  struct Access {
    Span span;  // the event's, which is quicker to search here
    const Event* event = nullptr;
    size_t time = 0;
  };
  struct Group {
    Background background = Background::none;
    size_t time = 0;
  };
  struct Meeting {
    uint32_t instruction = 0;
    size_t time = 0;
  };

  size_t& ended(Background background) { return ended_[static_cast<size_t>(background)]; }

  void drain(Channel counter, uint32_t left) {
    const auto found = groups_.find(counter);
    if (found == groups_.end() || found->second.size() <= left) return;
    std::vector<Group>& groups = found->second;
    for (const Group& group : std::span(groups).first(groups.size() - left))
      ended(group.background) = std::max(ended(group.background), group.time);
    groups.erase(groups.begin(), groups.end() - left);
  }

  // Another role of warp waits for these MMAs, and this one may hear of their end from it.
  void hand_over(const Event& commit) {
    if ((protocol_.use(commit.channel).waiters & protocol_.leaders() & ~(1U << warp_)) != 0)
      handed_over_ = time_;
  }

  template <class Concerns>
  void judge(FaultKind kind, const Event& event, Concerns concerns) {
    // At the end each access counts alone, and a bulk store is vouched for only by walks on which it is the
    // last.
    const bool each = kind == FaultKind::exited || kind == FaultKind::released;
    bool any = false;
    for (const Access& own : running_) {
      if (!concerns(own)) continue;
      any = true;
      const uint32_t detail = each ? own.event->instruction : event.occasion;
      if (own.time < ended(own.event->background)) {
        const bool is_last = own.time == latest_[static_cast<size_t>(own.event->background)];
        if (each && (is_last || own.event->background != Background::bulk_store))
          verdicts_.sound(kind, event, detail);
        continue;
      }
      // The other warps get past the last BAR, so the wait must come before that.
      const bool met = meeting_.time > own.time && kind != FaultKind::exited;
      verdicts_.faulty({.kind = kind,
                        .instruction = event.instruction,
                        .other = own.event->instruction,
                        .background = own.event->background,
                        .in_tensor_memory = own.span.in_tensor_memory(),
                        .mend_before = met ? meeting_.instruction : event.instruction},
                       event, detail);
      if (!each) return;
    }
    if (any && !each) verdicts_.sound(kind, event);
  }

  bool is_from_producer(Span span) const {
    return std::ranges::any_of(protocol_.buffers_at(span), [&](uint32_t number) {
      const Buffer& buffer = protocol_.buffers()[number];
      return buffer.writer != warp_ && is_mbarrier(buffer.channel);
    });
  }

  void access(const Event& event) {
    const bool writes = event.action != Action::read;
    const Span span = event.action == Action::fill ? protocol_.extent(event) : event.span;
    // Stand-ins may make a producer's ring shorter than the stages that a consumer works on at once.
    const bool unsure = !event.exact && event.background == Background::none && is_from_producer(span);
    // Accesses of one kind keep their order.
    if (!unsure && reach_.overlaps(span))
      judge(writes ? FaultKind::overwritten : FaultKind::read_too_soon, event, [&](const Access& own) {
        return own.span.overlaps(span) && own.event->background != event.background &&
               (writes || own.event->action == Action::write);
      });
    if (event.background > Background::copy) {
      remember_running(event);
      reach_ = {std::min(reach_.begin, event.span.begin), std::max(reach_.end, event.span.end)};
      latest_[static_cast<size_t>(event.background)] = time_;
      if (!writes && !span.in_tensor_memory()) judge_fence(event);
    } else if (event.action == Action::write && event.background == Background::none) {
      remember_store(event);
    } else if (writes) {
      std::erase_if(stores_, [&](const Access& own) { return own.span.overlaps(span); });
    }
  }

  void remember_store(const Event& event) {
    const auto place = std::ranges::lower_bound(stores_, event.span, {}, &Access::span);
    const Access own{event.span, &event, time_};
    if (place != stores_.end() && place->span == event.span)
      *place = own;
    else
      stores_.insert(place, own);
  }

  void remember_running(const Event& event) {
    const auto same = std::ranges::find_if(running_, [&](const Access& own) {
      return own.span == event.span && own.event->background == event.background &&
             own.event->action == event.action;
    });
    (same == running_.end() ? running_.emplace_back() : *same) = {event.span, &event, time_};
  }

  void judge_fence(const Event& read) {
    const Access* last = nullptr;
    for (const Access& store : stores_) {
      if (store.span.overlaps(read.span) && (last == nullptr || store.time > last->time)) last = &store;
    }
    if (last == nullptr) return;
    if (last->time < fenced_) return verdicts_.sound(FaultKind::not_fenced, read);
    // Each warp that stores must run the fence, so it goes before the BAR at which they meet.
    const size_t latest = std::ranges::max(stores_, {}, &Access::time).time;
    // The TF32 products of cuBLAS transpose a producer's tile in place, and go on to the MMA with no fence.
    const bool in_place = read.background == Background::warpgroup_mma && is_from_producer(read.span);
    verdicts_.faulty({.kind = FaultKind::not_fenced,
                      .instruction = read.instruction,
                      .other = last->event->instruction,
                      .mend_before = meeting_.time > latest ? meeting_.instruction : read.instruction,
                      .doubt = in_place ? Doubt::always : Doubt::none},
                     read);
  }

  void judge_arrival(const Event& event) {
    if (!is_mbarrier(event.channel)) return;
    judge(FaultKind::handed_on, event, [&](const Access& own) {
      if (own.event->background == Background::tensor_mma && own.time < handed_over_) return false;
      if (own.event->background == event.background) return false;
      bool concerned = false;
      for (const uint32_t number : protocol_.buffers_at(own.span)) {
        const Buffer& buffer = protocol_.buffers()[number];
        if (own.event->action != Action::read) {
          concerned |= buffer.writer == warp_ && buffer.channel == event.channel && buffer.readers != 0;
        } else if ((buffer.readers >> warp_ & 1) != 0) {
          for (const Channel gate : buffer.gates) {
            // Stand-ins can make the stages of a ring overlap.
            if (gate != event.channel && protocol_.use(gate).ring == protocol_.use(event.channel).ring)
              return false;
            concerned |= gate == event.channel;
          }
        }
      }
      return concerned;
    });
  }

  const Protocol& protocol_;
  uint32_t warp_;
  Verdicts& verdicts_;
  std::vector<Access> running_, stores_;  // the last at each place; the stores are sorted by that
  Span reach_{UINT32_MAX, 0};             // covers all that are running
  std::map<Channel, std::vector<Group>> groups_;
  std::array<size_t, 7> ended_{};   // by Background: all that began before this time have ended
  std::array<size_t, 7> latest_{};  // by Background: when the last one began
  size_t time_ = 0, fenced_ = 0, handed_over_ = 0;
  Meeting meeting_;
};

}  // namespace

void judge_background(const Protocol& protocol, uint32_t warp, const Walk& walk, Verdicts& verdicts) {
  BackgroundJudge judge(protocol, warp, verdicts);
  for (const Event& event : walk.events) judge.step(event);
}

}  // namespace warpsmith::sync
