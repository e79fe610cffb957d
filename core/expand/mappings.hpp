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

  friend bool operator==(VectorAlias, VectorAlias) = default;
};

// The names that one kernel can use.
struct RegisterScope {
  Range kernel;
  std::vector<Variable> variables;  // the range of one from `v<0-3>` covers all of that
  std::vector<VectorAlias> aliases;
  std::vector<std::vector<uint8_t>> pools;
};

// A mapping before the first `.kernel` line serves every kernel, and any other the kernel that it stands in.
struct Mappings {
  std::vector<Constant> constants;
  std::vector<Range> blocks;
  RegisterScope shared;               // for the kernels that have no mapping of their own
  std::vector<RegisterScope> scopes;  // of the others, in order; each starts with the shared names

  const RegisterScope& scope_at(uint32_t position) const;
};

}  // namespace warpsmith
