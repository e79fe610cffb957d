#include "server/lsp/characters.hpp"

#include <charconv>
#include <cstdint>
#include <string_view>

#include "core/base/utf8.hpp"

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
