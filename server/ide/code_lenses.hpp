// Size and cost, above each kernel and loop.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct CodeLens {
  Range range;
  std::string title;      // empty until verdict_at() gives it
  std::string kernel_id;  // for the picture, where the line does not tell the kernel
};

// `with_verdicts` adds a lens for each kernel's verdict, whose title takes too long to work out here.
std::vector<CodeLens> code_lenses(const Query& query, bool with_verdicts);
std::string verdict_at(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
