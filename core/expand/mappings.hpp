// What CONSTANT_MAPPING and REGISTER_MAPPING blocks define. The blocks are blanked out of the expanded text,
// not removed, so every range here lies in that text.
#pragma once

#include <string>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

struct Constant {
  std::string name;
  std::string value;
  Range range;              // of the name
  std::vector<Range> uses;  // of the text that took its place
};

// The stem of `v<0-3>`, which names the vector.
struct VectorAlias {
  Symbol name;
  int variable = 0;
};

// The names in force in one stretch of the text.
struct RegisterScope {
  uint32_t begin = 0;
  std::vector<Variable> variables;  // the range of one from `v<0-3>` covers all of that
  std::vector<VectorAlias> aliases;
  std::vector<std::vector<uint8_t>> pools;
};

// A mapping before the first `.kernel` line serves every kernel, and any other the kernel that it stands in.
struct Mappings {
  std::vector<Constant> constants;
  std::vector<RegisterScope> scopes;  // in order; empty if no register has a name
};

}  // namespace warpsmith
