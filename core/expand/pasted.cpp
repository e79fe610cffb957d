// What pasting brings along, and the lines that would silently hide code.
#include <fmt/format.h>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"
#include "core/expand/steps.hpp"
#include "core/syntax/characters.hpp"
#include "core/syntax/markdown.hpp"

namespace warpsmith {
namespace {

// A comment may start with `#if` or `#define` too, so the rest of the line has to fit.
bool is_preprocessor_line(std::string_view line) {
  line = trim(line.substr(1, std::min(line.find("//"), line.find("/*")) - 1));
  const std::string_view keyword = take_word(line);
  line = trim(line);
  if (keyword == "else" || keyword == "endif") return line.empty();
  if (keyword == "include") return line.find_first_of("<\"(") == 0;
  const bool starts_with_value = !line.empty() && (line[0] < 'a' || line.starts_with("defined"));
  if (keyword == "if" || keyword == "elif") return starts_with_value;
  if (keyword == "define") return starts_with_value || std::ranges::count(line, ' ') == 1;
  return keyword == "ifdef" || keyword == "ifndef" || keyword == "undef";
}

// Empty if there is none.
Range first_preprocessor_line(std::string_view text) {
  for (size_t at = 0, from = 0; (at = find_tag(text, "#", from)) != std::string_view::npos;) {
    const Range line{static_cast<uint32_t>(at), line_around(text, static_cast<uint32_t>(at)).end};
    const std::string_view written = slice(text, line);
    // With a blank after the `#` it is a comment, unless it can hardly be one.
    const bool tight = written.size() > 1 && is_letter(written[1]);
    if (tight ? is_preprocessor_line(written) : trim(written.substr(1)) == "if 0") return line;
    from = line.end;
  }
  return {};
}

}  // namespace

bool has_pasted_matter(std::string_view text) { return has_invisibles(text) || has_fences(text); }

bool has_preprocessor_lines(std::string_view text) { return !first_preprocessor_line(text).empty(); }

void remove_invisibles(Workspace& workspace) {
  const std::string_view text = workspace.text();
  std::optional<Rewriter> rewriter;
  for (const auto& [kind, range] : find_invisibles(text)) {
    workspace.expansion().pasted = true;
    if (kind == Invisible::Kind::blank) {
      workspace.blank(range);
    } else if (kind == Invisible::Kind::nothing) {
      if (!rewriter) rewriter.emplace(workspace);
      rewriter->remove(range);
    } else {
      const FileRange place = workspace.map().origin(range).location;
      workspace
          .report(Severity::error, "syntax", place,
                  fmt::format("{} ends the line in some programs and not in others; use LF or CRLF",
                              character_name(text.substr(range.begin))))
          .fix("End the line here", {{place.range, std::string(line_end_at(text, range.begin))}});
    }
  }
  if (rewriter) rewriter->finish();
}

void remove_prose(Workspace& workspace) {
  if (!has_fences(workspace.text())) return;
  workspace.expansion().pasted = true;
  for (const Range prose : find_prose(workspace.text())) workspace.blank(prose);
}

void refuse_preprocessor_lines(Workspace& workspace) {
  const Range line = first_preprocessor_line(workspace.text());
  if (line.empty()) return;
  workspace.report(Severity::error, "syntax", line,
                   "there is no C preprocessor here, and `#` starts a comment; use <COMMENT>, Perl, "
                   "<CONSTANT_MAPPING> or <INCLUDE>, or write `//` if this is a comment");
}

}  // namespace warpsmith
