#include "server/ide/typing.hpp"

#include <utility>

#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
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

// Where the string starts that is open at the end of a line of Perl, or 0. Perl needs a `\` before a guard.
uint32_t start_of_open_string(std::string_view line) {
  char quote = 0;
  uint32_t start = 0;
  for (uint32_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\\') {
      if (at == start) ++start;
      ++at;
    } else if (line[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[at] == '"' || line[at] == '\'')) {
      quote = line[at];
      start = at + 1;
    }
  }
  return quote != 0 ? start : 0;
}

// Gathers tokens into operands. It keeps their shapes, and of their values only what completion asks about.
class OperandGatherer {
 public:
  explicit OperandGatherer(Typing& typing) : typing_(typing) {}

  void add(TokenKind kind, std::string_view word) {
    if (kind == TokenKind::punctuation) return add_punctuation(word);
    if (kind == TokenKind::suffix) {
      typing_.suffixes.append(word) += '.';
    } else if (const std::optional<Register> reg = parse_register(word)) {
      add_term(Term::of(*reg));
    } else if (kind == TokenKind::number) {
      add_term(Term::of_integer(static_cast<int64_t>(parse_hex(word).value_or(1))));
    } else {
      add_term(Term::of_name(Symbol(word)));
    }
  }

  void add_term(Term term) {
    if (typing_.in_expression) return;
    term.bracket = typing_.in_brackets ? brackets_ : 0;
    if (!operand().terms.full()) operand().terms.push_back(term);
    typing_.suffixes.clear();
  }

 private:
  Operand& operand() {
    if (std::exchange(starts_operand_, false)) typing_.written.operands.emplace_back();
    return typing_.written.operands.back();
  }

  void add_punctuation(std::string_view word) {
    if (word.ends_with('<') || word == ">") typing_.in_expression = word != ">";
    if (word == ",") {
      starts_operand_ = true;
      brackets_ = 0;
    }
    if (word == "[" && brackets_++ == 0 && operand().terms.size() == 1) {
      operand().space = operand().terms[0].name;
      operand().terms.clear();
    }
    if (word == "[" || word == "]") {
      typing_.in_brackets = word == "[";
      typing_.suffixes.clear();
    }
  }

  Typing& typing_;
  bool starts_operand_ = true;
  uint8_t brackets_ = 0;
};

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
  // Only a schedule block can be open further back than its long construct, and little depends on that.
  constexpr uint32_t reach = 1 << 15;
  const Document& document = *piece.query().document;
  const uint32_t begin = document.parsable_lines({offset - std::min(offset, reach), offset}).begin;
  const std::string text = document.text({std::max(begin, piece.range().begin), offset});
  for (const auto& [opening, closing, block] : kinds) {
    const size_t at = text.rfind(opening);
    if (at == std::string::npos || text.find(closing, at + opening.size()) != std::string::npos) continue;
    const std::string_view before = slice(text, {line_around(text, at).begin, static_cast<uint32_t>(at)});
    if (without_comment(before) == before && (opening[0] != '[' || opens_inline_perl(text, at))) return block;
  }
  return none;
}

}  // namespace

Typing typing_at(const QueryPiece& piece, uint32_t offset, Arch arch) {
  const Document& document = *piece.query().document;
  const OpenBlock block = open_block_at(piece, offset);
  uint32_t line_begin = document.line_range(offset).begin;
  const uint32_t quoted =
      block == OpenBlock::perl ? start_of_open_string(document.text({line_begin, offset})) : 0;
  line_begin += quoted;
  const uint32_t cursor = offset - line_begin;
  Typing typing{.block = block, .quoted = quoted != 0, .line = finished(document.text({line_begin, offset}))};
  OperandGatherer gatherer(typing);
  std::string opcode;
  bool in_guard = false;
  for (const Token& token : tokenize(typing.line)) {
    const std::string_view word = slice(typing.line, token.range);
    const bool in_opcode = token.kind == TokenKind::mnemonic || token.kind == TokenKind::modifier;
    const bool in_operand = !opcode.empty() && !in_opcode && token.kind != TokenKind::comment;
    if (token.range.end > cursor || (in_guard && typing.line.ends_with("P0 NOP;\n"))) {
      typing.kind = in_guard ? TokenKind::guard : token.kind;
      typing.typed = {line_begin + std::min(token.range.begin, cursor), offset};
      if (in_operand && token.kind != TokenKind::suffix) gatherer.add_term(Term::of_name({}));
      break;
    }
    if (in_opcode) opcode.append(word) += '.';
    if (in_operand) gatherer.add(token.kind, word);
    if (token.kind == TokenKind::directive) typing.directive = word;
    if (word == ";") opcode.clear();
    in_guard = token.kind == TokenKind::guard;
  }
  std::vector<Operand> operands = std::move(typing.written.operands);
  typing.written = read_opcode(arch, opcode);
  if (!opcode.empty() && !operands.empty() && !operands.back().terms.empty())
    typing.written.operands = std::move(operands);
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
