// Edits that name or renumber the values of a kernel, carried over to the author's text.
#pragma once

#include "core/pipeline/renumber.hpp"
#include "server/ide/code_actions.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {

// It refers to the built kernel. Throws Error if the kernel's values cannot be followed.
Renumbering renumbering_of(const PieceView& view, const BuiltKernel& built);

// New names go into the kernel's last mapping, or into one of their own. Throws Error if an include or Perl
// makes a line that would have to change.
std::vector<SiteEdit> place_edits(const PieceView& view, const BuiltKernel& built,
                                  const RegisterEdits& change);

// "Name the values": of the kernel whose `.kernel` line is in the range, or else of the selected lines. If
// `asked_for`, a cursor anywhere in a kernel means all of it.
std::optional<CodeAction> naming_action(const Query& query, Range range, bool asked_for,
                                        const ActionWish& wish);

}  // namespace warpsmith::ide
