// GPU architectures and their families.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpsmith {

enum class Family { maxwell, pascal, volta, turing, ampere, ada, hopper, blackwell, blackwell_rtx };

struct Arch {
  int sm = 0;        // 90 for sm_90a
  char variant = 0;  // 'a', 'f' or none; all variants of a chip share one encoding

  std::string name() const;
  Family family() const;
  // Whether each instruction holds its own control code. Otherwise three share a control word before them.
  bool inline_control() const { return sm >= 70; }
  uint32_t word_bytes() const { return inline_control() ? 16 : 8; }
  friend bool operator==(Arch, Arch) = default;
};

// Accepts "sm_90a", "SM90a" and "90a". Empty for an architecture that we have no tables for.
std::optional<Arch> parse_arch(std::string_view text);
// Every supported chip, oldest first, without variants.
std::span<const Arch> all_archs();
std::string_view family_name(Family family);

// The byte offset of a kernel's instruction number `index`; before sm_70 it skips the control words.
inline uint32_t instruction_offset(Arch arch, size_t index) {
  return static_cast<uint32_t>(arch.inline_control() ? 16 * index : 8 * (index + index / 3 + 1));
}
// The index of the instruction at `offset`. The offset of a control word names the instruction after it.
inline size_t instruction_index(Arch arch, uint32_t offset) {
  return arch.inline_control() ? offset / 16 : offset / 32 * 3 + (offset % 32 == 0 ? 0 : offset % 32 / 8 - 1);
}

}  // namespace warpsmith
