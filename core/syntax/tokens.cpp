#include "core/syntax/tokens.hpp"

#include <algorithm>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/instruction_reader.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {
namespace {

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text) {}

  std::vector<Token> run() {
    parse_lines(text_, {0, static_cast<uint32_t>(text_.size())}, Macros::present, [this](const Lines& lines) {
      const auto first = static_cast<std::ptrdiff_t>(tokens_.size());
      for (const Node& node : lines.nodes) add_node(node);
      const auto middle = static_cast<std::ptrdiff_t>(tokens_.size());
      for (const Node& extra : lines.extras) {
        add(extra.kind == NodeKind::comment ? TokenKind::comment : TokenKind::perl, extra.range);
      }
      std::inplace_merge(tokens_.begin() + first, tokens_.begin() + middle, tokens_.end(),
                         [](const Token& a, const Token& b) { return a.range.begin < b.range.begin; });
    });
    // Free text ends where inline Perl starts inside it.
    for (size_t i = 1; i < tokens_.size(); ++i) {
      tokens_[i - 1].range.end = std::min(tokens_[i - 1].range.end, tokens_[i].range.begin);
    }
    return std::move(tokens_);
  }

 private:
  void add(TokenKind kind, Range range) { add(kind, slice(text_, range)); }
  // `part` lies in the text.
  void add(TokenKind kind, std::string_view part) {
    part = trim(part);
    if (part.empty()) return;
    const auto begin = static_cast<uint32_t>(part.data() - text_.data());
    tokens_.push_back({kind, {begin, begin + static_cast<uint32_t>(part.size())}});
  }
  void add_dotted(TokenKind first, TokenKind rest, std::string_view word) {
    add(first, take_until(word, '.'));
    while (!word.empty()) add(rest, take_until(word, '.'));
  }

  void add_node(const Node& node) {
    const std::string_view word = slice(text_, node.range);
    const TokenKind previous = tokens_.empty() ? TokenKind::invalid : tokens_.back().kind;
    switch (node.kind) {
      case NodeKind::banner:
      case NodeKind::aside:
      case NodeKind::other_columns:
      case NodeKind::remark:
      case NodeKind::comment_text:
      case NodeKind::listed_note:
        return add(TokenKind::comment, word);
      case NodeKind::label:
        add(TokenKind::label, word.substr(0, word.size() - 1));
        return add(TokenKind::punctuation, word.substr(word.size() - 1));
      case NodeKind::tag:
        return add(TokenKind::tag, word);
      case NodeKind::offset:
      case NodeKind::address_column:
        return add(TokenKind::listed_offset, word);
      case NodeKind::control:
        return add(TokenKind::control, word);
      case NodeKind::guard: {
        const size_t name = word.find_first_not_of("@! \t");
        add(TokenKind::guard, word.substr(0, name));
        return add(TokenKind::reg, word.substr(name));
      }
      case NodeKind::opcode:
        return word[0] == '.' ? add(TokenKind::directive, word)
                              : add_dotted(TokenKind::mnemonic, TokenKind::modifier, word);
      case NodeKind::reg:
        return add_dotted(TokenKind::reg, TokenKind::suffix, word);
      case NodeKind::name:
        return word[0] == '.' ? add(TokenKind::name, word)
                              : add_dotted(TokenKind::name, TokenKind::suffix, word);
      case NodeKind::suffix:
        return add_dotted(TokenKind::suffix, TokenKind::suffix, word);
      case NodeKind::number:
      case NodeKind::number_set:
      case NodeKind::register_numbers:
        return add(TokenKind::number, word);
      case NodeKind::scale:
        add(TokenKind::number, word.substr(0, word.size() - 2));
        return add(TokenKind::punctuation, word.substr(word.size() - 2));
      case NodeKind::constant:
        return add_constant(word);
      case NodeKind::target:
        return add(TokenKind::label_reference, word.substr(2, word.size() - 3));
      case NodeKind::relocation:
      case NodeKind::argument:
      case NodeKind::constant_text:
        return add(TokenKind::argument, word);
      case NodeKind::string:
        return previous == TokenKind::tag ? add(TokenKind::path, word.substr(1, word.size() - 2))
                                          : add(TokenKind::argument, word);
      case NodeKind::hex_word:
        return add(TokenKind::hex_word, read_hex_word(text_, node).range);
      case NodeKind::invalid:
        return add(TokenKind::invalid, word);
      case NodeKind::directive_name:
      case NodeKind::kernel_keyword:
        return add(TokenKind::directive, word);
      case NodeKind::kernel_name:
        return add(TokenKind::kernel_name, word);
      case NodeKind::perl:
        return add(TokenKind::perl, word);
      case NodeKind::register_name:
        return add(TokenKind::register_name, word);
      case NodeKind::constant_name:
        return add(TokenKind::constant_name, word);
      case NodeKind::gap:
      case NodeKind::comma:
      case NodeKind::semicolon:
      case NodeKind::punctuation:
        return add(TokenKind::punctuation, word);
      default:
        return;
    }
  }

  void add_constant(std::string_view word) {
    add(TokenKind::name, word.substr(0, 1));
    for (size_t opening = 1; opening != std::string_view::npos; opening = word.find('[', opening + 1)) {
      const size_t closing = word.find(']', opening);
      add(TokenKind::punctuation, word.substr(opening, 1));
      add(TokenKind::number, word.substr(opening + 1, closing - opening - 1));
      add(TokenKind::punctuation, word.substr(closing, 1));
    }
    add_dotted(TokenKind::suffix, TokenKind::suffix, word.substr(word.rfind(']') + 1));
  }

  std::string_view text_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) { return Tokenizer(text).run(); }

}  // namespace warpsmith
