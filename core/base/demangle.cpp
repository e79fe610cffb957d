#include "core/base/demangle.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>

#include "core/base/error.hpp"

namespace warpsmith {
namespace {

std::string without_blanks(std::string_view text) {
  std::string out(text);
  std::erase(out, ' ');
  return out;
}

using Names = std::map<std::string_view, std::string>;

std::string listed(const Names& names) {
  constexpr size_t most = 20;
  std::string text;
  size_t count = 0;
  for (const auto& [name, shown] : names) {
    if (++count > most)
      return text + fmt::format("\n  and {} more; 'warpsmith list' shows all", names.size() - most);
    text += "\n  " + shown;
  }
  return text;
}

}  // namespace

std::string demangle(std::string_view name) {
  std::string mangled(name);
  if (!name.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  return text ? text.get() : mangled;
}

std::string_view bare_name(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  int depth = 0;
  for (size_t at = name.size(); name.ends_with(')') && at-- > 0;) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

std::vector<std::string> kernel_spellings(std::string_view name) {
  const std::string shown = demangle(name);
  const std::string bare = without_blanks(bare_name(shown));
  const std::string plain = bare.substr(0, bare.find('<'));
  return {std::string(name), without_blanks(shown), bare, plain, plain.substr(plain.rfind(':') + 1)};
}

std::string match_kernel(const std::vector<std::string>& names, std::string_view wanted,
                         std::string_view where) {
  if (std::ranges::find(names, wanted) != names.end()) return std::string(wanted);
  Names all;
  for (const std::string& name : names) {
    if (!all.contains(name)) all.emplace(name, demangle(name));
  }
  const std::string squeezed = without_blanks(wanted);
  using Test = std::function<bool(std::string_view name, const std::string& shown)>;
  const Test is_whole = [&](std::string_view, const std::string& shown) {
    return without_blanks(shown) == squeezed || without_blanks(bare_name(shown)) == squeezed;
  };
  const Test is_part = [&](std::string_view name, const std::string& shown) {
    return name.find(wanted) != std::string_view::npos ||
           without_blanks(shown).find(squeezed) != std::string::npos;
  };
  for (const Test& test : {is_whole, is_part}) {
    Names found;
    for (const auto& [name, shown] : all) {
      if (test(name, shown)) found.emplace(name, shown);
    }
    if (found.size() == 1) return std::string(found.begin()->first);
    if (!found.empty())
      throw Error(
          fmt::format("'{}' could be {} kernels of {}:{}", wanted, found.size(), where, listed(found)));
  }
  throw NoSuchKernel(
      fmt::format("{} has no kernel '{}'{}{}", where, wanted, all.empty() ? "" : "; it has:", listed(all)));
}

}  // namespace warpsmith
