// Tables that are built for a chip when it is first asked about, and kept.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "core/isa/arch.hpp"

namespace warpsmith {

// The one `Table(arch)` of that chip. Thread-safe.
template <class Table>
const Table& per_chip(Arch arch) {
  static std::array<std::atomic<const Table*>, 256> tables{};
  std::atomic<const Table*>& slot = tables[static_cast<uint8_t>(arch.sm)];
  const Table* table = slot.load(std::memory_order_acquire);
  if (table != nullptr) return *table;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (slot.load() == nullptr) slot.store(new Table(arch));
  return *slot.load();
}

}  // namespace warpsmith
