// Interned names: four bytes each, compared as integers. Safe to create and read from any thread.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace warpsmith {

class Symbol {
 public:
  Symbol() = default;  // the empty name
  // Takes a lock and hashes: on a hot path, keep the result in a static.
  explicit Symbol(std::string_view text);

  std::string_view view() const { return chunks_[id_ / chunk_size][id_ % chunk_size]; }
  bool empty() const { return id_ == 0; }
  // Small and dense, so it can index a table. Differs from run to run.
  uint32_t id() const { return id_; }

  friend bool operator==(Symbol, Symbol) = default;
  friend bool operator==(Symbol symbol, std::string_view text) { return symbol.view() == text; }

 private:
  static uint32_t intern(std::string_view text);

  // Views live in chunks that never move, so reading one needs no lock.
  static constexpr uint32_t chunk_size = 1U << 14;
  static std::array<std::string_view, chunk_size> first_chunk_;
  static std::array<std::string_view*, chunk_size> chunks_;

  uint32_t id_ = 0;
};

}  // namespace warpsmith

template <>
struct std::hash<warpsmith::Symbol> {
  size_t operator()(warpsmith::Symbol symbol) const noexcept { return symbol.id(); }
};
