// Tables that are built for a chip when it is first asked about, and kept.
#pragma once

#include <array>
#include <atomic>

#include "core/base/brief_lock.hpp"
#include "core/isa/arch.hpp"

namespace warpsmith {

template <class Table>
class ChipTables {
 public:
  static const Table& of(Arch arch) {
    const Table* table = slot(arch).load(std::memory_order_acquire);
    return table != nullptr ? *table : build(arch);
  }

 private:
  static std::atomic<const Table*>& slot(Arch arch) { return tables_[static_cast<uint8_t>(arch.sm)]; }

  // Kept apart, so that what is left of of() is inlined.
  [[gnu::noinline]] static const Table& build(Arch arch) {
    static std::mutex mutex;
    const auto lock = lock_briefly(mutex);
    if (slot(arch).load() == nullptr) slot(arch).store(new Table(arch));
    return *slot(arch).load();
  }

  static inline std::array<std::atomic<const Table*>, 256> tables_{};
};

// The one `Table(arch)` of that chip. Thread-safe.
template <class Table>
const Table& per_chip(Arch arch) {
  return ChipTables<Table>::of(arch);
}

}  // namespace warpsmith
