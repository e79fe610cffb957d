// A launch's arguments, from their text. Every failure throws Error.
#pragma once

#include <string>
#include <vector>

#include "core/program/kernel.hpp"
#include "server/host/cuda_driver.hpp"
#include "server/host/cuda_tensor_map.hpp"
#include "server/host/cuda_values.hpp"

namespace warpsmith {

struct Buffer {
  std::string name;
  size_t parameter = 0;
  uint32_t offset = 0;  // of its address, or its map, in LaunchArguments::block
  const ElementType* type = nullptr;
  std::string bytes;  // before the launch
  std::optional<TensorMap> map;
  bool holds_map = false;  // the parameter is the map itself, not the map's address

  size_t count() const { return bytes.size() / type->size; }
};

struct LaunchArguments {
  std::string block;  // the parameters as the kernel reads them, with the buffers' addresses left 0
  std::vector<Buffer> buffers;
};

// One text for each parameter.
LaunchArguments parse_arguments(const std::vector<std::string>& texts,
                                const std::vector<Parameter>& parameters, uint32_t seed);
// The same for the cost model, which needs no buffer's content. What is empty counts as not given.
Launch describe_launch(const Kernel& kernel, std::string_view grid, std::string_view block,
                       std::optional<uint32_t> shared_bytes, const std::vector<std::string>& arguments);
// "X", "X,Y" or "X,Y,Z". `option` names it in a message.
Dimensions parse_dimensions(std::string_view text, std::string_view option);
// "a (8 bytes), n (4 bytes)", or "none".
std::string describe_parameters(const std::vector<Parameter>& parameters);

}  // namespace warpsmith
