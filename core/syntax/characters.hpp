// Characters that are not printable ASCII: those that pasting brings along, and those that are refused.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/diagnostic.hpp"

namespace warpsmith {

// Printable ASCII, a tab or a line end.
inline bool is_plain(char letter) {
  return (letter >= ' ' && letter < 127) || (letter >= '\t' && letter <= '\r');
}

// A run of characters that does not show as what it is.
struct Invisible {
  enum class Kind : uint8_t {
    blank,       // no-break and other spaces
    nothing,     // a terminal's colours, and characters of no width
    line_break,  // to some programs, but not to us: a carriage return alone, and Unicode's separators
  };
  Kind kind = Kind::blank;
  Range range;
};

// In order. It leaves out a byte-order mark at the start, a line break that nothing follows on its line, and
// the quoted file names of annotations.
std::vector<Invisible> find_invisibles(std::string_view text);
// A quick scan for whether there are any.
bool has_invisibles(std::string_view text);
// The text as it shows, but for the line breaks.
std::string as_shown(std::string_view text);

// "U+2212 (a minus sign)", of the character that the text starts with.
std::string character_name(std::string_view text);
// Reports the first character in the range that is not plain. False if there is none.
bool report_odd_character(std::string_view text, Range range, Diagnostics& out);

}  // namespace warpsmith
