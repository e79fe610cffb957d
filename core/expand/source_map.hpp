// The way from expanded text back to the files that the author edits.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/line_change.hpp"

namespace warpsmith {

struct SourceFile {
  std::string path;
  std::string text;
};

struct FileRange {
  uint32_t file = 0;  // index in SourceMap::files(); 0 is the top-level file
  Range range;

  friend bool operator==(FileRange, FileRange) = default;
};

struct SourceOrigin {
  FileRange location;
  // The line as Perl or a macro made it, if the author's line does not read the same. Lasts as long as the
  // map.
  std::string_view generated;
  // Whether replacing `location` has the same effect as replacing the expanded range, so that a fix carries
  // over.
  bool editable = false;
};

// A line that Perl made, and the line of a script that it most resembles.
struct TracedLine {
  Range range;        // in the script's output, without the blanks around it
  FileRange source;   // likewise trimmed
  bool same = false;  // both read the same
  bool only = false;  // and no other line comes from that source
};

class SourceMap {
 public:
  const std::vector<SourceFile>& files() const { return files_; }
  const std::string& text() const { return text_; }  // as expanded
  SourceOrigin origin(Range expanded) const;
  // Where origin() of a range that starts here begins, and quicker.
  FileRange place_of(uint32_t position) const {
    return origin_in_run(run_at(position), {position, position}).location;
  }
  // The places in the expanded text that come from this place of a file, in order.
  std::vector<uint32_t> expanded_offsets(uint32_t file, uint32_t offset) const;
  // From the first to the last of those, for all places in the range. It may reach further.
  Range expanded_span(FileRange place) const;

  // Where the range went, if it was copied once and in one piece, together with a character on each side.
  std::optional<uint32_t> only_copy_of(FileRange place) const;
  // Becomes the earlier map, but keeps its own files, of which one has changed in such a range.
  void take_over(const SourceMap& earlier, uint32_t file, LineChange change, LineChange expanded);

 private:
  friend class Rewriter;
  friend class Workspace;

  // The text up to the next run. It comes from a buffer, which is a file or a script's output.
  struct Run {
    uint32_t begin = 0;
    uint32_t buffer = 0;  // files come first
    Range source;
    bool copied = true;  // or else the whole of it stands for the whole of `source`
    bool macro = false;
  };
  struct Output {
    FileRange script;
    std::vector<TracedLine> lines;  // none for a value that is only part of a line
  };

  size_t run_at(uint32_t position) const;
  Range run_range(size_t index) const;
  SourceOrigin origin_in_run(size_t index, Range expanded) const;

  std::vector<SourceFile> files_;
  std::vector<Output> outputs_;
  std::vector<Run> runs_;
  std::string text_;
};

}  // namespace warpsmith
