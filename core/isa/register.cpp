#include "core/isa/register.hpp"

#include <charconv>

namespace warpsmith {

std::string Register::name() const {
  const std::string prefix(register_prefix(file));
  if (file == RegisterFile::carry) return "CC";
  return is_constant() ? prefix + constant_letter(file) : prefix + std::to_string(number);
}

std::optional<Register> parse_register(std::string_view text) {
  const auto take = [&](char capital) {
    const bool found = !text.empty() && (text[0] == capital || text[0] == capital + 32);
    text.remove_prefix(found ? 1 : 0);
    return found;
  };
  const bool uniform = take('U');
  Register result;
  if (take('R')) {
    result.file = uniform ? RegisterFile::uniform : RegisterFile::general;
  } else if (take('P')) {
    result.file = uniform ? RegisterFile::uniform_predicate : RegisterFile::predicate;
  } else {
    return {};
  }
  if (text.size() == 1 && take(constant_letter(result.file))) return result;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), result.number);
  if (error != std::errc{} || stop != text.end() || result.is_constant()) return {};
  return result;
}

}  // namespace warpsmith
