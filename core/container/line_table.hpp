// DWARF line tables as ptxas writes them: one sequence of rows for each function, with its own opcode for
// inlining.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct SourcePosition {
  std::string file;  // a short name, unique in its table
  uint32_t line = 0;
  uint32_t callee = 0;  // at a call that was inlined: where the function's name lies in `.debug_str`

  friend bool operator==(const SourcePosition&, const SourcePosition&) = default;
};

// Where the code from `offset` up to the next row comes from: the line itself, then each call that it was
// inlined at.
struct LineRow {
  uint32_t offset = 0;
  std::vector<SourcePosition> positions;

  friend bool operator==(const LineRow&, const LineRow&) = default;
};

constexpr size_t max_inline_depth = 64;

struct LineUnit {
  size_t start = 0;  // of its length field in the section
  uint8_t address_unit = 1;
  int8_t line_base = 0;
  uint8_t line_range = 1;
  uint8_t opcode_base = 1;
  std::string_view argument_counts;
  std::vector<std::string> names;  // of files 1 and on
  std::vector<std::string> paths;
};

struct LineSequence {
  std::shared_ptr<const LineUnit> unit;
  size_t address = 0;  // the place in the section of its first address, which a relocation fills in
  size_t begin = 0;    // of the opcodes after that
  size_t end = 0;
};

std::vector<LineSequence> read_line_sequences(std::string_view section);
// Appends the last row at each offset, unless it repeats the one before. The sequence starts at offset
// `start`.
void read_line_rows(std::string_view section, const LineSequence& sequence, uint32_t start,
                    std::vector<LineRow>& rows);
// The opcodes for the rows that lie in [start, end), whose files the unit has, and the end of the sequence.
std::string line_program(const LineUnit& unit, std::span<const LineRow> rows, uint32_t start, uint32_t end);

}  // namespace warpsmith
