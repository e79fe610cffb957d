#include "core/syntax/recognise.hpp"

#include <algorithm>
#include <array>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/isa/reference.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {
namespace {

constexpr std::array own_kinds = {NodeKind::kernel_header, NodeKind::mapping, NodeKind::include,
                                  NodeKind::code_block};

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
      sure |= valid && (is_instruction ? has_control || is_surely_instruction(text, node)
                                       : std::ranges::count(own_kinds, node.kind) != 0);
    }
    for (const Node& extra : lines.extras) {
      sure |= extra.kind == NodeKind::inline_perl;
    }
  });
  return !sure ? Likeness::none : faulty ? Likeness::part : Likeness::whole;
}

}  // namespace warpsmith
