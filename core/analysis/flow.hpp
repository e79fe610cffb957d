// A kernel's control-flow graph, as one thread sees it. Built in linear time from any kernel, half-typed ones
// included. A target is a label term (by name if the kernel defines it, else by value), or in a listing a
// plain address that some instruction has as its offset.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

class KernelMemo;

enum class EdgeKind : uint8_t {
  fall,     // to the next instruction
  jump,     // a taken branch; also SYNC, BRK and CONT
  guessed,  // from an indirect branch that lists no targets to code that nothing else reaches
  call,     // into a subroutine of this kernel
  ret,      // from a subroutine to the instruction after each of its calls
};

// With default values, Boost would not know that moving these cannot fail.
struct Edge {
  uint32_t block;  // the other end
  EdgeKind kind;
};

using Edges = boost::container::small_vector<Edge, 2>;

// The instructions [begin, end), never empty. Every label starts a block; branches, calls, returns and exits
// end one, guarded or not.
struct Block {
  uint32_t begin = 0;
  uint32_t end = 0;
  Edges successors;
  Edges predecessors;
  bool reachable = false;        // from the first instruction, or from a subroutine whose address is taken
  bool calls_outside = false;    // ends in a call to unknown code, after which it falls through
  bool returns_outside = false;  // ends in a return to a caller that this kernel does not hold
  int loop = -1;                 // the innermost that holds it
};

// A cycle that passes through no return. The self-branch that pads a kernel is unreachable, so it is none.
struct Loop {
  uint32_t header = 0;           // a block
  std::vector<uint32_t> blocks;  // ascending; without those of inner loops, and of subroutines that it calls
  InstructionSpan span;          // from its first instruction to its last, inner loops included
  int parent = -1;
  int depth = 1;
  // In a walk of the loops' tree, it and those inside it have the ranks [rank, rank + size).
  uint32_t rank = 0, size = 1;
};

struct FlowGraph {
  std::vector<Block> blocks;       // in program order; the first is the entry
  std::vector<uint32_t> block_of;  // for each instruction
  std::vector<uint32_t> order;     // the reachable blocks in reverse postorder
  std::vector<uint32_t> place_of;  // for each block: where it is in `order`, or UINT32_MAX
  // Places in `order`. A region is a shortest run of blocks that nothing after it leads back into.
  std::vector<uint32_t> region_ends;
  std::vector<Loop> loops;  // by first instruction, outer before inner
  // The last instruction, if execution can reach it and go on; or a reachable branch to the kernel's end.
  std::optional<uint32_t> runs_off_end;
  bool exact = true;  // false if a target is undefined or was guessed
};

FlowGraph build_flow(const Kernel& kernel);
// The same. It comes from the memo if no label or transfer has changed or moved since.
std::shared_ptr<const FlowGraph> shared_flow(const Kernel& kernel, KernelMemo* memo);
inline bool is_outside_call(const FlowGraph& flow, uint32_t index) {
  const Block& block = flow.blocks[flow.block_of[index]];
  return block.calls_outside && index + 1 == block.end;
}
// Whether the block is in that loop, or in one inside it.
inline bool loop_holds(const FlowGraph& flow, int loop, uint32_t block) {
  const int inner = flow.blocks[block].loop;
  return loop < 0 || (inner >= 0 && flow.loops[inner].rank - flow.loops[loop].rank < flow.loops[loop].size);
}
// Calls visit(index) in program order for the instructions of a loop and of those inside it. Other code may
// lie between them.
template <class Visit>
void for_each_in_loop(const FlowGraph& flow, int loop, Visit visit) {
  std::vector<uint32_t> blocks = flow.loops[loop].blocks;
  for (size_t inner = loop + 1;
       inner < flow.loops.size() && flow.loops[inner].span.begin < flow.loops[loop].span.end; ++inner) {
    const Loop& own = flow.loops[inner];
    if (loop_holds(flow, loop, own.header)) blocks.insert(blocks.end(), own.blocks.begin(), own.blocks.end());
  }
  std::ranges::sort(blocks);
  for (const uint32_t block : blocks) {
    for (uint32_t index = flow.blocks[block].begin; index < flow.blocks[block].end; ++index) visit(index);
  }
}
// Whether a call at the end of the block before comes back to this one.
bool is_return_site(const FlowGraph& flow, uint32_t block);
// By block: whether it can run between one of `starts` and the return from there. A call is stepped over, and
// also followed if asked.
std::vector<bool> blocks_from(const FlowGraph& flow, std::vector<uint32_t> starts, bool follows_calls);

}  // namespace warpsmith
