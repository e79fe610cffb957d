// Quick fixes, and the repair of all hazards.
#pragma once

#include "server/ide/diagnostics.hpp"
#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

struct CodeAction {
  std::string title;
  std::vector<SiteEdit> edits;
  std::optional<Problem> mends;
  bool preferred = false;
  std::string disabled;  // why it cannot be done; it then has no edits
};

// For the diagnostics on the lines that `range` touches.
std::vector<CodeAction> quick_fixes(const Query& query, Range range);
// As `warpsmith fix`, and in the includes too. Empty if there is nothing that it would change.
std::optional<CodeAction> fix_all(const Query& query);

}  // namespace warpsmith::ide
