// One version of a file's text. Immutable, so threads may share it.
//
// The text is held as pieces, one for each kernel. An edit makes a new Document that shares the pieces it
// did not touch, along with whatever has been worked out about them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/line_index.hpp"
#include "core/pipeline/build.hpp"
#include "core/syntax/pieces.hpp"
#include "server/ide/memo.hpp"

namespace warpsmith::ide {

enum class Encoding { utf8, utf16 };

// From 0; the column counts code units of an Encoding.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;
};

// The paths that the text includes, as it writes them.
std::vector<std::string> find_included_names(std::string_view text);

// How far a text's macros reach. Mappings and expressions end with their kernel; Perl, includes and comment
// blocks do not.
enum class Macros { none, kernel, file };

// From this many lines on, it pays to keep what an edit of a piece leaves alone.
constexpr uint32_t long_piece_lines = 1000;

struct PieceContent {
  std::shared_ptr<const std::string> buffer;  // keeps `text` alive
  std::string_view text;
  LineIndex lines;
  // Where UTF-16 falls a unit behind UTF-8: once in a character of two bytes, twice in a longer one.
  std::vector<uint32_t> surplus_bytes;
  Macros macros = Macros::none;
  bool pasted = false;  // it has Markdown, colours or odd spaces
  std::vector<std::string> included_names;
  std::unique_ptr<PieceMemo> memo = std::make_unique<PieceMemo>();
  std::unique_ptr<Memo> text_memo = std::make_unique<Memo>();  // for what depends on nothing else
  std::shared_ptr<SourceHistory> history;  // of a piece that is long or has macros; all its versions share it
};

// Its range lies in the document.
struct StoredPiece : Piece {
  std::shared_ptr<const PieceContent> content;
  uint32_t first_line = 0;

  uint32_t begin() const { return range.begin; }
  std::string_view text() const { return content->text; }
};

class Document {
 public:
  static constexpr int on_disk = -1;  // the version of a file that is not open

  Document(std::string uri, int version, std::string text);
  // Throws Error if the text would grow past max_source_size.
  Document edited(int version, Range range, std::string_view replacement) const;

  const std::string& uri() const { return uri_; }
  const std::string& path() const { return path_; }  // empty if it is no file
  int version() const { return version_; }
  uint32_t size() const { return pieces_.back().range.end; }
  uint32_t line_count() const { return pieces_.back().first_line + pieces_.back().line_ends + 1; }
  // Where the latest edit began.
  std::optional<uint32_t> last_edit() const { return last_edit_; }
  // It stays the same through an edit of nothing but instructions and comments in a long piece.
  uint64_t declarations_version() const { return declarations_version_; }

  // Never empty.
  const std::vector<StoredPiece>& stored_pieces() const { return pieces_; }
  size_t piece_index(uint32_t offset) const;
  std::vector<FileContext> contexts() const;
  // Whether a macro in one piece may affect another.
  bool has_shared_macros() const;
  // For when the pieces cannot be built one by one. All versions share it.
  const std::shared_ptr<SourceHistory>& whole_history() const { return whole_history_; }
  std::vector<std::string> included_names() const;

  std::string text(Range range) const;
  std::string text() const { return text({0, size()}); }
  // The lines that `range` touches, and more where they cut Perl, a comment block or a mapping.
  Range parsable_lines(Range range) const;
  // The line that holds `offset`, without its line end.
  Range line_range(uint32_t offset) const;
  uint32_t line_of(uint32_t offset) const;

  // A position past the end of its line, or of the text, means that end.
  uint32_t offset(Position position, Encoding encoding = Encoding::utf8) const;
  Position position(uint32_t offset, Encoding encoding) const;

 private:
  void replace_pieces(size_t first, size_t end, std::string text);
  bool edit_within(size_t index, Range range, std::string_view replacement);
  void number_pieces();

  std::string uri_;
  std::string path_;
  int version_;
  std::optional<uint32_t> last_edit_;
  uint64_t declarations_version_ = 0;
  std::vector<Range> long_constructs_;
  std::vector<StoredPiece> pieces_;
  std::shared_ptr<SourceHistory> whole_history_;
};

// The last component of its path, or of its URI.
std::string file_name(const Document& document);

using DocumentPtr = std::shared_ptr<const Document>;

// A range of some document.
struct Site {
  DocumentPtr document;
  Range range;

  uint32_t line() const { return document->line_of(range.begin); }
  friend bool operator==(const Site&, const Site&) = default;
};

struct SiteEdit {
  Site site;
  std::string text;
};

}  // namespace warpsmith::ide
