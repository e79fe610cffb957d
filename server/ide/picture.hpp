// The picture of a kernel, for the launch that the project file gives it and with the loaded profile.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// Finds a kernel again once its lines have moved.
std::string kernel_id(const Kernel& kernel);

struct Picture {
  std::string html;
  std::string kernel;
  std::string id;     // see kernel_id()
  uint32_t line = 0;  // where it starts
  // By the file that a click names, and "" for none. A compilation's picture has no "": its rows lie in the
  // view.
  std::map<std::string, std::string> uris;
};
// Of the kernel with that id which is nearest to `offset`. With no such kernel, of the one at `offset` or
// else the next. With no id, the page opens at the instruction there. Throws Error if there is no kernel.
Picture picture(const Query& query, uint32_t offset, std::string_view id = {});
// The same for a line, from 0, of a file that a compilation has code from. The page opens at the verdict.
Picture source_picture(const Query& query, const std::string& path, uint32_t line, std::string_view id = {});

}  // namespace warpsmith::ide
