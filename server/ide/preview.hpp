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

// Finds a kernel again once its lines have moved.
std::string kernel_id(const Kernel& kernel);

struct Picture {
  std::string html;
  std::string kernel;
  std::string id;                           // see kernel_id()
  uint32_t line = 0;                        // where it starts
  std::map<std::string, std::string> uris;  // by the `data-file` of a row; "" for the rows with none
};
// Of the kernel with that id which is nearest to `offset`. With no such kernel, of the one at `offset` or
// else the next. With no id, the page opens at the instruction there. Throws Error if there is no kernel.
Picture picture(const Query& query, uint32_t offset, std::string_view id = {});

}  // namespace warpsmith::ide
