#include "core/syntax/tree.hpp"

#include <tree_sitter/api.h>

#include <algorithm>
#include <memory>
#include <string>

#include "core/base/cancellation.hpp"
#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/syntax/line_shapes.hpp"
#include "core/syntax/long_constructs.hpp"

extern "C" const TSLanguage* tree_sitter_nvsass();

namespace warpsmith {
namespace {

constexpr uint32_t part_size = 16384;

NodeKind kind_named(std::string_view wanted) {
  using enum NodeKind;
  static constexpr std::pair<std::string_view, NodeKind> kinds[] = {{"source_file", group},
                                                                    {"kernel", group},
                                                                    {"block", group},
                                                                    {"schedule_block", group},
                                                                    {"instruction", instruction},
                                                                    {"hex_line", hex_line},
                                                                    {"directive", directive},
                                                                    {"kernel_header", kernel_header},
                                                                    {"invalid_line", invalid_line},
                                                                    {"include", include},
                                                                    {"code_block", code_block},
                                                                    {"comment_block", comment_block},
                                                                    {"register_mapping", mapping},
                                                                    {"constant_mapping", mapping},
                                                                    {"register_binding", binding},
                                                                    {"constant_binding", binding},
                                                                    {"annotation", annotation},
                                                                    {"unary", unary},
                                                                    {"absolute", absolute},
                                                                    {"address", address},
                                                                    {"scaled", scaled},
                                                                    {"banner", banner},
                                                                    {"aside", aside},
                                                                    {"gap", gap},
                                                                    {"label", label},
                                                                    {"tag", tag},
                                                                    {"open_tag", tag},
                                                                    {"close_tag", tag},
                                                                    {"offset", offset},
                                                                    {"address_column", address_column},
                                                                    {"other_columns", other_columns},
                                                                    {"control", control},
                                                                    {"guard", guard},
                                                                    {"opcode", opcode},
                                                                    {"register", reg},
                                                                    {"predicate", reg},
                                                                    {"number", number},
                                                                    {"constant", constant},
                                                                    {"name", name},
                                                                    {"target", target},
                                                                    {"relocation", relocation},
                                                                    {"number_set", number_set},
                                                                    {"suffix", suffix},
                                                                    {"listed_note", listed_note},
                                                                    {"hex_word", hex_word},
                                                                    {"remark", remark},
                                                                    {"invalid", invalid},
                                                                    {"directive_name", directive_name},
                                                                    {"argument", argument},
                                                                    {"pool_keyword", argument},
                                                                    {"string", string},
                                                                    {"kernel_keyword", kernel_keyword},
                                                                    {"kernel_name", kernel_name},
                                                                    {"perl", perl},
                                                                    {"comment_text", comment_text},
                                                                    {"register_numbers", register_numbers},
                                                                    {"register_name", register_name},
                                                                    {"constant_name", constant_name},
                                                                    {"constant_text", constant_text},
                                                                    {"scale", scale},
                                                                    {",", comma},
                                                                    {";", semicolon},
                                                                    {"comment", comment},
                                                                    {"inline_perl", inline_perl}};
  for (const auto& [own, kind] : kinds) {
    if (own == wanted) return kind;
  }
  return punctuation;
}

std::vector<NodeKind> kinds_by_symbol() {
  const TSLanguage* language = tree_sitter_nvsass();
  std::vector<NodeKind> kinds;
  kinds.reserve(ts_language_symbol_count(language));
  for (uint32_t symbol = 0; symbol < ts_language_symbol_count(language); ++symbol) {
    kinds.push_back(kind_named(ts_language_symbol_name(language, static_cast<TSSymbol>(symbol))));
  }
  return kinds;
}

// Copies a tree out, in the order of the text.
class Flattener {
 public:
  Flattener(const TSTree* tree, Lines& out)
      : cursor_(ts_tree_cursor_new(ts_tree_root_node(tree))), out_(out) {}
  Flattener(const Flattener&) = delete;
  Flattener& operator=(const Flattener&) = delete;
  ~Flattener() { ts_tree_cursor_delete(&cursor_); }

  // With a stack of its own, because input can nest to any depth.
  void run() {
    std::vector<size_t> parents;
    while (true) {
      const size_t index = out_.nodes.size();
      const NodeKind kind = add_current();
      if ((kind <= NodeKind::scaled || kind == NodeKind::group) &&
          ts_tree_cursor_goto_first_child(&cursor_)) {
        parents.push_back(kind == NodeKind::group ? no_node : index);
        continue;
      }
      while (!ts_tree_cursor_goto_next_sibling(&cursor_)) {
        if (!ts_tree_cursor_goto_parent(&cursor_)) return;
        if (const size_t parent = parents.back(); parent != no_node) {
          out_.nodes[parent].descendants = static_cast<uint32_t>(out_.nodes.size() - parent - 1);
        }
        parents.pop_back();
      }
    }
  }

 private:
  static constexpr size_t no_node = SIZE_MAX;

  NodeKind add_current() {
    static const std::vector<NodeKind> kinds = kinds_by_symbol();
    const TSNode node = ts_tree_cursor_current_node(&cursor_);
    const TSSymbol symbol = ts_node_symbol(node);
    // Only a mapping that is never closed leaves an error node.
    const NodeKind kind = symbol < kinds.size() ? kinds[symbol] : NodeKind::invalid_line;
    if (kind == NodeKind::group) return kind;
    (kind >= NodeKind::comment ? out_.extras : out_.nodes)
        .push_back({kind, {ts_node_start_byte(node), ts_node_end_byte(node)}});
    return kind;
  }

  TSTreeCursor cursor_;
  Lines& out_;
};

TSParser* thread_parser() {
  thread_local const std::unique_ptr<TSParser, void (*)(TSParser*)> parser = [] {
    TSParser* fresh = ts_parser_new();
    ts_parser_set_language(fresh, tree_sitter_nvsass());
    return std::unique_ptr<TSParser, void (*)(TSParser*)>(fresh, ts_parser_delete);
  }();
  return parser.get();
}

// Hands the lexer its text in pieces, to count how often it goes over the same ones.
class MeteredText {
 public:
  explicit MeteredText(std::string_view text) : text_(text), allowance_(most_rereads * text.size() + spare) {}

  TSInput input() { return {this, read, TSInputEncodingUTF8}; }
  bool exhausted() const { return allowance_ == 0; }

 private:
  static constexpr size_t piece_size = 256, most_rereads = 8;
  // A part of lines that each open a bracket, as CuAssembler's do, is read again for each line.
  static constexpr size_t spare = size_t{8} << 20;

  static const char* read(void* self, uint32_t position, TSPoint /*point*/, uint32_t* size) {
    MeteredText& own = *static_cast<MeteredText*>(self);
    own.allowance_ -=
        current_stop_token().stop_requested() ? own.allowance_ : std::min(own.allowance_, piece_size);
    const std::string_view rest = own.text_.substr(std::min<size_t>(position, own.text_.size()));
    *size = own.exhausted() ? 0 : static_cast<uint32_t>(std::min(rest.size(), piece_size));
    return rest.data();
  }

  std::string_view text_;
  size_t allowance_;
};

// The text that was parsed may have one more line end than the part.
void move_to(Range part, std::vector<Node>& nodes) {
  for (Node& node : nodes) {
    node.range = {std::min(part.begin + node.range.begin, part.end),
                  std::min(part.begin + node.range.end, part.end)};
  }
}

}  // namespace

bool may_span_lines(std::string_view text) {
  for (const std::string_view opening : {"<CO", "<REGISTER", "[+"}) {
    if (text.find(opening) != std::string_view::npos) return true;
  }
  // Dashes are far commoner than brackets.
  for (size_t at = text.find(']', 1); at != std::string_view::npos; at = text.find(']', at + 1)) {
    if (text[at - 1] == '-') return true;
  }
  return false;
}

void parse_text(std::string_view text, Lines& out) {
  MeteredText metered(text);
  const std::unique_ptr<TSTree, void (*)(TSTree*)> tree(
      ts_parser_parse(thread_parser(), nullptr, metered.input()), ts_tree_delete);
  throw_if_cancelled();
  if (metered.exhausted())
    throw Error("this text has too many unclosed brackets, quotes or comments to be read");
  Flattener(tree.get(), out).run();
}

void parse_lines(std::string_view text, Range range, Macros macros,
                 const std::function<void(const Lines&)>& visit) {
  text = text.substr(0, range.end);
  const std::vector<Range> constructs =
      macros == Macros::present ? find_long_constructs(slice(text, range)) : std::vector<Range>();
  Lines lines;
  for (Range part{range.begin, range.begin}; part.end < range.end;) {
    part = {part.end, next_line_start(text, part.end + part_size)};
    // A construct is a part of its own, so that the lines around it are parsed by their shapes.
    const auto next = std::ranges::upper_bound(constructs, part.begin - range.begin, {}, &Range::end);
    const bool is_construct = next != constructs.end() && range.begin + next->begin == part.begin;
    if (next != constructs.end())
      part.end = is_construct ? range.begin + next->end : std::min(part.end, range.begin + next->begin);
    throw_if_cancelled();
    // The grammar ends every line with a line end, and its lexer takes a zero byte for the end of the text.
    std::string copy(slice(text, part));
    if (copy.back() != '\n') copy += '\n';
    if (copy.find('\0') != std::string::npos) std::ranges::replace(copy, '\0', '?');

    lines.nodes.clear();
    lines.extras.clear();
    if (is_construct || may_span_lines(copy)) {
      parse_text(copy, lines);
    } else {
      parse_by_shapes(std::move(copy), lines);
    }
    move_to(part, lines.nodes);
    move_to(part, lines.extras);
    visit(lines);
  }
}

Lines parse_line(std::string_view line) {
  Lines parsed;
  parse_lines(line, {0, static_cast<uint32_t>(line.size())}, Macros::expanded,
              [&](const Lines& lines) { parsed = lines; });
  return parsed;
}

}  // namespace warpsmith
