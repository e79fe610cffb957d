// Reading the tables of core/machine/data, which are compiled into the program.
#pragma once

#include <algorithm>
#include <cassert>
#include <string_view>

namespace warpsmith {
namespace machine_data {
std::string_view embedded_file(std::string_view name);
}

// What a word of a table stands for.
template <class Meaning>
struct Column {
  std::string_view name;
  Meaning meaning;
};

// The tables are ours, so an unknown word is a bug.
template <class Meaning, size_t Count>
Meaning named(const Column<Meaning> (&columns)[Count], std::string_view name) {
  const auto* found = std::ranges::find(columns, name, &Column<Meaning>::name);
  assert(found != std::end(columns));
  return found->meaning;
}

}  // namespace warpsmith
