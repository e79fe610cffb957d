#include "server/cli/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/pipeline/fix_source.hpp"
#include "core/syntax/foreign.hpp"
#include "core/syntax/format.hpp"
#include "core/syntax/recognise.hpp"
#include "server/cli/amd.hpp"
#include "server/cli/render.hpp"
#include "server/host/files.hpp"
#include "server/host/outputs.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

// A file that needs no change keeps its time stamp.
void write_result(const std::string& path, const std::string& output, std::string_view text, bool changed) {
  if (changed || path == "-" || !output.empty()) write_file(output.empty() ? path : output, text);
}

// A file's name lets a source with faults pass for one, but other languages use `.sass` too.
void require_sass(const std::string& path, std::string_view text, bool would_change) {
  if (const auto foreign = foreign_text(text)) throw Error(fmt::format("{}: {}", path, *foreign));
  const bool named_so = path == "-" || path.ends_with(".sass") || path.ends_with(".nvsass");
  if (named_so && !would_change) return;
  if (likeness_to_sass(text) < (named_so ? Likeness::part : Likeness::whole))
    throw Error(fmt::format("{}: this does not read as a SASS source, so it is left alone", path));
}

// Empty if the source has other errors than hazards.
std::optional<SourceFix> fix_or_report(const Source& source, const BuildOptions& options) {
  const Build build = build_source(source, options);
  std::vector<Finding> faults;
  std::ranges::copy_if(build.findings, std::back_inserter(faults), [](const Finding& finding) {
    return !finding.diagnostic.hazard && finding.diagnostic.severity == Severity::error;
  });
  if (print_findings(source, faults)) return {};
  return fix_source(source, build, options, FixReach::top_file);
}

// False if the file is only checked, and would change.
bool format_file(const std::string& path, const FormatOptions& options) {
  const std::string text = read_file(path, max_source_size);
  const std::vector<TextEdit> edits = format_edits(text);
  require_sass(path, text, !edits.empty());
  if (!options.check) {
    write_result(path, options.output, apply_edits(text, edits), !edits.empty());
  } else if (!edits.empty()) {
    fmt::print("{}:{}: not formatted\n", printable(path), LineIndex(text).line_of(edits[0].range.begin) + 1);
  }
  return !options.check || edits.empty();
}

}  // namespace

int run_fix(const FixOptions& options) {
  keep_free_memory();  // the same tables are built several times
  SourceFile file = read_source_file(options.file, options.source);
  if (is_amd_source(file.text, options.source)) return fix_amd(file, options.output, options.source);
  LoadedSource loaded = load_source(std::move(file), options.source);
  loaded.options.least = Severity::warning;
  const Source& source = *loaded.source;
  refuse_to_replace(source, options.output, true);
  const std::optional<SourceFix> plan = fix_or_report(source, loaded.options);
  if (!plan) return 1;
  const SourceFix& fixed = *plan;
  std::vector<TextEdit> edits(fixed.edits.size());
  std::ranges::transform(fixed.edits, edits.begin(), &FileEdit::edit);
  const std::string text = apply_edits(source.files()[0].text, edits);
  const LineIndex lines(source.files()[0].text);
  std::string said;
  for (const Finding& change : fixed.changes) {
    said += fmt::format("{}:{}: fixed: {}\n", printable(source.files()[0].path),
                        lines.line_of(change.diagnostic.place.range.begin) + 1,
                        printable(change.diagnostic.message));
  }
  std::fputs(said.c_str(), stderr);
  write_result(options.file, options.output, text, !fixed.edits.empty());

  const LoadedSource mended = load_source({options.file, text}, options.source);
  std::vector<Finding> remaining = check_source(*mended.source, loaded.options).findings;
  std::erase_if(remaining, [](const Finding& finding) {
    const Diagnostic& item = finding.diagnostic;
    return !item.hazard && item.severity != Severity::error && item.code != "no-control-codes";
  });
  if (fixed.edits.empty() && remaining.empty()) fmt::print(stderr, "nothing to fix\n");
  return print_findings(*mended.source, remaining) ? 1 : 0;
}

int run_fmt(const FormatOptions& options) {
  if (!options.output.empty() && options.files.size() > 1)
    throw UsageError("-o takes the result of one file only");
  int status = 0;
  for (const std::string& path : options.files) {
    try {
      if (!format_file(path, options)) status = 1;
    } catch (const Error& error) {
      std::string message;
      render_refusal(message, {}, error.what(), message_style());
      std::fputs(message.c_str(), stderr);
      status = 1;
    }
  }
  return status;
}

}  // namespace warpsmith
