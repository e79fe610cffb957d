// The unwinding rules in `.debug_frame`, as far as they hold code addresses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

// An address that a relocation fills in.
struct RelocatedAddress {
  size_t section = 0;  // of the relocation
  size_t entry = 0;
  uint32_t offset = 0;  // in the kernel
};

// A step to the next row of a function's unwinding rules.
struct FrameStep {
  size_t place = 0;
  uint8_t width = 0;  // 0 for six bits in the opcode
  uint32_t offset = 0;
  bool matters = false;  // the row changes a rule
};

struct Frame {
  RelocatedAddress start;
  size_t size_place = 0;
  uint32_t unit = 1;
  std::vector<FrameStep> steps;
};

// A function's start lies `word` bytes before `size_place`. Steps count their offsets from that start.
std::vector<Frame> read_frames(std::string_view section, size_t word);
// Makes the step advance by `distance` bytes, or by as many of them as it has room for, and returns how many.
uint32_t store_step(std::string& section, const Frame& frame, const FrameStep& step, uint32_t distance);

}  // namespace warpsmith
