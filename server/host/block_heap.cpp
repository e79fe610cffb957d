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
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

constexpr size_t heap_bytes = size_t{256} << 20;
// Past this, large blocks come from malloc, which can put their memory to another use once they are free.
constexpr size_t roomy_bytes = size_t{32} << 20;
constexpr size_t large_bytes = size_t{16} << 10;
constexpr size_t page_bytes = 4096;
// Size classes go in steps of `granule` up to `small_bytes`, and then double.
constexpr size_t granule = 32;
constexpr size_t small_bytes = 1024;
constexpr size_t largest_bytes = roomy_bytes / 4;
constexpr size_t small_classes = small_bytes / granule;

constexpr size_t class_of(size_t size) {
  return size <= small_bytes ? (size - 1) / granule
                             : small_classes + std::bit_width((size - 1) / small_bytes) - 1;
}
constexpr size_t bytes_of(size_t size_class) {
  return size_class < small_classes ? (size_class + 1) * granule
                                    : small_bytes << (size_class - small_classes + 1);
}

struct FreeBlock {
  FreeBlock* next;
  FreeBlock* next_list;  // of the first block in a list that a thread has left
};
using Lists = std::array<FreeBlock*, class_of(largest_bytes) + 1>;

std::span<std::byte> heap;
// The first thread goes on in one half and the others in the other, since threads that touch a new large page
// at once must each clear it. But they share the first page, which is all that a short run needs.
constexpr size_t half_bytes = heap_bytes / 2;
std::array<std::atomic<size_t>, 2> used_bytes;
thread_local size_t own_half = 1;
std::array<uint8_t, heap_bytes / page_bytes> page_classes;
thread_local Lists free_blocks;

// Workers come and go, and leave their free blocks to the next.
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

std::optional<size_t> take_pages(size_t half, size_t bytes, size_t limit = half_bytes) {
  size_t used = used_bytes[half];
  do {
    if (used + bytes > limit) return {};
  } while (!used_bytes[half].compare_exchange_weak(used, used + bytes));
  return half * half_bytes + used;
}

// Cuts new pages into blocks, and returns the first. Kept apart, so that take_block() saves no registers.
[[gnu::noinline]] void* take_new_block(size_t size_class) {
  if (heap.empty()) return nullptr;
  FreeBlock*& first = free_blocks[size_class];
  first = Estate::inherit(size_class);
  if (first != nullptr) return std::exchange(first, first->next);
  const size_t size = bytes_of(size_class), batch = std::max(size, page_bytes);
  // Kernels are taken from the largest down, and what one leaves is still in the cache for the next.
  for (size_t larger = size_class + 1; size >= large_bytes && larger < free_blocks.size(); ++larger) {
    if (FreeBlock*& spare = free_blocks[larger]; spare != nullptr) return std::exchange(spare, spare->next);
  }
  if (size >= large_bytes && used_bytes[0] + used_bytes[1] + batch > roomy_bytes) return nullptr;
  std::optional<size_t> start = take_pages(0, batch, large_page_bytes);
  if (!start) start = take_pages(own_half, batch);
  if (!start) start = take_pages(1 - own_half, batch);
  if (!start) return nullptr;
  const size_t begin = *start;
  page_classes[begin / page_bytes] = static_cast<uint8_t>(size_class);
  for (size_t block = batch / size; --block > 0;) first = new (&heap[begin + block * size]) FreeBlock{first};
  return &heap[begin];
}

}  // namespace

void open_block_heap() {
  heap = map_large_pages(heap_bytes);
  own_half = 0;
}

void* take_block(size_t size) {
  if (size == 0 || size > largest_bytes) return nullptr;
  FreeBlock*& first = free_blocks[class_of(size)];
  if (first == nullptr) return take_new_block(class_of(size));
  return std::exchange(first, first->next);
}

void* take_from_malloc(size_t size) {
  void* block = std::malloc(size);
  if (block != nullptr && size >= large_page_bytes && !heap.empty())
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
