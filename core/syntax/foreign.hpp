// Telling SASS from what gets handed over in its place.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

// The most text that is read from one file. Ranges are 32 bits wide.
constexpr size_t max_source_size = size_t{1} << 30;

// If the start of the text shows it to be UTF-16, binary data, a stylesheet, PTX, CUDA C++, AMD GPU assembly,
// code for Kepler or a source of turingas: one message that says so. Its code is `not-sass`.
std::optional<std::string> foreign_text(std::string_view text);

// Whether any line can only be SASS: an instruction that exists, or one of our headers or tags.
bool holds_sass(std::string_view text);

// Whether the script of a <CODE> block is Python, as turingas's are.
bool looks_like_python(std::string_view script);

}  // namespace warpsmith
