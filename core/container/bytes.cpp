#include "core/container/bytes.hpp"

#include "core/base/error.hpp"

namespace warpsmith {

void malformed(std::string_view what) { throw Error("the binary is damaged: " + std::string(what)); }

void cut_short(std::string_view what) { malformed(std::string(what) + " is cut short"); }

std::vector<uint32_t> to_words(std::string_view bytes) {
  std::vector<uint32_t> words((bytes.size() + 3) / 4);
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  return words;
}

std::string from_words(std::span<const uint32_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

void append_leb(std::string& bytes, int64_t value, bool is_signed) {
  while (true) {
    const int low = static_cast<int>(value & 0x7f);
    value = is_signed ? value >> 7 : static_cast<int64_t>(static_cast<uint64_t>(value) >> 7);
    const bool last = value == (is_signed && (low & 0x40) != 0 ? -1 : 0);
    bytes += static_cast<char>(last ? low : low | 0x80);
    if (last) return;
  }
}

uint64_t ByteReader::leb(bool is_signed) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t byte = number(1);
    value |= (byte & 0x7f) << shift;
    if (byte >= 0x80) continue;
    return is_signed && (byte & 0x40) != 0 && shift < 57 ? value | ~uint64_t{0} << (shift + 7) : value;
  }
  malformed("a number is too long");
}

std::string_view ByteReader::text() {
  const size_t end = bytes_.find('\0', position_);
  if (end == std::string_view::npos) malformed("a name has no end");
  const std::string_view taken = take(end - position_);
  ++position_;
  return taken;
}

}  // namespace warpsmith
