// What the text leaves unsaid: control codes, register numbers, cycles and measured samples.
#pragma once

#include "server/ide/diagnostics.hpp"

namespace warpsmith::ide {

// Some clients ask for a whole dump at once. Lines past this many in one range get no hints.
constexpr uint32_t max_hinted_lines = 50'000;

struct InlayHint {
  uint32_t offset = 0;
  std::string label;
  bool before_text = false;      // it belongs to what follows, rather than to what precedes
  std::string tooltip;           // plain text
  std::optional<SiteNote> link;  // goes on from the label, and leads to that site
};

std::vector<InlayHint> inlay_hints(const Query& query, Range range);

}  // namespace warpsmith::ide
