// What mnemonics, modifiers, operands and special registers mean, for hover, completion and `forms`. All text
// is plain, not Markdown, and lives as long as the program. Names are looked up in any case. Thread-safe.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/symbol.hpp"
#include "core/isa/arch.hpp"

namespace warpsmith {

struct MnemonicReference {
  std::string_view title;     // a phrase with no full stop: "FP32 fused multiply-add"
  std::string_view operands;  // the usual form, named as `description` names them: "d, a, b, c"; may be empty
  std::string_view description;  // whole sentences; says so where the meaning is not publicly known
};

std::optional<MnemonicReference> mnemonic_reference(std::string_view mnemonic);
// A sentence on a modifier or operand suffix, given without its dot: ("FFMA", "FTZ"), ("LDG", "128"),
// ("IADD", "CC"). Empty where the meaning is not publicly known.
std::string_view modifier_reference(std::string_view mnemonic, std::string_view modifier);
// A sentence on a special register, such as "SR_TID.X". Empty where the meaning is not publicly known.
std::string_view special_register_reference(std::string_view name);

// A mnemonic with its modifiers, in the tables' spelling.
struct Opcode {
  Symbol mnemonic;
  std::span<const Symbol> modifiers;
};

// A field of a descriptor or another packed operand.
struct BitField {
  std::string name;
  int word = 0;  // which of the operand's registers holds it
  int first = 0;
  int width = 0;
  std::string_view reading;
  std::string_view meaning;

  // "bits 0-13", or empty for a whole register.
  std::string bits_text() const;
  // Its meaning, and the names of its values. Whole sentences, or empty.
  std::string help_text() const;
  // What it says when its register holds `bits`: "1024 (0x400)", "128 bytes".
  std::string value_text(uint32_t bits) const;
};

struct OperandReference {
  std::string_view name;         // "tensor map"
  std::string_view description;  // whole sentences
  std::vector<BitField> fields;

  // All of it, with a line for each field.
  std::string text() const;
};

// Of one operand of a form, whose operands are given as patterns: {"R", "gdesc[UR]", "R"}. Null for most.
const OperandReference* operand_reference(Arch arch, Opcode opcode, std::span<const std::string> operands,
                                          size_t index);

struct Example {
  std::string_view instruction;  // with no `;`
  std::string_view comment;
  std::string_view opcode;  // the instruction's mnemonic and modifiers

  std::string line() const;
};

// Those of the mnemonic on that chip that share the most modifiers with the opcode, the usual form first.
std::vector<Example> examples(Arch arch, Opcode opcode);

}  // namespace warpsmith
