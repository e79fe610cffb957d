#include "server/host/cuda_tensor_map.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

constexpr size_t most_dimensions = 5;
constexpr uint64_t largest_box = 256;
constexpr uint32_t row_alignment = 16;

// The number after `name`, if the option is that name with one of three sizes, from `least` by doubling.
uint32_t size_after(std::string_view option, std::string_view name, uint32_t least) {
  for (const uint32_t size : {least, 2 * least, 4 * least}) {
    if (option == fmt::format("{}{}", name, size)) return size;
  }
  return 0;
}

void read_option(std::string_view option, TensorMap& map) {
  if (option.starts_with("box")) {
    map.box = parse_sizes(option.substr(3));
  } else if (const uint32_t swizzle = size_after(option, "swizzle", 32)) {
    map.swizzle_bytes = swizzle;
  } else if (const uint32_t promoted = size_after(option, "promote", 64)) {
    map.promoted_bytes = promoted;
  } else if (option == "nan") {
    map.fills_with_nan = true;
  } else {
    throw Error(fmt::format(
        "'{}' is no option of a tensor map: there are boxSIZES, swizzle32|64|128, promote64|128|256 and nan",
        option));
  }
}

void require_aligned_rows(std::string_view what, uint64_t bytes) {
  if (bytes % row_alignment != 0)
    throw Error(fmt::format("a row of the {} has {} bytes, but TMA needs a multiple of {}", what, bytes,
                            row_alignment));
}

void validate(const TensorMap& map) {
  if (map.sizes.empty() || map.sizes.size() > most_dimensions)
    throw Error(
        fmt::format("a tensor map needs 1 to {} sizes, as in f16x1024x512:box128x64", most_dimensions));
  if (map.box.size() != map.sizes.size())
    throw Error(
        fmt::format("the tensor has {} dimension{}, and needs a box with a size of at least 1 for each",
                    map.sizes.size(), map.sizes.size() == 1 ? "" : "s"));
  if (std::ranges::max(map.box) > largest_box)
    throw Error(fmt::format("a size of the box may be at most {}", largest_box));
  if (map.sizes.size() > 1) require_aligned_rows("tensor", map.sizes.back() * map.type->size);
  const uint64_t box_row = map.box.back() * map.type->size;
  require_aligned_rows("box", box_row);
  if (map.swizzle_bytes != 0 && box_row > map.swizzle_bytes)
    throw Error(fmt::format("a row of the box has {} bytes, but swizzle{} allows at most {}", box_row,
                            map.swizzle_bytes, map.swizzle_bytes));
  if (map.fills_with_nan && !map.type->is_float()) throw Error("only floats can be filled with nan");
}

}  // namespace

std::vector<uint64_t> parse_sizes(std::string_view text) {
  const ElementType& number = *find_value_type("u64");
  if (text.starts_with("0x")) {
    const uint64_t count = number.parse(text).value_or(0);
    return count == 0 ? std::vector<uint64_t>() : std::vector{count};
  }
  std::vector<uint64_t> sizes;
  for (const std::string_view part : split(text, 'x')) sizes.push_back(number.parse(part).value_or(0));
  if (std::ranges::count(sizes, 0U) > 0) sizes.clear();
  return sizes;
}

TensorMap parse_tensor_map(const ElementType& type, std::vector<uint64_t> sizes, std::string_view options) {
  TensorMap map{&type, std::move(sizes)};
  for (const std::string_view option : split(options, ':')) read_option(option, map);
  validate(map);
  return map;
}

}  // namespace warpsmith
