#include "core/analysis/liveness.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/analysis/dataflow.hpp"
#include "core/analysis/overwrite.hpp"
#include "core/base/cancellation.hpp"
#include "core/machine/calling_convention.hpp"
#include "core/machine/opcode_set.hpp"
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
LocationSet numbered_registers() {
  LocationSet all;
  for (Location first = 0; first < first_variable_location; first += 32) all.insert_run(first, 32);
  return all;
}

// What other code may read once this kernel calls it, or returns to it. Code that names a register by its
// number may have a convention of its own, so those count too.
LocationSet read_outside(const Kernel& kernel, const AccessTable& accesses, bool returns) {
  LocationSet read;
  for (Location number = 0; number < first_uniform_location; ++number) {
    const CallRole role = call_role(kernel.arch, static_cast<int>(number));
    if (role != CallRole::scratch && (role != CallRole::kept || returns)) read.insert(number);
  }
  for (const Access& access : accesses.all()) {
    const Location first = location_of(kernel, access);
    for (Location location = first; !is_variable(first) && location < first + access.count; ++location)
      read.insert(location);
  }
  return read;
}

// The trees of blocks in which each has its parent as its only predecessor. In a walk of those, a block and
// all below it have the ranks [rank, rank + size).
class BlockTrees {
 public:
  explicit BlockTrees(const FlowGraph& flow) : ranks_(flow.blocks.size()), sizes_(flow.blocks.size(), 1) {
    const auto parent = [&](uint32_t block) {
      const Edges& edges = flow.blocks[block].predecessors;
      return edges.size() == 1 && edges[0].block < block ? edges[0].block : block;
    };
    for (auto block = static_cast<uint32_t>(sizes_.size()); block-- > 0;) {
      if (parent(block) != block) sizes_[parent(block)] += sizes_[block];
    }
    std::vector<uint32_t> next(sizes_.size());  // the rank of the next child
    for (uint32_t block = 0, next_root = 0; block < sizes_.size(); ++block) {
      uint32_t& free = parent(block) == block ? next_root : next[parent(block)];
      ranks_[block] = std::exchange(free, free + sizes_[block]);
      next[block] = ranks_[block] + 1;
    }
  }

  bool is_below(uint32_t block, uint32_t top) const { return ranks_[block] - ranks_[top] < sizes_[top]; }

 private:
  std::vector<uint32_t> ranks_, sizes_;
};

// The variables that are plainly overwritten before any use, as nearly all are. To note in each block that
// they have been written would take quadratic time.
LocationSet surely_written(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow) {
  if (kernel.variables.empty()) return {};
  constexpr uint32_t unused = UINT32_MAX, unsure = UINT32_MAX - 1;
  const BlockTrees trees(flow);
  std::vector<uint32_t> homes(kernel.variables.size(), unused);
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    const uint32_t block = flow.block_of[index];
    for (const bool write : {false, true}) {
      for_each_location(kernel, accesses, index, write, [&](Location location, const Access&) {
        if (!is_variable(location)) return;
        uint32_t& home = homes[location - first_variable_location];
        if (home == unused)
          home =
              write && overwrites(kernel, accesses, index, flow.blocks[block].end, location) ? block : unsure;
        else if (home != unsure && !trees.is_below(block, home))
          home = unsure;
      });
    }
  }
  LocationSet sure;
  for (uint32_t variable = 0; variable < homes.size(); ++variable) {
    if (homes[variable] < unsure) sure.insert(first_variable_location + variable);
  }
  return sure;
}

// Adds what the block writes, apart from what is `sure`, and calls `unwritten` for each read of anything
// else.
template <class Unwritten>
void note_writes(const Kernel& kernel, const AccessTable& accesses, const Block& block,
                 const LocationSet& sure, LocationSet& written, Unwritten unwritten) {
  for (const Access& access : accesses.between(block.begin, block.end)) {
    const Location first = location_of(kernel, access);
    if (written.contains_run(first, access.count)) continue;
    for (Location location = first; location < first + access.count; ++location) {
      if (written.contains(location) || sure.contains(location)) continue;
      if (access.write)
        written.insert(location);
      else
        unwritten(access, location);
    }
  }
}

// For each block, what some path to it may have written, apart from what is `sure`. Each block is read once,
// and `suspect(block, access, location)` gets the reads for which no write is known by then.
template <class Suspect>
std::vector<LocationSet> written_before(const Kernel& kernel, const AccessTable& accesses,
                                        const FlowGraph& flow, const LocationSet& sure, Suspect suspect) {
  const LocationSet outside = numbered_registers();
  std::vector<LocationSet> before(flow.blocks.size());
  std::vector<std::optional<LocationSet>> after(flow.blocks.size());
  sweep_until_settled(flow, [&](uint32_t number, auto revisit) {
    const Block& block = flow.blocks[number];
    std::optional<LocationSet>& written = after[number];
    if (written) {
      if (!written->insert_all(before[number])) return;
    } else {
      if (number == 0 ? is_function(kernel) : block.predecessors.empty()) before[number].insert_all(outside);
      note_writes(kernel, accesses, block, sure, written.emplace(before[number]),
                  [&](const Access& access, Location location) { suspect(number, access, location); });
      if (block.calls_outside) written->insert_all(outside);
    }
    for (const Edge& edge : block.successors) {
      if (before[edge.block].insert_all(*written)) revisit(edge.block);
    }
  });
  return before;
}

// What is live, from the end of a block towards its start.
class BackwardWalk {
 public:
  BackwardWalk(const Kernel& kernel, const AccessTable& accesses)
      : kernel_(kernel),
        accesses_(accesses),
        needed_under_(first_variable_location + kernel.variables.size()),
        versions_(needed_under_.size()) {}

  LocationSet live;

  void start(const Block& block, const LocationSet& live_after) {
    live = live_after;
    block_end_ = block.end;
    first_version_ = last_version_ += 2;
  }

  void step(uint32_t index) {
    for_each_location(kernel_, accesses_, index, true,
                      [&](Location location, const Access&) { versions_[location] = 0; });
    const uint32_t threads = threads_of(kernel_.instructions[index]);
    for_each_location(kernel_, accesses_, index, true, [&](Location location, const Access&) {
      if (!live.contains(location)) return;
      const bool serves_all_readers = threads != all && needed_under_[location] == threads;
      if (serves_all_readers || overwrites(kernel_, accesses_, index, block_end_, location))
        live.erase(location);
    });
    for_each_location(kernel_, accesses_, index, false, [&](Location location, const Access& access) {
      const bool others_need_it = !live.insert(location) && needed_under_[location] != threads;
      needed_under_[location] = others_need_it || access.first.file != RegisterFile::general ? all : threads;
    });
  }

 private:
  // A set of threads is a value of a predicate, plus 1 for its opposite.
  static constexpr uint32_t all = 0;
  uint32_t threads_of(const Instruction& instruction) {
    // A guard tells nothing of the lanes that a shuffle reads, or of the half that a write leaves.
    if (instruction.guard.reg.is_constant() ||
        has_trait(kernel_.arch, instruction, Trait::reads_other_lanes) ||
        has_trait(kernel_.arch, instruction, Trait::keeps_part_of_result))
      return all;
    uint32_t& version = versions_[guard_location(kernel_, instruction)];
    if (version < first_version_) version = last_version_ += 2;
    return version + (instruction.guard.negated ? 1 : 0);
  }

  const Kernel& kernel_;
  const AccessTable& accesses_;
  std::vector<uint32_t> needed_under_;  // by live location
  std::vector<uint32_t> versions_;      // by the location of a predicate
  uint32_t first_version_ = 0;          // of this block
  uint32_t last_version_ = 0;
  uint32_t block_end_ = 0;
};

}  // namespace

Liveness::Liveness(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow)
    : kernel_(kernel),
      accesses_(accesses),
      flow_(flow),
      sure_(surely_written(kernel, accesses, flow)),
      written_before_(written_before(kernel, accesses, flow, sure_, [](auto&&...) {})),
      live_after_(flow.blocks.size()) {
  std::array<std::optional<LocationSet>, 2> outside;  // at a call, and at a return
  BackwardWalk back(kernel, accesses);
  std::set<uint32_t> due(flow.order.begin(), flow.order.end());
  while (!due.empty()) {
    const uint32_t number = due.extract(std::prev(due.end())).value();
    const Block& block = flow.blocks[number];
    throw_if_cancelled();
    if (block.calls_outside || block.returns_outside) {
      std::optional<LocationSet>& read = outside[block.returns_outside ? 1 : 0];
      if (!read) read = read_outside(kernel, accesses, block.returns_outside);
      live_after_[number].insert_all(*read);
    }
    back.start(block, live_after_[number]);
    for (uint32_t index = block.end; index-- > block.begin;) back.step(index);
    back.live.keep_only(written_before_[number], sure_);
    for (const Edge& edge : block.predecessors) {
      if (live_after_[edge.block].insert_all(back.live)) due.insert(edge.block);
    }
  }
}

void Liveness::walk(const std::function<void(uint32_t, const LocationSet&)>& visit) const {
  BackwardWalk back(kernel_, accesses_);
  LocationSet written;
  std::vector<std::pair<uint32_t, Location>> first_writes;
  for (size_t number = flow_.blocks.size(); number-- > 0;) {
    const Block& block = flow_.blocks[number];
    written = written_before_[number];
    for (uint32_t index = block.begin; index < block.end; ++index) {
      for_each_location(kernel_, accesses_, index, true, [&](Location location, const Access&) {
        if (!sure_.contains(location) && written.insert(location)) first_writes.emplace_back(index, location);
      });
    }
    back.start(block, live_after_[number]);
    back.live.keep_only(written, sure_);
    for (uint32_t index = block.end; index-- > block.begin;) {
      if (index % 256 == 0) throw_if_cancelled();
      visit(index, back.live);
      back.step(index);
      for (; !first_writes.empty() && first_writes.back().first == index; first_writes.pop_back()) {
        written.erase(first_writes.back().second);
        back.live.erase(first_writes.back().second);
      }
      for_each_location(kernel_, accesses_, index, false, [&](Location location, const Access&) {
        if (!sure_.contains(location) && !written.contains(location)) back.live.erase(location);
      });
    }
  }
}

std::vector<uint16_t> Liveness::pressure() const {
  // Outside code is taken to touch every register, but only those that the kernel names are its own.
  LocationSet named;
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
  const LocationSet sure = surely_written(kernel, accesses, flow);
  uint32_t index = 0;
  const auto suspect = [&](uint32_t block, const Access& access, Location location) {
    if (flow.block_of[index] != block) index = flow.blocks[block].begin;
    while (&access >= accesses[index].data() + accesses[index].size()) ++index;
    reads.push_back({index, access, location});
  };
  const std::vector<LocationSet> written = written_before(kernel, accesses, flow, sure, suspect);
  std::erase_if(reads, [&](const UnwrittenRead& read) {
    return written[flow.block_of[read.instruction]].contains(read.location);
  });
  std::ranges::stable_sort(reads, {}, &UnwrittenRead::instruction);
  return reads;
}

}  // namespace warpsmith
