// The code that a source becomes.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct Preview {
  std::string text;
  std::vector<int> lines;  // for each of its lines, the document's line from 0, or -1
};
// As `warpsmith pre`, but as far as errors allow.
Preview preview(const Query& query);

}  // namespace warpsmith::ide
