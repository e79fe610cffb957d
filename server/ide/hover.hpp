// What is under the cursor, in words. Never starts Perl or a long analysis, and never waits for one.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct Hover {
  std::string markdown;
  Range range;
};

std::optional<Hover> hover(const Query& query, uint32_t offset);
// The control code of the instruction that starts at the offset or later on its line, if the text does not
// show that code. This is where its inlay hint stands.
std::optional<Hover> hidden_control_hover(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
