// Which memory operations may be pending at each instruction, on any path, and what must wait for them.
#pragma once

#include "core/amd/flow.hpp"

namespace warpsmith::amd {

// Stands for an instruction: whatever a function's caller left pending.
constexpr uint32_t from_caller = UINT32_MAX;

struct Pending {
  uint32_t index = 0;
  Event event;
  uint8_t younger = 0;  // the fewest that have joined its queue since
  Registers registers;  // that it will write
};

// For each counter, whether it is out of order, so that only a count of 0 says anything.
std::array<bool, counter_count> find_disorder(const std::vector<Pending>& pending);
// The highest count at which the operation is surely done.
inline uint8_t done_at(const Pending& own, const std::array<bool, counter_count>& disorder) {
  return disorder[static_cast<size_t>(own.event.counter)] ? 0 : own.younger;
}

struct MissingWait {
  uint32_t index = 0;
  Waits needed;
  Pending cause;
  bool is_out_of_order = false;
  const Access* access = nullptr;  // null for a return
};

class CounterAnalysis {
 public:
  CounterAnalysis(const Listing& listing, const Flow& flow, const Chip& chip);

  // In program order. Each counts as mended for those after it.
  const std::vector<MissingWait>& missing() const { return missing_; }
  // The waits that can never hold anything up.
  const std::vector<uint32_t>& needless() const { return needless_; }
  std::vector<Pending> pending_before(uint32_t index) const;
  const std::vector<Event>& events(uint32_t index) const;

 private:
  struct State {
    std::vector<Pending> pending;   // by instruction and counter
    Waits most = Waits::for_all();  // how high each counter can be; none if that is unknown

    void add(const Pending& own);
    void wait(const Waits& waits);
    bool merge(const State& other);
  };

  State entry_state(uint32_t block) const;
  std::optional<MissingWait> find_missing(const State& state, uint32_t index) const;
  std::optional<MissingWait> step(State& state, uint32_t index) const;

  const Listing& listing_;
  const FlowGraph& graph_;
  const Chip& chip_;
  CounterRules rules_;
  std::vector<State> entries_;  // by block
  std::vector<MissingWait> missing_;
  std::vector<uint32_t> needless_;
};

}  // namespace warpsmith::amd
