#include "core/syntax/recognise.hpp"

#include <algorithm>
#include <array>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/isa/reference.hpp"
#include "core/program/directives.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {
namespace {

constexpr std::array own_kinds = {NodeKind::mapping, NodeKind::include, NodeKind::code_block};

const Node* find_part(const Node& node, NodeKind kind) {
  const Node* end = &node + 1 + node.descendants;
  const Node* found = std::find_if(&node, end, [kind](const Node& part) { return part.kind == kind; });
  return found == end ? nullptr : found;
}

// A shell script has `exit;` too, so a mnemonic in lower case needs a register beside it.
bool is_surely_instruction(std::string_view text, const Node& node) {
  const Node* opcode = find_part(node, NodeKind::opcode);
  std::string_view words = opcode == nullptr ? "" : slice(text, opcode->range);
  const std::string_view written = take_until(words, '.');
  const std::string mnemonic = to_upper(written);
  return mnemonic_reference(mnemonic) && (written == mnemonic || find_part(node, NodeKind::reg) != nullptr);
}

// Without its keyword a header is only a demangled name, as Python has after `def`.
bool is_surely_sass(std::string_view text, const Node& node) {
  if (node.kind == NodeKind::instruction)
    return find_part(node, NodeKind::control) != nullptr || is_surely_instruction(text, node);
  return find_part(node, NodeKind::kernel_keyword) != nullptr ||
         std::ranges::count(own_kinds, node.kind) != 0;
}

}  // namespace

Likeness likeness_to_sass(std::string_view text) {
  bool sure = false;
  bool faulty = false;
  parse_lines(text, {0, static_cast<uint32_t>(text.size())}, Macros::present, [&](const Lines& lines) {
    for (const Node& node : lines.top()) {
      const bool is_instruction = node.kind == NodeKind::instruction;
      const bool valid = node.kind != NodeKind::invalid_line &&
                         find_part(node, NodeKind::invalid) == nullptr &&
                         (!is_instruction || find_part(node, NodeKind::semicolon) != nullptr);
      // Macros may make a line that cannot be read yet.
      const bool has_control = find_part(node, NodeKind::control) != nullptr;
      faulty |= !valid && !has_control &&
                slice(text, line_around(text, node.range.begin)).find("[+") == std::string_view::npos;
      sure |= valid && is_surely_sass(text, node);
    }
    for (const Node& extra : lines.extras) {
      sure |= extra.kind == NodeKind::inline_perl;
    }
  });
  return !sure ? Likeness::none : faulty ? Likeness::part : Likeness::whole;
}

bool has_sass_statement(std::string_view line) {
  // Enough to tell by.
  constexpr size_t most_bytes = 512;
  const Lines lines = parse_line(line.substr(0, most_bytes));
  const auto count = [&](NodeKind kind) { return std::ranges::count(lines.nodes, kind, &Node::kind); };
  const bool ended = count(NodeKind::semicolon) > 0;
  if (count(NodeKind::hex_word) > 0 || (ended && count(NodeKind::reg) > 0)) return true;
  // A sentence may start with a mnemonic, but then words follow without commas.
  if (!ended && (count(NodeKind::invalid) > 0 || count(NodeKind::name) > count(NodeKind::comma) + 2))
    return false;
  return std::ranges::any_of(lines.nodes, [&](const Node& node) {
    const std::string_view word = slice(line, node.range);
    if (node.kind == NodeKind::directive_name || node.kind == NodeKind::opcode)
      return word[0] == '.' && find_directive(word.substr(1)) != nullptr;
    return is_surely_sass(line, node);
  });
}

}  // namespace warpsmith
