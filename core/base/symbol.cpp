#include "core/base/symbol.hpp"

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "core/base/brief_lock.hpp"

namespace warpsmith {
namespace {

struct Pool {
  static constexpr size_t usual_names = 2048;

  std::mutex mutex;
  std::deque<std::string> texts;
  std::unordered_map<std::string_view, uint32_t> ids{usual_names};
};

}  // namespace

std::array<std::string_view, Symbol::chunk_size> Symbol::first_chunk_;
std::array<std::string_view*, Symbol::chunk_size> Symbol::chunks_{first_chunk_.data()};

uint32_t Symbol::intern(std::string_view text) {
  static Pool& pool = *new Pool;  // never destroyed: workers may outlive main
  const auto lock = lock_briefly(pool.mutex);
  if (const auto found = pool.ids.find(text); found != pool.ids.end()) return found->second;
  const std::string_view kept = pool.texts.emplace_back(text);
  const auto id = static_cast<uint32_t>(pool.texts.size());
  std::string_view*& chunk = chunks_.at(id / chunk_size);
  if (chunk == nullptr) chunk = new std::string_view[chunk_size];
  chunk[id % chunk_size] = kept;
  return pool.ids[kept] = id;
}

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  // Most names recur, and this spares them the lock.
  thread_local std::array<Symbol, 1024> recent;
  Symbol& cached = recent[std::hash<std::string_view>{}(text) % recent.size()];
  if (cached.view() != text) cached.id_ = intern(text);
  id_ = cached.id_;
}

}  // namespace warpsmith
