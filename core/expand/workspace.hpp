// What the steps of an expansion share: the text so far with its map, and a way to report faults in it.
#pragma once

#include <string>
#include <string_view>

#include "core/expand/expand.hpp"

namespace warpsmith {

constexpr size_t max_include_depth = 32;
constexpr size_t max_includes = 10'000;
constexpr int max_code_depth = 16;
constexpr size_t max_register_names = 16'384;
// How much longer than the top-level file the text may become.
constexpr size_t max_growth = size_t{64} << 20;

// Thrown where the text or the register names outgrow their limit. Nothing more is expanded.
struct PastLimit {
  std::string_view code;
  FileRange location;
  std::string message;
};

class Workspace {
 public:
  Workspace(Expansion& expansion, SourceFile source);

  Expansion& expansion() { return expansion_; }
  const SourceMap& map() const { return expansion_.map; }
  std::string_view text() const { return expansion_.text(); }

  // Each returns the buffer's number. All files come before any output.
  uint32_t add_file(SourceFile file);
  uint32_t add_output(FileRange script, std::vector<TracedLine> lines);
  // Overwrites the range with blanks, apart from its line ends.
  void blank(Range range);

  // The reference lasts until the next report.
  Diagnostic& report(Severity severity, std::string_view code, FileRange location, std::string message);
  // At a range of text().
  Diagnostic& report(Severity severity, std::string_view code, Range range, std::string message);
  // Reports an error that costs part of the text.
  void give_up(std::string_view code, FileRange location, std::string message);

 private:
  Expansion& expansion_;
  Diagnostic unreported_;
};

// Makes a new text out of the present one, whose ranges and views stay valid until finish().
class Rewriter {
 public:
  explicit Rewriter(Workspace& workspace) : map_(workspace.expansion().map) {}

  uint32_t size() const { return static_cast<uint32_t>(text_.size()); }
  // Copies what lies before the range and passes over the range itself. Ranges come in order.
  void remove(Range range);
  // Appends a range of the present text.
  void copy(Range range, bool macro = false);
  // Appends a text that stands for a range of the present one.
  void substitute(Range range, std::string_view text, bool macro = false);
  // Appends a range of a buffer, whose whole text is given.
  void insert(uint32_t buffer, std::string_view text, Range range);
  // Copies the rest, and makes the new text the present one.
  void finish();

 private:
  void append(SourceMap::Run run, std::string_view text);

  SourceMap& map_;
  std::string text_;
  std::vector<SourceMap::Run> runs_;
  uint32_t position_ = 0;
};

}  // namespace warpsmith
