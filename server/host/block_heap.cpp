#include "server/host/block_heap.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "core/base/brief_lock.hpp"
#include "core/program/fetch_ahead.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

constexpr size_t heap_bytes = size_t{256} << 20;
// Past this, large blocks come from malloc, which can put their memory to another use once they are free.
constexpr size_t roomy_bytes = size_t{32} << 20;
constexpr size_t large_bytes = size_t{16} << 10;
constexpr size_t page_bytes = 4096;
// Size classes go in steps of `granule` up to `small_bytes`, and then double in that many steps.
constexpr size_t steps = 2;
constexpr size_t granule = 32;
constexpr size_t small_bytes = 1024;
constexpr size_t largest_bytes = roomy_bytes / 4;
constexpr size_t small_classes = small_bytes / granule;

constexpr size_t class_of(size_t size) {
  if (size <= small_bytes) return (size - 1) / granule;
  const int doublings = std::bit_width((size - 1) / small_bytes) - 1;
  return small_classes + steps * doublings + ((size - 1) >> doublings) / (small_bytes / steps) - steps;
}
constexpr size_t bytes_of(size_t size_class) {
  if (size_class < small_classes) return (size_class + 1) * granule;
  const size_t step = size_class - small_classes;
  return (small_bytes / steps * (steps + 1 + step % steps)) << (step / steps);
}

struct FreeBlock {
  FreeBlock* next;
  FreeBlock* next_list;  // of the first block in a list that a thread has left
};
using Lists = std::array<FreeBlock*, class_of(largest_bytes) + 1>;

std::span<std::byte> heap;
std::atomic<size_t> used_bytes;
std::array<uint8_t, heap_bytes / page_bytes> page_classes;
thread_local Lists free_blocks;

// Threads that end leave their free blocks to the next.
class Estate {
 public:
  Estate() = default;
  Estate(const Estate&) = delete;
  Estate& operator=(const Estate&) = delete;
  ~Estate() {
    const std::lock_guard lock(mutex_);
    for (size_t size_class = 0; size_class < left_.size(); ++size_class) {
      if (FreeBlock* first = std::exchange(free_blocks[size_class], nullptr))
        first->next_list = left_[size_class].exchange(first);
    }
  }

  // Null if no list of that class is left.
  static FreeBlock* inherit(size_t size_class) {
    thread_local const Estate own;
    std::atomic<FreeBlock*>& first = left_[size_class];
    // Once the heap is full, every allocation asks.
    if (first == nullptr) return nullptr;
    const auto lock = lock_briefly(mutex_);
    return first == nullptr ? nullptr : first.exchange(first.load()->next_list);
  }

 private:
  static inline std::mutex mutex_;
  static inline std::array<std::atomic<FreeBlock*>, std::tuple_size_v<Lists>> left_;
};

std::optional<size_t> take_pages(size_t bytes) {
  size_t used = used_bytes;
  do {
    if (used + bytes > heap_bytes) return {};
  } while (!used_bytes.compare_exchange_weak(used, used + bytes));
  // Threads that touch a new large page at once must each clear it, so one does that a little early.
  constexpr size_t early = size_t{256} << 10;
  const size_t next = (used + bytes + early) / large_page_bytes * large_page_bytes;
  if (next > used + early && next < heap_bytes) populate(heap.subspan(next, page_bytes));
  return used;
}

// Cuts new pages into blocks, and returns the first. Kept apart, so that take_block() saves no registers.
[[gnu::noinline]] void* take_new_block(size_t size_class) {
  if (heap.empty()) return nullptr;
  FreeBlock*& first = free_blocks[size_class];
  first = Estate::inherit(size_class);
  if (first != nullptr) return std::exchange(first, first->next);
  const size_t size = bytes_of(size_class), batch = (size + page_bytes - 1) / page_bytes * page_bytes;
  // Kernels are taken from the largest down, and what one leaves is still in the cache for the next.
  for (size_t larger = size_class + 1; size >= large_bytes && larger < free_blocks.size(); ++larger) {
    if (FreeBlock*& spare = free_blocks[larger]; spare != nullptr) return std::exchange(spare, spare->next);
  }
  if (size >= large_bytes && used_bytes + batch > roomy_bytes) return nullptr;
  const std::optional<size_t> start = take_pages(batch);
  if (!start) return nullptr;
  const size_t begin = *start;
  page_classes[begin / page_bytes] = static_cast<uint8_t>(size_class);
  for (size_t block = batch / size; --block > 0;) first = new (&heap[begin + block * size]) FreeBlock{first};
  return &heap[begin];
}

}  // namespace

void open_block_heap() { heap = map_large_pages(heap_bytes); }

void* take_block(size_t size) {
  if (size == 0 || size > largest_bytes) return nullptr;
  FreeBlock*& first = free_blocks[class_of(size)];
  if (first == nullptr) return take_new_block(class_of(size));
  // A block has mostly left the cache since it was freed.
  if (first->next != nullptr) fetch_cache_lines(first->next, size > cache_line_bytes ? 3 : 1);
  return std::exchange(first, first->next);
}

void* take_from_malloc(size_t size) {
  void* block = std::malloc(size);
  if (block != nullptr && size >= large_page_bytes)
    prefer_large_pages({static_cast<std::byte*>(block), size});
  return block;
}

bool give_block_back(void* block) {
  const size_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(heap.data());
  if (offset >= heap.size()) return false;
  FreeBlock*& first = free_blocks[page_classes[offset / page_bytes]];
  first = new (block) FreeBlock{first};
  return true;
}

}  // namespace warpsmith
