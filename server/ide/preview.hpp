// Other views of a source: the code that it becomes, and the picture of a kernel.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct Preview {
  std::string text;
  std::vector<int> lines;  // for each of its lines, the document's line from 0, or -1
};
// As `warpsmith pre`, but as far as errors allow.
Preview preview(const Query& query);

struct Picture {
  std::string html;
  std::string kernel;
};
// Of the kernel at `offset`, or else the next one. Throws Error if there is none.
Picture picture(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
