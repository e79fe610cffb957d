// The manual that is installed with the program.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith {

// The path of the page that explains a diagnostic; empty if there is none. Thread-safe.
std::string diagnostic_page(std::string_view code);

}  // namespace warpsmith
