// What points into a kernel's code from outside: unwinding rules, line tables and other debug information.
//
// Line tables are written afresh from a source's `.loc`. The other tables keep their shape, and only the
// addresses in them change. Those are numbered within the kernel, and a source marks the instruction of each
// with `.anchor`.
#pragma once

#include <array>
#include <map>

#include "core/container/frames.hpp"
#include "core/container/line_table.hpp"

namespace warpsmith {

struct CubinIndex;
class ElfEditor;

struct LineSpan {
  RelocatedAddress start;
  LineSequence sequence;
};

// The lines of the author's source, and those of the PTX.
constexpr std::array<std::string_view, 2> line_sections = {".debug_line", ".nv_debug_line_sass"};
using LineRows = std::array<std::vector<LineRow>, line_sections.size()>;

struct DebugTables {
  std::vector<Frame> frames;
  std::array<std::vector<LineSpan>, line_sections.size()> lines;
  std::vector<RelocatedAddress> addresses;
  std::string obstacle;  // why the code cannot move
};

// One for each kernel.
std::vector<DebugTables> read_debug_tables(const CubinIndex& index);
LineRows read_lines(const CubinIndex& index, size_t kernel);
// From each anchor's number to its offset. Those at either end of the code are left out: they stay there.
std::map<uint32_t, uint32_t> read_anchors(const CubinIndex& index, size_t kernel);

class DebugWriter {
 public:
  DebugWriter(const CubinIndex& index, ElfEditor& editor) : index_(index), editor_(editor) {}

  // The editor must already have the kernel's new code and symbols.
  void update(size_t kernel, const std::map<uint32_t, uint32_t>& anchors, const LineRows& lines);
  void finish();

 private:
  struct Splice {
    const LineSequence* sequence;
    std::string program;
  };

  void move_address(const RelocatedAddress& address, uint32_t offset);
  void splice(size_t section, std::vector<Splice>& splices);

  const CubinIndex& index_;
  ElfEditor& editor_;
  std::array<std::vector<Splice>, line_sections.size()> splices_;
};

}  // namespace warpsmith
