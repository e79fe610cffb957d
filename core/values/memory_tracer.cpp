#include "core/values/memory_tracer.hpp"

#include "core/isa/form.hpp"
#include "core/values/warp_memory.hpp"

namespace warpsmith {
namespace {

constexpr int cache_bits = 13;
// Stores this many instructions apart can leave L1 as one.
constexpr uint32_t close_stores = 2;
constexpr uint64_t sectors_in_line = line_bytes / sector_bytes;

int count_groups(const Sectors& sectors, uint64_t size) {
  int groups = 0;
  for (size_t at = 0; at < sectors.size(); ++at)
    groups += at == 0 || sectors[at] / size != sectors[at - 1] / size ? 1 : 0;
  return groups;
}

void count(AccessTrace& trace, const LanePattern& pattern, PatternCost cost, double weight) {
  trace.requests += weight;
  trace.lanes += weight * std::popcount(pattern.lanes);
  trace.units += weight * cost.units;
  trace.ideal += weight * cost.ideal;
  if (cost.units > trace.worst_cost.units ||
      (cost.units == trace.worst_cost.units && cost.ideal < trace.worst_cost.ideal)) {
    trace.worst = pattern;
    trace.worst_cost = cost;
  }
}

// The same word of all 32 lanes' stacks fills one line.
void count_local(AccessTrace& trace, const LanePattern& pattern, double weight) {
  LanePattern interleaved{.lanes = pattern.lanes};
  for (int lane = 0; lane < warp_size; ++lane)
    interleaved.addresses[lane] = pattern.addresses[lane] / 4 * line_bytes + 4 * static_cast<uint64_t>(lane);
  const Sectors sectors = sectors_of(interleaved);
  const PatternCost cost = global_cost(interleaved, sectors);
  const auto words = static_cast<int>((pattern.bytes + 3) / 4);
  count(trace, pattern, {cost.units * words, cost.ideal * words}, weight);
  trace.lines += weight * words * count_groups(sectors, sectors_in_line);
}

}  // namespace

MemoryTracer::MemoryTracer(const Environment& environment, size_t instructions, double l1_lines)
    : environment_(environment),
      l1_lines_(l1_lines),
      site_of_(instructions, {-1, -1, -1}),
      cache_(1U << cache_bits) {}

MemoryTracer::Site& MemoryTracer::site(uint32_t index, MemorySpace space) {
  int32_t& number = site_of_[index][static_cast<size_t>(space) - static_cast<size_t>(MemorySpace::global)];
  if (number < 0) {
    number = static_cast<int32_t>(sites_.size());
    sites_.push_back({{index, space}});
  }
  return sites_[number];
}

// The warps of a block run side by side, so what one has loaded is there for the others. What the same warp
// has loaded lasts until it has filled its share of L1.
void MemoryTracer::count_global(Site& site, const MemoryOperation& memory, const LanePattern& pattern,
                                Weight weights, std::optional<PatternCost> cost) {
  const auto [weight, skipped] = weights;
  AccessTrace& trace = site.trace;
  const Sectors sectors = sectors_of(pattern);
  const int lines = count_groups(sectors, sectors_in_line);
  count(trace, pattern, cost.value_or(global_cost(pattern, sectors)), weight);
  trace.lines += weight * lines;
  trace.region = region_of(sectors[0] * sector_bytes);

  const uint64_t address = pattern.addresses[std::countr_zero(pattern.lanes)];
  if (skipped == 1 && site.last_warp == warp_)
    site.step = std::max(address, site.last_address) - std::min(address, site.last_address);
  site.last_address = address;
  site.last_warp = warp_;

  if (memory.effect == Effect::store) {
    if (sectors[0] == last_stored_sector_ && trace.instruction - last_store_ - 1 < close_stores)
      trace.stored_again += weight * static_cast<double>(sectors.size());
    last_store_ = trace.instruction;
    last_stored_sector_ = sectors[0];
  }

  const bool cached = memory.effect == Effect::load && !memory.bypasses_l1;
  Sectors missed;
  for (const uint64_t sector : sectors) {
    CachedSector& entry = cache_[hash_word(sector, cache_bits)];
    const bool held = cached && entry.sector == sector && entry.block == block_ &&
                      (entry.warp != warp_ || lines_filled_ - entry.used_at <= l1_lines_);
    if (!held) missed.push_back(sector);
    if (cached) entry = {sector, block_, warp_, lines_filled_};
  }
  // The iterations that were skipped would have loaded some of it already.
  const double fresh = cached && skipped > 1 && site.step < sector_bytes
                           ? std::max(static_cast<double>(site.step) / sector_bytes, 1 / skipped)
                           : 1;
  if (cached) lines_filled_ += static_cast<double>(missed.size()) / sectors_in_line * fresh * skipped;
  trace.l2_sectors += weight * fresh * static_cast<double>(missed.size());
  trace.dram_sectors += weight * fresh * 2 * count_groups(missed, 2);
}

uint32_t MemoryTracer::loaded_stand_in(MemorySpace space, uint64_t address, uint32_t bytes) const {
  const LaunchBuffer* buffer =
      space == MemorySpace::global ? environment_.buffer(region_of(address)) : nullptr;
  uint64_t value = stand_in(address);
  if (buffer != nullptr && buffer->fill != LaunchBuffer::Fill::unknown) {
    const uint64_t offset = address - region_start(region_of(address));
    value = buffer->fill == LaunchBuffer::Fill::sequence ? offset / buffer->element_bytes : buffer->constant;
    value >>= offset % buffer->element_bytes * 8;
  } else if (bytes == 8 && address % 8 != 0) {
    value = 0;
  }
  return static_cast<uint32_t>(value & low_ones(static_cast<int>(8 * bytes)));
}

void MemoryTracer::load(const Operation& operation, Warp& warp, const LanePattern& pattern, MemorySpace space,
                        LaneMask known) const {
  for (uint32_t word = 0; word < operation.result_count; ++word) {
    const Location result = operation.result + word;
    const auto slot = space == MemorySpace::local && pattern.bytes >= 4
                          ? common_slot(warp, pattern, known, word)
                          : std::nullopt;
    if (slot) {
      warp.write(result, warp[*slot], pattern.lanes);
      continue;
    }
    Lanes value{.uniform = false};
    for (int lane = 0; lane < warp_size; ++lane) {
      // An atomic returns something else to each lane, and so does each lane's own stack.
      const bool own = operation.memory->effect == Effect::atomic || space == MemorySpace::local;
      value.words[lane] =
          own ? stand_in(pattern.addresses[lane] + warp_ * 64ULL) + lane
              : loaded_stand_in(space, pattern.addresses[lane] + 4 * uint64_t{word}, pattern.bytes);
    }
    warp.write(result, value, pattern.lanes);
  }
}

MemoryTracer::Site& MemoryTracer::visit(uint32_t index, MemorySpace space, const LanePattern& pattern,
                                        LaneMask known) {
  Site& own = site(index, space);
  own.trace.unknown |= (known & pattern.lanes) != pattern.lanes;
  for_each_lane(pattern.lanes, [&](int lane) {
    own.trace.least = std::min(own.trace.least, pattern.addresses[lane]);
    own.trace.most = std::max(own.trace.most, pattern.addresses[lane]);
  });
  return own;
}

void MemoryTracer::copy(uint32_t index, const Operation& operation, const Warp& warp, LaneMask lanes,
                        Weight weight) {
  const MemoryOperation& memory = *operation.memory;
  const Flag reads = warp.flag(operation.conditions.empty() ? FlagUse{} : operation.conditions[0]);
  LanePattern to{.lanes = lanes, .bytes = memory.bytes},
      from{.lanes = lanes & reads.set, .bytes = memory.bytes};
  const LaneMask known = find_addresses(memory.addresses[0], warp, to) &
                         find_addresses(memory.addresses[1], warp, from) & warp.flag(operation.guard).known &
                         reads.known;
  enter_window(to);
  const bool bypasses = memory.bypasses_l1 && memory.bytes == 16 && from.lanes != 0;
  const BypassCost cost = bypasses ? bypassing_copy_cost(to, from) : BypassCost{cached_copy_cost(to, from)};
  count(visit(index, MemorySpace::shared, to, known).trace, to, cost.passes, weight.all);
  if (from.lanes != 0)
    count_global(visit(index, MemorySpace::global, from, known), memory, from, weight,
                 bypasses ? std::optional(cost.sectors) : std::nullopt);
}

void MemoryTracer::execute(uint32_t index, const Operation& operation, Warp& warp, LaneMask path,
                           Weight weight) {
  const MemoryOperation& memory = *operation.memory;
  const Flag guard = warp.flag(operation.guard);
  LanePattern pattern{.lanes = path & guard.set, .bytes = memory.bytes};
  if (pattern.lanes == 0) return;
  if (memory.addresses.size() == 2) return copy(index, operation, warp, pattern.lanes, weight);

  const LaneMask known = find_addresses(memory.addresses[0], warp, pattern) & guard.known;
  MemorySpace space = memory.addresses[0].space;
  if (space == MemorySpace::generic) space = space_at(pattern.addresses[std::countr_zero(pattern.lanes)]);
  if (space != MemorySpace::global) enter_window(pattern);
  if (memory.effect != Effect::store) load(operation, warp, pattern, space, known);
  if (memory.effect != Effect::load && space == MemorySpace::local)
    store_on_stack(operation, warp, pattern, known);
  for (const uint8_t flag : operation.flags) warp.write_flag(flag, {all_lanes, 0}, pattern.lanes);

  if (memory.matrices != 0) pattern.lanes &= static_cast<LaneMask>(low_ones(8 * memory.matrices));
  if (pattern.lanes == 0) return;
  Site& own = visit(index, space, pattern, known);
  if (memory.effect == Effect::atomic) own.trace.repeats += weight.all * pattern.most_on_one_address();
  if (space == MemorySpace::global) count_global(own, memory, pattern, weight);
  if (space == MemorySpace::shared) count(own.trace, pattern, shared_cost(pattern, memory), weight.all);
  if (space == MemorySpace::local) count_local(own.trace, pattern, weight.all);
}

void MemoryTracer::start_warp() {
  ++warp_;
  last_stored_sector_ = 0;
}

void MemoryTracer::scale(double factor) {
  for (Site& own : sites_) {
    AccessTrace& trace = own.trace;
    for (double* sum : {&trace.requests, &trace.lanes, &trace.units, &trace.ideal, &trace.lines,
                        &trace.l2_sectors, &trace.dram_sectors, &trace.stored_again, &trace.repeats})
      *sum *= factor;
  }
}

std::vector<AccessTrace> MemoryTracer::finish() {
  std::vector<AccessTrace> traces;
  traces.reserve(sites_.size());
  for (const auto& numbers : site_of_) {
    for (const int32_t number : numbers) {
      if (number >= 0) traces.push_back(sites_[number].trace);
    }
  }
  return traces;
}

}  // namespace warpsmith
