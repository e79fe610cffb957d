#include "server/ide/signature_help.hpp"

#include <fmt/format.h>

#include "core/codec/catalog.hpp"
#include "core/isa/reference.hpp"
#include "core/program/print.hpp"
#include "server/ide/typing.hpp"

namespace warpsmith::ide {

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
  if (!piece) return std::nullopt;
  const Arch arch = arch_while_typing(*piece, offset);
  const Typing typing = typing_at(*piece, offset, arch);
  const Instruction& written = typing.written;
  const std::vector<const Form*> forms = forms_with_modifiers(arch, written);
  if (forms.empty() || written.operands.empty() || typing.kind == TokenKind::comment) return std::nullopt;
  const std::string_view mnemonic = written.mnemonic.view();

  SignatureHelp help{.active_operand = written.operands.size() - 1};
  const std::vector<const Form*> fitting = forms_with_operands(forms, written);
  for (const std::vector<std::string>& operands : signatures(forms)) {
    if (!fitting.empty() && operands == operand_patterns(*fitting[0]))
      help.active_signature = help.signatures.size();
    Signature& signature = help.signatures.emplace_back(signature_of(opcode_text(written), operands));
    for (size_t i = 0; i < operands.size(); ++i) {
      const OperandReference* reference = operand_reference(arch, opcode_of(written), operands, i);
      signature.meanings.push_back(reference != nullptr ? reference->text() : "");
    }
  }
  if (const auto reference = mnemonic_reference(mnemonic)) {
    help.documentation = fmt::format("{}{}{}: {}", mnemonic, reference->operands.empty() ? "" : " ",
                                     reference->operands, reference->description);
  }
  return help;
}

}  // namespace warpsmith::ide
