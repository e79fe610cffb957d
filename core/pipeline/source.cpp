#include "core/pipeline/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/error.hpp"
#include "core/syntax/foreign.hpp"

namespace warpsmith {

bool has_errors(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings,
                             [](const Finding& one) { return one.diagnostic.severity == Severity::error; });
}

Source::Source(SourceFile file, const ExpandOptions& options, const Source* earlier) : options_(options) {
  options_.read_file = {};
  if (file.text.size() > max_source_size) {
    throw Error(fmt::format("{} is larger than the limit of {} MiB", file.path, max_source_size >> 20));
  }
  const std::optional<std::string> foreign = foreign_text(file.text);
  if (foreign || !needs_expansion(file.text)) {
    unexpanded_.push_back(std::move(file));
  } else {
    const bool alike = earlier != nullptr && earlier->options_.defines == options.defines &&
                       !earlier->options_.run_perl == !options.run_perl;
    expansion_ = expand(std::move(file), options, alike ? earlier->expansion() : nullptr);
    for (size_t index = 0; const SourceFile& own : files()) {
      if (earlier != nullptr && index < earlier->file_lines_.size()) {
        const LineChange change = changed_lines(earlier->files()[index].text, own.text);
        file_lines_.emplace_back(earlier->file_lines_[index], change.before, slice(own.text, change.after));
      } else {
        file_lines_.emplace_back(own.text);
      }
      ++index;
    }
    for (const ExpandDiagnostic& fault : expansion_->diagnostics) {
      findings_.push_back({fault.diagnostic, fault.file,
                           std::vector(fault.diagnostic.notes.size(), fault.file), fault.generated});
    }
  }
  if (foreign) {
    findings_.push_back({{Severity::error, "not-sass", {}, *foreign}});
    return;
  }
  cut(earlier);
  const std::vector<FileContext> contexts = file_contexts(cuts_);
  for (size_t i = 0; i < cuts_.size(); ++i) {
    pieces_.push_back({text(), cuts_[i].range, line_ends_ + 1, contexts[i], expansion(), file_lines_.data()});
    line_ends_ += cuts_[i].line_ends;
  }
}

void Source::cut(const Source* earlier) {
  constexpr uint32_t longest_change = 4096;
  const std::string_view before =
      earlier == nullptr || earlier->cuts_.empty() ? std::string_view() : earlier->text();
  const LineChange change = changed_lines(before, text());
  if (change.before.begin == 0 || change.before.size() + change.after.size() > longest_change ||
      !cut_alike(before, text(), change)) {
    cuts_ = cut_pieces(text());
    return;
  }
  cuts_ = earlier->cuts_;
  for (Piece& piece : cuts_) {
    if (piece.range.contains(change.before.begin - 1))
      piece.line_ends +=
          count_line_ends(slice(text(), change.after)) - count_line_ends(slice(before, change.before));
    change.move(piece.range);
  }
}

std::optional<Arch> Source::stated_arch() const {
  for (const PieceText& piece : pieces_) {
    if (piece.context.arch) return piece.context.arch;
  }
  return pieces_.empty() ? std::nullopt : pieces_[0].context.default_arch;
}

SourceOrigin Source::origin(Range range) const {
  return expansion_ ? expansion_->map.origin(range) : SourceOrigin{{0, range}, {}, true};
}

std::vector<Finding> Source::locate(Diagnostics diagnostics) const {
  std::vector<Finding> findings;
  if (!expansion_) findings.reserve(diagnostics.items.size());
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, std::string_view, Severity>, size_t> firsts;
  for (Diagnostic& item : diagnostics.items) {
    const SourceOrigin where = origin(item.place.range);
    const auto [file, range] = where.location;
    if (expansion_) {
      const auto [first, added] =
          firsts.try_emplace({file, range.begin, range.end, item.code, item.severity}, findings.size());
      if (!added) {
        ++findings[first->second].repeats;
        continue;
      }
    }
    Finding& finding =
        findings.emplace_back(Finding{std::move(item), file, {}, std::string(where.generated)});
    finding.diagnostic.place.range = range;
    for (Note& note : finding.diagnostic.notes) {
      const FileRange noted = origin(note.place.range).location;
      note.place.range = noted.range;
      finding.note_files.push_back(noted.file);
    }
    std::erase_if(finding.diagnostic.fixes, [&](Fix& fix) {
      Fix unmapped = fix;
      const bool direct = std::ranges::all_of(fix.edits, [&](TextEdit& edit) {
        const SourceOrigin edited = origin(edit.range);
        edit.range = edited.location.range;
        return edited.editable && edited.location.file == finding.file;
      });
      if (!direct) finding.indirect_fixes.push_back(std::move(unmapped));
      return !direct;
    });
  }
  return findings;
}

}  // namespace warpsmith
