#include "core/amd/flow.hpp"

#include <algorithm>
#include <set>

#include "core/analysis/loops.hpp"

namespace warpsmith::amd {
namespace {

constexpr uint32_t nowhere = UINT32_MAX;

// For each instruction, where it branches to.
std::vector<uint32_t> find_targets(const Listing& listing, std::vector<uint32_t>& lost) {
  const std::vector<Instruction>& code = listing.instructions;
  const Labels labels(listing);
  std::set<std::pair<uint64_t, uint32_t>> addresses;
  for (uint32_t i = 0; i < code.size(); ++i) {
    if (code[i].address) addresses.emplace_hint(addresses.end(), *code[i].address, i);
  }
  std::vector<uint32_t> targets(code.size(), nowhere);
  for (uint32_t i = 0; i < code.size(); ++i) {
    const Instruction& own = code[i];
    if (!own.is(Trait::jump, Trait::branch) && !(own.is(Trait::indirect) && !own.target.empty())) continue;
    if (own.distance && own.address) {
      // The addresses of several objects in one listing repeat, so the nearest in the branch's direction
      // counts.
      const uint64_t wanted = *own.address + 4 + 4 * int64_t{*own.distance};
      auto found = addresses.upper_bound({wanted, i});
      if (*own.distance < 0) found = found == addresses.begin() ? addresses.end() : std::prev(found);
      if (found != addresses.end() && found->first == wanted) targets[i] = found->second;
    } else if (const Definition* label = labels.find(own.target, own.range.begin)) {
      targets[i] = label->index;
    }
    if (targets[i] == nowhere) lost.push_back(i);
  }
  return targets;
}

}  // namespace

Labels::Labels(const Listing& listing) {
  for (const Definition& own : listing.definitions) {
    if (own.kind == Definition::Kind::label) labels_[own.name].push_back(&own);
  }
}

const Definition* Labels::find(std::string_view name, uint32_t offset) const {
  // 1b is the last `1:`, and 1f the next.
  const char way = name.size() > 1 && is_digit(name[0]) && !is_digit(name.back()) ? name.back() : '\0';
  const auto found = labels_.find(way == 0 ? name : name.substr(0, name.size() - 1));
  if (found == labels_.end()) return nullptr;
  const std::vector<const Definition*>& all = found->second;
  const auto next =
      std::ranges::upper_bound(all, offset, {}, [](const Definition* own) { return own->range.begin; });
  const Definition* before = next == all.begin() ? nullptr : next[-1];
  const Definition* after = next == all.end() ? nullptr : *next;
  if (way != 0) return way == 'b' ? before : after;
  // Listings that were pasted together may repeat a name.
  if (before == nullptr || after == nullptr) return before == nullptr ? after : before;
  return offset - before->range.begin < after->range.begin - offset ? before : after;
}

Flow flow_of(const Listing& listing) {
  const std::vector<Instruction>& code = listing.instructions;
  Flow flow;
  FlowGraph& graph = flow.graph;
  const std::vector<uint32_t> targets = find_targets(listing, flow.lost_branches);
  std::vector<bool> starts(code.size() + 1), entries(code.size() + 1);
  for (const Function& function : listing.functions) starts[function.begin] = entries[function.begin] = true;
  for (uint32_t i = 0; i < code.size(); ++i) {
    if (code[i].is(Trait::jump, Trait::branch, Trait::indirect, Trait::end)) starts[i + 1] = true;
    if (targets[i] != nowhere) starts[targets[i]] = true;
  }
  for (uint32_t i = 0; i < code.size(); ++i) {
    if (starts[i]) graph.blocks.push_back({.begin = i});
    graph.blocks.back().end = i + 1;
    graph.block_of.push_back(graph.blocks.size() - 1);
  }
  std::vector<uint32_t> roots;
  for (uint32_t block = 0; block < graph.blocks.size(); ++block) {
    const auto link = [&](uint32_t index, EdgeKind kind) {
      if (index >= code.size()) return;
      graph.blocks[block].successors.push_back({graph.block_of[index], kind});
      graph.blocks[graph.block_of[index]].predecessors.push_back({block, kind});
    };
    const uint32_t last = graph.blocks[block].end - 1;
    link(targets[last], EdgeKind::jump);
    if (!code[last].is(Trait::jump, Trait::indirect, Trait::end) && !entries[last + 1])
      link(last + 1, EdgeKind::fall);
    // The search passes over those that an earlier one has reached.
    roots.push_back(block);
  }
  order_and_find_loops(graph, roots);
  return flow;
}

}  // namespace warpsmith::amd
