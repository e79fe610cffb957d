#include "server/ide/uri.hpp"

#include <cctype>
#include <charconv>

#include "core/base/path_text.hpp"
#include "server/host/system.hpp"

namespace warpsmith::ide {

std::string path_of_uri(std::string_view uri) {
  if (!uri.starts_with("file:/") && !uri.starts_with("untitled:/")) return {};
  uri.remove_prefix(uri.find('/'));
  if (uri.starts_with("//")) uri.remove_prefix(std::min(uri.find('/', 2), uri.size()));
  std::string path;
  for (const char* at = uri.begin(); at != uri.end();) {
    unsigned char byte = 0;
    const bool escaped =
        *at == '%' && uri.end() - at > 2 && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    path += escaped ? static_cast<char>(byte) : *at;
    at += escaped ? 3 : 1;
  }
  // Editors differ in the case of the drive, and Windows itself gives a capital.
  if (on_windows && !path.empty() && starts_with_drive(path.substr(1))) {
    path.erase(0, 1);
    path[0] = static_cast<char>(std::toupper(path[0]));
  }
  return path;
}

std::string uri_of_path(std::string_view path) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string uri = "file://";
  if (starts_with_drive(path)) {
    uri += {'/', path[0], ':', '/'};
    path.remove_prefix(3);
  }
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos) {
      uri += c;
    } else {
      uri += {'%', digits[byte >> 4], digits[byte & 15]};
    }
  }
  return uri;
}

}  // namespace warpsmith::ide
