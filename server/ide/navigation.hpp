// From a label, name, register or scoreboard to its other places.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// A label's or name's definition; a register's last writers; from a wait to the instructions that set the
// scoreboard, and from there to its waiters; an included file; from a mnemonic, the line that it was compiled
// from.
std::vector<Site> definitions(const Query& query, uint32_t offset);
std::vector<Site> references(const Query& query, uint32_t offset, bool with_definitions);

struct Highlight {
  Range range;
  bool write = false;
};
// For a register, the writes and reads of that one value.
std::vector<Highlight> highlights(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
