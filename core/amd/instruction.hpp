// One instruction, as far as the checks need it: its kind and its registers, but not its constants.
#pragma once

#include <optional>

#include "core/amd/expression.hpp"
#include "core/amd/opcode.hpp"
#include "core/base/range.hpp"

namespace warpsmith::amd {

// `unknown` is that of an operand whose number cannot be worked out.
enum class File : uint8_t { unknown, vector, accumulator, scalar, hardware };

// The span [begin, end) of a file, in halves of a register, since a load can fill one alone.
struct Registers {
  File file = File::unknown;
  uint16_t begin = 0;
  uint16_t end = 0;

  static constexpr Registers whole(File file, int first, int count) {
    return {file, static_cast<uint16_t>(2 * first), static_cast<uint16_t>(2 * (first + count))};
  }
  int first() const { return begin / 2; }
  int last() const { return (end - 1) / 2; }
  bool overlaps(Registers other) const {
    return file == other.file && begin < other.end && other.begin < end;
  }
  bool holds(Registers other) const { return file == other.file && begin <= other.begin && other.end <= end; }
  friend bool operator==(Registers, Registers) = default;
};

// The scalar registers with names follow any that can have a number.
constexpr int first_named_sgpr = 2048;
constexpr Registers vcc = Registers::whole(File::scalar, first_named_sgpr, 2);
constexpr Registers exec = Registers::whole(File::scalar, first_named_sgpr + 2, 2);
constexpr Registers m0 = Registers::whole(File::scalar, first_named_sgpr + 4, 1);

std::string to_string(Registers registers);

struct Access {
  Registers registers;
  Range range;          // empty if the instruction does not name them
  uint8_t operand = 0;  // its position
  bool reads = true;
  bool writes = false;
  bool is_mask = false;      // it is read as a bit for each lane, not as a number
  bool is_shuffled = false;  // DPP takes it from another lane
};

// For each counter, how many operations may stay pending.
struct Waits {
  static constexpr uint8_t none = 255;
  std::array<uint8_t, counter_count> counts{none, none, none, none, none, none, none};

  uint8_t& operator[](Counter counter) { return counts[static_cast<size_t>(counter)]; }
  uint8_t operator[](Counter counter) const { return counts[static_cast<size_t>(counter)]; }
  static Waits for_all() { return {{}}; }
  bool empty() const { return counts == Waits().counts; }
  void include(const Waits& other);
};

// The instructions that wait so, in the chip's spelling.
std::vector<std::string> wait_instructions(const Chip& chip, const Waits& waits);

struct Instruction {
  Range range;
  Range mnemonic;
  Opcode opcode;  // with the traits that its operands add
  std::vector<Access> accesses;
  Waits waits;
  int wait_states = 1;
  bool is_exact = true;         // false if a register or a count could not be worked out
  std::string_view target;      // the label of a branch, or of the address that it computes
  std::optional<int> distance;  // of a branch to a number, in words after itself
  std::optional<uint64_t> address;

  template <class... More>
  bool is(Trait trait, More... or_else) const {
    return opcode.traits.has(trait, or_else...);
  }
  // With an unknown file if it has none.
  Registers result() const;
};

// Fills in what follows from the operands. They are a part of `text`, in which the ranges then lie.
void read_operands(Instruction& instruction, std::string_view operands, std::string_view text,
                   const Chip& chip, const Symbols& symbols);

}  // namespace warpsmith::amd
