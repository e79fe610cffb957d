// What may be typed at the cursor, on the file's architecture.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

enum class CompletionKind { mnemonic, modifier, reg, constant, label, directive, file, folder };

struct Completion {
  std::string label;
  CompletionKind kind = CompletionKind::mnemonic;
  std::string detail;
  std::string documentation;  // plain text
};

// What a line that holds nothing but the typed word may become.
enum class LinePlace { none, in_schedule_block, anywhere };

struct Completions {
  Range replaced;
  std::vector<Completion> items;  // likeliest first; the client filters them
  LinePlace place = LinePlace::none;
  bool incomplete = false;  // the client has to ask again when the typed word changes
};

Completions complete(const Query& query, uint32_t offset);

}  // namespace warpsmith::ide
