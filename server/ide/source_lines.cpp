#include "server/ide/source_lines.hpp"

#include <charconv>

#include "server/ide/binaries.hpp"
#include "server/ide/query_piece.hpp"

namespace warpsmith::ide {
namespace {

struct FileLine {
  std::string path;
  uint32_t line = 0;  // from 1; 0 is none
};

// The instructions from one `.loc` to the next.
struct Run {
  std::vector<FileLine> places;  // the line itself, then each call that it was inlined at
  uint32_t ptx_line = 0;
  std::vector<Range> instructions;  // relative to the piece
};

uint32_t line_number(std::string_view text) {
  uint32_t line = 0;
  std::from_chars(text.begin(), text.end(), line);
  return line;
}

std::vector<Run> runs_of(const QueryPiece& piece) {
  std::vector<Run> runs;
  const std::string text = piece.text();
  if (text.find(".loc") == std::string::npos && text.find(".ptx_line") == std::string::npos) return runs;
  const PieceView view = piece.view();
  for (const BuiltKernel* built : view.kernels()) {
    runs.emplace_back();
    for (const Instruction& instruction : built->kernel.instructions) {
      for (const auto& [name, arguments, range] : instruction.annotations) {
        const bool is_place = (name == "loc" || name == "inlined_at") && arguments.size() >= 2;
        if (!is_place && (name != "ptx_line" || arguments.empty())) continue;
        if (!runs.back().instructions.empty()) runs.push_back({runs.back().places, runs.back().ptx_line});
        if (name == "loc") runs.back().places.clear();
        if (is_place) runs.back().places.push_back({arguments[0], line_number(arguments[1])});
        if (!is_place) runs.back().ptx_line = line_number(arguments[0]);
      }
      const FileRange where = view.origin(instruction.source.whole).location;
      if (where.file == view.own_file()) runs.back().instructions.push_back(where.range);
    }
  }
  return runs;
}

// A file that the text does not list is taken to lie beside it.
std::string full_path(const Document& document, const Provenance& origin, const std::string& name) {
  for (const std::string& path : origin.sources) {
    if (path.ends_with('/' + name)) return path;
  }
  return document.path().empty() ? name : resolve_path(document, name);
}

// Calls `visit` with each instruction of those pieces, and with its places, the most telling one first.
template <class Visit>
void for_each_instruction(const std::vector<QueryPiece>& pieces, Visit visit) {
  for (const QueryPiece& piece : pieces) {
    const DocumentPtr& document = piece.query().document;
    const Provenance origin = provenance(*document);
    const std::string& compiled = origin.compiled;
    const auto runs = piece.cached(runs_of);
    for (const Run& run : *runs) {
      std::vector<FileLine> places = run.places;
      for (FileLine& place : places) place.path = full_path(*document, origin, place.path);
      if (compiled.ends_with(".ptx")) places.push_back({compiled, run.ptx_line});
      std::erase_if(places,
                    [](const FileLine& place) { return place.line == 0 || !place.path.starts_with('/'); });
      // A line of the user's own file says more than one of the header that was inlined there.
      std::ranges::stable_partition(places, [&](const FileLine& place) { return place.path == compiled; });
      if (places.empty()) continue;
      const uint32_t begin = piece.range().begin;
      for (const Range range : run.instructions)
        visit(Site{document, {begin + range.begin, begin + range.end}}, places);
    }
  }
}

std::vector<SourceLine> lines_in(const std::vector<QueryPiece>& pieces) {
  std::vector<SourceLine> lines;
  for_each_instruction(pieces, [&](const Site& site, const std::vector<FileLine>& places) {
    lines.push_back({site.line(), places[0].path, places[0].line - 1});
  });
  return lines;
}

}  // namespace

std::vector<SourceLine> source_lines(const Query& query, std::string text) {
  Snapshot alone{.memory = query.snapshot.memory};
  const DocumentPtr document = alone.documents[""].document =
      std::make_shared<const Document>("", 0, std::move(text));
  return lines_in(all_pieces({alone, document, query.stop}));
}

std::optional<SourceLine> source_line_at(const Query& query, uint32_t offset) {
  const std::vector<SourceLine> lines = lines_in(pieces_in(query, {offset, offset}));
  const auto found = std::ranges::find(lines, query.document->line_of(offset), &SourceLine::line);
  return found == lines.end() ? std::nullopt : std::optional(*found);
}

std::vector<Site> instructions_from(const Query& query, const std::string& path, uint32_t source_line) {
  std::vector<Site> sites;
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
