#include "server/ide/preview.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/pipeline/expanded_text.hpp"
#include "core/views/report.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

constexpr uint32_t max_previewed_lines = 200'000;

Preview preview_of(const PieceView& view, const DocumentPtr& document) {
  std::vector<int> instruction_lines;
  for (const BuiltKernel* built : view.kernels()) {
    for (const Instruction& instruction : built->kernel.instructions) {
      const Site site = view.site(instruction.source.whole);
      instruction_lines.push_back(site.document == document ? static_cast<int>(site.line()) : -1);
    }
  }
  Preview preview;
  if (has_errors(view.built().build.findings))
    preview.text = "// The source has errors, so this is not its final code.\n";
  preview.text += expanded_text(*view.built().expanded.source, view.built().build);
  size_t next = 0;
  for (std::string_view rest = preview.text; !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'));
    const bool is_instruction =
        line.find(';') < line.find("//") && (!line.starts_with('.') || line.starts_with(".inst"));
    preview.lines.push_back(is_instruction && next < instruction_lines.size() ? instruction_lines[next++]
                                                                              : -1);
  }
  return preview;
}

// Mappings, comments and much of Perl are not in the built text, so a later line stands in for them.
uint32_t next_built_offset(const PieceView& view, uint32_t offset) {
  const Document& document = *view.document();
  for (uint32_t line = document.line_of(offset); line < document.line_count(); ++line) {
    const Range range = document.line_range(document.offset({line, 0}));
    const size_t indent = std::min<size_t>(document.text(range).find_first_not_of(" \t"), range.size());
    if (const auto built = view.built_offset(std::max<uint32_t>(offset, range.begin + indent))) return *built;
  }
  return static_cast<uint32_t>(view.text().size());
}

// The instruction on that line or the next one, which after a loop's label is the loop's first. Empty in the
// kernel's heading.
std::optional<uint32_t> instruction_from(const BuiltKernel& built, std::string_view text, uint32_t offset) {
  const uint32_t start = line_around(text, offset).begin;
  const std::vector<Instruction>& all = built.kernel.instructions;
  const auto found =
      std::ranges::find_if(all, [&](const Instruction& own) { return own.source.whole.begin >= start; });
  if (found == all.begin() || found == all.end()) return std::nullopt;
  return static_cast<uint32_t>(found - all.begin());
}

Picture picture_of(const QueryPiece& piece, const PieceView& view, const BuiltKernel& built,
                   std::optional<uint32_t> chosen) {
  const Kernel& kernel = built.kernel;
  const std::string name = kernel.name.empty() ? file_name(*view.document()) : demangle(kernel.name);
  const ReportedKernel reported{built.analysis.get(), static_cast<int>(piece.first_line()), chosen};
  const Site start = view.site(kernel.name_range);
  Picture made{report_html({&reported, 1}, name), name, kernel_id(kernel),
               start.document == view.document() ? start.line() : 0};
  const Expanded& expanded = view.built().expanded;
  made.uris[""] = (expanded.files.empty() ? view.document() : expanded.files[0])->uri();
  for (size_t file = 0; file < expanded.files.size(); ++file)
    made.uris[expanded.source->files()[file].path] = expanded.files[file]->uri();
  return made;
}

std::optional<Picture> picture_by_id(const Query& query, uint32_t offset, std::string_view id) {
  if (id.empty()) return std::nullopt;
  const std::string_view name = id.substr(id.find(' ') + 1);
  std::vector<QueryPiece> pieces = all_pieces(query);
  std::ranges::stable_sort(
      pieces, {}, [&](const QueryPiece& piece) { return std::abs(int64_t{piece.range().begin} - offset); });
  for (const QueryPiece& piece : pieces) {
    if (!piece.has_macros() && piece.text().find(name) == std::string::npos) continue;
    const PieceView view = piece.view();
    for (const BuiltKernel* built : view.kernels()) {
      if (kernel_id(built->kernel) == id) return picture_of(piece, view, *built, std::nullopt);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string kernel_id(const Kernel& kernel) { return kernel.arch.name() + ' ' + kernel.name; }

Preview preview(const Query& query) {
  if (query.document->line_count() > max_previewed_lines) {
    throw Error(fmt::format("a text of more than {} lines has no preview", max_previewed_lines));
  }
  const std::optional<QueryPiece> piece = piece_at(query, 0);
  if (!piece) throw Error(*plan_for(query)->foreign);
  return preview_of(piece->view_of_all(), query.document);
}

Picture picture(const Query& query, uint32_t offset, std::string_view id) {
  if (std::optional<Picture> same = picture_by_id(query, offset, id)) return std::move(*same);
  for (const QueryPiece& piece : pieces_in(query, {offset, query.document->size()})) {
    const PieceView view = piece.view();
    if (view.kernels().empty()) continue;
    const uint32_t at = next_built_offset(view, std::max(offset, piece.range().begin));
    const BuiltKernel* built = view.kernel_at(at);
    if (!built->has_kernel) built = view.kernels()[0];
    return picture_of(piece, view, *built,
                      id.empty() ? instruction_from(*built, view.text(), at) : std::nullopt);
  }
  throw Error("there is no kernel here");
}

}  // namespace warpsmith::ide
