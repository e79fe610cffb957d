#include "core/text/symbol.hpp"

#include <array>
#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

namespace warpsmith {
namespace {

// Views live in chunks that never move, so reading one needs no lock.
constexpr uint32_t chunk_bits = 14;
constexpr uint32_t chunk_size = 1U << chunk_bits;
std::array<std::string_view, chunk_size> first_chunk;
std::array<std::string_view*, chunk_size> chunks{first_chunk.data()};

struct Pool {
  std::mutex mutex;
  std::deque<std::string> texts;
  std::unordered_map<std::string_view, uint32_t> ids;
};

uint32_t intern(std::string_view text) {
  static Pool& pool = *new Pool;  // never destroyed: workers may outlive main
  const std::lock_guard lock(pool.mutex);
  if (const auto found = pool.ids.find(text); found != pool.ids.end()) return found->second;
  const std::string_view kept = pool.texts.emplace_back(text);
  const auto id = static_cast<uint32_t>(pool.texts.size());
  std::string_view*& chunk = chunks.at(id >> chunk_bits);
  if (chunk == nullptr) chunk = new std::string_view[chunk_size];
  chunk[id % chunk_size] = kept;
  return pool.ids[kept] = id;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  // Most names recur, and this spares them the lock.
  thread_local std::array<Symbol, 1024> recent;
  Symbol& cached = recent[std::hash<std::string_view>{}(text) % recent.size()];
  if (cached.view() != text) cached.id_ = intern(text);
  id_ = cached.id_;
}

std::string_view Symbol::view() const { return chunks[id_ >> chunk_bits][id_ % chunk_size]; }

}  // namespace warpsmith
