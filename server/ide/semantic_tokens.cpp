#include "server/ide/semantic_tokens.hpp"

#include "core/syntax/tokens.hpp"
#include "server/ide/declarations.hpp"

namespace warpsmith::ide {
namespace {

std::optional<Meaning> meaning_of(TokenKind kind, std::string_view word, const auto& look_up) {
  switch (kind) {
    case TokenKind::mnemonic:
      return Meaning::mnemonic;
    case TokenKind::modifier:
    case TokenKind::suffix:
      return Meaning::modifier;
    case TokenKind::reg:
    case TokenKind::register_name:
      return Meaning::reg;
    case TokenKind::constant_name:
      return Meaning::constant;
    case TokenKind::label:
    case TokenKind::label_reference:
      return Meaning::label;
    case TokenKind::kernel_name:
      return Meaning::kernel;
    case TokenKind::directive:
      return Meaning::directive;
    case TokenKind::number:
      return Meaning::number;
    case TokenKind::control:
      return Meaning::control;
    case TokenKind::name:
    case TokenKind::argument:
      if (const std::optional<Meaning> found = look_up(word)) return found;
      return word.starts_with("SR_") ? std::optional(Meaning::constant) : std::nullopt;
    default:
      return std::nullopt;
  }
}

// Of whole lines of the piece. The ranges count from their start.
std::vector<SemanticToken> tokens_in(const QueryPiece& piece, Range lines) {
  std::shared_ptr<const Declarations> declared;
  const auto look_up = [&](std::string_view word) -> std::optional<Meaning> {
    if (piece.context().listing) return {};
    if (!declared) declared = declarations_of(piece);
    const auto found = declared->meanings.find(word);
    return found == declared->meanings.end() ? std::nullopt : std::optional(found->second);
  };
  const std::string text = piece.query().document->text(lines);
  std::vector<SemanticToken> tokens;
  for (const Token& token : tokenize(text)) {
    if (const auto meaning = meaning_of(token.kind, slice(text, token.range), look_up))
      tokens.push_back({token.range, *meaning});
  }
  return tokens;
}

std::vector<SemanticToken> tokens_of(const QueryPiece& piece) { return tokens_in(piece, piece.range()); }

}  // namespace

std::vector<SemanticToken> semantic_tokens(const Query& query, Range range) {
  range = first_lines(*query.document, range, max_coloured_lines);
  const Range lines = query.document->parsable_lines(range);
  std::vector<SemanticToken> tokens;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    const Range own{std::max(lines.begin, piece.range().begin), std::min(lines.end, piece.range().end)};
    const auto add = [&](const std::vector<SemanticToken>& made) {
      for (const SemanticToken& token : made) {
        const Range place{own.begin + token.range.begin, own.begin + token.range.end};
        if (place.end > range.begin && place.begin < range.end) tokens.push_back({place, token.meaning});
      }
    };
    if (own == piece.range())
      add(*piece.cached(tokens_of));
    else
      add(tokens_in(piece, own));
  }
  return tokens;
}

}  // namespace warpsmith::ide
