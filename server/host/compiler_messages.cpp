#include "server/host/compiler_messages.hpp"

#include <array>
#include <charconv>
#include <optional>

#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

// What stands between the place and the text, and what stands between the file and the line.
struct Style {
  std::string_view verdict;
  std::string_view before_line;
};
constexpr std::array styles{
    Style{"): error", "("},               // k.cu(3): error: text
    Style{"): catastrophic error", "("},  //
    Style{"; error", ", line "},          // ptxas k.ptx, line 3; error   : text
    Style{"; fatal", ", line "},          //
    Style{": error", ":"},                // k.cu:3:10: error: text
    Style{": fatal error", ":"},
};

std::optional<CompilerMessage> read_error(std::string_view line, const Style& style) {
  const size_t verdict = line.find(style.verdict);
  if (verdict == std::string_view::npos) return std::nullopt;
  std::string_view place = line.substr(0, verdict);
  std::string_view text = line.substr(verdict + style.verdict.size());
  take_until(text, ':');
  if (place.starts_with("ptxas ")) place.remove_prefix(6);
  // The host compiler gives a column after the line.
  uint32_t number = 0;
  for (int numbers = style.before_line == ":" ? 2 : 1; numbers > 0; --numbers) {
    const size_t at = place.rfind(style.before_line);
    if (at == std::string_view::npos) break;
    const std::string_view digits = place.substr(at + style.before_line.size());
    if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc{}) break;
    place = place.substr(0, at);
  }
  if (number == 0 || place.empty()) return std::nullopt;
  return CompilerMessage{std::string(place), number, std::string(trim(text))};
}

}  // namespace

std::vector<CompilerMessage> compiler_errors(std::string_view output) {
  std::vector<CompilerMessage> errors;
  for (const std::string_view line : split(output, '\n')) {
    for (const Style& style : styles) {
      std::optional<CompilerMessage> error = read_error(line, style);
      if (!error) continue;
      errors.push_back(std::move(*error));
      break;
    }
  }
  return errors;
}

}  // namespace warpsmith
