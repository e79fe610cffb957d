// The tensor map that an argument asks for, through which TMA reaches a buffer.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "server/host/cuda_values.hpp"

namespace warpsmith {

constexpr uint32_t tensor_map_size = 128;
constexpr uint32_t tensor_map_alignment = 64;

// Of a dense buffer. Sizes are in elements, with the outermost first.
struct TensorMap {
  const ElementType* type = nullptr;
  std::vector<uint64_t> sizes;
  std::vector<uint64_t> box;    // what one copy moves
  uint32_t swizzle_bytes = 0;   // 0 for none
  uint32_t promoted_bytes = 0;  // how much L2 fetches at once; 0 for no more than is asked for
  bool fills_with_nan = false;  // outside the tensor, in place of zeros
};

// "64x128". Empty unless each is a number of at least 1.
std::vector<uint64_t> parse_sizes(std::string_view text);
// `options` is like "box128x64:swizzle128". Throws Error for what the driver would refuse, since the driver
// gives no reason.
TensorMap parse_tensor_map(const ElementType& type, std::vector<uint64_t> sizes, std::string_view options);

}  // namespace warpsmith
