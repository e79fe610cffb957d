// A document's diagnostics. An included fragment gets those of its parent that lie in it.
#pragma once

#include <functional>

#include "core/base/diagnostic.hpp"
#include "server/ide/snapshot.hpp"

namespace warpsmith {
struct Finding;
}

namespace warpsmith::ide {

class QueryPiece;
class PieceView;

// Past this many, errors go before warnings and those before hints, and a last one counts the rest.
constexpr size_t max_problems = 500;

struct SiteNote {
  Site site;
  std::string message;
};

struct Problem {
  Severity severity = Severity::error;
  std::string_view code;
  Range range;
  std::string message;
  std::vector<SiteNote> notes;
};

// With the line that a macro made, and the count of repeats.
std::string full_message(const Finding& finding);
// A piece's messages count lines from its start. This adds `lines` to each "line 12".
std::string shift_lines(std::string_view message, uint32_t lines);
// Where in its piece the editor shows a finding, if it does. An error in an included file stops this one from
// being assembled, so it shows at the tag.
std::optional<Range> shown_range(const PieceView& view, const Finding& finding);
// A finding that is shown, as the editor is told of it.
Problem problem_of(const QueryPiece& piece, const PieceView& view, const Finding& finding);

struct CheckResult {
  std::vector<Problem> problems;
  std::optional<Arch> arch;
  std::string amd_chip;                   // in its place
  std::string_view arch_origin = "file";  // "file", "cubin", "setting" or "inferred"
  std::optional<Arch> overridden;         // by `arch`: what the editor's settings or the project file name
  Notation notation = Notation::maxas;
  size_t kernels = 0;
  std::string cubin;                  // where Insert would write
  bool needs_trust = false;           // something was held back
  std::vector<std::string> paths;     // of the files that the result depends on, or would if they existed
  std::vector<std::string> includes;  // the URIs of the included files
};

// If there is much to analyse, `on_progress` gets the problems so far: soon, and then ever more rarely.
CheckResult check_document(const Query& query, const std::function<void(std::vector<Problem>)>& on_progress);

}  // namespace warpsmith::ide
