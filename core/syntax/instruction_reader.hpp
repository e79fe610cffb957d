// From an instruction's node to its value. Internal to this layer.
#pragma once

#include <string_view>

#include "core/syntax/parse.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {

// Appends the instruction to the piece's kernel, and its columns if it is a line of a listing.
void read_instruction(std::string_view text, const Node& node, const FileContext& context, ParsedPiece& piece,
                      Diagnostics& out);
// Reports a line that has no known shape, and appends an instruction that stands for it.
void read_invalid_line(std::string_view text, Range range, ParsedPiece& piece, Diagnostics& out);
// Appends an EXIT in place of lines that are left out. They may hold one, so no hazard reaches across them.
void add_gap(Range range, ParsedPiece& piece);

enum class HeaderKind { source, triton, listing, bare_listing };
HeaderKind header_kind(std::string_view text, const Node& header);
// What follows the key in a comment of maxas's, such as `# Kernel: name`.
std::optional<std::string_view> comment_value(std::string_view comment, std::string_view key);

// A directive or an annotation, from its `directive_name` node on.
Directive read_directive(std::string_view text, Nodes parts, Diagnostics& out);
// An argument's text: without its quotes and escapes, if it has them.
std::string argument_text(std::string_view text, const Node& node);
ListedWord read_hex_word(std::string_view text, const Node& node);
void report_invalid(std::string_view text, Range range, Diagnostics& out);

}  // namespace warpsmith
