// Putting text into Markdown so that it stays text.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::ide {

std::string as_code(std::string_view text);
// Escapes only what could become markup, since some editors show the backslashes.
std::string as_prose(std::string_view text);
// Markdown that was made with those two, for a client that shows it as it is.
std::string as_plain_text(std::string_view markdown);

}  // namespace warpsmith::ide
