#include "server/ide/semantic_tokens.hpp"

#include "core/program/parameters.hpp"
#include "core/syntax/tokens.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

using Meanings = std::map<std::string, Meaning, std::less<>>;

Meanings meanings_of_names(const PieceView& view) {
  Meanings meanings;
  for (const MappedName& name : view.names()) {
    const Meaning meaning = name.kind == MappedName::Kind::constant ? Meaning::constant : Meaning::reg;
    meanings.emplace(name.name.substr(0, name.name.find('[')), meaning);
  }
  for (const BuiltKernel* built : view.kernels()) {
    for (const Label& label : built->kernel.labels) meanings.emplace(label.name.view(), Meaning::label);
    for (const std::string& name : constant_names(built->kernel)) meanings.emplace(name, Meaning::parameter);
  }
  return meanings;
}

std::optional<Meaning> meaning_of(TokenKind kind, std::string_view word, const Meanings& names) {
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
      if (const auto found = names.find(word); found != names.end()) return found->second;
      return word.starts_with("SR_") ? std::optional(Meaning::constant) : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::vector<SemanticToken> tokens_of(const QueryPiece& piece) {
  const Meanings names = piece.context().listing ? Meanings() : meanings_of_names(piece.view());
  const std::string text = piece.text();
  std::vector<SemanticToken> tokens;
  for (const Token& token : tokenize(text)) {
    if (const auto meaning = meaning_of(token.kind, slice(text, token.range), names))
      tokens.push_back({token.range, *meaning});
  }
  return tokens;
}

}  // namespace

std::vector<SemanticToken> semantic_tokens(const Query& query, Range range) {
  range = first_lines(*query.document, range, max_coloured_lines);
  std::vector<SemanticToken> tokens;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    const uint32_t begin = piece.range().begin;
    const auto made = piece.cached(tokens_of);
    for (const SemanticToken& token : *made) {
      const Range place{begin + token.range.begin, begin + token.range.end};
      if (place.end > range.begin && place.begin < range.end) tokens.push_back({place, token.meaning});
    }
  }
  return tokens;
}

}  // namespace warpsmith::ide
