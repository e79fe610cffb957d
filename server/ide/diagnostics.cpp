#include "server/ide/diagnostics.hpp"

#include <fmt/format.h>

#include <charconv>

#include "server/ide/declarations.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/source_findings.hpp"

namespace warpsmith::ide {
namespace {

// Lines analysed before the first results go out. Each later batch is four times as long.
constexpr uint32_t first_batch_lines = 20'000;

using SeverityCounts = std::array<size_t, 3>;

// What is kept of a piece that nobody looks at.
struct Summary {
  std::vector<Problem> problems;  // a piece's lie in the piece, and their notes have no document
  SeverityCounts counts{};        // those left out included
  std::optional<Arch> arch;
  ArchOrigin arch_origin = ArchOrigin::file;
  Notation notation = Notation::maxas;
  size_t kernels = 0;
  bool held_back = false;
  std::vector<std::string> paths;
  std::vector<std::string> includes;
};

// The tag in the document that leads, directly or not, to that file.
std::optional<Range> include_tag(const PieceView& view, uint32_t file) {
  const std::vector<Include>& includes = view.expansion()->includes;
  for (size_t depth = 0; depth < includes.size(); ++depth) {
    const auto include = std::ranges::find(includes, file, &Include::file);
    if (include == includes.end()) break;
    if (include->tag.file == view.own_file()) return include->tag.range;
    file = include->tag.file;
  }
  return std::nullopt;
}

Problem unplaced_problem(const PieceView& view, const Finding& finding) {
  const Diagnostic& diagnostic = finding.diagnostic;
  Problem problem{diagnostic.severity, diagnostic.code, diagnostic.place.range, full_message(finding)};
  for (size_t i = 0; i < diagnostic.notes.size(); ++i) {
    const Note& note = diagnostic.notes[i];
    const Site site = view.built().is_whole() ? view.site(FileRange{finding.note_files[i], note.place.range})
                                              : Site{nullptr, note.place.range};
    problem.notes.push_back({site, note.message});
  }
  if (finding.file == view.own_file()) return problem;
  const Site site = view.site(FileRange{finding.file, problem.range});
  problem.notes.emplace_back(SiteNote{site}).message = "the error is here";
  problem.message = fmt::format("in {}:{}: {}", file_name(*site.document), site.line() + 1, problem.message);
  problem.range = *shown_range(view, finding);
  return problem;
}

Problem placed(Problem problem, const QueryPiece& piece) {
  const uint32_t begin = piece.range().begin;
  problem.range = {problem.range.begin + begin, problem.range.end + begin};
  problem.message = shift_lines(problem.message, piece.first_line());
  for (auto& [site, message] : problem.notes) {
    if (!site.document) site = {piece.query().document, {site.range.begin + begin, site.range.end + begin}};
    message = shift_lines(message, piece.first_line());
  }
  return problem;
}

Summary summarise(const QueryPiece& piece) {
  const PieceView view = piece.view();
  // So that they are at hand right after an edit.
  if (piece.line_ends() >= long_piece_lines && !piece.context().listing) declarations_of(piece);
  Summary summary{.held_back = view.built().expanded.held_back, .paths = view.built().expanded.paths};
  for (const Finding& finding : view.built().build.findings) {
    if (!shown_range(view, finding)) continue;
    if (++summary.counts[static_cast<size_t>(finding.diagnostic.severity)] > max_problems) continue;
    summary.problems.push_back(unplaced_problem(view, finding));
  }
  for (const DocumentPtr& file : view.built().expanded.files) {
    if (file != view.built().expanded.files[0]) summary.includes.push_back(file->uri());
  }
  for (const BuiltKernel* built : view.kernels()) {
    if (summary.kernels++ != 0) continue;
    summary.arch = built->kernel.arch;
    summary.arch_origin = built->arch_origin;
    summary.notation = built->kernel.notation;
  }
  return summary;
}

// `summaries` has a null for each piece that is still to be analysed.
std::vector<Problem> gather(const std::vector<QueryPiece>& pieces,
                            const std::vector<std::shared_ptr<const Summary>>& summaries) {
  SeverityCounts found{};
  for (const auto& summary : summaries) {
    for (size_t severity = 0; summary && severity < found.size(); ++severity)
      found[severity] += summary->counts[severity];
  }
  SeverityCounts room{};
  size_t shown = 0;
  for (size_t severity = 0; severity < found.size(); ++severity) {
    room[severity] = std::min(found[severity], max_problems - shown);
    shown += room[severity];
    found[severity] -= room[severity];
  }

  std::vector<Problem> problems;
  for (size_t i = 0; i < pieces.size() && problems.size() < shown; ++i) {
    if (!summaries[i]) continue;
    for (const Problem& problem : summaries[i]->problems) {
      size_t& left = room[static_cast<size_t>(problem.severity)];
      if (left == 0) continue;
      --left;
      problems.push_back(placed(problem, pieces[i]));
    }
  }
  if (found != SeverityCounts{}) {
    problems.push_back(
        {Severity::hint,
         "more-diagnostics",
         {},
         fmt::format(
             "{} more errors, {} more warnings and {} more hints are not shown; 'warpsmith check' lists them",
             found[0], found[1], found[2])});
  }
  return problems;
}

std::string_view origin_word(ArchOrigin origin) {
  if (origin == ArchOrigin::target) return "cubin";
  if (origin == ArchOrigin::setting) return "setting";
  return origin == ArchOrigin::inferred ? "inferred" : "file";
}

}  // namespace

std::string full_message(const Finding& finding) {
  std::string message = finding.diagnostic.message;
  if (!finding.generated.empty()) message += "\ngenerated: " + finding.generated;
  if (finding.repeats != 0) message += fmt::format("\n({} more from this line)", finding.repeats);
  return message;
}

std::string shift_lines(std::string_view message, uint32_t lines) {
  constexpr std::string_view word = "line ";
  std::string shifted;
  for (size_t at = 0; (at = message.find(word.substr(1))) != std::string_view::npos;) {
    const bool is_word = at > 0 && (message[at - 1] == 'l' || message[at - 1] == 'L');
    shifted += message.substr(0, at + word.size() - 1);
    message.remove_prefix(at + word.size() - 1);
    uint32_t line = 0;
    const auto [end, error] = std::from_chars(message.begin(), message.end(), line);
    if (!is_word || error != std::errc{}) continue;
    shifted += std::to_string(line + lines);
    message = {end, message.end()};
  }
  return shifted.append(message);
}

std::optional<Range> shown_range(const PieceView& view, const Finding& finding) {
  if (finding.file == view.own_file()) return finding.diagnostic.place.range;
  return finding.diagnostic.severity == Severity::error ? include_tag(view, finding.file) : std::nullopt;
}

Problem problem_of(const QueryPiece& piece, const PieceView& view, const Finding& finding) {
  return placed(unplaced_problem(view, finding), piece);
}

CheckResult check_document(const Query& query, const std::function<void(std::vector<Problem>)>& on_progress) {
  const std::shared_ptr<const Plan> plan = plan_for(query);
  const std::vector<QueryPiece> pieces = all_pieces(query);
  std::vector<std::shared_ptr<const Summary>> summaries(pieces.size());
  std::ranges::transform(pieces, summaries.begin(),
                         [](const QueryPiece& piece) { return piece.memo().peek(summarise); });

  // The kernel that is being edited goes first.
  const std::optional<uint32_t> edit = query.document->last_edit();
  const size_t first = plan->whole ? 0 : query.document->piece_index(edit.value_or(0));
  size_t lines_left = 0;
  for (size_t i = 0; i < pieces.size(); ++i)
    lines_left += summaries[i] || i == first ? 0 : pieces[i].line_ends();
  size_t lines = 0;
  // Its results do not wait for the others'.
  size_t batch_end = edit && lines_left > long_piece_lines ? 1 : first_batch_lines;
  for (size_t step = 0; step < pieces.size(); ++step) {
    const size_t i = (first + step) % pieces.size();
    if (summaries[i]) continue;
    if (lines >= batch_end) {
      on_progress(gather(pieces, summaries));
      batch_end = std::max<size_t>(4 * lines, first_batch_lines);
    }
    summaries[i] = pieces[i].cached(summarise);
    lines += pieces[i].line_ends();
  }

  CheckResult result{
      .problems = gather(pieces, summaries), .cubin = plan->setup.cubin, .paths = plan->setup.paths};
  result.paths.push_back(plan->root->path());
  if (const Compilation* viewed = viewed_compilation(query.snapshot, *query.document)) {
    // The forecast weighs these against the whole launch.
    std::erase_if(result.problems, [](const Problem& problem) { return problem.code == "bank-conflict"; });
    std::ranges::move(view_problems(*viewed, *query.document), std::back_inserter(result.problems));
  }
  const Range first_line = query.document->line_range(0);
  if (plan->foreign) result.problems.push_back({Severity::error, "not-sass", first_line, *plan->foreign});
  if (!plan->setup.fault.empty())
    result.problems.push_back({Severity::error, "bad-project", first_line, plan->setup.fault});
  for (const auto& summary : summaries) {
    if (!result.arch) {
      result.arch = summary->arch;
      result.arch_origin = origin_word(summary->arch_origin);
      result.notation = summary->notation;
    }
    result.kernels += summary->kernels;
    result.needs_trust |= summary->held_back;
    result.paths.insert(result.paths.end(), summary->paths.begin(), summary->paths.end());
    result.includes.insert(result.includes.end(), summary->includes.begin(), summary->includes.end());
  }
  for (const std::optional<Arch>& set : {plan->setup.options.default_arch, query.snapshot.settings.arch}) {
    if (result.arch && set && set != result.arch) result.overridden = set;
  }
  return result;
}

}  // namespace warpsmith::ide
