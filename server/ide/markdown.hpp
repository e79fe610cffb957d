// Putting text into Markdown so that it stays text.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::ide {

std::string as_code(std::string_view text);
// Escapes only what could become markup, since some editors show the backslashes.
std::string as_prose(std::string_view text);

}  // namespace warpsmith::ide
