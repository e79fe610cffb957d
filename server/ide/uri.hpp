// `file:` URIs.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::ide {

// Empty for any other scheme, such as that of an unsaved buffer.
std::string path_of_uri(std::string_view uri);
std::string uri_of_path(std::string_view path);

}  // namespace warpsmith::ide
