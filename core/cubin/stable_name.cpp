#include "core/cubin/stable_name.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace warpsmith {
namespace {

// Removes `prefix`, a length, and that many characters.
std::string_view without_counted(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return name;
  size_t length = 0;
  const char* end = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), length).ptr;
  const size_t skipped = end - name.data() + length + 2;  // with an underscore on either side
  return length < name.size() && skipped < name.size() ? name.substr(skipped) : name;
}

}  // namespace

std::string stable_name(std::string_view symbol) {
  std::string name(without_counted(symbol, "__nv_static_"));
  for (const std::string_view made_up : {"_INTERNAL_", "_GLOBAL__N_"}) {
    for (size_t at = name.find(made_up); at != std::string::npos; at = name.find(made_up, at + 1)) {
      // Mangling puts its length before it.
      size_t digits = at;
      while (digits > 0 && std::isdigit(static_cast<unsigned char>(name[digits - 1])) != 0) --digits;
      size_t length = made_up.size();
      std::from_chars(name.data() + digits, name.data() + at, length);
      name.replace(digits, at - digits + std::min(length, name.size()), made_up);
      at = digits;
    }
  }
  return name;
}

}  // namespace warpsmith
