// What the JSON outputs share.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace warpsmith {

using OrderedJson = nlohmann::ordered_json;

template <class Value>
OrderedJson or_null(const std::optional<Value>& value) {
  return value ? OrderedJson(*value) : OrderedJson();
}

// Names from a binary need not be UTF-8.
inline std::string json_line(const OrderedJson& value) {
  return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace warpsmith
