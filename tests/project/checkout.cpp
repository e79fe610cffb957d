#include "tests/project/checkout.hpp"

#include <algorithm>
#include <filesystem>

#include "tests/support/paths.hpp"

namespace warpsmith::test {

std::vector<std::string> source_files(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path(folder))) {
    const std::string path = entry.path().lexically_relative(source_path(""));
    if (entry.is_regular_file() && path.ends_with(suffix)) files.push_back(path);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace warpsmith::test
