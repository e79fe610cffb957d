// Interned names: four bytes each, compared as integers. Safe to create and read from any thread.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace warpsmith {

class Symbol {
 public:
  Symbol() = default;  // the empty name
  // Takes a lock and hashes: on a hot path, keep the result in a static.
  explicit Symbol(std::string_view text);

  std::string_view view() const;
  bool empty() const { return id_ == 0; }
  // Small and dense, so it can index a table. Differs from run to run.
  uint32_t id() const { return id_; }

  friend bool operator==(Symbol, Symbol) = default;
  friend bool operator==(Symbol symbol, std::string_view text) { return symbol.view() == text; }

 private:
  uint32_t id_ = 0;
};

}  // namespace warpsmith

template <>
struct std::hash<warpsmith::Symbol> {
  size_t operator()(warpsmith::Symbol symbol) const noexcept { return symbol.id(); }
};
