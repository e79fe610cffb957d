// Where the lines of a compiled file stand now that the user has edited it.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// Lines count from 1.
class MovedLines {
 public:
  // Takes the file's open document if there is one, and else the text that was compiled.
  MovedLines(const Snapshot& snapshot, const DocumentPtr& compiled);

  const DocumentPtr& document() const { return present_; }
  // The text of that line of the compiled file, without the blanks around it. For a line that was removed,
  // what follows it.
  Site site(uint32_t compiled_line) const;
  uint32_t present_line(uint32_t compiled_line) const;

 private:
  DocumentPtr present_;
  std::vector<uint32_t> lines_;  // from 0, by compiled line; empty if none has moved
};

}  // namespace warpsmith::ide
