// What mnemonics, modifiers and special registers mean, for hover and completion. All text is plain, not
// Markdown, and lives as long as the program. Names are looked up in upper case. Thread-safe.
#pragma once

#include <optional>
#include <string_view>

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

}  // namespace warpsmith
