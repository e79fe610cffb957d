// Size and cost, above each kernel and loop.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct CodeLens {
  Range range;
  std::string title;
};

std::vector<CodeLens> code_lenses(const Query& query);

}  // namespace warpsmith::ide
