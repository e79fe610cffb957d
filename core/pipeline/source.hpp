// A source or a listing, expanded and cut into kernels, and the way back to the author's files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/line_index.hpp"
#include "core/expand/expand.hpp"
#include "core/pipeline/build_kernel.hpp"

namespace warpsmith {

// A diagnostic whose ranges lie in the author's files, which are numbered as in Source::files().
struct Finding {
  Diagnostic diagnostic;  // its fixes edit `file`
  uint32_t file = 0;
  std::vector<uint32_t> note_files;  // one for each note
  std::string generated;             // the line as Perl or a macro made it, if that reads differently
  uint32_t repeats = 0;              // how many more of this code come from the same place
  std::vector<Fix>
      indirect_fixes;  // those that edit another file or Perl's output; they lie in Source::text()
};

bool has_errors(const std::vector<Finding>& findings);

// Immutable. It stays where it is, because what is built from it refers to its text.
class Source {
 public:
  // Text that is not SASS gives one finding and no pieces. Another version of the source only saves time.
  Source(SourceFile file, const ExpandOptions& options, const Source* earlier = nullptr);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // The top-level file, then its includes.
  const std::vector<SourceFile>& files() const { return expansion_ ? expansion_->map.files() : unexpanded_; }
  // As expanded: what kernels' ranges lie in.
  std::string_view text() const { return expansion_ ? expansion_->text() : unexpanded_[0].text; }
  uint32_t line_ends() const { return line_ends_; }
  // Null if the text needed no expansion.
  const Expansion* expansion() const { return expansion_ ? &*expansion_ : nullptr; }
  const std::vector<PieceText>& pieces() const { return pieces_; }
  // The first architecture that the text names, as binding or as a default.
  std::optional<Arch> stated_arch() const;

  // What it was expanded with, apart from the way to read files.
  const ExpandOptions& expand_options() const { return options_; }

  SourceOrigin origin(Range range) const;
  // Maps diagnostics back, drops the fixes that do not carry over, and folds repeats.
  std::vector<Finding> locate(Diagnostics diagnostics) const;
  // The faults of the text as a whole, and of its expansion.
  const std::vector<Finding>& findings() const { return findings_; }

 private:
  void cut(const Source* earlier);

  ExpandOptions options_;
  std::vector<SourceFile> unexpanded_;
  std::optional<Expansion> expansion_;
  std::vector<LineIndex> file_lines_;
  std::vector<PieceText> pieces_;
  std::vector<Piece> cuts_;
  uint32_t line_ends_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace warpsmith
