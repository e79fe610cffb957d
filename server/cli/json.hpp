// What the JSON outputs share.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "core/cost/occupancy.hpp"

namespace warpsmith {

using OrderedJson = nlohmann::ordered_json;

template <class Value>
OrderedJson or_null(const std::optional<Value>& value) {
  return value ? OrderedJson(*value) : OrderedJson();
}

// Further digits of an estimate would only make outputs differ.
inline OrderedJson rounded(std::optional<double> value) {
  return value ? OrderedJson(std::round(*value * 1e4) / 1e4) : OrderedJson();
}

inline OrderedJson fraction_of(const Occupancy& occupancy) {
  return occupancy.most_warps == 0 ? OrderedJson()
                                   : OrderedJson(1.0 * occupancy.warps / occupancy.most_warps);
}

// Names from a binary need not be UTF-8.
inline std::string json_line(const OrderedJson& value) {
  return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace warpsmith
