// Paths as text, in the spelling of any system: a cubin made on Windows names its files so wherever it is
// read.
#pragma once

#include <string_view>

namespace warpsmith {

constexpr std::string_view path_separators = "/\\";

// As in C:/ or c:\.
constexpr bool starts_with_drive(std::string_view path) {
  return path.size() > 2 && (path[0] | 32) >= 'a' && (path[0] | 32) <= 'z' && path[1] == ':' &&
         path_separators.find(path[2]) != std::string_view::npos;
}

constexpr bool is_absolute_path(std::string_view path) {
  return path.starts_with('/') || starts_with_drive(path);
}

// With its last separator. Empty for a bare name.
constexpr std::string_view folder_part(std::string_view path) {
  return path.substr(0, path.find_last_of(path_separators) + 1);
}

constexpr std::string_view name_part(std::string_view path) { return path.substr(folder_part(path).size()); }

}  // namespace warpsmith
