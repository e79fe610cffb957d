#include "server/ide/picture.hpp"

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/views/report.hpp"
#include "server/host/files.hpp"
#include "server/host/quoted_files.hpp"
#include "server/ide/binaries.hpp"
#include "server/ide/moved_lines.hpp"
#include "server/ide/profile_hints.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/source_findings.hpp"
#include "server/ide/uri.hpp"

namespace warpsmith::ide {
namespace {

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

Picture draw(const Query& query, ReportedKernel reported, const std::string& name, uint32_t line) {
  const std::optional<KernelProfile> profile = measured(query.snapshot, *reported.analysis);
  if (profile) reported.profile = &*profile;
  Picture made{report_html({&reported, 1}, name), name, kernel_id(reported.analysis->kernel()), line};
  for (const auto& [loc_name, file] : reported.files->by_name) {
    if (!file.path.empty()) made.uris[file.path] = uri_of_path(file.path);
  }
  return made;
}

Picture picture_of(const QueryPiece& piece, const PieceView& view, const BuiltKernel& built,
                   std::optional<uint32_t> chosen) {
  const Kernel& kernel = built.kernel;
  const Estimate found = estimate(*built.analysis, piece.plan().root->path());
  const Provenance origin = provenance(*view.document());
  QuotedFiles files = find_quoted_files(kernel, [&](std::string_view name) {
    const std::string path = full_path(*view.document(), origin, std::string(name));
    return file_exists(path) ? path : "";
  });
  // An untrusted text must not make us quote whatever file it names.
  if (piece.query().snapshot.trusted) read_quoted_files(files);
  const Site start = view.site(kernel.name_range);
  Picture made = draw(
      piece.query(),
      {built.analysis.get(), static_cast<int>(piece.first_line()), chosen, &found.forecast, nullptr, &files},
      kernel.name.empty() ? file_name(*view.document()) : demangle(kernel.name),
      start.document == view.document() ? start.line() : 0);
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

Picture picture_of(const Query& query, const CompiledKernel& own, uint32_t line,
                   std::optional<uint32_t> chosen) {
  QuotedFiles files =
      find_quoted_files(own.kernel, [&](std::string_view name) { return own.paths.find(name)->second; });
  read_quoted_files(files);
  const Forecast* forecast = own.estimate ? &own.estimate->forecast : nullptr;
  return draw(query, {&own.analysis, 0, chosen, forecast, nullptr, &files}, demangle(own.kernel.name), line);
}

Picture view_picture(const Query& query, const CompiledCode& code, uint32_t line, std::string_view id) {
  const CompiledKernel* found = nullptr;
  for (const auto& own : code.kernels) {
    if (kernel_id(own->kernel) == id) return picture_of(query, *own, own->view_heading, std::nullopt);
    if (found == nullptr || own->view_heading <= line) found = own.get();
  }
  if (found == nullptr) throw Error("there is no kernel here");
  const auto next = std::ranges::lower_bound(found->view_lines, line);
  std::optional<uint32_t> chosen;
  if (id.empty() && next != found->view_lines.begin() && next != found->view_lines.end())
    chosen = static_cast<uint32_t>(next - found->view_lines.begin());
  return picture_of(query, *found, found->view_heading, chosen);
}

}  // namespace

std::string kernel_id(const Kernel& kernel) { return kernel.arch.name() + ' ' + kernel.name; }

Picture picture(const Query& query, uint32_t offset, std::string_view id) {
  if (const Compilation* viewed = viewed_compilation(query.snapshot, *query.document))
    return view_picture(query, *viewed->code, query.document->line_of(offset), id);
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

Picture source_picture(const Query& query, const std::string& path, uint32_t line, std::string_view id) {
  const CompiledKernel* best = nullptr;
  std::tuple<bool, bool, bool, int64_t> best_rank;
  uint32_t best_line = 0;
  for (const auto& [compiled_path, compilation] : query.snapshot.compilations) {
    const DocumentPtr text = compilation->code ? compiled_text(*compilation->code, path) : nullptr;
    if (!text) continue;
    const MovedLines moved(query.snapshot, text);
    const auto is_here = [&](const FileLine& place) {
      return place.path == text->path() && moved.present_line(place.line) == line + 1;
    };
    for (const auto& own : compilation->code->kernels) {
      if (!own->estimate) continue;
      const bool has_line = std::ranges::any_of(
          own->runs, [&](const PlaceRun& run) { return std::ranges::any_of(run.places, is_here); });
      const bool is_in_file = own->heading.path == text->path();
      const uint32_t heading = is_in_file ? moved.present_line(own->heading.line) - 1 : line;
      // The one that is asked for, or that has code from the line, or else the nearest above it.
      const std::tuple rank{kernel_id(own->kernel) == id, has_line, is_in_file && heading <= line,
                            -std::abs(int64_t{heading} - line)};
      if (best != nullptr && rank <= best_rank) continue;
      std::tie(best, best_rank, best_line) = std::tuple(own.get(), rank, heading);
    }
  }
  if (best == nullptr) throw Error("no kernel has been compiled from this file");
  return picture_of(query, *best, best_line, std::nullopt);
}

}  // namespace warpsmith::ide
