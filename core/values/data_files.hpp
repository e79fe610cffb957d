// The tables of core/values/data, which are compiled into the program.
#pragma once

#include <string_view>

namespace warpsmith::values_data {
std::string_view embedded_file(std::string_view name);
}
