// Listing the checkout's files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::test {

// The files under `folder` whose names end in `suffix`, relative to the checkout and sorted.
std::vector<std::string> source_files(const std::string& folder, std::string_view suffix);

}  // namespace warpsmith::test
