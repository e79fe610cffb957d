#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/codec/codec.hpp"
#include "core/isa/reference.hpp"
#include "core/machine/timing.hpp"
#include "core/program/print.hpp"
#include "server/ide/hover_text.hpp"
#include "server/ide/markdown.hpp"
#include "server/ide/signature_help.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_forms = 4;

// Those that suit the modifiers.
std::string forms_text(Arch arch, const Instruction& written) {
  const std::vector<std::vector<std::string>> forms = signatures(forms_with_modifiers(arch, written));
  if (forms.empty()) return {};
  const std::string opcode = opcode_text(written);
  std::string text = "**Operands** on " + arch.name() + ":";
  for (size_t i = 0; i < std::min(forms.size(), max_forms); ++i) {
    text += "\n- " + as_code(signature_of(opcode, forms[i]).label);
  }
  if (forms.size() > max_forms) {
    text += fmt::format(
        "\n- and {} more, which {} lists", forms.size() - max_forms,
        as_code(fmt::format("warpsmith forms {} --arch {}", written.mnemonic.view(), arch.name())));
  }
  return text + "\n\n";
}

std::string examples_text(Arch arch, const Instruction& written) {
  std::string lines;
  for (const Example& example : examples(arch, opcode_of(written))) lines += "\n- " + as_code(example.line());
  return lines.empty() ? "" : "**For example**:" + lines + "\n\n";
}

std::string latency_text(Arch arch, const Instruction& instruction) {
  const Traits& own = traits(arch, instruction);
  if (!own.known) return {};
  const Accesses touched = accesses(instruction);
  const bool writes = std::ranges::any_of(touched, &Access::write);
  std::string text = "**Latency**: ";
  if (own.async == AsyncRole::warpgroup_mma) {
    text += "asynchronous. Neither stalls nor barriers cover its registers: `WARPGROUP.DEPBAR` waits for it.";
  } else if (own.async == AsyncRole::copy) {
    text +=
        "asynchronous. `LDGDEPBAR` and then `DEPBAR` wait for the copy; overwriting one of its sources needs "
        "a read barrier.";
  } else if (own.async == AsyncRole::copy_commit) {
    text += "variable. Its write barrier counts until the copies before it have arrived.";
  } else if (own.variable_latency && writes) {
    text += fmt::format("variable, typically {} cycles, so its result needs a write barrier.",
                        typical_latency(arch, instruction));
  } else if (own.variable_latency && touched.empty()) {
    text += "variable.";
  } else if (own.variable_latency) {
    text += "variable; overwriting one of its sources needs a read barrier.";
  } else if (writes) {
    text += fmt::format("fixed, typically {} cycles, which stall counts must cover.",
                        typical_latency(arch, instruction));
  } else {
    text += "it writes no register.";
  }
  if (own.pipe != Pipe::none)
    text += fmt::format(" Pipe: {}, issue interval {}.", pipe_name(own.pipe), own.issue_interval);
  return text + "\n\n";
}

std::string encoding_text(Arch arch, const Instruction& instruction) {
  const Word word = final_word(instruction);
  std::string text =
      "**Encoding**: " + as_code(arch.inline_control()
                                     ? fmt::format("0x{:016x}{:016x}", high_half(word), low_half(word))
                                     : fmt::format("0x{:016x}", low_half(word)));
  for (const EncodedPart& part : encoded_parts(instruction)) {
    text += fmt::format("\n- bits {}: {} = {:#x}", part.bits, as_prose(part.what), part.value);
  }
  return text;
}

std::string modifier_text(std::string_view mnemonic, std::string_view modifier) {
  const std::string_view meaning = modifier_reference(mnemonic, modifier);
  return fmt::format("{}: {}", as_code(fmt::format(".{}", modifier)),
                     meaning.empty() ? "its meaning is not publicly known." : as_prose(meaning));
}

}  // namespace

std::string opcode_hover_text(const Cursor& cursor) {
  const Instruction* instruction = cursor.indexes.empty() ? nullptr : &cursor.instruction();
  const bool encoded = instruction != nullptr && instruction->form != nullptr;
  const bool on_mnemonic = cursor.on(TokenKind::mnemonic);
  if (!on_mnemonic && instruction == nullptr) return {};
  const std::string mnemonic = to_upper(on_mnemonic ? cursor.word() : instruction->mnemonic.view());
  const std::optional<MnemonicReference> reference = mnemonic_reference(mnemonic);
  const Arch arch = cursor.kernel().arch;
  if (!reference && !encoded) return {};

  std::string text = "**" + as_prose(mnemonic) + "**";
  if (reference && !reference->operands.empty()) text += ' ' + as_code(reference->operands);
  if (reference) text += ": " + as_prose(reference->title);
  if (!on_mnemonic) {
    const bool known = encoded || !modifier_reference(mnemonic, to_upper(cursor.word())).empty();
    return known ? modifier_text(mnemonic, to_upper(cursor.word())) + "\n\n" + text : "";
  }
  text += "\n\n";
  if (encoded) text += lanes_text(cursor);
  if (reference) text += as_prose(reference->description) + "\n\n";
  const Instruction written =
      read_opcode(arch, instruction != nullptr ? opcode_text(*instruction) : mnemonic);
  if (!encoded) return text + examples_text(arch, written) + forms_text(arch, written);
  for (const Symbol modifier : instruction->modifiers)
    text += "- " + modifier_text(mnemonic, modifier.view()) + '\n';
  if (!instruction->modifiers.empty()) text += '\n';
  return text + examples_text(arch, written) + latency_text(arch, *instruction) + forms_text(arch, written) +
         encoding_text(arch, *instruction);
}

}  // namespace warpsmith::ide
