#include "core/analysis/definitions.hpp"

#include <algorithm>

#include "core/analysis/flow.hpp"
#include "core/analysis/overwrite.hpp"

namespace warpsmith {
namespace {

// Follows one location through the kernel. No instruction is passed twice in one direction, however many
// searches start.
class Search {
 public:
  Search(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow, Location location)
      : kernel_(kernel),
        accesses_(accesses),
        flow_(flow),
        location_(location),
        passed_(flow.block_of.size()) {}

  // Adds the writers that reach `start` to `found`.
  void backward(uint32_t start, std::vector<uint32_t>& found) {
    follow(start, false, [&](uint32_t index) {
      if (!touches(kernel_, accesses_, index, location_, true)) return true;
      found.push_back(index);
      return !overwrites(kernel_, accesses_, index, block_of(index).end, location_);
    });
  }

  // Adds the readers that `start` reaches to `found`.
  void forward(uint32_t start, std::vector<uint32_t>& found) {
    follow(start, true, [&](uint32_t index) {
      if (touches(kernel_, accesses_, index, location_, false)) found.push_back(index);
      return !touches(kernel_, accesses_, index, location_, true) ||
             !overwrites(kernel_, accesses_, index, block_of(index).end, location_);
    });
  }

 private:
  const Block& block_of(uint32_t index) const { return flow_.blocks[flow_.block_of[index]]; }

  template <class GoesOn>
  void follow(uint32_t start, bool forward, GoesOn goes_on) {
    const uint8_t mark = forward ? 1 : 2;
    std::vector<uint32_t> pending{start};
    const auto reach = [&](uint32_t index) {
      if ((passed_[index] & mark) != 0) return;
      passed_[index] |= mark;
      if (goes_on(index)) pending.push_back(index);
    };
    while (!pending.empty()) {
      const uint32_t index = pending.back();
      pending.pop_back();
      const Block& block = block_of(index);
      if (index != (forward ? block.end - 1 : block.begin)) {
        reach(forward ? index + 1 : index - 1);
        continue;
      }
      for (const Edge& edge : forward ? block.successors : block.predecessors) {
        reach(forward ? flow_.blocks[edge.block].begin : flow_.blocks[edge.block].end - 1);
      }
    }
  }

  const Kernel& kernel_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
  Location location_;
  std::vector<uint8_t> passed_;
};

void sort_unique(std::vector<uint32_t>& indexes) {
  std::ranges::sort(indexes);
  indexes.erase(std::unique(indexes.begin(), indexes.end()), indexes.end());
}

}  // namespace

std::vector<uint32_t> Definitions::writers(uint32_t index, Location location) const {
  std::vector<uint32_t> found;
  Search(kernel_, accesses_, flow_, location).backward(index, found);
  sort_unique(found);
  return found;
}

std::vector<uint32_t> Definitions::readers(uint32_t index, Location location) const {
  std::vector<uint32_t> found;
  Search(kernel_, accesses_, flow_, location).forward(index, found);
  sort_unique(found);
  return found;
}

ValueUses Definitions::value(uint32_t index, Location location, bool write) const {
  Search search(kernel_, accesses_, flow_, location);
  ValueUses uses;
  (write ? uses.writers : uses.readers).push_back(index);
  for (size_t writer = 0, reader = 0; writer < uses.writers.size() || reader < uses.readers.size();) {
    if (writer < uses.writers.size()) search.forward(uses.writers[writer++], uses.readers);
    if (reader < uses.readers.size()) search.backward(uses.readers[reader++], uses.writers);
  }
  sort_unique(uses.writers);
  sort_unique(uses.readers);
  return uses;
}

}  // namespace warpsmith
