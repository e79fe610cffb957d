#include "server/ide/signature_help.hpp"

#include "core/codec/catalog.hpp"
#include "core/isa/reference.hpp"
#include "server/ide/typing.hpp"

namespace warpsmith::ide {
namespace {

// A rough guess, to choose among signatures. A name may stand for anything.
bool may_be(std::string_view shape, TokenKind kind, std::string_view word) {
  if (kind == TokenKind::name && word == "c") return shape.starts_with("c[");
  if (shape.ends_with(']')) return !shape.starts_with("c[") || kind == TokenKind::name;
  if (kind == TokenKind::number) return shape != "R" && shape != "UR" && shape != "P" && shape != "UP";
  const std::optional<Register> reg = parse_register(word);
  return !reg || shape == register_prefix(reg->file);
}

bool fits(const std::vector<std::string>& shapes, const Typing& typing) {
  if (shapes.size() < typing.operands.size()) return false;
  for (size_t i = 0; i < typing.operands.size(); ++i) {
    const Token& token = typing.operands[i];
    if (!may_be(shapes[i], token.kind, slice(typing.line, token.range))) return false;
  }
  return true;
}

}  // namespace

Signature signature_of(const std::string& opcode, const std::vector<std::string>& operands) {
  Signature signature{opcode};
  for (const std::string& operand : operands) {
    signature.label += signature.operands.empty() ? " " : ", ";
    const auto begin = static_cast<uint32_t>(signature.label.size());
    signature.label += operand;
    signature.operands.push_back({begin, static_cast<uint32_t>(signature.label.size())});
  }
  return signature;
}

std::optional<SignatureHelp> signature_help(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  const Typing typing = typing_at(*query.document, offset);
  if (!piece || typing.written.mnemonic.empty() || typing.operands.empty() ||
      typing.kind == TokenKind::comment)
    return std::nullopt;
  const std::string_view mnemonic = typing.written.mnemonic.view();
  const std::vector<std::vector<std::string>> forms = signatures(arch_while_typing(*piece, offset), mnemonic);
  if (forms.empty()) return std::nullopt;

  SignatureHelp help{.active_operand = typing.operands.size() - 1};
  for (const std::vector<std::string>& form : forms)
    help.signatures.push_back(signature_of(std::string(mnemonic), form));
  const auto active = std::ranges::find_if(forms, [&](const auto& form) { return fits(form, typing); });
  if (active != forms.end()) help.active_signature = active - forms.begin();
  if (const auto reference = mnemonic_reference(mnemonic)) {
    help.documentation = std::string(mnemonic) + ' ' + std::string(reference->operands) + ": " +
                         std::string(reference->description);
  }
  return help;
}

}  // namespace warpsmith::ide
