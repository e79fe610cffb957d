// The syntax tree as plain values: the one place that talks to tree-sitter. Internal to this layer.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

// Named as in grammar/grammar.js. The nodes that only group lines are left out.
enum class NodeKind : uint8_t {
  // With children
  instruction,
  hex_line,
  directive,
  kernel_header,
  invalid_line,
  include,
  code_block,
  comment_block,
  mapping,
  binding,
  annotation,
  unary,
  absolute,
  address,
  scaled,
  // Without
  banner,
  aside,
  gap,
  label,
  tag,
  offset,
  address_column,
  other_columns,
  control,
  guard,
  opcode,
  reg,
  number,
  constant,
  name,
  target,
  relocation,
  number_set,
  suffix,
  listed_note,
  hex_word,
  remark,
  invalid,
  directive_name,
  argument,
  string,
  kernel_keyword,
  kernel_name,
  perl,
  comment_text,
  register_numbers,
  register_name,
  constant_name,
  constant_text,
  scale,
  comma,
  semicolon,
  punctuation,
  comment,
  inline_perl,
  group,
};

class Nodes;

// A node is followed in memory by its descendants.
struct Node {
  NodeKind kind = NodeKind::invalid;
  Range range;
  uint32_t descendants = 0;

  Nodes children() const;
};

// A run of siblings, to iterate over or to consume from the front.
class Nodes {
 public:
  Nodes(const Node* first, const Node* end) : first_(first), end_(end) {}

  bool empty() const { return first_ == end_; }
  const Node& front() const { return *first_; }
  const Node& take() { return *std::exchange(first_, first_ + 1 + first_->descendants); }
  // Null if the next node is of another kind.
  const Node* take(NodeKind kind) { return !empty() && first_->kind == kind ? &take() : nullptr; }
  // Those that a copy has consumed.
  Nodes before(Nodes copy) const { return {first_, copy.first_}; }

  Nodes begin() const { return *this; }
  std::nullptr_t end() const { return nullptr; }
  const Node& operator*() const { return front(); }
  void operator++() { take(); }
  bool operator!=(std::nullptr_t) const { return !empty(); }

 private:
  const Node* first_;
  const Node* end_;
};

inline Nodes Node::children() const { return {this + 1, this + 1 + descendants}; }

// Some whole lines.
struct Lines {
  std::vector<Node> nodes;
  std::vector<Node> extras;  // comments and inline Perl, which may stand anywhere

  Nodes top() const { return {nodes.data(), nodes.data() + nodes.size()}; }
};

// Adds the nodes of a text that ends with a line end and holds no zero byte. Throws Error if it has so many
// unclosed brackets, quotes or comments that looking for their ends would take quadratic time.
void parse_text(std::string_view text, Lines& out);

// Whether something in the text may reach across a line end.
bool may_span_lines(std::string_view text);

enum class Macros { expanded, present };

// Parses `range` of the text a few lines at a time, which keeps the trees small, and visits each part in
// turn. Ranges lie in `text`. That of a line's node includes its line end.
void parse_lines(std::string_view text, Range range, Macros macros,
                 const std::function<void(const Lines&)>& visit);

// The nodes of one line or part of a line. Ranges lie in it.
Lines parse_line(std::string_view line);

}  // namespace warpsmith
