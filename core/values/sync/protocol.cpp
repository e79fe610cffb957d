#include "core/values/sync/protocol.hpp"

#include <algorithm>
#include <bit>

namespace warpsmith::sync {
namespace {

template <class Visit>
void for_each_walk(std::span<const WarpWalks> warps, Visit visit) {
  for (uint32_t warp = 0; warp < warps.size(); ++warp) {
    for (const Walk& walk : warps[warp].walks) visit(warp, walk);
  }
}

bool names_mbarrier(const Event& event) { return event.action <= Action::fill && is_mbarrier(event.channel); }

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

Protocol::Protocol(std::span<const WarpWalks> warps) {
  for (uint32_t warp = 0; warp < warps.size(); ++warp) leaders_ |= WarpMask{warps[warp].leads} << warp;
  find_uses(warps);
  for_each_walk(warps, [&](uint32_t, const Walk& walk) { find_relays(walk); });
  find_rings(warps);
  find_extents(warps);
  for (uint32_t warp = 0; warp < warps.size(); ++warp) {
    if (warps[warp].leads) find_buffers(warp, warps[warp]);
  }
  for_each_walk(warps, [&](uint32_t warp, const Walk& walk) {
    warps[warp].leads ? find_readers(warp, walk) : find_siblings(warp, walk);
  });
  for (uint32_t warp = 0; warp < warps.size(); ++warp) {
    if (warps[warp].leads) find_gates(warp, warps[warp]);
  }
  // Warps that fill the same stage need the same leave to do so.
  for (Buffer& buffer : buffers_) {
    for (const Buffer& other : buffers_) {
      if (buffer.gates.empty() && other.channel == buffer.channel && (other.readers & buffer.readers) != 0)
        buffer.gates = other.gates;
    }
  }
}

const ChannelUse& Protocol::use(Channel channel) const {
  static const ChannelUse unused;
  const ChannelUse* own = recent_uses_.find(channel, [&] {
    const auto found = uses_.find(channel);
    return found == uses_.end() ? nullptr : &found->second;
  });
  return own == nullptr ? unused : *own;
}

void Protocol::find_uses(std::span<const WarpWalks> warps) {
  for_each_walk(warps, [&](uint32_t warp, const Walk& walk) {
    std::vector<Channel> unheeded;
    std::set<uint32_t> stores;
    for (const Event& event : walk.events) {
      if (event.action == Action::init) {
        uses_[event.channel].first_state = event.amount;
      } else if (event.action == Action::wait) {
        uses_[event.channel].waiters |= 1U << warp;
        uses_[event.channel].reused |= event.amount != 0;
        unheeded.push_back(event.channel);
      } else if (event.action == Action::arrive || event.action == Action::fill) {
        uses_[event.channel].signallers |= 1U << warp;
      }
      if (event.action == Action::fill || event.action == Action::read || event.action == Action::write) {
        for (const Channel channel : unheeded) uses_[channel].heeded = true;
        unheeded.clear();
      }
      if (event.action == Action::write && stores.insert(event.instruction).second) {
        Span& all = first_writes_.try_emplace(event.instruction, event.span).first->second;
        all = {std::min(all.begin, event.span.begin), std::max(all.end, event.span.end)};
      }
    }
  });
}

void Protocol::find_relays(const Walk& walk) {
  std::vector<Channel> awaited;
  std::map<Channel, size_t> told;  // by what the warp signals: of how many of those it has told
  for (const Event& event : walk.events) {
    if (event.action == Action::wait && std::ranges::count(awaited, event.channel) == 0)
      awaited.push_back(event.channel);
    if (event.action != Action::arrive && event.action != Action::fill) continue;
    const auto [own, is_first] = told.try_emplace(event.channel);
    for (; own->second < awaited.size(); ++own->second) {
      if (awaited[own->second] != event.channel)
        uses_[awaited[own->second]].relays[event.channel] |= is_first || is_mbarrier(event.channel);
    }
  }
}

void Protocol::find_rings(std::span<const WarpWalks> warps) {
  std::map<Channel, Channel> parents;
  const auto root = [&](Channel channel) {
    while (parents.try_emplace(channel, channel).first->second != channel) channel = parents[channel];
    return channel;
  };
  std::map<uint32_t, std::map<Channel, uint32_t>> used;  // by instruction and mbarrier: how often
  for_each_walk(warps, [&](uint32_t, const Walk& walk) {
    for (const Event& event : walk.events) {
      if (names_mbarrier(event) && event.action != Action::init) ++used[event.instruction][event.channel];
    }
  });
  for (const auto& [instruction, counts] : used) {
    const auto [usual, most] =
        *std::ranges::max_element(counts, {}, [](const auto& own) { return own.second; });
    for (const auto& [channel, count] : counts) {
      // A wrong guess can lead past the end of a ring, into one that counts other arrivals.
      const Channel a = root(usual), b = root(channel);
      if (use(channel).first_state && use(channel).first_state == use(usual).first_state &&
          12 * count >= most)
        parents[std::max(a, b)] = std::min(a, b);
    }
  }
  std::map<Channel, uint32_t> sizes;
  for (const auto& [channel, parent] : parents) {
    ChannelUse& own = uses_[channel];
    own.ring = root(channel);
    own.stage = sizes[own.ring]++;
  }
  for (const auto& [channel, parent] : parents) uses_[channel].stages = sizes[uses_[channel].ring];
}

bool Protocol::same_stage(Channel a, Channel b) const {
  return is_mbarrier(b) && a != b && use(a).ring != use(b).ring && use(a).stage == use(b).stage &&
         (use(a).stages == 1) == (use(b).stages == 1);
}

// The tiles of one mbarrier share the bytes that are announced on it. Each reaches at most to the next tile,
// and the tiles of one instruction have one size.
void Protocol::find_extents(std::span<const WarpWalks> warps) {
  std::map<Channel, uint32_t> announced;
  std::map<Channel, std::map<uint32_t, uint32_t>> tiles;  // the instruction, by start
  std::set<uint32_t> starts;
  for_each_walk(warps, [&](uint32_t, const Walk& walk) {
    for (const Event& event : walk.events) {
      if ((event.action == Action::arrive || event.action == Action::expect) && event.amount != 0) {
        uint32_t& least = announced.try_emplace(event.channel, event.amount).first->second;
        least = std::min(least, event.amount);
        uses_[event.channel].most_announced = std::max(uses_[event.channel].most_announced, event.amount);
      } else if (event.action == Action::fill) {
        tiles[event.channel].try_emplace(event.span.begin, event.instruction);
        tile_bytes_.try_emplace(event.instruction, 0);
        starts.insert(event.span.begin);
      }
    }
  });
  for (const auto& [channel, own] : tiles) {
    uint32_t left = announced[channel];
    for (const auto& [start, instruction] : own) {
      const auto next = starts.upper_bound(start);
      const uint32_t room = next == starts.end() ? UINT32_MAX : *next - start;
      if (room >= left && start != own.rbegin()->first) left = 0;
      const uint32_t size = std::min(room, left);
      left -= size;
      uint32_t& least = tile_bytes_[instruction];
      least = size == 0 || least == 0 ? std::max(least, size) : std::min(least, size);
    }
  }
}

Span Protocol::extent(const Event& fill) const {
  if (fill.amount != 0) return fill.span;
  return {fill.span.begin, std::max(fill.span.end, fill.span.begin + tile_bytes_.at(fill.instruction))};
}

Span Protocol::footprint(uint32_t instruction, Span first, Span own) const {
  const Span all = first_writes_.at(instruction);
  return {own.begin - std::min(own.begin, first.begin - all.begin), own.end + (all.end - first.end)};
}

// A write belongs to each channel that the warp signals from then on, up to the first run of mbarriers.
void Protocol::find_buffers(uint32_t warp, const WarpWalks& walks) {
  std::map<std::pair<Channel, bool>, size_t> numbers;
  std::set<size_t> fenced;
  const auto add = [&](Channel channel, const Event& write, Span span) {
    const bool filled = write.action == Action::fill;
    const auto [found, fresh] = numbers.try_emplace(std::pair(channel, filled), buffers_.size());
    if (fresh) buffers_.push_back({channel, warp, write.instruction, write.background, filled});
    Buffer& buffer = buffers_[found->second];
    buffer.exact &= write.exact;
    if (filled && write.amount == 0)
      buffer.most_bytes =
          use(channel).most_announced != 0 ? use(channel).most_announced : first_tensor_address;
    buffer.writes.insert(write.instruction);
    add_span(buffer.spans, span);
    return found->second;
  };
  for (const Walk& walk : walks.walks) {
    std::vector<const Event*> writes;
    size_t unfenced = 0;  // the first such among them
    bool handed_on = false;
    std::map<Channel, size_t> covered;
    std::unordered_map<uint32_t, Span> firsts;
    const auto forget = [&] { writes.clear(), covered.clear(), unfenced = 0, handed_on = false; };
    for (const Event& event : walk.events) {
      const bool ends_run = event.action == Action::write || event.action == Action::read ||
                            event.action == Action::fill ||
                            (event.action == Action::wait && is_mbarrier(event.channel));
      if (handed_on && ends_run) forget();
      // A stand-in that names no mbarrier cannot tell which wait is meant.
      if (event.action == Action::fill && event.span.end != 0 &&
          (event.exact || use(event.channel).first_state))
        add(event.channel, event, extent(event));
      if (event.action == Action::write)
        writes.push_back(&event), firsts.try_emplace(event.instruction, event.span);
      if (event.action == Action::proxy_fence) unfenced = writes.size();
      if (event.action != Action::arrive) continue;
      for (size_t& at = covered[event.channel]; at < writes.size(); ++at) {
        const Event& write = *writes[at];
        if ((write.background == Background::tensor_mma) != (event.background == Background::tensor_mma))
          continue;
        const size_t number = add(event.channel, write,
                                  write.background == Background::tensor_mma
                                      ? write.span
                                      : footprint(write.instruction, firsts[write.instruction], write.span));
        handed_on |= is_mbarrier(event.channel);
        if (write.background != Background::none) continue;
        if (at < unfenced) fenced.insert(number);
        buffers_[number].unfenced_store = write.instruction;
      }
      // Every role comes to this BAR, so no later signal is about those writes.
      if (!is_mbarrier(event.channel) && (leaders_ & ~use(event.channel).waiters) == 0 &&
          !std::has_single_bit(leaders_) && std::ranges::none_of(writes, [](const Event* own) {
            return own->background == Background::tensor_mma || own->background == Background::copy;
          }))
        forget();
    }
  }
  for (const size_t number : fenced) buffers_[number].unfenced_store.reset();
}

const std::vector<uint32_t>& Protocol::buffers_at(Span span) const {
  const uint64_t key = uint64_t{span.begin} << 32 | span.end;
  return *recent_spans_.find(key, [&] {
    const auto [found, fresh] = buffers_at_.try_emplace(key);
    for (uint32_t number = 0; fresh && number < buffers_.size(); ++number) {
      if (buffers_[number].overlaps(span)) found->second.push_back(number);
    }
    return &found->second;
  });
}

void Protocol::find_readers(uint32_t warp, const Walk& walk) {
  std::set<Channel> awaited;
  std::set<uint32_t> read;  // after a wait for them
  for (const Event& event : walk.events) {
    if (event.action == Action::read) {
      const auto is_others = [&](uint32_t number) {
        // What a warp stores in other blocks, its like in another block stores here.
        const Buffer& own = buffers_[number];
        return (own.writer != warp || (own.filled && own.background == Background::copy)) &&
               is_mbarrier(own.channel);
      };
      const auto awaits = [&](uint32_t number) {
        return is_others(number) && (use(buffers_[number].channel).waiters >> warp & 1) != 0;
      };
      const std::vector<uint32_t>& numbers = buffers_at(event.span);
      // Several mbarriers may follow one write, and the reader's waits tell which is meant for it.
      const bool chooses = std::ranges::any_of(numbers, awaits);
      for (const uint32_t number : numbers) {
        if (chooses ? !awaits(number) : !is_others(number)) continue;
        Buffer& buffer = buffers_[number];
        if (buffer.readers == 0) buffer.reading_instruction = event.instruction;
        buffer.readers |= 1U << warp;
        if (awaited.contains(buffer.channel)) read.insert(number);
      }
    } else if (event.action == Action::wait) {
      awaited.insert(event.channel);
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

void Protocol::find_siblings(uint32_t warp, const Walk& walk) {
  for (const Event& event : walk.events) {
    if (event.action != Action::read || !event.exact) continue;
    for (const uint32_t number : buffers_at(event.span)) buffers_[number].siblings |= 1U << warp;
  }
}

// A gate is the last that the writer waits for before it writes, of those that a reader signals.
void Protocol::find_gates(uint32_t warp, const WarpWalks& walks) {
  std::map<std::pair<Channel, uint32_t>, std::map<Channel, int>> votes;  // for rings, by ring and reader
  for (const Walk& walk : walks.walks) {
    Rounds rounds(*this, warp);
    std::vector<Channel> awaited;
    for (size_t time = 0; time < walk.events.size(); ++time) {
      const Event& event = walk.events[time];
      if (event.action == Action::wait && is_mbarrier(event.channel)) awaited.push_back(event.channel);
      const std::vector<Rounds::Start> starts = rounds.step(event, time);
      for (const Rounds::Start& start : starts) {
        const Buffer& buffer = buffers_[start.buffer];
        for (WarpMask left = buffer.readers; left != 0; left &= left - 1) {
          const int reader = std::countr_zero(left);
          const auto gate = std::find_if(awaited.rbegin(), awaited.rend(), [&](Channel channel) {
            return same_stage(buffer.channel, channel) && (use(channel).signallers >> reader & 1) != 0;
          });
          if (gate != awaited.rend()) ++votes[{use(buffer.channel).ring, reader}][use(*gate).ring];
        }
      }
      if (!starts.empty()) awaited.clear();
    }
  }
  for (const auto& [key, counts] : votes) {
    const Channel gates =
        std::ranges::max_element(counts, {}, [](const auto& own) { return own.second; })->first;
    for (Buffer& buffer : buffers_) {
      if (buffer.writer != warp || !is_mbarrier(buffer.channel) || use(buffer.channel).ring != key.first)
        continue;
      for (const auto& [channel, own] : uses_) {
        if (own.ring == gates && same_stage(buffer.channel, channel)) buffer.gates.insert(channel);
      }
    }
  }
}

std::vector<Rounds::Start> Rounds::step(const Event& event, size_t time) {
  std::vector<Start> starts;
  const std::vector<Buffer>& buffers = protocol_.buffers();
  if (event.action == Action::arrive || event.action == Action::init) {
    for (size_t number = 0; number < buffers.size(); ++number) {
      if (buffers[number].channel != event.channel) continue;
      states_[number].handed_on = time;
      if (event.action == Action::init) states_[number] = {};
    }
  }
  if (event.action != Action::write && event.action != Action::fill) return starts;
  const bool fills = event.action == Action::fill;
  for (const uint32_t number : protocol_.buffers_at(event.span)) {
    const Buffer& buffer = buffers[number];
    if (buffer.writer != warp_ || buffer.readers == 0 || !buffer.writes.contains(event.instruction) ||
        (fills && buffer.channel != event.channel))
      continue;
    State& state = states_[number];
    const auto first = std::ranges::upper_bound(state.writes, event.span.begin, {},
                                                [](const Write& own) { return own.span.end; });
    std::optional<size_t> earliest;  // of the writes that it overlaps
    for (auto old = first; old != state.writes.end() && old->span.begin < event.span.end; ++old)
      earliest = std::min(earliest.value_or(old->time), old->time);
    if (state.writes.empty() || (earliest && (fills || *earliest < state.handed_on))) {
      starts.push_back({number, earliest});
      state.writes.assign(1, {event.span, time});
    } else if (!earliest) {
      state.writes.insert(first, {event.span, time});
    }
  }
  return starts;
}

}  // namespace warpsmith::sync
