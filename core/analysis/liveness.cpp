#include "core/analysis/liveness.hpp"

#include <algorithm>
#include <set>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/overwrite.hpp"
#include "core/analysis/timing.hpp"
#include "core/program/linkage.hpp"

namespace warpsmith {
namespace {

template <class Visit>
void for_each_location(const Kernel& kernel, const AccessTable& accesses, uint32_t index, bool write,
                       Visit visit) {
  for (const Access& access : accesses[index]) {
    if (access.write != write) continue;
    const Location first = location_of(kernel, access);
    for (Location location = first; location < first + access.count; ++location) visit(location, access);
  }
}

// What code outside the kernel may read or write.
LocationSet numbered_registers(const Kernel& kernel) {
  LocationSet all(kernel);
  for (Location location = 0; location < first_variable_location; ++location) all.insert(location);
  return all;
}

// For each block, what some path to it may have written.
std::vector<LocationSet> written_before(const Kernel& kernel, const AccessTable& accesses,
                                        const FlowGraph& flow) {
  const LocationSet outside = numbered_registers(kernel);
  std::vector<LocationSet> before(flow.blocks.size(), LocationSet(kernel));
  LocationSet after;
  sweep_until_settled(flow, [&](uint32_t number, auto revisit) {
    const Block& block = flow.blocks[number];
    if (number == 0 ? is_function(kernel) : block.predecessors.empty()) {
      before[number].insert_all(outside);
    }
    after = before[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      for_each_location(kernel, accesses, index, true,
                        [&](Location location, const Access&) { after.insert(location); });
    }
    if (block.calls_outside) after.insert_all(outside);
    for (const Edge& edge : block.successors) {
      if (before[edge.block].insert_all(after)) revisit(edge.block);
    }
  });
  return before;
}

void step_back(const Kernel& kernel, const AccessTable& accesses, const Block& block, uint32_t index,
               LocationSet& live) {
  for_each_location(kernel, accesses, index, true, [&](Location location, const Access&) {
    if (live.contains(location) && overwrites(kernel, accesses, index, block.end, location)) {
      live.erase(location);
    }
  });
  for_each_location(kernel, accesses, index, false,
                    [&](Location location, const Access&) { live.insert(location); });
}

}  // namespace

Liveness::Liveness(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow)
    : kernel_(kernel),
      accesses_(accesses),
      flow_(flow),
      written_before_(written_before(kernel, accesses, flow)),
      live_after_(flow.blocks.size(), LocationSet(kernel)) {
  const LocationSet outside = numbered_registers(kernel);
  LocationSet live;
  std::set<uint32_t> due(flow.order.begin(), flow.order.end());
  while (!due.empty()) {
    const uint32_t number = due.extract(std::prev(due.end())).value();
    const Block& block = flow.blocks[number];
    const bool returns_outside =
        block.successors.empty() &&
        traits(kernel.arch, kernel.instructions[block.end - 1]).flow == FlowKind::ret;
    if (block.calls_outside || returns_outside) live_after_[number].insert_all(outside);
    live = live_after_[number];
    for (uint32_t index = block.end; index-- > block.begin;) step_back(kernel, accesses, block, index, live);
    live.keep_only(written_before_[number]);
    for (const Edge& edge : block.predecessors) {
      if (live_after_[edge.block].insert_all(live)) due.insert(edge.block);
    }
  }
}

void Liveness::walk(const std::function<void(uint32_t, const LocationSet&)>& visit) const {
  LocationSet live;
  LocationSet written;
  std::vector<std::pair<uint32_t, Location>> first_writes;
  for (size_t number = flow_.blocks.size(); number-- > 0;) {
    const Block& block = flow_.blocks[number];
    written = written_before_[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      for_each_location(kernel_, accesses_, index, true, [&](Location location, const Access&) {
        if (!written.contains(location)) first_writes.emplace_back(index, location);
        written.insert(location);
      });
    }
    live = live_after_[number];
    for (uint32_t index = block.end; index-- > block.begin;) {
      live.keep_only(written);
      visit(index, live);
      step_back(kernel_, accesses_, block, index, live);
      for (; !first_writes.empty() && first_writes.back().first == index; first_writes.pop_back()) {
        written.erase(first_writes.back().second);
      }
    }
  }
}

std::vector<uint16_t> Liveness::pressure() const {
  // Outside code is taken to touch every register, but only those that the kernel names are its own.
  LocationSet named(kernel_);
  for (uint32_t index = 0; index < kernel_.instructions.size(); ++index) {
    for (const bool write : {false, true}) {
      for_each_location(kernel_, accesses_, index, write,
                        [&](Location location, const Access&) { named.insert(location); });
    }
  }
  std::vector<uint16_t> counts(kernel_.instructions.size());
  LocationSet in_use;
  walk([&](uint32_t index, const LocationSet& live) {
    in_use = live;
    in_use.keep_only(named);
    for_each_location(kernel_, accesses_, index, true,
                      [&](Location location, const Access&) { in_use.insert(location); });
    counts[index] = static_cast<uint16_t>(std::min(in_use.count_general(), 0xffff));
  });
  return counts;
}

std::vector<UnwrittenRead> unwritten_reads(const Kernel& kernel, const AccessTable& accesses,
                                           const FlowGraph& flow) {
  std::vector<UnwrittenRead> reads;
  if (std::ranges::any_of(kernel.instructions, [](const Instruction& own) { return own.form == nullptr; })) {
    return reads;
  }
  std::vector<LocationSet> written = written_before(kernel, accesses, flow);
  for (size_t number = 0; number < flow.blocks.size(); ++number) {
    const Block& block = flow.blocks[number];
    if (!block.reachable) continue;
    for (uint32_t index = block.begin; index < block.end; ++index) {
      for_each_location(kernel, accesses, index, false, [&](Location location, const Access& access) {
        if (!written[number].contains(location)) reads.push_back({index, access, location});
      });
      for_each_location(kernel, accesses, index, true,
                        [&](Location location, const Access&) { written[number].insert(location); });
    }
  }
  return reads;
}

}  // namespace warpsmith
