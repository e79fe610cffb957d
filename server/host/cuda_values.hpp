// The number types of a kernel's arguments, as little-endian bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

struct ElementType {
  std::string_view name;
  uint32_t size = 0;
  bool is_signed = false;
  int fraction_bits = 0;  // 0 for an integer

  bool is_float() const { return fraction_bits > 0; }
  // The nearest float; an integer wraps.
  uint64_t bits_of(double value) const;
  double value_of(uint64_t bits) const;
  // Empty if the text is no number of this type. Hex gives the bits, also of a float.
  std::optional<uint64_t> parse(std::string_view text) const;
  std::string text_of(uint64_t bits) const;
  uint64_t element(std::string_view bytes, size_t index) const;
};

// Null if there is none of that name.
const ElementType* find_value_type(std::string_view name);
// "u8, i8, … or f64".
std::string value_type_names();

}  // namespace warpsmith
