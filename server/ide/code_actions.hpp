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
  std::string deferred;  // if not empty, its edits are left for ActionWish::resolves
};

// Some edits take several analyses of their kernel, which in a long one is too much for each move of the
// cursor.
struct ActionWish {
  bool defers = false;   // the editor asks for an action's edits once it is chosen
  std::string resolves;  // then, what that action has as `deferred`

  // Whether such an action is to be offered without its edits.
  bool leaves_out(const PieceView& view) const;
  bool wants(std::string_view key) const { return resolves.empty() || resolves == key; }
};

// For the diagnostics on the lines that `range` touches.
std::vector<CodeAction> quick_fixes(const Query& query, Range range, const ActionWish& wish);
// As `warpsmith fix`, and in the includes too. Empty if there is nothing that it would change.
std::optional<CodeAction> fix_all(const Query& query);

}  // namespace warpsmith::ide
