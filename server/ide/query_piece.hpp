// A document as pieces, each of which is analysed, and remembered, by itself.
//
// As a rule each kernel is a piece, so an edit costs at most as much as its kernel. A source whose macros
// reach across kernels, or a fragment that one includes, is a single piece.
#pragma once

#include <functional>

#include "core/expand/names.hpp"
#include "core/pipeline/build.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide {

struct Plan {
  DocumentPtr root;                    // what is built: the document, or the one that includes it
  Setup setup;                         // of the root
  std::optional<std::string> foreign;  // why the text is not SASS; it then has no pieces
  bool whole = false;
  std::vector<FileContext> contexts;         // by piece
  std::vector<std::shared_ptr<Memo>> memos;  // by piece
};
std::shared_ptr<const Plan> plan_for(const Query& query);

// A piece, built. It does not know where in its document it stands, so it outlasts edits elsewhere.
struct BuiltPiece {
  std::shared_ptr<const std::string> buffer;  // of a piece with no macros
  Expanded expanded;                          // of any other piece; a piece has no `files`
  std::string_view text;                      // what the kernels' ranges lie in
  Build build;                                // a piece's lines count from 1
  bool partial = false;                       // made in a hurry, from less than all of the kernel
  std::unique_ptr<Memo> memo = std::make_unique<Memo>();

  bool is_whole() const { return !expanded.files.empty(); }
};

// A built piece, and the way between its text and the author's.
class PieceView {
 public:
  PieceView(std::shared_ptr<const BuiltPiece> result, DocumentPtr document, uint32_t begin);

  const BuiltPiece& built() const { return *built_; }
  const DocumentPtr& document() const { return document_; }
  std::string_view text() const { return built_->text; }
  // Null if it has no macros.
  const Expansion* expansion() const;
  // The number that findings and the expansion know the document by.
  uint32_t own_file() const { return own_file_; }
  // What its mapping blocks define.
  const std::vector<MappedName>& names() const;
  // The one at this offset of the document, without its uses.
  std::optional<MappedName> name_at(uint32_t offset) const;
  // That one among names().
  const MappedName& with_uses(const MappedName& name) const;
  // Without pieces that hold only a header.
  std::vector<const BuiltKernel*> kernels() const;

  // The piece that holds this offset of text(). Null if there are none.
  const BuiltKernel* kernel_at(uint32_t offset) const;

  Site site(FileRange place) const;
  // Of a range of text().
  SourceOrigin origin(Range range) const;
  Site site(Range range) const { return site(origin(range).location); }
  // Of a range of text() that the document spells out, relative to the piece. Empty for any other.
  std::optional<Range> own_range(Range range) const;
  // Where this offset of the document went in text(): nowhere if it is a comment or Perl.
  std::optional<uint32_t> built_offset(uint32_t offset) const;

 private:
  std::shared_ptr<const BuiltPiece> built_;
  DocumentPtr document_;
  uint32_t begin_;
  uint32_t own_file_ = 0;
};

// Refers to its Query.
class QueryPiece {
 public:
  QueryPiece(const Query& query, std::shared_ptr<const Plan> plan, size_t index)
      : query_(&query), plan_(std::move(plan)), index_(index) {}

  const Query& query() const { return *query_; }
  const Plan& plan() const { return *plan_; }
  const FileContext& context() const { return plan_->contexts[index_]; }
  Range range() const;
  uint32_t first_line() const { return plan_->whole ? 0 : stored().first_line; }
  uint32_t line_ends() const;
  bool has_macros() const { return plan_->whole || stored().content->macros != Macros::none; }
  // As the author wrote it.
  std::string text() const { return query_->document->text(range()); }

  // What `make` gives, which must hold no place but those relative to range() and first_line().
  template <class T>
  std::shared_ptr<const T> cached(T (*make)(const QueryPiece&)) const {
    query_->throw_if_cancelled();
    return memo().get(make, *this);
  }
  Memo& memo() const { return *plan_->memos[index_]; }
  // It outlasts the edits that keep Document::declarations_version().
  Memo& lasting_memo() const;

  // Builds the piece, unless it is among the few that are held in memory.
  PieceView view() const;
  // The same, if that takes no Perl and no waiting for a long analysis. Otherwise a partial built piece.
  PieceView interactive_view(uint32_t offset) const;
  // The whole document as one built piece, which is remembered only if it is this piece.
  PieceView view_of_all() const;

 private:
  static BuiltPiece build(const QueryPiece& piece);
  const StoredPiece& stored() const { return query_->document->stored_pieces()[index_]; }
  const std::shared_ptr<SourceHistory>& history() const;
  void hold(const BuiltPiece& built) const;

  const Query* query_;
  std::shared_ptr<const Plan> plan_;
  size_t index_;
};

// A span that has every instruction whose text touches that range of the built text, and few others.
InstructionSpan instructions_near(const Kernel& kernel, Range range);

// A top-level document as one built piece, which is not remembered. It need not be open.
PieceView view_of_source(const Snapshot& snapshot, const DocumentPtr& root);

// Those that `range` touches, in order.
std::vector<QueryPiece> pieces_in(const Query& query, Range range);
// The start of `range`, up to that many lines.
Range first_lines(const Document& document, Range range, uint32_t lines);
std::vector<QueryPiece> all_pieces(const Query& query);
std::optional<QueryPiece> piece_at(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
