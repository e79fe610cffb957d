// Little-endian numbers in bytes. Reading past the end throws Error.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

static_assert(std::endian::native == std::endian::little);

// Throws the Error for a damaged binary.
[[noreturn]] void malformed(std::string_view what);
[[noreturn]] void cut_short(std::string_view what);

inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return alignment <= 1 ? value : (value + alignment - 1) / alignment * alignment;
}

inline std::string_view bytes_at(std::string_view bytes, uint64_t offset, uint64_t size,
                                 std::string_view what = "a record") {
  if (offset > bytes.size() || size > bytes.size() - offset) cut_short(what);
  return bytes.substr(offset, size);
}

inline uint64_t load_number(std::string_view bytes, uint64_t offset, size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, bytes_at(bytes, offset, width).data(), width);
  return value;
}

inline void store_number(std::string& bytes, uint64_t offset, size_t width, uint64_t value) {
  bytes_at(bytes, offset, width);
  std::memcpy(bytes.data() + offset, &value, width);
}

inline void append_number(std::string& bytes, size_t width, uint64_t value) {
  bytes.append(reinterpret_cast<const char*>(&value), width);
}

// A last word that is cut short is filled with zeros.
std::vector<uint32_t> to_words(std::string_view bytes);
std::string from_words(std::span<const uint32_t> words);
// DWARF's numbers of variable length.
void append_leb(std::string& bytes, int64_t value, bool is_signed);

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, size_t position = 0) : bytes_(bytes), position_(position) {}

  bool done() const { return position_ >= bytes_.size(); }
  size_t position() const { return position_; }
  std::string_view take(uint64_t size) {
    const std::string_view taken = bytes_at(bytes_, position_, size);
    position_ += size;
    return taken;
  }
  uint64_t number(size_t width) { return load_number(take(width), 0, width); }
  uint64_t leb(bool is_signed = false);
  // Up to a zero byte, which is skipped.
  std::string_view text();

 private:
  std::string_view bytes_;
  size_t position_;
};

}  // namespace warpsmith
