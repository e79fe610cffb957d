#include <ranges>

#include "core/base/numbering.hpp"
#include "core/values/sync/judges.hpp"
#include "core/values/sync/lazy_lists.hpp"

namespace warpsmith::sync {
namespace {

constexpr Span nowhere{UINT32_MAX, 0};

class BackgroundJudge {
 public:
  BackgroundJudge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts)
      : protocol_(protocol),
        warp_(warp),
        verdicts_(verdicts),
        handed_on_(0),
        groups_(protocol.survey().channel_count()),
        concerned_(groups_.size()) {}

  void operator()(size_t number) {
    regions_of_.resize(protocol_.survey().sites.size());
    handed_on_.grow(regions_of_.size());
    running_.clear();
    stores_.clear();
    for (std::vector<Group>& groups : groups_) groups.clear();
    for (std::vector<uint32_t>& places : concerned_) places.clear();
    kinds_ = {};
    stored_ = reach_ = written_ = nowhere;
    time_ = fenced_ = handed_over_ = 0;
    meeting_ = {};
    for (const Event& event : protocol_.survey().warps[warp_].walks[number].events) step(event);
  }

 private:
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
        return judge(FaultKind::released, event, running_, [&](const Access& own) {
          return own.span.in_tensor_memory() && own.time > handed_over_;
        });
      case Action::exit:
        return judge(FaultKind::exited, event, running_, [](const Access& own) {
          return own.event->background != Background::tensor_mma &&
                 own.event->background != Background::tensor_load;
        });
      default:
        return;
    }
  }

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

  // Of the accesses of one kind.
  struct Kind {
    size_t ended = 0;                         // all that began before this time have ended
    size_t latest = 0;                        // when the last one began
    Span reach = nowhere, written = nowhere;  // cover all of them, and those that write
  };
  struct Region {
    Span span;
    Action action = Action::exit;
    Background background = Background::none;

    friend bool operator==(const Region&, const Region&) = default;
  };
  struct RegionHash {
    size_t operator()(const Region& region) const noexcept { return region.span.begin; }
  };

  Kind& kind_of(Background background) { return kinds_[static_cast<size_t>(background)]; }
  size_t& ended(Background background) { return kind_of(background).ended; }

  void drain(Channel counter, uint32_t left) {
    std::vector<Group>& groups = groups_[counter];
    if (groups.size() <= left) return;
    for (const Group& group : std::span(groups).first(groups.size() - left))
      ended(group.background) = std::max(ended(group.background), group.time);
    groups.erase(groups.begin(), groups.end() - left);
  }

  // Another role of warp waits for these MMAs, and this one may hear of their end from it.
  void hand_over(const Event& commit) {
    if ((protocol_.use(commit.channel).waiters & protocol_.leaders() & ~(1U << warp_)) != 0)
      handed_over_ = time_;
  }

  template <class Candidates, class Concerns>
  void judge(FaultKind kind, const Event& event, const Candidates& candidates, Concerns concerns) {
    // At the end each access counts alone, and a bulk store is vouched for only by walks on which it is the
    // last.
    const bool each = kind == FaultKind::exited || kind == FaultKind::released;
    bool any = false;
    for (const Access& own : candidates) {
      if (!concerns(own)) continue;
      any = true;
      const uint32_t detail = each ? own.event->instruction : event.occasion;
      if (own.time < ended(own.event->background)) {
        const bool is_last = own.time == kind_of(own.event->background).latest;
        if (each && (is_last || own.event->background != Background::bulk_store))
          verdicts_.sound(kind, event, detail);
        continue;
      }
      // The other warps get past the last BAR, so the wait must come before that.
      const bool met = meeting_.time > own.time && kind != FaultKind::exited;
      verdicts_.faulty(
          {.kind = kind,
           .instruction = event.instruction,
           .other = own.event->instruction,
           .background = own.event->background,
           .in_tensor_memory = own.span.in_tensor_memory(),
           .mend_before = met ? meeting_.instruction : event.instruction,
           // A stand-in meets a sure address only by chance.
           .doubt = own.event->exact != event.exact && kind <= FaultKind::read_too_soon ? Doubt::always
                                                                                        : Doubt::none},
          event, detail);
      if (!each) return;
    }
    if (any && !each) verdicts_.sound(kind, event);
  }

  bool is_from_producer(Protocol::Numbers numbers) const {
    return std::ranges::any_of(numbers, [&](uint32_t number) {
      const Buffer& buffer = protocol_.buffers()[number];
      return buffer.writer != warp_ && is_mbarrier(buffer.channel);
    });
  }

  // Accesses of one kind keep their order.
  bool may_meet_other_kind(const Event& event, Span span) const {
    if (!(event.action == Action::read ? written_ : reach_).overlaps(span)) return false;
    bool meets = false;
    for (auto kind = static_cast<size_t>(Background::warpgroup_mma); kind < kinds_.size(); ++kind) {
      const Span cover = event.action == Action::read ? kinds_[kind].written : kinds_[kind].reach;
      meets |= kind != static_cast<size_t>(event.background) && cover.overlaps(span);
    }
    return meets;
  }

  void access(const Event& event) {
    const bool writes = event.action != Action::read, fills = event.action == Action::fill;
    const Span span = fills ? protocol_.extent(event.site) : event.span;
    // Stand-ins may make a producer's ring shorter than the stages that a consumer works on at once.
    const auto is_unsure = [&] {
      return !event.exact && event.background == Background::none &&
             is_from_producer(fills ? protocol_.buffers_in_extent(event.site)
                                    : protocol_.buffers_at(event.site));
    };
    if (!running_.empty() && may_meet_other_kind(event, span) && !is_unsure())
      judge(writes ? FaultKind::overwritten : FaultKind::read_too_soon, event, running_,
            [&](const Access& own) {
              return own.span.overlaps(span) && own.event->background != event.background &&
                     (writes || own.event->action == Action::write);
            });
    if (event.background > Background::copy) {
      remember_running(event);
      if (!writes && !span.in_tensor_memory() && stored_.overlaps(span)) judge_fence(event);
    } else if (event.action == Action::write && event.background == Background::none) {
      remember_store(event);
    } else if (writes && stored_.overlaps(span)) {
      forget_stores(span);
    }
  }

  uint32_t region_of(const Event& event) {
    uint32_t& region = regions_of_[event.site];
    if (region == 0) {
      region = regions_.number({event.span, event.action, event.background}) + 1;
      places_.resize(regions_.size());
    }
    return region - 1;
  }

  // Returns whether the region is new there.
  bool remember(const Event& event, std::vector<Access>& accesses) {
    const uint32_t region = region_of(event);
    uint32_t& place = places_[region];
    const bool is_new = place >= accesses.size() || region_of(*accesses[place].event) != region;
    if (is_new) place = accesses.size(), accesses.emplace_back();
    accesses[place] = {event.span, &event, time_};
    return is_new;
  }

  void remember_store(const Event& event) {
    remember(event, stores_);
    stored_.widen(event.span);
  }

  void forget_stores(Span span) {
    if (std::erase_if(stores_, [&](const Access& own) { return own.span.overlaps(span); }) == 0) return;
    stored_ = nowhere;
    for (uint32_t place = 0; place < stores_.size(); ++place) {
      places_[region_of(*stores_[place].event)] = place;
      stored_.widen(stores_[place].span);
    }
  }

  void remember_running(const Event& event) {
    Kind& kind = kind_of(event.background);
    kind.latest = time_;
    if (!remember(event, running_)) return;
    kind.reach.widen(event.span);
    reach_.widen(event.span);
    if (event.action == Action::write) kind.written.widen(event.span), written_.widen(event.span);
    for (const Channel channel :
         handed_on_.get(region_of(event), [&](auto& list) { find_handing(event, list); }))
      concerned_[channel].push_back(running_.size() - 1);
  }

  // The mbarriers at which an arrival says that the memory of this access is free, or full.
  void find_handing(const Event& access, std::vector<Channel>& list) const {
    std::vector<Channel> found;
    for (const uint32_t number : protocol_.buffers_at(access.site)) {
      const Buffer& buffer = protocol_.buffers()[number];
      if (access.action != Action::read) {
        if (buffer.writer == warp_ && buffer.readers != 0) found.push_back(buffer.channel);
      } else if (has_warp(buffer.readers, warp_)) {
        found.insert(found.end(), buffer.gates.begin(), buffer.gates.end());
      }
    }
    for (auto own = found.begin(); own != found.end(); ++own) {
      // Stand-ins can make the stages of a ring overlap.
      const auto is_other_stage = [&](Channel gate) {
        return gate != *own && protocol_.use(gate).ring == protocol_.use(*own).ring;
      };
      if (std::find(found.begin(), own, *own) == own &&
          (access.action != Action::read || std::ranges::none_of(found, is_other_stage)))
        list.push_back(*own);
    }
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
    const bool in_place =
        read.background == Background::warpgroup_mma && is_from_producer(protocol_.buffers_at(read.site));
    verdicts_.faulty({.kind = FaultKind::not_fenced,
                      .instruction = read.instruction,
                      .other = last->event->instruction,
                      .mend_before = meeting_.time > latest ? meeting_.instruction : read.instruction,
                      .doubt = in_place ? Doubt::always : Doubt::none},
                     read);
  }

  void judge_arrival(const Event& event) {
    if (!is_mbarrier(event.channel)) return;
    const auto concerned = std::views::transform(std::span(concerned_[event.channel]),
                                                 [&](uint32_t place) { return running_[place]; });
    judge(FaultKind::handed_on, event, concerned, [&](const Access& own) {
      return own.event->background != event.background &&
             (own.event->background != Background::tensor_mma || own.time >= handed_over_);
    });
  }

  const Protocol& protocol_;
  uint32_t warp_;
  Verdicts& verdicts_;
  Numbering<Region, RegionHash> regions_;
  std::vector<uint32_t> regions_of_;  // by site, from 1
  LazyLists handed_on_;               // by region

  std::vector<Access> running_, stores_;  // the last in each region
  // By region: where in those it is. That may be left over from another walk.
  std::vector<uint32_t> places_;
  Span stored_ = nowhere;                         // covers the stores
  std::vector<std::vector<Group>> groups_;        // by channel
  std::vector<std::vector<uint32_t>> concerned_;  // by channel: the places in `running_` that it hands on
  std::array<Kind, 7> kinds_{};                   // by Background
  Span reach_ = nowhere, written_ = nowhere;      // cover those of all kinds
  size_t time_ = 0, fenced_ = 0, handed_over_ = 0;
  Meeting meeting_;
};

}  // namespace

WalkJudge background_judge(const Protocol& protocol, uint32_t warp, Verdicts& verdicts) {
  return BackgroundJudge(protocol, warp, verdicts);
}

}  // namespace warpsmith::sync
