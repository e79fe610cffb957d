// What a warp does to shared memory, tensor memory and barriers along one path through a kernel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace warpsmith::sync {

// Tensor memory follows shared memory in one range of addresses.
constexpr uint32_t first_tensor_address = 1U << 24, column_bytes = 16;

constexpr uint32_t beyond_shared_memory = 0x80000;

// Of addresses.
struct Span {
  uint32_t begin = 0, end = 0;

  bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
  void widen(Span other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
  bool in_tensor_memory() const { return begin >= first_tensor_address; }
  friend auto operator<=>(Span, Span) = default;
};

// Something that can be waited for. The mbarriers are numbered as the walks come upon them.
using Channel = uint32_t;
constexpr Channel no_channel = 0, first_block_barrier = 1, cluster_barrier = first_block_barrier + 16,
                  first_scoreboard = cluster_barrier + 1, warpgroup_counter = first_scoreboard + 6,
                  tensor_store_counter = warpgroup_counter + 1, first_mbarrier = tensor_store_counter + 1;
constexpr bool is_mbarrier(Channel channel) { return channel >= first_mbarrier; }

// Accesses that go on in the background. Those of one kind end in the order in which they began.
enum class Background : uint8_t {
  none,
  copy,
  warpgroup_mma,
  bulk_store,
  tensor_mma,
  tensor_load,
  tensor_store
};

enum class Action : uint8_t {
  init,    // `amount` is the state that it sets
  wait,    // has succeeded. `amount` is the parity, or unknown_parity.
  arrive,  // `amount` is the bytes that it announces
  expect,  // the same, with no arrival
  fill,    // a write that counts its bytes on the channel. `amount` is 1 if the span is its whole size.
  read,
  write,
  commit,  // the accesses of its kind so far become a group, which the channel counts
  drain,   // waits until `amount` groups of the channel are left
  proxy_fence,
  release,  // of tensor memory
  exit,
};

constexpr uint32_t unknown_parity = 2;

struct Event {
  uint32_t instruction = 0;
  Action action = Action::exit;
  Background background = Background::none;
  // Tells the first iterations of the loop around it from the later ones, its first run from the others, and
  // one operand from the next.
  uint8_t occasion = 0;
  bool exact = true;     // no address is a stand-in
  bool certain = false;  // no branch before it was guessed
  Span span;
  Channel channel = no_channel;
  uint32_t amount = 0;
  uint32_t site = 0;  // of an access or a signal

  bool has_site() const { return action <= Action::write; }
};

// An instruction at one address. Walks come to the same sites again and again, so what follows from one is
// worked out once.
struct Site {
  uint32_t instruction = 0;
  Span span;
  Span first;  // of a write: the span that the instruction first had on that walk
  Channel channel = no_channel;
  Action action = Action::exit;
  Background background = Background::none;
  bool whole = false;  // of a fill: its span is its whole size

  friend bool operator==(const Site&, const Site&) = default;
};

struct Walk {
  std::vector<Event> events;
  std::vector<uint32_t> firsts;  // the instructions that it reached and no earlier walk had
  bool guessed = false;
};

struct WarpWalks {
  std::vector<Walk> walks;
  // It is the first warp of its role. The others do the same at other addresses, and are not judged again.
  bool leads = false;
};

struct Survey {
  std::span<const WarpWalks> warps;
  std::span<const Site> sites;
  std::span<const uint32_t> mbarriers;  // their addresses
  uint32_t instruction_count = 0;

  Channel channel_count() const { return first_mbarrier + mbarriers.size(); }
  uint32_t address_of(Channel mbarrier) const { return mbarriers[mbarrier - first_mbarrier]; }
};

}  // namespace warpsmith::sync
