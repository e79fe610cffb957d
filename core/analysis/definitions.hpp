// Reaching definitions, asked one value at a time: who wrote this, and who reads it?
#pragma once

#include <vector>

#include "core/analysis/locations.hpp"

namespace warpsmith {

struct FlowGraph;

// Instruction indexes, ascending.
struct ValueUses {
  std::vector<uint32_t> writers;
  std::vector<uint32_t> readers;
};

// Keeps references to its arguments. Each question takes at most one pass over the kernel.
class Definitions {
 public:
  Definitions(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow)
      : kernel_(kernel), accesses_(accesses), flow_(flow) {}

  // The instructions whose write to `location` the instruction number `index` may see.
  std::vector<uint32_t> writers(uint32_t index, Location location) const;
  // The instructions that may see what the instruction number `index` writes to `location`.
  std::vector<uint32_t> readers(uint32_t index, Location location) const;
  // The whole value that an instruction reads (or writes) there: its writers, all their readers, all the
  // writers of those, and so on.
  ValueUses value(uint32_t index, Location location, bool write) const;

 private:
  const Kernel& kernel_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
};

}  // namespace warpsmith
