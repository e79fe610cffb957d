#include "core/container/frames.hpp"

#include <algorithm>

#include "core/container/bytes.hpp"

namespace warpsmith {
namespace {

constexpr uint64_t advance_loc = 0x40;
constexpr uint64_t advance_loc1 = 2;
constexpr uint64_t advance_loc4 = 4;
constexpr uint64_t def_cfa = 0xc;

void skip_arguments(ByteReader& reader, uint64_t opcode) {
  // For each opcode of DWARF 3, its numbers (n) and blocks (b).
  static constexpr auto shapes =
      std::to_array<std::string_view>({"",   "?", "",  "",  "",   "nn", "n",  "n", "n",  "nn", "",  "",
                                       "nn", "n", "n", "b", "nb", "nn", "nn", "n", "nn", "nn", "nb"});
  const std::string_view shape = opcode >= 0xc0           ? ""
                                 : opcode >= 0x80         ? "n"
                                 : opcode < shapes.size() ? shapes[opcode]
                                                          : "?";
  if (shape == "?") malformed("an unwinding rule is of an unknown kind");
  for (const char argument : shape) {
    const uint64_t number = reader.leb();
    if (argument == 'b') reader.take(number);
  }
}

void read_steps(ByteReader& reader, Frame& frame) {
  uint32_t offset = 0;
  bool stack_moved = false;
  while (!reader.done()) {
    const size_t place = reader.position();
    const uint64_t opcode = reader.number(1);
    if ((opcode & 0xc0) == advance_loc) {
      frame.steps.push_back({place, 0, offset += (opcode - advance_loc) * frame.unit});
    } else if (opcode >= advance_loc1 && opcode <= advance_loc4) {
      const uint8_t width = 1 << (opcode - advance_loc1);
      frame.steps.push_back({place + 1, width, offset += reader.number(width) * frame.unit});
    } else if (opcode != 0) {
      bool matters = true;
      if (opcode == def_cfa) {
        // A function with no stack still says that its frame is at the stack pointer, as it was on entry.
        reader.leb();
        matters = stack_moved = reader.leb() != 0 || stack_moved;
      } else {
        skip_arguments(reader, opcode);
      }
      if (matters && !frame.steps.empty()) frame.steps.back().matters = true;
    }
  }
}

}  // namespace

std::vector<Frame> read_frames(std::string_view section, size_t word) {
  std::vector<Frame> frames;
  uint32_t unit = 1;
  for (ByteReader entries(section); !entries.done();) {
    uint64_t size = entries.number(4);
    const size_t width = size == 0xffffffff ? 8 : 4;
    if (width == 8) size = entries.number(8);
    const size_t start = entries.position();
    if (entries.take(size).empty()) continue;
    ByteReader reader(section.substr(0, entries.position()), start);
    // ptxas puts the common entry before those that use it; their pointers to it are not to be relied on.
    if (static_cast<uint32_t>(reader.number(width)) == 0xffffffff) {
      reader.take(1);
      reader.text();
      unit = std::max<uint32_t>(reader.leb(), 1);
      continue;
    }
    reader.take(word);
    Frame& frame = frames.emplace_back(Frame{.size_place = reader.position(), .unit = unit});
    reader.take(word);
    read_steps(reader, frame);
  }
  return frames;
}

uint32_t store_step(std::string& section, const Frame& frame, const FrameStep& step, uint32_t distance) {
  const uint64_t most = (uint64_t{1} << (step.width == 0 ? 6 : 8 * step.width)) - 1;
  const uint64_t units = std::min<uint64_t>(distance / frame.unit, most);
  store_number(section, step.place, std::max<size_t>(step.width, 1),
               step.width == 0 ? advance_loc + units : units);
  return units * frame.unit;
}

}  // namespace warpsmith
