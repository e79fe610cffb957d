#include "core/schedule/divergence.hpp"

#include <utility>

#include "core/machine/opcode_set.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t nowhere = UINT32_MAX;

bool may_split(const AccessTable& accesses, const Block& block) {
  const auto returns = [](Edge edge) { return edge.kind == EdgeKind::ret; };
  if (block.successors.size() < 2 || std::ranges::all_of(block.successors, returns)) return false;
  return std::ranges::any_of(accesses[block.end - 1],
                             [](const Access& access) { return !is_shared_by_warp(access.first.file); });
}

// The blocks from which an exit can be reached, in postorder of a search backwards from the exits.
std::vector<uint32_t> backward_postorder(const FlowGraph& flow) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(flow.blocks.size());
  std::vector<std::pair<uint32_t, size_t>> path;
  for (const uint32_t exit : flow.order) {
    if (flow.blocks[exit].successors.empty()) path.emplace_back(exit, 0);
    while (!path.empty()) {
      const uint32_t block = path.back().first;
      const Edges& edges = flow.blocks[block].predecessors;
      if (path.back().second == edges.size()) {
        order.push_back(block);
        path.pop_back();
      } else if (const uint32_t next = edges[path.back().second++].block; !seen[next]) {
        seen[next] = true;
        path.emplace_back(next, 0);
      }
    }
  }
  return order;
}

// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". One past the last block stands for the
// kernel's end.
std::vector<uint32_t> immediate_postdominators(const FlowGraph& flow) {
  const auto end = static_cast<uint32_t>(flow.blocks.size());
  const std::vector<uint32_t> order = backward_postorder(flow);
  std::vector<uint32_t> rank(end + 1, end), parent(end + 1, nowhere);
  for (uint32_t at = 0; at < order.size(); ++at) rank[order[at]] = at;
  parent[end] = end;
  const auto meet = [&](uint32_t one, uint32_t other) {
    while (one != other) {
      uint32_t& lower = rank[one] < rank[other] ? one : other;
      lower = parent[lower];
    }
    return one;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t at = order.size(); at-- > 0;) {
      const Edges& edges = flow.blocks[order[at]].successors;
      uint32_t found = edges.empty() ? end : nowhere;
      for (const Edge edge : edges) {
        if (parent[edge.block] != nowhere) found = found == nowhere ? edge.block : meet(found, edge.block);
      }
      changed |= std::exchange(parent[order[at]], found) != found;
    }
  }
  return parent;
}

// Marks and returns the unmarked blocks that follow `branch`, up to but without `stop`.
std::vector<uint32_t> mark_following(const FlowGraph& flow, uint32_t branch, uint32_t stop,
                                     std::vector<bool>& marked) {
  std::vector<uint32_t> found;
  const auto add_successors = [&](uint32_t block) {
    for (const Edge edge : flow.blocks[block].successors) {
      if (edge.block == stop || marked[edge.block]) continue;
      marked[edge.block] = true;
      found.push_back(edge.block);
    }
  };
  add_successors(branch);
  for (size_t next = 0; next < found.size();) add_successors(found[next++]);
  return found;
}

}  // namespace

std::vector<bool> blocks_after_split(const AccessTable& accesses, const FlowGraph& flow) {
  std::vector<bool> after(flow.blocks.size());
  for (const uint32_t block : flow.order) {
    if (may_split(accesses, flow.blocks[block])) mark_following(flow, block, nowhere, after);
  }
  return after;
}

std::vector<ShuffleRegion> shuffle_regions(const Kernel& kernel, const AccessTable& accesses,
                                           const FlowGraph& flow) {
  std::vector<std::vector<ShuffleRegion::Read>> reads(flow.blocks.size());
  bool any = false;
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    if (!has_trait(kernel.arch, kernel.instructions[index], Trait::reads_other_lanes)) continue;
    // The later sources choose the lane, and are the thread's own.
    const auto source = std::ranges::find_if(accesses[index], [](const Access& access) {
      return !access.write && access.first.file == RegisterFile::general;
    });
    if (source == accesses[index].end()) continue;
    reads[flow.block_of[index]].push_back({index, location_of(kernel, *source)});
    any = true;
  }
  std::vector<ShuffleRegion> regions;
  if (!any) return regions;
  const std::vector<uint32_t> meeting = immediate_postdominators(flow);
  std::vector<bool> inside(flow.blocks.size()), marked(flow.blocks.size());
  for (const uint32_t branch : flow.order) {
    if (inside[branch] || !may_split(accesses, flow.blocks[branch])) continue;
    ShuffleRegion region{mark_following(flow, branch, meeting[branch], marked)};
    for (const uint32_t block : region.blocks) {
      inside[block] = true;
      marked[block] = false;
      region.reads.insert(region.reads.end(), reads[block].begin(), reads[block].end());
    }
    if (!region.reads.empty()) regions.push_back(std::move(region));
  }
  return regions;
}

}  // namespace warpsmith
