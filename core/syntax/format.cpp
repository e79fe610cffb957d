#include "core/syntax/format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/line_index.hpp"
#include "core/syntax/characters.hpp"
#include "core/syntax/foreign.hpp"
#include "core/syntax/markdown.hpp"
#include "core/syntax/pieces.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {
namespace {

// The layout of `extract`: mnemonics stand in one column, and a guard reaches back from it.
constexpr uint32_t control_width = 10;
constexpr uint32_t guard_width = 7;

// The blanks between a control code and the guard or opcode that follows.
uint32_t blanks_before(const Node& next) {
  return next.kind == NodeKind::guard ? guard_width - std::min(next.range.size() + 1, guard_width - 1)
                                      : guard_width;
}

class Formatter {
 public:
  explicit Formatter(std::string_view text) : text_(text) {}

  std::vector<TextEdit> run() {
    parse_lines(text_, {0, static_cast<uint32_t>(text_.size())}, Macros::present, [this](const Lines& lines) {
      auto extra = lines.extras.begin();
      for (const Node& node : lines.top()) {
        bool holds_perl = false;
        for (; extra != lines.extras.end() && extra->range.begin < node.range.end; ++extra) {
          holds_perl = holds_perl || (extra->kind == NodeKind::inline_perl &&
                                      extra->range.end >= line_around(text_, node.range.begin).begin);
        }
        if (!holds_perl && is_valid(node)) format(node);
      }
    });
    return std::move(edits_);
  }

 private:
  static bool is_valid(const Node& node) {
    return std::none_of(&node, &node + 1 + node.descendants, [](const Node& part) {
      return part.kind == NodeKind::invalid || part.kind == NodeKind::offset ||
             part.kind == NodeKind::address_column || part.kind == NodeKind::hex_word;
    });
  }

  // Leaves a gap alone that holds more than blanks, such as a comment.
  void set_gap(Range gap, std::string_view wanted) {
    const std::string_view present = slice(text_, gap);
    if (present != wanted && present.find_first_not_of(" \t") == std::string_view::npos) {
      edits_.push_back({gap, std::string(wanted)});
    }
  }
  void indent(const Node& node, std::string_view wanted) {
    uint32_t begin = node.range.begin;
    while (begin > 0 && (text_[begin - 1] == ' ' || text_[begin - 1] == '\t')) --begin;
    if (begin == 0 || text_[begin - 1] == '\n') set_gap({begin, node.range.begin}, wanted);
  }
  void trim_line(uint32_t position) {
    const uint32_t end = line_around(text_, position).end;
    uint32_t begin = end;
    while (begin > position && (text_[begin - 1] == ' ' || text_[begin - 1] == '\t')) --begin;
    set_gap({begin, end}, "");
  }

  // Authors line up their comments, so what the line has gained comes out of the blanks before its comment.
  void keep_comment_column(uint32_t code_end, size_t first_edit) {
    const Range line = line_around(text_, code_end);
    const size_t blanks = slice(text_, {code_end, line.end}).find_first_not_of(' ');
    if (blanks == 0 || blanks == std::string_view::npos ||
        slice(text_, line).find('\t') != std::string_view::npos)
      return;
    auto wanted = static_cast<int64_t>(blanks);
    for (size_t i = first_edit; i < edits_.size(); ++i) {
      wanted += int64_t{edits_[i].range.size()} - static_cast<int64_t>(edits_[i].text.size());
    }
    set_gap({code_end, code_end + static_cast<uint32_t>(blanks)},
            std::string(std::max<int64_t>(wanted, 1), ' '));
  }

  void format(const Node& node) {
    if (node.kind == NodeKind::label) return indent(node, "");
    if (node.kind != NodeKind::instruction && node.kind != NodeKind::directive &&
        node.kind != NodeKind::kernel_header) {
      return;
    }
    const size_t first_edit = edits_.size();
    Nodes parts = node.children();
    const bool bare = node.kind == NodeKind::instruction && parts.front().kind != NodeKind::control;
    const auto ends = [](const Node& part) { return part.kind == NodeKind::semicolon; };
    // Words with no control code and no `;` may as well be prose.
    if (bare && std::none_of(&node, &node + 1 + node.descendants, ends)) return;
    indent(node, std::string(bare ? control_width + blanks_before(parts.front()) : 0, ' '));
    const Node* previous = &parts.take();
    for (const Node& part : parts) {
      if (part.kind == NodeKind::remark) break;
      set_gap({previous->range.end, part.range.begin}, gap_between(*previous, part));
      previous = &part;
    }
    keep_comment_column(previous->range.end, first_edit);
    trim_line(previous->range.end);
  }

  std::string gap_between(const Node& first, const Node& second) const {
    if (first.kind == NodeKind::control) return fmt::format("{:{}}", "", blanks_before(second));
    if (second.kind == NodeKind::comma || second.kind == NodeKind::semicolon) {
      // nvdisasm, and so `extract`, spells the special floats with a blank after them.
      const std::string_view spelling = slice(text_, {first.range.begin, second.range.begin});
      return spelling.ends_with("INF ") || spelling.ends_with("NAN ") || spelling == "-0.0 " ? " " : "";
    }
    // Words that touch may be one word to a macro, and those that do not must not become one.
    const bool touch = first.range.end == second.range.begin;
    return touch && first.kind != NodeKind::comma && first.kind != NodeKind::semicolon ? "" : " ";
  }

  std::string_view text_;
  std::vector<TextEdit> edits_;
};

}  // namespace

std::vector<TextEdit> format_edits(std::string_view text) {
  if (text.empty() || foreign_text(text) || has_fences(text)) return {};
  const FileContext context = file_contexts(cut_pieces(as_shown(text) + '\n'))[0];
  return context.listing ? std::vector<TextEdit>{} : format_line_edits(text);
}

std::vector<TextEdit> format_line_edits(std::string_view lines) { return Formatter(lines).run(); }

}  // namespace warpsmith
