// Carrying edits of the expanded text back to the author's files: into includes, and into the text that Perl
// quotes.
#pragma once

#include <memory>

#include "core/expand/names.hpp"
#include "core/pipeline/source.hpp"

namespace warpsmith {

// The edit of a file that most likely has this effect on Source::text(). Where the origin is not editable it
// is a guess, and may change every line that a loop makes: check it with edited_source().
std::optional<FileEdit> carry_edit(const Source& source, const TextEdit& edit);
// All the edits of one fix, checked. Empty unless each has its effect.
std::vector<FileEdit> carry_fix(const Source& source, const std::vector<TextEdit>& edits);

// Orders the edits, and drops each that overlaps an earlier one.
void make_disjoint(std::vector<FileEdit>& edits);
// The source expanded afresh, with disjoint edits applied to its files.
std::unique_ptr<const Source> edited_source(const Source& source, const std::vector<FileEdit>& edits);

}  // namespace warpsmith
