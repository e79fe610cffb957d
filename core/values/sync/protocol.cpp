#include "core/values/sync/protocol.hpp"

#include <array>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "core/values/sync/lazy_lists.hpp"

namespace warpsmith::sync {
namespace {

void add_span(std::vector<Span>& spans, Span span) {
  auto first = std::ranges::lower_bound(spans, span.begin, {}, &Span::end), last = first;
  for (; last != spans.end() && last->begin <= span.end; ++last)
    span = {std::min(span.begin, last->begin), std::max(span.end, last->end)};
  if (first == last)
    spans.insert(first, span);
  else
    *first = span, spans.erase(first + 1, last);
}

}  // namespace

bool Buffer::overlaps(Span span) const {
  const auto found = std::ranges::upper_bound(spans, span.begin, {}, &Span::end);
  return found != spans.end() && found->begin < span.end;
}

Protocol::Protocol(const Survey& survey)
    : survey_(survey),
      by_address_(survey.mbarriers.size()),
      uses_(survey.channel_count()),
      relays_(uses_.size()),
      sites_(survey.sites.size()),
      writer_of_(survey.instruction_count),
      refill_finders_(survey.warps.size()),
      refills_(survey.warps.size()) {
  std::iota(by_address_.begin(), by_address_.end(), first_mbarrier);
  std::ranges::sort(by_address_, {}, [&](Channel channel) { return survey.address_of(channel); });
  const auto count = static_cast<uint32_t>(survey.warps.size());
  std::vector<uint32_t> least_announced(uses_.size());
  for (uint32_t warp = 0; warp < count; ++warp) {
    leaders_ |= WarpMask{survey.warps[warp].leads} << warp;
    for (const Walk& walk : survey.warps[warp].walks)
      find_uses(warp, walk, least_announced), find_relays(walk);
  }
  find_rings();
  find_extents(least_announced);
  for (uint32_t warp = 0; warp < count; ++warp) {
    if (has_warp(leaders_, warp)) find_buffers(warp);
  }
  index_buffers();
  for (uint32_t warp = 0; warp < count; ++warp) {
    if (has_warp(leaders_, warp)) find_readers(warp);
  }
  for (uint32_t warp = 0; warp < count; ++warp) {
    if (has_warp(leaders_, warp)) find_gates(warp);
  }
  // Warps that fill the same stage need the same leave to do so.
  for (Buffer& buffer : buffers_) {
    for (const uint32_t other : use(buffer.channel).buffers) {
      if (buffer.gates.empty() && (buffers_[other].readers & buffer.readers) != 0)
        buffer.gates = buffers_[other].gates;
    }
  }
}

void Protocol::admit(const Survey& survey, uint32_t warp) {
  survey_ = survey;
  const auto first_new = static_cast<uint32_t>(sites_.size());
  sites_.resize(survey.sites.size());
  for (uint32_t number = first_new; number < sites_.size(); ++number) find_extent(number);
  if (std::optional<RefillFinder>& finder = refill_finders_[warp]) {
    locate_buffers(survey.warps[warp].walks.back());
    refills_[warp].push_back(finder->find(survey.warps[warp].walks.back()));
  }
}

Protocol::Writer& Protocol::writer(uint32_t instruction) {
  if (writer_of_[instruction] == 0) writers_.emplace_back(), writer_of_[instruction] = writers_.size();
  return writers_[writer_of_[instruction] - 1];
}

Protocol::Numbers Protocol::buffers_written_by(uint32_t instruction) const {
  return writer_of_[instruction] == 0 ? Numbers() : writers_[writer_of_[instruction] - 1].buffers;
}

void Protocol::find_uses(uint32_t warp, const Walk& walk, std::vector<uint32_t>& least_announced) {
  std::vector<Channel> unheeded;
  for (const Event& event : walk.events) {
    if (!event.has_site()) continue;
    ++sites_[event.site].count;
    ChannelUse& own = uses_[event.channel];
    if (event.action >= Action::fill) {
      if (event.action == Action::fill) own.signallers |= 1U << warp;
      for (const Channel channel : unheeded) uses_[channel].heeded = true;
      unheeded.clear();
    } else if (event.action == Action::init) {
      own.first_state = event.amount;
    } else if (event.action == Action::wait) {
      own.waiters |= 1U << warp;
      own.reused |= event.amount != 0;
      if (!own.heeded) unheeded.push_back(event.channel);
    } else {
      if (event.action == Action::arrive) own.signallers |= 1U << warp;
      uint32_t& least = least_announced[event.channel];
      if (event.amount != 0 && (least == 0 || event.amount < least)) least = event.amount;
      own.most_announced = std::max(own.most_announced, event.amount);
    }
  }
}

void Protocol::find_relays(const Walk& walk) {
  struct State {
    bool awaited = false, signalled = false;
    uint32_t told = 0;  // of how many of the awaited ones its signals have told
  };
  std::vector<State> states(uses_.size());
  std::vector<Channel> awaited;
  for (const Event& event : walk.events) {
    State& own = states[event.channel];
    if (event.action == Action::wait && !std::exchange(own.awaited, true)) {
      awaited.push_back(event.channel);
      relays_[event.channel].resize(uses_.size());
    }
    if (event.action != Action::arrive && event.action != Action::fill) continue;
    const bool at_once = !std::exchange(own.signalled, true) || is_mbarrier(event.channel);
    for (; own.told < awaited.size(); ++own.told) {
      Relay& relay = relays_[awaited[own.told]][event.channel];
      relay = std::max(relay, at_once ? Relay::by_first_signal : Relay::by_later_signals);
    }
  }
}

void Protocol::find_rings() {
  std::vector<Channel> parents(uses_.size(), no_channel);
  const auto root = [&](Channel channel) {
    if (parents[channel] == no_channel) parents[channel] = channel;
    while (parents[channel] != channel) channel = parents[channel] = parents[parents[channel]];
    return channel;
  };
  struct Used {
    uint32_t instruction = 0, address = 0;
    Channel channel = no_channel;
    uint32_t count = 0;
  };
  std::vector<Used> all;
  for (size_t number = 0; number < sites_.size(); ++number) {
    const Site& site = survey_.sites[number];
    if (site.action != Action::init && is_mbarrier(site.channel) && sites_[number].count != 0)
      all.push_back({site.instruction, survey_.address_of(site.channel), site.channel, sites_[number].count});
  }
  std::ranges::sort(all, {}, [](const Used& own) { return uint64_t{own.instruction} << 32 | own.address; });
  std::vector<Used> used;  // by one instruction
  for (size_t at = 0; at < all.size(); used.clear()) {
    for (const uint32_t instruction = all[at].instruction;
         at < all.size() && all[at].instruction == instruction; ++at) {
      if (used.empty() || used.back().channel != all[at].channel)
        used.push_back(all[at]);
      else
        used.back().count += all[at].count;
    }
    const Used usual = *std::ranges::max_element(used, {}, &Used::count);
    for (const Used& own : used) {
      // A wrong guess can lead past the end of a ring, into one that counts other arrivals.
      const Channel a = root(usual.channel), b = root(own.channel);
      const std::optional<uint32_t> state = use(own.channel).first_state;
      if (state && state == use(usual.channel).first_state && 12 * own.count >= usual.count)
        survey_.address_of(a) < survey_.address_of(b) ? parents[b] = a : parents[a] = b;
    }
  }
  std::vector<uint32_t> sizes(uses_.size());
  for (const Channel channel : by_address_) {
    if (parents[channel] == no_channel) continue;
    uses_[channel].ring = root(channel);
    uses_[channel].stage = sizes[uses_[channel].ring]++;
  }
  for (ChannelUse& own : uses_) own.stages = std::max(sizes[own.ring], 1U);
}

bool Protocol::same_stage(Channel a, Channel b) const {
  return is_mbarrier(b) && a != b && use(a).ring != use(b).ring && use(a).stage == use(b).stage &&
         (use(a).stages == 1) == (use(b).stages == 1);
}

// The tiles of one mbarrier share the bytes that are announced on it. Each reaches at most to the next tile,
// and the tiles of one instruction have one size.
void Protocol::find_extents(std::span<const uint32_t> least_announced) {
  std::vector<std::map<uint32_t, uint32_t>> tiles(uses_.size());  // the instruction, by channel and start
  std::vector<uint32_t> starts;
  for (const Site& site : survey_.sites) {
    if (site.action == Action::write) {
      writer(site.instruction).first.widen(site.first);
    } else if (site.action == Action::fill) {
      tiles[site.channel].try_emplace(site.span.begin, site.instruction);
      starts.push_back(site.span.begin);
    }
  }
  std::ranges::sort(starts);
  for (const Channel channel : by_address_) {
    uint32_t left = least_announced[channel];
    for (const auto& [start, instruction] : tiles[channel]) {
      const auto next = std::ranges::upper_bound(starts, start);
      const uint32_t room = next == starts.end() ? UINT32_MAX : *next - start;
      if (room >= left && start != tiles[channel].rbegin()->first) left = 0;
      const uint32_t size = std::min(room, left);
      left -= size;
      uint32_t& least = writer(instruction).tile_bytes;
      least = size == 0 || least == 0 ? std::max(least, size) : std::min(least, size);
    }
  }
  for (uint32_t number = 0; number < sites_.size(); ++number) find_extent(number);
}

void Protocol::find_extent(uint32_t number) {
  const Site& site = survey_.sites[number];
  Span& extent = sites_[number].extent = site.span;
  if (site.action == Action::fill && !site.whole) {
    extent.end = std::max(extent.end, extent.begin + writer(site.instruction).tile_bytes);
  } else if (site.action == Action::write && site.background != Background::tensor_mma) {
    Span all = writer(site.instruction).first;
    all.widen(site.first);
    extent.begin -= std::min(extent.begin, site.first.begin - all.begin);
    extent.end += all.end - site.first.end;
  }
}

// A write belongs to each channel that the warp signals from then on, up to the first run of mbarriers.
void Protocol::find_buffers(uint32_t warp) {
  std::vector<uint32_t> numbers(2 * uses_.size(), UINT32_MAX);  // by channel, and whether it is filled
  std::vector<bool> fenced(buffers_.size());
  // The last buffers that each site went to, by whether their channel is an mbarrier.
  std::vector<std::array<uint32_t, 2>> added(sites_.size(), {UINT32_MAX, UINT32_MAX});
  const auto add = [&](Channel channel, const Event& write) {
    const bool filled = write.action == Action::fill;
    uint32_t& number = numbers[2 * channel + (filled ? 1 : 0)];
    if (number == UINT32_MAX) {
      number = buffers_.size();
      buffers_.push_back({channel, warp, write.instruction, write.background, filled});
      uses_[channel].buffers.push_back(number);
      fenced.push_back(false);
    }
    Buffer& buffer = buffers_[number];
    buffer.exact &= write.exact;
    if (std::exchange(added[write.site][is_mbarrier(channel) ? 1 : 0], number) == number) return number;
    if (filled && write.amount == 0)
      buffer.most_bytes =
          use(channel).most_announced != 0 ? use(channel).most_announced : first_tensor_address;
    std::vector<uint32_t>& written = writer(write.instruction).buffers;
    if (const auto place = std::ranges::lower_bound(written, number);
        place == written.end() || *place != number)
      written.insert(place, number);
    add_span(buffer.spans, extent(write.site));
    return number;
  };
  std::vector<const Event*> writes;  // of the whole walk
  std::vector<uint32_t> covered;     // by channel: how many of them it has had
  for (const Walk& walk : survey_.warps[warp].walks) {
    writes.clear();
    covered.assign(uses_.size(), 0);
    uint32_t forgotten = 0, unfenced = 0;  // the first that is not, and the first that is
    bool handed_on = false;
    const auto forget = [&] { forgotten = writes.size(), handed_on = false; };
    for (const Event& event : walk.events) {
      const bool ends_run = event.action == Action::write || event.action == Action::read ||
                            event.action == Action::fill ||
                            (event.action == Action::wait && is_mbarrier(event.channel));
      if (handed_on && ends_run) forget();
      // A stand-in that names no mbarrier cannot tell which wait is meant.
      if (event.action == Action::fill && event.span.end != 0 &&
          (event.exact || use(event.channel).first_state))
        add(event.channel, event);
      if (event.action == Action::write) writes.push_back(&event);
      if (event.action == Action::proxy_fence) unfenced = writes.size();
      if (event.action != Action::arrive) continue;
      for (uint32_t& at = covered[event.channel] = std::max(covered[event.channel], forgotten);
           at < writes.size(); ++at) {
        const Event& write = *writes[at];
        if ((write.background == Background::tensor_mma) != (event.background == Background::tensor_mma))
          continue;
        const uint32_t number = add(event.channel, write);
        handed_on |= is_mbarrier(event.channel);
        if (write.background != Background::none) continue;
        if (at < unfenced) fenced[number] = true;
        buffers_[number].unfenced_store = fenced[number] ? std::nullopt : std::optional(write.instruction);
      }
      // Every role comes to this BAR, so no later signal is about those writes.
      if (!is_mbarrier(event.channel) && (leaders_ & ~use(event.channel).waiters) == 0 &&
          !std::has_single_bit(leaders_) &&
          std::ranges::none_of(std::span(writes).subspan(forgotten), [](const Event* own) {
            return own->background == Background::tensor_mma || own->background == Background::copy;
          }))
        forget();
    }
  }
}

void Protocol::index_buffers() {
  marks_.resize((buffers_.size() + 63) / 64);
  for (uint32_t number = 0; number < buffers_.size(); ++number) {
    for (const Span span : buffers_[number].spans) pieces_.push_back({span, number});
  }
  std::ranges::sort(pieces_, {}, [](const Piece& piece) { return piece.span.begin; });
  uint32_t reach = 0;
  for (Piece& piece : pieces_) piece.reach = reach = std::max(reach, piece.span.end);
}

void Protocol::locate_buffers(const Walk& walk) {
  const auto list = [&](Span span) {
    found_.clear();
    add_buffers_at(span, found_);
    Digest key = 0;
    for (const uint32_t number : found_) key = digest(key, number);
    if (const Range* known = lists_.find(digest(key, 0))) return *known;
    const auto begin = static_cast<uint32_t>(numbers_.size());
    numbers_.insert(numbers_.end(), found_.begin(), found_.end());
    return lists_.insert(digest(key, 0), {begin, static_cast<uint32_t>(numbers_.size())});
  };
  for (const Event& event : walk.events) {
    if (event.action < Action::fill || event.action > Action::write) continue;
    SiteFacts& facts = sites_[event.site];
    if (std::exchange(facts.is_located, true)) continue;
    facts.at_span = list(event.span);
    facts.in_extent = facts.extent == event.span ? facts.at_span : list(facts.extent);
  }
}

void Protocol::add_buffers_at(Span span, std::vector<uint32_t>& found) const {
  for (auto piece = std::ranges::upper_bound(pieces_, span.begin, {}, &Piece::reach);
       piece != pieces_.end() && piece->span.begin < span.end; ++piece) {
    const uint64_t overlaps = piece->span.end > span.begin ? 1 : 0;
    marks_[piece->buffer / 64] |= overlaps << piece->buffer % 64;
  }
  for (uint32_t word = 0; word < marks_.size(); ++word) {
    for (uint64_t left = std::exchange(marks_[word], 0); left != 0; left &= left - 1)
      found.push_back(64 * word + std::countr_zero(left));
  }
}

std::vector<uint32_t> Protocol::buffers_at(Span span) const {
  std::vector<uint32_t> found;
  add_buffers_at(span, found);
  return found;
}

void Protocol::find_readers(uint32_t warp) {
  const auto is_others = [&](uint32_t number) {
    // What a warp stores in other blocks, its like in another block stores here.
    const Buffer& own = buffers_[number];
    return (own.writer != warp || (own.filled && own.background == Background::copy)) &&
           is_mbarrier(own.channel);
  };
  const auto awaits = [&](uint32_t number) {
    return is_others(number) && has_warp(use(buffers_[number].channel).waiters, warp);
  };
  std::vector<uint8_t> is_own_read(buffers_.size());
  const auto choose = [&](const Event& read, std::vector<uint32_t>& chosen) {
    // Several mbarriers may follow one write, and the reader's waits tell which is meant for it.
    const bool chooses = std::ranges::any_of(buffers_at(read.site), awaits);
    for (const uint32_t number : buffers_at(read.site)) {
      if (buffers_[number].filled && buffers_[number].writer == warp &&
          !std::exchange(is_own_read[number], 1))
        find_siblings(buffers_[number]);
      if (chooses ? !awaits(number) : !is_others(number)) continue;
      if (buffers_[number].readers == 0) buffers_[number].reading_instruction = read.instruction;
      buffers_[number].readers |= 1U << warp;
      chosen.push_back(number);
    }
  };
  LazyLists chosen(sites_.size());
  std::vector<uint8_t> awaited, is_read;
  std::vector<uint32_t> read;  // after a wait for them
  for (const Walk& walk : survey_.warps[warp].walks) {
    locate_buffers(walk);
    awaited.assign(uses_.size(), 0);
    is_read.assign(buffers_.size(), 0);
    read.clear();
    for (const Event& event : walk.events) {
      if (event.action == Action::read) {
        for (const uint32_t number : chosen.get(event.site, [&](auto& list) { choose(event, list); })) {
          if (awaited[buffers_[number].channel] > is_read[number])
            is_read[number] = 1, read.push_back(number);
        }
      } else if (event.action == Action::wait) {
        awaited[event.channel] = 1;
      } else if (event.action == Action::arrive && is_mbarrier(event.channel)) {
        const ChannelUse& own = use(event.channel);
        // One that is awaited once, at the end, says that the warp is done for good.
        if (own.heeded || (own.waiters != 0 && !own.reused)) continue;
        for (const uint32_t number : read) {
          if (same_stage(buffers_[number].channel, event.channel))
            buffers_[number].unheard_gate = event.channel;
        }
      }
    }
  }
}

// That matters only for the buffers that their own writer reads.
void Protocol::find_siblings(Buffer& buffer) const {
  for (uint32_t warp = 0; warp < survey_.warps.size(); ++warp) {
    const auto reads = [&](const Event& event) {
      return event.action == Action::read && event.exact && buffer.overlaps(event.span);
    };
    const auto has_read = [&](const Walk& walk) { return std::ranges::any_of(walk.events, reads); };
    if (!has_warp(leaders_, warp) && std::ranges::any_of(survey_.warps[warp].walks, has_read))
      buffer.siblings |= 1U << warp;
  }
}

// A gate is the last that the writer waits for before it writes, of those that a reader signals.
void Protocol::find_gates(uint32_t warp) {
  RefillFinder& finder = refill_finders_[warp].emplace(*this, warp);
  for (const Walk& walk : survey_.warps[warp].walks) refills_[warp].push_back(finder.find(walk));
  // For rings by their address, by ring and reader.
  std::map<std::pair<Channel, uint32_t>, std::map<uint32_t, std::pair<int, Channel>>> votes;
  for (size_t walk = 0; walk < refills_[warp].size(); ++walk) {
    const std::vector<Event>& events = survey_.warps[warp].walks[walk].events;
    std::vector<Channel> awaited;  // since the last refill
    uint32_t time = 0;
    for (const Refill& refill : refills_[warp][walk]) {
      if (time <= refill.time) awaited.clear();
      for (; time <= refill.time; ++time) {
        if (events[time].action == Action::wait && is_mbarrier(events[time].channel))
          awaited.push_back(events[time].channel);
      }
      const Buffer& buffer = buffers_[refill.buffer];
      for (WarpMask left = awaited.empty() ? 0 : buffer.readers; left != 0; left &= left - 1) {
        const int reader = std::countr_zero(left);
        const auto gate = std::find_if(awaited.rbegin(), awaited.rend(), [&](Channel channel) {
          return same_stage(buffer.channel, channel) && has_warp(use(channel).signallers, reader);
        });
        if (gate == awaited.rend()) continue;
        const Channel ring = use(*gate).ring;
        auto& vote = votes[{use(buffer.channel).ring, reader}][survey_.address_of(ring)];
        vote = {vote.first + 1, ring};
      }
    }
  }
  std::vector<std::vector<Channel>> rings(uses_.size());  // their stages
  for (const Channel channel : by_address_) rings[use(channel).ring].push_back(channel);
  for (const auto& [key, counts] : votes) {
    const std::vector<Channel>& gates = rings[std::ranges::max_element(counts, {}, [](const auto& own) {
                                                return own.second.first;
                                              })->second.second];
    for (const Channel channel : rings[key.first]) {
      const uint32_t stage = use(channel).stage;
      if (stage >= gates.size() || !same_stage(channel, gates[stage])) continue;
      for (const uint32_t number : use(channel).buffers) {
        Buffer& buffer = buffers_[number];
        if (buffer.writer != warp || buffer.has_gate(gates[stage])) continue;
        buffer.gates.push_back(gates[stage]);
        std::ranges::sort(buffer.gates, {}, [&](Channel gate) { return survey_.address_of(gate); });
      }
    }
  }
}

}  // namespace warpsmith::sync
