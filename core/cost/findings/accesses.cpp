// shared-bank-conflict, uncoalesced-access and narrow-access: accesses that take more passes, sectors or
// instructions than their bytes need.
#include <fmt/format.h>

#include <set>

#include "core/cost/findings.hpp"

namespace warpsmith {
namespace {

using Sites = std::vector<const AccessTrace*>;

// A row that merely starts in the middle of a sector stays below the first.
constexpr double wasteful_sectors = 1.6, wasteful_passes = 1.2;
constexpr int64_t widest_access = 16;

double sum(const Sites& sites, double AccessTrace::* member) {
  double total = 0;
  for (const AccessTrace* site : sites) total += site->*member;
  return total;
}

const AccessTrace& costliest(const Sites& sites) {
  return **std::ranges::max_element(sites, {},
                                    [](const AccessTrace* site) { return site->units - site->ideal; });
}

std::string_view verb(const TracedLaunch& evidence, const AccessTrace& access) {
  const Effect effect = evidence.operations[access.instruction].memory->effect;
  const bool copies_here = access.space == MemorySpace::shared &&
                           evidence.operations[access.instruction].memory->addresses.size() == 2;
  return effect == Effect::store || copies_here ? "store" : effect == Effect::load ? "load" : "atomic";
}

// Gives the accesses the least cost that their bytes can have, in `instructions` times as many instructions.
std::function<void(Workload&)> make_ideal(const TracedLaunch& evidence, Sites sites,
                                          double instructions = 1) {
  return [&evidence, sites = std::move(sites), instructions](Workload& load) {
    std::set<uint32_t> done;
    for (const AccessTrace* site : sites) {
      if (!done.insert(site->instruction).second) continue;
      InstructionWork& work = load.instructions[site->instruction];
      const double executed = work.executed, critical = work.critical, atomic_cycles = work.atomic_cycles;
      scale_work(work, 0);
      work.executed = executed * instructions;
      work.critical = critical;
      work.atomic_cycles = atomic_cycles;
      for (AccessTrace access : std::ranges::equal_range(evidence.trace.accesses, site->instruction, {},
                                                         &AccessTrace::instruction)) {
        if (access.space == site->space) {
          access.requests *= instructions;
          access.units = access.ideal;
          access.stored_again = 0;
          access.lines = std::max(access.requests, access.ideal * sector_bytes / line_bytes);
          access.l2_sectors = std::min(access.l2_sectors, access.ideal);
          access.dram_sectors = std::min(access.dram_sectors, access.l2_sectors * (instructions < 1 ? 2 : 1));
        }
        add_access(work, access, *evidence.operations[site->instruction].memory);
      }
    }
  };
}

Suspect bank_conflict(const TracedLaunch& evidence, const Sites& sites) {
  const AccessTrace& worst = costliest(sites);
  const int64_t stride = std::abs(worst.worst.stride().value_or(0)), bytes = worst.worst.bytes;
  const double requests = sum(sites, &AccessTrace::requests);
  Suspect suspect{
      "shared-bank-conflict",
      worst.instruction,
      fmt::format("Lanes meet in the same banks of shared memory, so each {} takes {} instead of {:.2g}",
                  verb(evidence, worst), amount(sum(sites, &AccessTrace::units) / requests, "pass"),
                  sum(sites, &AccessTrace::ideal) / requests),
      "give neighbouring lanes neighbouring addresses, or pad or swizzle the rows of the array",
      sum(sites, &AccessTrace::units),
      make_ideal(evidence, sites)};
  if (stride > bytes) suspect.problem += fmt::format(": they are {} bytes apart", stride);
  if (stride >= 32 && stride % bytes == 0) {
    const int64_t padding = std::max<int64_t>(bytes, bank_bytes);
    suspect.remedy =
        bytes <= 8 ? fmt::format("pad the rows of the array from {} to {} elements", stride / bytes,
                                 (stride + padding) / bytes)
                   : fmt::format("pad the rows of the array from {} to {} bytes", stride, stride + padding);
    suspect.remedy += ", or swizzle its index";
  }
  return suspect;
}

Suspect uncoalesced(const TracedLaunch& evidence, const Sites& sites) {
  const AccessTrace& worst = costliest(sites);
  const int64_t stride = std::abs(worst.worst.stride().value_or(0));
  const double requests = sum(sites, &AccessTrace::requests);
  Suspect suspect{
      "uncoalesced-access",
      worst.instruction,
      fmt::format("Each {} of a warp touches {} of 32 bytes where {:.2g} would hold its data",
                  verb(evidence, worst), amount(sum(sites, &AccessTrace::units) / requests, "sector"),
                  sum(sites, &AccessTrace::ideal) / requests),
      "let threadIdx.x run along the innermost index, if need be through a tile in shared memory",
      sum(sites, &AccessTrace::units),
      make_ideal(evidence, sites)};
  if (stride > 0) suspect.problem += fmt::format(": neighbouring lanes are {} bytes apart", stride);
  if (stride > 0 && stride < line_bytes)
    suspect.remedy =
        "give neighbouring lanes neighbouring elements, for instance with one array for each field of a "
        "structure";
  return suspect;
}

std::string vector_advice(int64_t bytes, int64_t together) {
  const std::string_view type = together >= 16  ? (bytes == 4   ? "float4 or int4"
                                                   : bytes == 8 ? "double2"
                                                                : "uint4")
                                : together == 8 ? (bytes == 4 ? "float2 or int2" : "uint2")
                                : bytes == 2    ? "half2"
                                : together == 4 ? "uchar4"
                                                : "uchar2";
  return fmt::format("move {} bytes at a time, through an aligned pointer to {}",
                     std::min(together, widest_access), type);
}

// The accesses of which each thread has several side by side, that together cover the distance to the next
// lane.
std::set<const AccessTrace*> find_splinters(const TracedLaunch& evidence, const Sites& wasteful) {
  std::map<std::tuple<int, Effect, int64_t>, std::pair<std::set<uint64_t>, Sites>> families;
  for (const AccessTrace* site : wasteful) {
    const int64_t stride = site->worst.stride().value_or(0), bytes = site->worst.bytes;
    const Effect effect = evidence.operations[site->instruction].memory->effect;
    if (effect == Effect::atomic || bytes >= widest_access || stride <= bytes || stride > 2 * widest_access ||
        !std::has_single_bit(static_cast<uint64_t>(stride)))
      continue;
    auto& [covered, sites] = families[{site->region, effect, stride}];
    for (int64_t byte = 0; byte < bytes; ++byte) covered.insert((site->least + byte) % stride);
    sites.push_back(site);
  }
  std::set<const AccessTrace*> splinters;
  for (const auto& [key, family] : families) {
    if (std::ssize(family.first) == std::get<2>(key))
      splinters.insert(family.second.begin(), family.second.end());
  }
  return splinters;
}

Suspect splintered(const TracedLaunch& evidence, const Sites& sites) {
  const AccessTrace& worst = costliest(sites);
  const int64_t stride = worst.worst.stride().value_or(widest_access), bytes = worst.worst.bytes;
  return {"narrow-access",
          worst.instruction,
          fmt::format("Each thread moves {} neighbouring bytes in {} instructions of {}", stride,
                      stride / bytes, amount(static_cast<double>(bytes), "byte")),
          vector_advice(bytes, stride),
          sum(sites, &AccessTrace::units),
          make_ideal(evidence, sites,
                     static_cast<double>(bytes) / static_cast<double>(std::min(stride, widest_access)))};
}

// With wider accesses each thread handles several elements, and waits once for all of them.
void find_narrow_streams(const TracedLaunch& evidence, Suspects& out) {
  Sites narrow;
  double all_bytes = 0, narrow_bytes = 0;
  for (const AccessTrace& access : evidence.trace.accesses) {
    if (access.space != MemorySpace::global) continue;
    const double bytes = access.l2_sectors * sector_bytes;
    all_bytes += bytes;
    if (access.unknown || access.repeats > 0 || access.worst.bytes > 4 ||
        access.worst.stride() != access.worst.bytes || access.excess() >= wasteful_sectors)
      continue;
    if (verb(evidence, access) == "store" &&
        access.lanes * access.worst.bytes > 2 * evidence.load.footprints[access.region][1])
      continue;
    narrow.push_back(&access);
    narrow_bytes += bytes;
  }
  if (narrow.empty() || narrow_bytes < 0.8 * all_bytes) return;
  const AccessTrace& main = **std::ranges::max_element(narrow, {}, [&](const AccessTrace* site) {
    return site->requests * (verb(evidence, *site) == "load" ? 1.1 : 1) / site->worst.bytes;
  });
  const int64_t bytes = main.worst.bytes;
  // Words are how most kernels are written, so they count only where a kernel does little else than move
  // them.
  constexpr double few_instructions = 20;
  const bool stages =
      std::ranges::count(evidence.trace.accesses, MemorySpace::shared, &AccessTrace::space) != 0;
  if (bytes == 4 &&
      (stages || evidence.trace.executed > few_instructions * sum(narrow, &AccessTrace::requests)))
    return;
  // Four bytes a lane already fill a cache line, and four times as many seldom bring four times as much.
  const double factor = bytes == 4 ? 2 : 8;
  const double runs = evidence.trace.instructions[main.instruction].executed;
  const auto ideal = make_ideal(evidence, narrow, 1 / factor);
  const auto cure = [narrow, ideal, factor, runs, &evidence](Workload& load) {
    ideal(load);
    for (const AccessTrace* site : narrow) load.instructions[site->instruction].latency_factor = 1 / factor;
    // Index arithmetic is done once for all the bytes of a word.
    for (size_t index = 0; index < load.instructions.size() && factor > 2; ++index) {
      const InstructionTrace& traced = evidence.trace.instructions[index];
      if (evidence.operations[index].op != Op::opaque && !traced.on_data && traced.executed <= runs)
        scale_work(load.instructions[index], 1 / factor);
    }
    load.block_start_factor = 1 / factor;
  };
  out.push_back({"narrow-access", main.instruction,
                 fmt::format("Each thread moves only {} at a time, so little data is on its way at once",
                             amount(static_cast<double>(bytes), "byte")),
                 vector_advice(bytes, widest_access), sum(narrow, &AccessTrace::requests), cure,
                 bytes < 4 ? 1.05 : 1.1});
}

}  // namespace

void find_wasteful_accesses(const TracedLaunch& evidence, Suspects& out) {
  ByLine<const AccessTrace*> conflicts, scattered, split;
  Sites wasteful;
  for (const AccessTrace& access : evidence.trace.accesses) {
    const double excess = std::min(access.excess(), evidence.in_other_launch(access).excess());
    if (access.unknown) continue;
    // Atomics on one address are contention, which no padding cures.
    const bool contended = access.repeats > 1.5 * access.requests;
    if (access.space == MemorySpace::shared && excess >= wasteful_passes && !contended)
      conflicts[evidence.group_of(access.instruction)].push_back(&access);
    if (access.space == MemorySpace::global && excess >= wasteful_sectors) wasteful.push_back(&access);
  }
  const std::set<const AccessTrace*> splinters = find_splinters(evidence, wasteful);
  for (const AccessTrace* site : wasteful)
    (splinters.contains(site) ? split : scattered)[evidence.group_of(site->instruction)].push_back(site);
  for (const auto& [line, sites] : conflicts) out.push_back(bank_conflict(evidence, sites));
  for (const auto& [line, sites] : scattered) out.push_back(uncoalesced(evidence, sites));
  for (const auto& [line, sites] : split) out.push_back(splintered(evidence, sites));
  find_narrow_streams(evidence, out);
}

}  // namespace warpsmith
