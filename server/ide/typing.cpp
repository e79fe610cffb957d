#include "server/ide/typing.hpp"

#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"

namespace warpsmith::ide {
namespace {

std::string finished(std::string_view start) {
  std::string closers;
  for (const char c : start) {
    if (c == '[' || c == '(') closers.insert(0, 1, c == '[' ? ']' : ')');
    if ((c == ']' || c == ')') && !closers.empty()) closers.erase(0, 1);
  }
  if (std::ranges::count(start, '|') % 2 != 0) closers += '|';
  const std::string_view last_word = start.substr(start.find_last_of(" \t") + 1);
  if (last_word.starts_with('@'))
    return std::string(start.substr(0, start.find_last_of("@!") + 1)) + "P0 NOP;\n";
  const bool is_directive = trim(start).starts_with('.');
  return std::string(start) + 'x' + closers + (is_directive ? "\n" : ";\n");
}

}  // namespace

OpenBlock open_block_at(const QueryPiece& piece, uint32_t offset) {
  struct Delimiters {
    std::string_view opening;
    std::string_view closing;
    OpenBlock block;
  };
  using enum OpenBlock;
  constexpr auto kinds = std::to_array<Delimiters>({{"<COMMENT>", "</COMMENT>", comment},
                                                    {"/*", "*/", comment},
                                                    {"<CODE", "</CODE", perl},
                                                    {"[+", "+]", perl},
                                                    {"[-", "-]", perl},
                                                    {"<REGISTER_MAPPING>", "</REGISTER_MAPPING>", mapping},
                                                    {"<CONSTANT_MAPPING>", "</CONSTANT_MAPPING>", mapping},
                                                    {"<SCHEDULE_BLOCK>", "</SCHEDULE_BLOCK>", schedule}});
  const std::string text = piece.query().document->text({piece.range().begin, offset});
  for (const auto& [opening, closing, block] : kinds) {
    const size_t at = text.rfind(opening);
    if (at == std::string::npos || text.find(closing, at + opening.size()) != std::string::npos) continue;
    const std::string_view before = slice(text, {line_around(text, at).begin, static_cast<uint32_t>(at)});
    if (without_comment(before) == before && (opening[0] != '[' || opens_inline_perl(text, at))) return block;
  }
  return none;
}

Typing typing_at(const Document& document, uint32_t offset) {
  const uint32_t line_begin = document.line_range(offset).begin;
  const uint32_t cursor = offset - line_begin;
  Typing typing{.line = finished(document.text({line_begin, offset}))};
  bool in_guard = false;
  bool starts_operand = false;
  for (const Token& token : tokenize(typing.line)) {
    const std::string_view word = slice(typing.line, token.range);
    const bool in_opcode = token.kind == TokenKind::mnemonic || token.kind == TokenKind::modifier;
    if (starts_operand && !in_opcode && token.kind != TokenKind::punctuation) {
      typing.operands.push_back(token);
      starts_operand = false;
    }
    if (token.range.end > cursor || (in_guard && typing.line.ends_with("P0 NOP;\n"))) {
      typing.kind = in_guard ? TokenKind::guard : token.kind;
      typing.typed = {line_begin + std::min(token.range.begin, cursor), offset};
      break;
    }
    if (token.kind == TokenKind::mnemonic) typing.written.mnemonic = Symbol(to_upper(word));
    if (token.kind == TokenKind::modifier && !typing.written.modifiers.full())
      typing.written.modifiers.push_back(Symbol(to_upper(word)));
    if (token.kind == TokenKind::directive) typing.directive = word;
    if (word == ";") typing.written = {};
    in_guard = token.kind == TokenKind::guard;
    starts_operand |= in_opcode || word == ",";
  }
  return typing;
}

Arch arch_while_typing(const QueryPiece& piece, uint32_t offset) {
  if (piece.context().arch && parse_arch(piece.context().arch->name())) return *piece.context().arch;
  const PieceView view = piece.interactive_view(offset);
  const std::vector<const BuiltKernel*> kernels = view.kernels();
  if (!kernels.empty()) return kernels[0]->kernel.arch;
  const BuildOptions& options = piece.plan().setup.options;
  return options.target_arch.value_or(
      piece.context().default_arch.value_or(options.default_arch.value_or(Arch{90})));
}

}  // namespace warpsmith::ide
