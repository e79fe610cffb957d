// What kind of instruction an opcode is on an architecture: where it runs, how it finishes, what it touches.
// The facts are in data/traits.txt. With an Instruction at hand, use traits() of core/machine/timing.hpp.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/symbol.hpp"
#include "core/isa/arch.hpp"

namespace warpsmith {

// The unit that an instruction keeps busy for its issue interval.
enum class Pipe : uint8_t {
  none,
  alu,  // logic, shifts, comparisons; before sm_70, all fixed-latency arithmetic
  fma,  // FP32 and integer multiplication
  fp16,
  fp64,
  tensor,
  special,  // MUFU, conversions, bit counts
  uniform,
  memory,
  texture,
  control,
};
constexpr int pipe_count = 11;

// Instructions of one queue read their sources in issue order, so a later one's scoreboard covers the reads
// of the earlier ones. For results, see Traits::writes_in_order.
enum class Queue : uint8_t { none, shared, global, constant, special, fp64, texture, tensor, uniform };

enum class MemorySpace : uint8_t { none, global, shared, local, generic, constant, tensor };

enum class Effect : uint8_t {
  none,  // only its registers: free to move within their dependences
  load,
  store,
  atomic,  // loads and stores
  fence,   // no memory access may cross it
  pinned,  // nothing may cross it: it synchronises, reads a clock, or changes state that no operand shows
};

// Guards and predicate operands can make any of these conditional; the flow graph knows.
enum class FlowKind : uint8_t {
  next,
  branch,           // BRA, JMP
  indirect_branch,  // BRX, JMX
  call,
  ret,
  exit,      // EXIT, KILL
  push,      // SSY, PBK, PCNT, PRET, BSSY: names a label for later, and goes on
  pop,       // SYNC, BRK, CONT: goes to the label of the matching push
  converge,  // BSYNC, WARPSYNC: waits for other threads, and goes on
};

// Work that outlives its instruction and that no plain scoreboard covers.
enum class AsyncRole : uint8_t {
  none,
  copy,              // LDGSTS
  copy_commit,       // LDGDEPBAR
  count_wait,        // DEPBAR
  warpgroup_mma,     // HGMMA and its kin
  warpgroup_arrive,  // WARPGROUP.ARRIVE
  warpgroup_wait,    // WARPGROUP.DEPBAR
};

struct Traits {
  std::string_view group;  // instructions of one group share their fixed latencies
  uint8_t group_id = 0;
  bool known = false;  // false for `.inst` and for a mnemonic that the table lacks, which is then pinned
  Pipe pipe = Pipe::none;
  uint8_t issue_interval = 1;  // cycles before its pipe takes another from the same scheduler
  // Its results need a write scoreboard, and its general and predicate sources a read scoreboard before they
  // are overwritten. Otherwise stall counts cover both.
  bool variable_latency = false;
  Queue queue = Queue::none;
  bool writes_in_order = false;      // a later write scoreboard of its queue also covers its result
  uint16_t typical_latency = 1;      // an estimate of the cycles until the result, for scheduling and cost
  uint8_t typical_read_latency = 0;  // the same until the sources are read

  bool allows_write_scoreboard = true;  // false where one makes the instruction illegal, as on a store
  MemorySpace space = MemorySpace::none;
  Effect effect = Effect::pinned;
  FlowKind flow = FlowKind::next;
  AsyncRole async = AsyncRole::none;
  bool late_uniforms = false;  // its uniform sources need a read scoreboard too
  bool halves = false;         // it reads and writes the two halves of a pair at different times
  bool accumulates = false;    // its third source is read later than the others
};

// Fast enough to call for every pair of instructions. The result lives as long as the program.
const Traits& opcode_traits(Arch arch, Symbol mnemonic, std::span<const Symbol> modifiers = {});

// By the id of a mnemonic: its traits, if no modifier matters. Most lookups need no more.
struct PlainTraits {
  explicit PlainTraits(Arch arch);
  std::span<const Traits* const> by_mnemonic;
  std::span<const uint8_t> may_transfer;  // 1 if any modifiers give it another flow than FlowKind::next
};

// Indexed by Traits::group_id.
std::span<const std::string_view> timing_groups(Arch arch);
std::string_view pipe_name(Pipe pipe);
Pipe pipe_named(std::string_view name);

}  // namespace warpsmith
