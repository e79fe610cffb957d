// What the user says of a launch. The analyses assume whatever is left out, and say so.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpsmith {

using Dimensions = std::array<uint32_t, 3>;

// A buffer that a parameter points to. It is described, never allocated.
struct LaunchBuffer {
  enum class Fill : uint8_t { unknown, constant, sequence };

  uint32_t offset = 0;  // of its address in Launch::parameters
  uint64_t bytes = 0;
  uint32_t element_bytes = 4;
  // Of a buffer of integers. It guides the estimate of the time; what a kernel loads is still unknown.
  Fill fill = Fill::unknown;
  uint64_t constant = 0;

  friend bool operator==(const LaunchBuffer&, const LaunchBuffer&) = default;
};

struct Launch {
  std::optional<Dimensions> grid;
  std::optional<Dimensions> block;
  std::optional<uint32_t> shared_bytes;   // dynamic
  std::optional<std::string> parameters;  // as the kernel reads them, with the buffers' addresses left 0
  std::vector<LaunchBuffer> buffers;

  friend bool operator==(const Launch&, const Launch&) = default;
};

}  // namespace warpsmith
