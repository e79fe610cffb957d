// Whether a text is SASS at all. The grammar also takes much that is not: `build:` in a Makefile is a label.
#pragma once

#include <string_view>

namespace warpsmith {

enum class Likeness {
  none,  // no line is surely SASS
  part,  // some are, and others cannot be read: a faulty source, or a program or page that quotes one
  whole,
};

Likeness likeness_to_sass(std::string_view text);

// Whether the line is SASS, even if it has a slip in it or lacks its `;`.
bool has_sass_statement(std::string_view line);

}  // namespace warpsmith
