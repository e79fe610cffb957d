// Every directive and annotation of the language. core/syntax gives the basic ones their meaning, and
// core/cubin the rest.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace warpsmith {

enum class DirectivePlace : uint8_t { program, kernel, program_or_kernel, instruction };

struct DirectiveKind {
  std::string_view name;  // without the dot
  DirectivePlace place;
  std::string_view usage;
  std::string_view summary;
};

// Those that people write by hand come first.
std::span<const DirectiveKind> all_directives();
// Null if there is none of that name.
const DirectiveKind* find_directive(std::string_view name);

}  // namespace warpsmith
