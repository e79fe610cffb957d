// Where a warp begins to write its buffers anew.
#pragma once

#include <optional>

#include "core/values/sync/event.hpp"
#include "core/values/sync/lazy_lists.hpp"

namespace warpsmith::sync {

class Protocol;

struct Refill {
  uint32_t time = 0;  // the place of the write among the walk's events
  uint32_t buffer = 0;
  std::optional<uint32_t> previous;  // the time of the write before
};

class RefillFinder {
 public:
  // The protocol must know its buffers and their readers.
  RefillFinder(const Protocol& protocol, uint32_t warp);
  // In order.
  std::vector<Refill> find(const Walk& walk);

 private:
  struct Write {
    Span span;
    uint32_t time = 0;
  };
  struct Round {
    std::vector<Write> writes;  // ascending and apart
    uint32_t handed_on = 0;

    void clear() { writes.clear(), handed_on = 0; }
  };

  std::span<const uint32_t> buffers_of(const Event& write);
  void write(const Event& event, Refill refill, std::vector<Refill>& refills);

  const Protocol& protocol_;
  uint32_t warp_;
  std::vector<uint32_t> own_;  // the warp's buffers that have readers
  std::vector<Round> rounds_;  // by buffer
  LazyLists owned_;            // by site
};

}  // namespace warpsmith::sync
