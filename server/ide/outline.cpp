#include "server/ide/outline.hpp"

#include <cctype>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/foreign.hpp"
#include "core/syntax/tokens.hpp"
#include "server/ide/language.hpp"
#include "server/ide/memory.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

struct Structure {
  std::vector<OutlineItem> items;
  std::vector<Fold> folds;
};

class StructureReader {
 public:
  explicit StructureReader(std::string_view text) : text_(text), lines_(text) {}

  Structure read() && {
    std::string_view previous;
    for (const Token& token : tokenize(text_)) {
      const std::string_view word = slice(text_, token.range);
      if (token.kind == TokenKind::kernel_name) start_kernel(token.range);
      if (token.kind == TokenKind::label) start_label(token.range);
      if (token.kind == TokenKind::argument && previous == ".param") add(SymbolKind::parameter, token.range);
      if (token.kind == TokenKind::register_name) add(SymbolKind::reg, token.range);
      if (token.kind == TokenKind::constant_name) add(SymbolKind::constant, token.range);
      if (token.kind == TokenKind::tag) on_tag(word, lines_.line_of(token.range.begin));
      if (token.kind == TokenKind::comment) on_comment(token.range);
      if (token.kind == TokenKind::perl && word.starts_with('['))
        add_fold(lines_.line_of(token.range.begin), last_line(token.range));
      if (token.kind == TokenKind::mnemonic || token.kind == TokenKind::hex_word ||
          token.kind == TokenKind::tag)
        extend(token.range);
      previous = word;
    }
    add_block_folds(result_.items);
    std::erase_if(result_.folds, [](const Fold& fold) { return fold.first_line >= fold.last_line; });
    std::ranges::stable_sort(result_.folds, {}, &Fold::first_line);
    return std::move(result_);
  }

 private:
  std::vector<OutlineItem>& siblings() { return in_kernel_ ? result_.items.back().children : result_.items; }
  uint32_t last_line(Range range) const { return lines_.line_of(std::max(range.begin + 1, range.end) - 1); }

  void add(SymbolKind kind, Range name) {
    const std::string_view word = slice(text_, name);
    const Range line = line_around(text_, name.begin);
    siblings().push_back({kind == SymbolKind::kernel ? demangle(word) : std::string(word), kind, line, name});
    extend(name);
  }

  void start_kernel(Range name) {
    // nvdisasm names a kernel more than once.
    if (in_kernel_ && slice(text_, result_.items.back().name_range) == slice(text_, name)) return;
    in_kernel_ = false;
    label_.reset();
    add(SymbolKind::kernel, name);
    in_kernel_ = true;
  }

  void start_label(Range name) {
    label_.reset();
    add(SymbolKind::label, name);
    label_ = siblings().size() - 1;
  }

  // The open kernel and label reach to the end of this line.
  void extend(Range range) {
    if (range.end <= extent_) return;
    extent_ = line_around(text_, range.begin).end;
    if (in_kernel_) result_.items.back().range.end = extent_;
    if (label_) siblings()[*label_].range.end = extent_;
  }

  void add_fold(uint32_t first, uint32_t last) { result_.folds.push_back({first, last}); }

  void on_tag(std::string_view tag, uint32_t line) {
    if (tag.starts_with("</") && !open_tags_.empty()) {
      add_fold(open_tags_.back(), std::max(line, 1U) - 1);
      open_tags_.pop_back();
    } else if (tag.starts_with('<') && !tag.starts_with("</") && !tag.starts_with("<INCLUDE")) {
      open_tags_.push_back(line);
    }
  }

  void on_comment(Range range) {
    constexpr std::string_view heading = "# Kernel:";
    if (const std::string_view comment = slice(text_, range); !in_kernel_ && comment.starts_with(heading)) {
      const std::string_view name = trim(comment.substr(heading.size()));
      if (!name.empty())
        return start_kernel({static_cast<uint32_t>(name.begin() - text_.begin()),
                             static_cast<uint32_t>(name.end() - text_.begin())});
    }
    const uint32_t line = lines_.line_of(range.begin);
    if (text_.find_first_not_of(" \t", lines_.line_start(line)) < range.begin) return;
    std::vector<Fold>& folds = result_.folds;
    if (folds.empty() || !folds.back().comment || folds.back().last_line + 1 < line)
      folds.push_back({line, line, true});
    folds.back().last_line = last_line(range);
  }

  void add_block_folds(const std::vector<OutlineItem>& items) {
    for (const OutlineItem& item : items) {
      add_fold(lines_.line_of(item.range.begin), lines_.line_of(item.range.end));
      add_block_folds(item.children);
    }
  }

  std::string_view text_;
  LineIndex lines_;
  Structure result_;
  bool in_kernel_ = false;
  std::optional<size_t> label_;  // among the siblings
  uint32_t extent_ = 0;
  std::vector<uint32_t> open_tags_;  // their lines
};

Structure structure_of(const PieceContent& content) { return StructureReader(content.text).read(); }

Structure whole_structure_of(const QueryPiece& piece) {
  const std::string text = piece.text();
  return StructureReader(text).read();
}

// Calls `visit(structure, offset, line)` for each part of the document, with where it starts.
template <class Visit>
void for_each_structure(const Query& query, Visit visit) {
  const std::shared_ptr<const Plan> plan = plan_for(query);
  if (plan->foreign) return;
  const Document& document = *query.document;
  const auto is_entangled = [&](const StoredPiece& stored) {
    return stored.content->pasted ||
           document.parsable_lines({stored.begin(), stored.begin()}).begin < stored.begin();
  };
  if (plan->whole && std::ranges::any_of(document.stored_pieces(), is_entangled))
    return visit(*QueryPiece(query, plan, 0).cached(whole_structure_of), 0, 0);
  for (const StoredPiece& stored : document.stored_pieces())
    visit(*stored.content->text_memo->get(structure_of, *stored.content), stored.begin(), stored.first_line);
}

void shift(std::vector<OutlineItem>& items, uint32_t offset) {
  for (OutlineItem& item : items) {
    item.range = {item.range.begin + offset, item.range.end + offset};
    item.name_range = {item.name_range.begin + offset, item.name_range.end + offset};
    shift(item.children, offset);
  }
}

bool matches(std::string_view name, std::string_view pattern) {
  for (const unsigned char c : name) {
    if (!pattern.empty() && std::tolower(c) == std::tolower(static_cast<unsigned char>(pattern[0])))
      pattern.remove_prefix(1);
  }
  return pattern.empty();
}

// Their sites have no document yet.
void add_matches(std::vector<WorkspaceSymbol>& out, const std::vector<OutlineItem>& items,
                 std::string_view pattern, const std::string& container = {}) {
  for (const OutlineItem& item : items) {
    if (matches(item.name, pattern))
      out.push_back({item.name, item.kind, container, {nullptr, item.name_range}});
    add_matches(out, item.children, pattern, item.name);
  }
}

void place_in(std::vector<WorkspaceSymbol>& symbols, size_t first, const DocumentPtr& document) {
  if (!document) symbols.resize(first);
  for (size_t i = first; i < symbols.size(); ++i) symbols[i].site.document = document;
}

// Null for a file that cannot be read, which a search passes over.
DocumentPtr try_to_load(const Snapshot& snapshot, const std::string& path) {
  try {
    return load_document(snapshot, path);
  } catch (const Error&) {
    return nullptr;
  }
}

std::vector<OutlineItem> outline_of_file(const Snapshot& snapshot, const std::string& path) {
  const DocumentPtr document = try_to_load(snapshot, path);
  const std::string text = document ? document->text() : "";
  return foreign_text(text) ? std::vector<OutlineItem>() : StructureReader(text).read().items;
}

}  // namespace

std::vector<OutlineItem> outline(const Query& query) {
  std::vector<OutlineItem> items;
  for_each_structure(query, [&](const Structure& structure, uint32_t offset, uint32_t /*line*/) {
    std::vector<OutlineItem> own = structure.items;
    shift(own, offset);
    std::ranges::move(own, std::back_inserter(items));
  });
  return items;
}

std::vector<WorkspaceSymbol> flat_outline(const Query& query) {
  std::vector<WorkspaceSymbol> symbols;
  add_matches(symbols, language_of(query).outline(query), "");
  place_in(symbols, 0, query.document);
  return symbols;
}

std::vector<WorkspaceSymbol> workspace_symbols(const Query& query, std::string_view pattern) {
  const Snapshot& snapshot = query.snapshot;
  std::vector<WorkspaceSymbol> symbols;
  for (const auto& [uri, open] : snapshot.documents) {
    const size_t first = symbols.size();
    const Query own{snapshot, open.document, query.stop};
    add_matches(symbols, language_of(own).outline(own), pattern);
    place_in(symbols, first, open.document);
  }
  for (const std::string& path : closed_sources(query)) {
    query.throw_if_cancelled();
    const size_t first = symbols.size();
    if (first >= max_workspace_symbols) break;
    add_matches(symbols, snapshot.memory->outlines.get(path, [&] { return outline_of_file(snapshot, path); }),
                pattern);
    if (symbols.size() > first) place_in(symbols, first, try_to_load(snapshot, path));
  }
  std::ranges::stable_partition(
      symbols, [](const WorkspaceSymbol& symbol) { return symbol.kind == SymbolKind::kernel; });
  symbols.resize(std::min(symbols.size(), max_workspace_symbols));
  return symbols;
}

std::vector<Fold> folds(const Query& query) {
  std::vector<Fold> found;
  for_each_structure(query, [&](const Structure& structure, uint32_t /*offset*/, uint32_t line) {
    for (const Fold& fold : structure.folds)
      found.push_back({line + fold.first_line, line + fold.last_line, fold.comment});
  });
  return found;
}

}  // namespace warpsmith::ide
