// Registers of every file, named alike on every architecture.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

enum class RegisterFile : uint8_t {
  general,            // R0 to R254, RZ
  uniform,            // UR0 on, URZ
  predicate,          // P0 to P6, PT
  uniform_predicate,  // UP0 to UP6, UPT
  carry,              // the condition code before sm_70; only number 0
};

struct Register {
  // RZ, URZ, PT and UPT all have this number, whatever their encoding.
  static constexpr uint8_t constant = 255;

  RegisterFile file = RegisterFile::general;
  uint8_t number = constant;

  bool is_constant() const { return number == constant; }
  std::string name() const;
  friend bool operator==(Register, Register) = default;
};

// "R12", "urz", "P0", "UPT". Numbers above 254 do not parse; the encoder checks the rest of the range.
std::optional<Register> parse_register(std::string_view text);

inline std::string_view register_prefix(RegisterFile file) {
  static constexpr auto prefixes = std::to_array<std::string_view>({"R", "UR", "P", "UP", "CC"});
  return prefixes[static_cast<size_t>(file)];
}
// What follows the prefix in RZ, PT and their like.
constexpr char constant_letter(RegisterFile file) { return file <= RegisterFile::uniform ? 'Z' : 'T'; }

}  // namespace warpsmith
