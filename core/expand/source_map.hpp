// The way from expanded text back to the files that the author edits. Immutable, so threads may share it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text/range.hpp"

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

class SourceMap {
 public:
  const std::vector<SourceFile>& files() const { return files_; }
  const std::string& text() const { return text_; }  // as expanded
  // Of a range of the expanded text. What Perl made is traced to the line of the script that it most
  // resembles.
  SourceOrigin origin(Range expanded) const;
  // The places in the expanded text that come from this place of a file, in order.
  std::vector<uint32_t> expanded_offsets(uint32_t file, uint32_t offset) const;

  // A run of text, up to the next piece. It comes from a buffer: a file, or the value of a Perl snippet.
  struct Piece {
    enum class Kind : uint8_t { copied, substituted, macro };

    uint32_t begin = 0;
    uint32_t buffer = 0;  // files come first, then outputs
    Range source;
    Kind kind = Kind::copied;
  };
  struct OutputLine {
    uint32_t begin = 0;  // of its first non-blank
    FileRange source;    // the trimmed line of the script
    bool same = false;   // both read the same
    bool only = false;   // no other line comes from that source
  };
  struct Output {
    std::string text;
    std::vector<OutputLine> lines;
  };

 private:
  friend class Expander;

  std::vector<SourceFile> files_;
  std::vector<Output> outputs_;
  std::vector<Piece> pieces_;
  std::string text_;
};

}  // namespace warpsmith
