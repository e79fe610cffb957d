#include "core/base/symbol.hpp"

#include <atomic>
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "core/base/brief_lock.hpp"

namespace warpsmith {
namespace {

uint32_t hash_of(std::string_view text) {
  constexpr uint64_t odd = 0x9e3779b97f4a7c15;
  uint64_t hash = 0, piece = 0;
  for (; text.size() > sizeof piece; text.remove_prefix(sizeof piece)) {
    std::memcpy(&piece, text.data(), sizeof piece);
    hash = (hash ^ piece) * odd;
    hash ^= hash >> 32;
  }
  for (const unsigned char letter : text) piece = piece << 8 | letter;
  hash = (hash ^ piece) * odd;
  return (hash ^ hash >> 32) * odd >> 32;
}

}  // namespace

// Looking a name up takes no lock.
class Symbol::Pool {
 public:
  uint32_t intern(std::string_view text) {
    const uint32_t hash = hash_of(text);
    const uint32_t id = find(*slots_.load(std::memory_order_acquire), text, hash).second;
    return id != 0 ? id : add(text, hash);
  }

 private:
  // Each has a hash in its upper half and an id in its lower, or is 0.
  using Slots = std::vector<std::atomic<uint64_t>>;

  // The slot that has the text, with its id, or else the one where it belongs, with 0.
  static std::pair<size_t, uint32_t> find(const Slots& slots, std::string_view text, uint32_t hash) {
    for (size_t at = hash;; ++at) {
      at &= slots.size() - 1;
      const uint64_t slot = slots[at].load(std::memory_order_acquire);
      const auto id = static_cast<uint32_t>(slot);
      if (id == 0 || (slot >> 32 == hash && text_of(id) == text)) return {at, id};
    }
  }

  [[gnu::noinline]] uint32_t add(std::string_view text, uint32_t hash) {
    const auto lock = lock_briefly(mutex_);
    if (2 * size_t{count_} >= tables_.back().size()) grow();
    const auto [at, known] = find(tables_.back(), text, hash);
    if (known != 0) return known;
    const uint32_t id = count_ + 1;
    std::string_view*& chunk = chunks_.at(id / chunk_size);
    if (chunk == nullptr) chunk = new std::string_view[chunk_size];
    chunk[id % chunk_size] = keep(text);
    tables_.back()[at].store(uint64_t{hash} << 32 | id, std::memory_order_release);
    return count_ = id;
  }

  // The old table stays, since another thread may be reading it.
  void grow() {
    const Slots& old = tables_.back();
    Slots& slots = tables_.emplace_back(2 * old.size());
    for (const uint64_t slot : old) {
      if (slot != 0) slots[find(slots, text_of(static_cast<uint32_t>(slot)), slot >> 32).first] = slot;
    }
    slots_.store(&slots, std::memory_order_release);
  }

  std::string_view keep(std::string_view text) {
    constexpr size_t block_bytes = 4096;
    if (blocks_.empty() || used_ + text.size() + readable > blocks_.back().size()) {
      blocks_.emplace_back(std::max(block_bytes, text.size() + readable));
      used_ = 0;
    }
    char* start = &blocks_.back()[used_];
    // What a reader may copy is never written again.
    used_ += std::max(text.size() + 1, readable);
    return {start, text.copy(start, text.size())};
  }

  std::mutex mutex_;
  std::deque<Slots> tables_;
  std::atomic<const Slots*> slots_ = &tables_.emplace_back(4096);  // the last of those
  uint32_t count_ = 0;
  std::vector<std::vector<char>> blocks_;
  size_t used_ = 0;  // of the last
};

std::array<std::string_view, Symbol::chunk_size> Symbol::first_chunk_;
std::array<std::string_view*, Symbol::chunk_size> Symbol::chunks_{first_chunk_.data()};

Symbol::Symbol(std::string_view text) {
  static Pool& pool = *new Pool;  // never destroyed: workers may outlive main
  if (!text.empty()) id_ = pool.intern(text);
}

}  // namespace warpsmith
