#include "server/ide/source_lines.hpp"

#include "server/ide/binaries.hpp"
#include "server/ide/moved_lines.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/source_findings.hpp"

namespace warpsmith::ide {
namespace {

struct WrittenRun {
  PlaceRun run;
  std::vector<Range> instructions;  // relative to the piece
};

// The annotations that a piece may have.
struct Mentions {
  bool locs = false;
  bool ptx_lines = false;
};

Mentions mentions_in(const QueryPiece& piece) {
  const std::string text = piece.text();
  return {text.find(".loc") != std::string::npos, text.find(".ptx_line") != std::string::npos};
}

PlaceResolver resolver_for(const Document& document) {
  const Provenance origin = provenance(document);
  return {origin.compiled,
          [&document, origin](const std::string& name) { return full_path(document, origin, name); }};
}

std::vector<FileLine> places_of_line(const QueryPiece& piece, Range line) {
  const Mentions mentions = *piece.lasting_memo().get(mentions_in, piece);
  if (!mentions.locs && !mentions.ptx_lines) return {};
  const PieceView view = piece.view();
  const Document& document = *piece.query().document;
  const std::string text = document.text(line);
  const std::optional<uint32_t> at =
      view.built_offset(line.begin + std::min(text.find_first_not_of(" \t"), text.size()));
  const BuiltKernel* built = at ? view.kernel_at(*at) : nullptr;
  if (built == nullptr) return {};
  const InstructionSpan span = instructions_near(built->kernel, line_around(view.text(), *at));
  for (uint32_t index = span.begin; index < span.end; ++index) {
    const Site site = view.site(built->kernel.instructions[index].source.whole);
    if (site.document.get() == &document && line.contains(site.range.begin))
      return resolver_for(document).places(
          place_run_at(built->kernel, index, mentions.locs, mentions.ptx_lines));
  }
  return {};
}

std::vector<WrittenRun> runs_of(const QueryPiece& piece) {
  std::vector<WrittenRun> runs;
  if (const Mentions mentions = mentions_in(piece); !mentions.locs && !mentions.ptx_lines) return runs;
  const PieceView view = piece.view();
  for (const BuiltKernel* built : view.kernels()) {
    for (PlaceRun& run : place_runs(built->kernel)) {
      WrittenRun& written = runs.emplace_back(WrittenRun{std::move(run)});
      for (uint32_t index = written.run.begin; index < written.run.end; ++index) {
        const FileRange where = view.origin(built->kernel.instructions[index].source.whole).location;
        if (where.file == view.own_file()) written.instructions.push_back(where.range);
      }
    }
  }
  return runs;
}

// Calls `visit` with each instruction of those pieces, and with its places, the most telling one first.
template <class Visit>
void for_each_instruction(const std::vector<QueryPiece>& pieces, Visit visit) {
  if (pieces.empty()) return;
  const DocumentPtr& document = pieces[0].query().document;
  PlaceResolver resolver = resolver_for(*document);
  for (const QueryPiece& piece : pieces) {
    const auto runs = piece.cached(runs_of);
    for (const auto& [run, instructions] : *runs) {
      const std::vector<FileLine> places = resolver.places(run);
      if (places.empty()) continue;
      const uint32_t begin = piece.range().begin;
      for (const Range range : instructions)
        visit(Site{document, {begin + range.begin, begin + range.end}}, places);
    }
  }
}

std::vector<FileLine> places_in_view(const Query& query, const CompiledCode& code, uint32_t line) {
  std::vector<FileLine> places;
  for (const auto& own : code.kernels) {
    if (own->view_lines.empty() || line > own->view_lines.back()) continue;
    // A comment or a label belongs to the instruction after it.
    const auto index =
        static_cast<uint32_t>(std::ranges::lower_bound(own->view_lines, line) - own->view_lines.begin());
    places = line + 1 < own->view_lines[0] ? std::vector{own->heading} : own->places(index);
    break;
  }
  for (FileLine& place : places) {
    if (const auto text = code.sources.find(place.path); text != code.sources.end())
      place.line = MovedLines(query.snapshot, text->second).present_line(place.line);
  }
  return places;
}

void add_from_view(std::vector<Site>& sites, const Query& query, const CompiledCode& code,
                   const std::string& path, uint32_t source_line) {
  const DocumentPtr text = compiled_text(code, path);
  if (!text) return;
  const MovedLines moved(query.snapshot, text);
  const auto is_wanted = [&](const FileLine& place) {
    return place.path == text->path() && moved.present_line(place.line) == source_line + 1;
  };
  const auto add = [&](uint32_t line) {
    sites.push_back({query.document, query.document->line_range(query.document->offset({line, 0}))});
  };
  for (const auto& own : code.kernels) {
    const size_t before = sites.size();
    for (const PlaceRun& run : own->runs) {
      if (std::ranges::none_of(run.places, is_wanted)) continue;
      for (uint32_t index = run.begin; index < run.end; ++index) add(own->view_lines[index]);
    }
    if (sites.size() == before && is_wanted(own->heading)) add(own->view_heading);
  }
}

}  // namespace

std::vector<SourceLine> source_lines(const Query& query, std::string text) {
  Snapshot alone{.memory = query.snapshot.memory};
  const DocumentPtr document = alone.documents[""].document =
      std::make_shared<const Document>("", 0, std::move(text));
  std::vector<SourceLine> lines;
  for_each_instruction(all_pieces({alone, document, query.stop}),
                       [&](const Site& site, const std::vector<FileLine>& places) {
                         lines.push_back({site.line(), places[0].path, places[0].line - 1});
                       });
  return lines;
}

std::vector<SourceLine> source_lines_at(const Query& query, uint32_t offset) {
  const uint32_t line = query.document->line_of(offset);
  std::vector<FileLine> found;
  if (const Compilation* viewed = viewed_compilation(query.snapshot, *query.document)) {
    found = places_in_view(query, *viewed->code, line);
  } else if (const std::optional<QueryPiece> piece = piece_at(query, offset)) {
    found = places_of_line(*piece, query.document->line_range(offset));
  }
  // The toolkit's headers count only where there is nothing else.
  while (found.size() > 1 && is_system_header(found.back().path)) found.pop_back();
  std::vector<SourceLine> lines;
  lines.reserve(found.size());
  for (FileLine& place : found) lines.push_back({line, std::move(place.path), place.line - 1});
  return lines;
}

std::vector<Site> instructions_from(const Query& query, const std::string& path, uint32_t source_line) {
  std::vector<Site> sites;
  bool has_view = false;
  for (const auto& [uri, open] : query.snapshot.documents) {
    const Compilation* viewed = viewed_compilation(query.snapshot, *open.document);
    if (viewed == nullptr) continue;
    has_view |= compiled_text(*viewed->code, path) != nullptr;
    add_from_view(sites, {query.snapshot, open.document, query.stop}, *viewed->code, path, source_line);
  }
  // A view is up to date, and a copy may not be.
  if (has_view) return sites;
  for (const auto& [uri, open] : query.snapshot.documents) {
    for_each_instruction(all_pieces({query.snapshot, open.document, query.stop}),
                         [&](const Site& site, const std::vector<FileLine>& places) {
                           const auto is_wanted = [&](const FileLine& place) {
                             return place.line == source_line + 1 && same_file(place.path, path);
                           };
                           if (std::ranges::any_of(places, is_wanted)) sites.push_back(site);
                         });
  }
  return sites;
}

}  // namespace warpsmith::ide
