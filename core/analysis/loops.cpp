#include "core/analysis/loops.hpp"

#include <algorithm>
#include <numeric>

namespace warpsmith {
namespace {

constexpr uint32_t unvisited = UINT32_MAX;

// A depth-first search that steps over calls instead of following returns.
struct Search {
  std::vector<uint32_t> entered, left, preorder;

  Search(FlowGraph& flow, const std::vector<uint32_t>& roots)
      : entered(flow.blocks.size(), unvisited), left(flow.blocks.size()) {
    std::vector<std::pair<uint32_t, uint32_t>> path;
    const auto enter = [&](uint32_t block) {
      if (entered[block] != unvisited) return;
      entered[block] = preorder.size();
      preorder.push_back(block);
      path.emplace_back(block, 0);
    };
    for (const uint32_t root : roots) {
      const size_t start = flow.order.size();
      for (enter(root); !path.empty();) {
        const uint32_t block = path.back().first;
        const size_t step = path.back().second++;
        const Edges& edges = flow.blocks[block].successors;
        if (step < edges.size()) {
          if (edges[step].kind != EdgeKind::ret) enter(edges[step].block);
        } else if (step == edges.size()) {
          if (is_return_site(flow, block + 1)) enter(block + 1);
        } else {
          left[block] = preorder.size();
          flow.order.push_back(block);
          path.pop_back();
        }
      }
      std::reverse(flow.order.begin() + start, flow.order.end());
    }
  }

  bool below(uint32_t block, uint32_t ancestor) const {
    return entered[block] >= entered[ancestor] && entered[block] < left[ancestor];
  }
};

// The header of the innermost loop around each block. A header's own entry names the loop around its loop.
struct Nest {
  std::vector<uint32_t> header_of;
  std::vector<bool> is_header;
};

// Inner loops are found first and merged into their headers, which keeps the work linear.
Nest find_nest(const FlowGraph& flow, const Search& search) {
  Nest nest{std::vector(flow.blocks.size(), unvisited), std::vector<bool>(flow.blocks.size())};
  std::vector<uint32_t> merged(flow.blocks.size());
  std::iota(merged.begin(), merged.end(), 0);
  const auto outermost = [&](uint32_t block) {
    while (merged[block] != block) block = merged[block] = merged[merged[block]];
    return block;
  };
  std::vector<uint32_t> work;
  for (size_t i = search.preorder.size(); i-- > 0;) {
    const uint32_t header = search.preorder[i];
    const auto add_predecessors = [&](uint32_t block) {
      for (const Edge edge : flow.blocks[block].predecessors) {
        const uint32_t from = edge.kind == EdgeKind::ret ? block - 1 : edge.block;
        if (edge.kind != EdgeKind::call && search.below(from, header)) work.push_back(from);
      }
    };
    add_predecessors(header);
    nest.is_header[header] = !work.empty();
    while (!work.empty()) {
      const uint32_t block = outermost(work.back());
      work.pop_back();
      if (block == header) continue;
      merged[block] = nest.header_of[block] = header;
      add_predecessors(block);
    }
  }
  return nest;
}

void find_regions(FlowGraph& flow) {
  uint32_t last = 0;  // of the region at hand, as far as is known
  const auto include = [&](uint32_t block) {
    if (flow.place_of[block] != UINT32_MAX) last = std::max(last, flow.place_of[block]);
  };
  for (uint32_t at = 0; at < flow.order.size(); ++at) {
    const uint32_t block = flow.order[at];
    for (const Edge edge : flow.blocks[block].predecessors) {
      include(edge.block);
      // Analyses also step over a call.
      if (edge.kind == EdgeKind::ret) include(block - 1);
    }
    if (last <= at) flow.region_ends.push_back(at + 1);
  }
}

void rank_loops(std::vector<Loop>& loops) {
  for (size_t i = loops.size(); i-- > 0;) {
    if (loops[i].parent >= 0) loops[loops[i].parent].size += loops[i].size;
  }
  std::vector<uint32_t> next(loops.size() + 1);  // the rank of the next child, by parent plus 1
  for (size_t i = 0; i < loops.size(); ++i) {
    uint32_t& free = next[loops[i].parent + 1];
    loops[i].rank = free;
    free += loops[i].size;
    next[i + 1] = loops[i].rank + 1;
  }
}

}  // namespace

void order_and_find_loops(FlowGraph& flow, const std::vector<uint32_t>& roots) {
  const Search search(flow, roots);
  flow.place_of.assign(flow.blocks.size(), UINT32_MAX);
  for (uint32_t at = 0; const uint32_t block : flow.order) {
    flow.blocks[block].reachable = true;
    flow.place_of[block] = at++;
  }
  find_regions(flow);
  const Nest nest = find_nest(flow, search);

  std::vector<InstructionSpan> spans;
  spans.reserve(flow.blocks.size());
  for (const Block& block : flow.blocks) spans.push_back({block.begin, block.end});
  for (size_t i = search.preorder.size(); i-- > 0;) {
    const uint32_t block = search.preorder[i];
    if (nest.is_header[block]) flow.loops.push_back({.header = block, .span = spans[block]});
    if (nest.header_of[block] == unvisited) continue;
    InstructionSpan& outer = spans[nest.header_of[block]];
    outer = {std::min(outer.begin, spans[block].begin), std::max(outer.end, spans[block].end)};
  }
  std::ranges::sort(flow.loops, {}, [&](const Loop& loop) {
    return std::pair(loop.span.begin, search.entered[loop.header]);
  });
  for (int i = 0; i < std::ssize(flow.loops); ++i) {
    Loop& loop = flow.loops[i];
    flow.blocks[loop.header].loop = i;
    if (nest.header_of[loop.header] == unvisited) continue;
    loop.parent = flow.blocks[nest.header_of[loop.header]].loop;
    loop.depth = flow.loops[loop.parent].depth + 1;
  }
  rank_loops(flow.loops);
  for (uint32_t i = 0; i < flow.blocks.size(); ++i) {
    Block& block = flow.blocks[i];
    if (!nest.is_header[i] && nest.header_of[i] != unvisited)
      block.loop = flow.blocks[nest.header_of[i]].loop;
    if (block.loop >= 0) flow.loops[block.loop].blocks.push_back(i);
  }
}

}  // namespace warpsmith
