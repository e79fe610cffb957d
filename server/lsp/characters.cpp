#include "server/lsp/characters.hpp"

#include <bit>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace warpsmith::lsp {
namespace {

// The code unit of a leading `\uXXXX`, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u")) std::from_chars(&text[2], &text[2] + 4, unit, 16);
  return unit;
}

void replace_lone_surrogates(std::string& json) {
  for (size_t at = json.find("\\u"); at != std::string::npos; at = json.find("\\u", at + 1)) {
    const size_t plain = json.find_last_not_of('\\', at);
    const unsigned unit = escaped_unit(std::string_view(json).substr(at));
    if ((at - plain) % 2 == 0 || (unit & 0xf800) != 0xd800) continue;
    if (unit < 0xdc00 && (escaped_unit(std::string_view(json).substr(at + 6)) & 0xfc00) == 0xdc00) {
      at += 6;
    } else {
      json.replace(at + 2, 4, "fffd");
    }
  }
}

// The bytes of the character beyond ASCII that starts the text, or 0 if none does.
size_t character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const size_t size = std::countl_one(first);
  if (size < 2 || size > 4 || size > text.size()) return 0;
  uint32_t code = first & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  return code >= least && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800 ? size : 0;
}

void replace_stray_bytes(std::string& json) {
  const std::string_view text = json;
  std::string mended;
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    if ((text[at] & 0x80) == 0) {
      ++at;
    } else if (const size_t size = character_size(text.substr(at))) {
      at += size;
    } else {
      mended.append(text.substr(done, at - done)).append("\\u001a");
      done = ++at;
    }
  }
  if (done != 0) json = mended.append(text.substr(done));
}

}  // namespace

void replace_invalid_characters(std::string& json) {
  replace_lone_surrogates(json);
  replace_stray_bytes(json);
}

}  // namespace warpsmith::lsp
