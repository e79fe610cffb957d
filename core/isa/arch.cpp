#include "core/isa/arch.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/strings.hpp"

namespace warpsmith {

std::span<const Arch> all_archs() {
  static constexpr auto archs =
      std::to_array<Arch>({{50}, {52}, {53}, {60}, {61},  {62},  {70},  {72},  {75},  {80}, {86},
                           {87}, {88}, {89}, {90}, {100}, {101}, {103}, {110}, {120}, {121}});
  return archs;
}

std::string Arch::name() const {
  std::string text = "sm_" + std::to_string(sm);
  if (variant != 0) text += variant;
  return text;
}

Family Arch::family() const {
  if (sm < 60) return Family::maxwell;
  if (sm < 70) return Family::pascal;
  if (sm < 75) return Family::volta;
  if (sm < 80) return Family::turing;
  if (sm < 89) return Family::ampere;
  if (sm < 90) return Family::ada;
  if (sm < 100) return Family::hopper;
  return sm < 120 ? Family::blackwell : Family::blackwell_rtx;
}

std::optional<Arch> parse_arch(std::string_view text) {
  if (equal_ignoring_case(text.substr(0, 2), "sm")) text.remove_prefix(2);
  if (text.starts_with('_')) text.remove_prefix(1);
  Arch arch;
  const std::string_view rest(std::from_chars(text.begin(), text.end(), arch.sm).ptr, text.end());
  if (std::ranges::find(all_archs(), arch) == all_archs().end()) return {};
  if (equal_ignoring_case(rest, "a") && arch.sm >= 90) return Arch{arch.sm, 'a'};
  if (equal_ignoring_case(rest, "f") && arch.sm >= 100) return Arch{arch.sm, 'f'};
  return rest.empty() ? std::optional(arch) : std::nullopt;
}

std::string_view family_name(Family family) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"Maxwell", "Pascal", "Volta", "Turing", "Ampere", "Ada", "Hopper", "Blackwell", "Blackwell RTX"});
  return names[static_cast<size_t>(family)];
}

}  // namespace warpsmith
