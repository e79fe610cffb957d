// An access of a variable-latency instruction that is not known to be over.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <vector>

#include "core/analysis/hazards/steps.hpp"
#include "core/machine/ports.hpp"

namespace warpsmith {

// For the scheduler, the analysis names at most so many producers that are pending alike.
constexpr int most_safe_producers = 32;

struct Pending {
  // The six scoreboards, then the counter of warpgroup MMA groups.
  static constexpr int counter_count = Control::scoreboard_count + 1;

  // These make up the shape. They lie as they do in that, so that it takes one load.
  bool outran : 1 = false;     // its scoreboard was waited for too soon
  bool guessed : 1 = false;    // came by a guessed edge, or is over unless a branch went against the odds
  bool inherited : 1 = false;  // from the caller of the routine at hand
  bool write : 1 = false;
  bool branched : 1 = false;  // guarded, and came by a branch that may go this way only if the guard is false
  bool past_bar : 1 = false;  // a memory access or DMMA that a BAR has followed
  uint8_t unused : 2 = 0;
  // Of a result with no other cover: the read scoreboards that show it is nearly there.
  uint8_t read_cover = 0;
  Condition guard;    // the producer's, as long as the predicate keeps its value
  uint8_t cover = 0;  // the counters that stay above 0 while this is pending
  uint8_t kind = 0;   // the producer's timing group, which gives its queue
  uint8_t count = 1;
  uint16_t location = 0;

  uint32_t producer = 0;
  Conditions implied;  // in the threads that made it, as far as the predicates keep their values
  int8_t operand = 0;
  // The least value of each counter while this is pending: later work of its queue cannot finish first.
  std::array<uint8_t, counter_count> floor{};

  bool overlaps(Location first, int size) const {
    return location < first + size && first < Location{location} + count;
  }
  // Whether no thread made this access for which those hold.
  bool excludes(Conditions conditions) const {
    return conditions.excludes(implied) || (guard.exists() && conditions.excludes(Conditions(guard)));
  }
  bool is_warp_wide() const {
    return !is_general(location) && warpsmith::is_warp_wide(register_at(location).file);
  }
  // From here on, only the threads where those hold are followed.
  void narrow(Conditions conditions) { implied.add(is_warp_wide() ? conditions.for_warp() : conditions); }
  // The counters among the waits that show it to be over.
  unsigned shown_over_by(ScoreboardWaits waits) const {
    const bool counted = waits.counted != Control::no_scoreboard && floor[waits.counted] > waits.remaining;
    return (cover & waits.mask) | (counted ? 1U << waits.counted : 0);
  }
  void count_in(int counter) {
    cover |= 1U << counter;
    floor[counter] += floor[counter] < UINT8_MAX ? 1 : 0;
  }
  // Entries of one shape lead to the same hazards.
  uint64_t shape() const {
    static_assert(std::endian::native == std::endian::little &&
                  offsetof(Pending, producer) == sizeof(uint64_t));
    uint64_t bits = 0;
    std::memcpy(&bits, this, sizeof bits);
    return bits;
  }

  template <class Change>
  void rename(Change change) {
    change(producer);
  }
  Digest summary(const Steps& steps) const {
    const Control control = steps.control(producer);
    static_assert(sizeof(Pending) - offsetof(Pending, operand) == sizeof(uint64_t));
    uint64_t counts = 0;  // with the operand
    std::memcpy(&counts, reinterpret_cast<const char*>(this) + offsetof(Pending, operand), sizeof counts);
    return digest(digest(shape(), counts),
                  uint64_t{implied.bits()} << 16 | control.write_scoreboard << 8 | control.read_scoreboard);
  }
  // Makes this stand for another entry of its shape too. Returns whether it changed.
  bool absorb(const Pending& other);
};

// No less than the counts of entries that read and that write each location, so that most accesses need no
// search.
class PendingMarks {
 public:
  void add(const Pending& entry) { change(entry, unit(entry)); }
  void remove(const Pending& entry) { change(entry, -unit(entry)); }
  void clear(Location first, int count) { std::fill_n(&counts_[first], count, 0); }
  // At its first location, and in its direction.
  bool has_like(const Pending& entry) const {
    return (counts_[entry.location] & unit(entry) * UINT32_MAX) != 0;
  }
  bool conflict_with(const Access& access) const {
    const uint64_t* counts = &counts_[location_of(access.first)];
    uint64_t all = counts[0];
    for (int part = 1; part < access.count; ++part) all |= counts[part];
    return all != 0 && (access.write || all > UINT32_MAX);
  }

 private:
  // Reads count in the lower half, and writes in the upper.
  static uint64_t unit(const Pending& entry) { return entry.write ? uint64_t{1} << 32 : 1; }
  void change(const Pending& entry, uint64_t by) {
    uint64_t* count = &counts_[entry.location];
    for (const uint64_t* end = count + entry.count; count != end; ++count) *count += by;
  }

  std::array<uint64_t, first_variable_location> counts_{};
};

// Adds to the accesses that may be pending where a block starts, which are sorted by shape. Keeps at most
// `producers` entries of one shape. Sorts `added`, and returns whether `entries` changed.
bool merge_pending(std::vector<Pending>& entries, std::vector<Pending>& added, int producers);
// Of a pile, keeps some dozens: those that were made last before the instruction `end`, in their order.
void keep_latest(std::vector<Pending>& entries, uint32_t end);
// Keeps the last `producers` entries of each shape, in their order.
void thin_out(std::vector<Pending>& entries, int producers);

}  // namespace warpsmith
