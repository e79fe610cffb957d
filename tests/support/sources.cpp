#include "tests/support/sources.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>

#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/expand/respell.hpp"
#include "core/syntax/parse.hpp"
#include "server/cli/render.hpp"
#include "server/host/files.hpp"
#include "server/host/perl.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

std::unique_ptr<const Source> load(std::string_view text) {
  const auto read = [](const std::string& path) {
    return file_exists(source_path(path)) ? std::optional(read_source(path)) : std::nullopt;
  };
  return std::make_unique<Source>(SourceFile{"test.sass", std::string(text)},
                                  ExpandOptions{{}, read, remembering_perl()});
}

std::string render(const Source& source, const std::vector<Finding>& findings) {
  std::string text;
  render_findings(text, source.files(), findings, Style::plain);
  return text;
}

struct Mark {
  std::string_view text;
  Range line;
  std::optional<Range> range;
  Severity severity = Severity::error;
  std::string_view code;
  std::string_view message;
  bool met = false;

  bool matches(const Diagnostic& item) const {
    const Range own = item.place.range;
    return !met && item.code == code && item.severity == severity &&
           item.message.find(message) != std::string::npos &&
           (range ? own == *range : own.begin >= line.begin && own.begin <= line.end);
  }
};

std::vector<Mark> read_marks(std::string_view text) {
  std::vector<Mark> marks;
  Range marked;
  for (uint32_t start = 0; start < text.size(); start = next_line_start(text, start)) {
    const Range range = line_around(text, start);
    const std::string_view line = slice(text, range);
    if (!trim(line).starts_with("//") || !trim(trim(line).substr(2)).starts_with('^')) {
      marked = range;
      continue;
    }
    const auto first = static_cast<uint32_t>(line.find('^'));
    const auto last = static_cast<uint32_t>(line.find_first_not_of('^', first));
    std::string_view rest = trim(line.substr(last));
    const std::string_view severity = take_until(rest, ':');
    rest = trim(rest);
    Mark& mark = marks.emplace_back(Mark{line, marked});
    if (!trim(line).starts_with("//^ ")) mark.range = Range{marked.begin + first, marked.begin + last};
    mark.severity = severity == "error"     ? Severity::error
                    : severity == "warning" ? Severity::warning
                                            : Severity::hint;
    mark.code = take_until(rest, ' ');
    mark.message = rest;
  }
  return marks;
}

}  // namespace

Kernel parse_kernel(Arch arch, std::string_view text) {
  const std::unique_ptr<const Source> source = load(text);
  Diagnostics diagnostics;
  ParsedPiece parsed;
  for (const PieceText& piece : source->pieces()) {
    parsed = parse_piece(piece.text, piece.range, piece.first_line, piece.context, diagnostics);
    parsed.kernel.arch = piece.context.arch.value_or(arch);
    if (parsed.has_kernel) break;
  }
  respell(parsed.kernel, diagnostics);
  resolve_piece(parsed, diagnostics);
  encode_kernel(parsed.kernel, diagnostics);
  if (diagnostics.has_errors()) throw std::runtime_error(render(*source, source->locate(diagnostics)));
  return parsed.kernel;
}

std::vector<std::string> Built::codes(Severity least) const {
  std::vector<std::string> found;
  for (const Finding& finding : build.findings) {
    if (finding.diagnostic.severity <= least) found.emplace_back(finding.diagnostic.code);
  }
  return found;
}

std::string Built::report() const { return render(*source, build.findings); }

Built build_text(std::string_view text, const BuildOptions& options) {
  Built built{load(text)};
  built.build = build_source(*built.source, options);
  return built;
}

void check_diagnostics(Arch arch, std::string_view text, Severity least) {
  const Built built = build_text(arch, text);
  std::vector<Mark> marks = read_marks(text);
  std::vector<Finding> unmarked;
  for (const Finding& finding : built.build.findings) {
    const Diagnostic& item = finding.diagnostic;
    const auto mark = std::ranges::find_if(marks, [&](const Mark& own) { return own.matches(item); });
    if (mark != marks.end()) {
      mark->met = true;
    } else if (item.severity <= least || std::ranges::find(marks, item.code, &Mark::code) != marks.end()) {
      unmarked.push_back(finding);
    }
  }
  std::string faults = unmarked.empty() ? "" : "not marked:\n" + render(*built.source, unmarked);
  for (const Mark& mark : marks) {
    if (!mark.met)
      faults +=
          "not reported:\n" + std::string(slice(text, mark.line)) + '\n' + std::string(mark.text) + '\n';
  }
  CHECK_MESSAGE(faults.empty(), faults);
}

std::string apply_fix(Arch arch, std::string_view text, std::string_view code, size_t fix) {
  const Built built = build_text(arch, text);
  for (const Finding& finding : built.build.findings) {
    if (finding.diagnostic.code != code) continue;
    if (fix < finding.diagnostic.fixes.size()) return apply_edits(text, finding.diagnostic.fixes[fix].edits);
    break;
  }
  throw std::runtime_error("no such fix for " + std::string(code) + " in:\n" + built.report());
}

std::string assemble_text(std::string_view text, const BuildOptions& options) {
  const std::unique_ptr<const Source> source = load(text);
  const Assembly assembly = assemble_source(*source, options);
  if (has_errors(assembly.findings)) throw std::runtime_error(render(*source, assembly.findings));
  return assembly.cubin;
}

}  // namespace warpsmith::test
