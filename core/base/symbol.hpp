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
  // Hashes: on a hot path, keep the result in a static.
  explicit Symbol(std::string_view text);

  // So many bytes can be read from the start of any name but the empty one, which makes a copy quick.
  static constexpr size_t readable = 16;

  std::string_view view() const { return text_of(id_); }
  bool empty() const { return id_ == 0; }
  // Small and dense, so it can index a table. Differs from run to run.
  uint32_t id() const { return id_; }

  friend bool operator==(Symbol, Symbol) = default;
  friend bool operator==(Symbol symbol, std::string_view text) { return symbol.view() == text; }

 private:
  class Pool;

  static std::string_view text_of(uint32_t id) { return chunks_[id / chunk_size][id % chunk_size]; }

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
