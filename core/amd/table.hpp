// The data files of this layer.
#pragma once

#include <string_view>
#include <vector>

namespace warpsmith::amd {

using Row = std::vector<std::string_view>;

// The cells between `|` of each line that is no comment, trimmed.
std::vector<Row> read_table(std::string_view file);
std::vector<std::string_view> words_of(std::string_view cell);
// Whether one of the cell's patterns matches. In them `*` is any text and `?` any character.
bool matches_any(std::string_view patterns, std::string_view name);
int number_in(std::string_view cell);

}  // namespace warpsmith::amd
