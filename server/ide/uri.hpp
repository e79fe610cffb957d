// `file:` URIs.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::ide {

// Also of `untitled:/path`, a buffer that is to be saved there. Empty for anything else.
std::string path_of_uri(std::string_view uri);
std::string uri_of_path(std::string_view path);

}  // namespace warpsmith::ide
