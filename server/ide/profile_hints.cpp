#include "server/ide/profile_hints.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/program/print.hpp"
#include "core/views/profile_match.hpp"
#include "server/ide/moved_lines.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/source_findings.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_named_kernels = 3;

std::vector<std::string> kernel_symbols(const QueryPiece& piece) {
  std::vector<std::string> symbols;
  for (const BuiltKernel* built : piece.view().kernels()) symbols.push_back(built->kernel.name);
  return symbols;
}

bool is_named(const LoadedProfile& profile, const std::string& symbol) {
  return std::ranges::any_of(profile.tables,
                             [&](const ProfileTable& table) { return names_kernel(table, symbol); });
}

// This spares building the other kernels of a dump again.
bool has_named_kernel(const QueryPiece& piece, const LoadedProfile& profile) {
  const auto symbols = piece.cached(kernel_symbols);
  return std::ranges::any_of(*symbols, [&](const std::string& symbol) { return is_named(profile, symbol); });
}

// "12% (long_scoreboard 81%), causes 30%". Empty if there is nothing to tell.
std::string samples_label(const Samples& samples, const KernelProfile& kernel) {
  // Less would read "0.0%".
  constexpr uint64_t least_part = 2000;
  const auto counts = [&](uint64_t count) {
    return count != 0 && count * least_part >= kernel.samples.count;
  };
  const auto share = [&](uint64_t count) {
    return percent_text(static_cast<double>(count), static_cast<double>(kernel.samples.count));
  };
  std::string label;
  if (counts(samples.count)) {
    const std::string reasons = stall_summary(samples);
    label = share(samples.count) + (reasons.empty() ? "" : " (" + reasons + ')');
  }
  if (counts(samples.caused) && samples.caused > samples.count &&
      share(samples.caused) != share(samples.count))
    label += (label.empty() ? "causes " : ", causes ") + share(samples.caused);
  return label;
}

std::string samples_tooltip(const Samples& samples, const KernelProfile& kernel) {
  std::string text = fmt::format("{} of the kernel's {} samples", samples.count, kernel.samples.count);
  for (const StallCount& stall : samples.stalls) text += fmt::format("\n{}: {}", stall.reason, stall.samples);
  return text + fmt::format("\n{} samples are put down to this line", samples.caused);
}

// Whether a wait is enough of a line's samples to be named. A line that shows none has no label to go on
// from.
bool is_telling(uint64_t wait, const Samples& samples, const InlayHint& hint) {
  constexpr uint64_t least_part = 5;
  return wait * least_part >= samples.count && !hint.label.starts_with("causes");
}

void add_cause(InlayHint& hint, const std::string& opcode, const Site& site, const Document& shown) {
  const std::string file = site.document->uri() == shown.uri() ? "line " : file_name(*site.document) + ':';
  hint.label += ", waits for ";
  hint.link = {site, fmt::format("{} at {}{}", opcode, file, site.line() + 1)};
}

void add_instruction_hints(std::vector<InlayHint>& hints, const PieceView& view, const Kernel& kernel,
                           const KernelProfile& profile) {
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    const InstructionProfile& own = profile.instructions[index];
    const Site site = view.site(kernel.instructions[index].source.whole);
    InlayHint hint{site.range.end, samples_label(own.samples, profile)};
    if (hint.label.empty() || site.document != view.document()) continue;
    hint.tooltip = samples_tooltip(own.samples, profile);
    if (own.executed) hint.tooltip += fmt::format("\nwarps ran it {} times", *own.executed);
    if (own.shared_excess)
      hint.tooltip += fmt::format("\n{:.3g} times the least passes of shared memory", *own.shared_excess);
    if (own.global_excess)
      hint.tooltip += fmt::format("\n{:.3g} times the least sectors", *own.global_excess);
    if (!own.traced.empty() && is_telling(own.traced[0].samples, own.samples, hint)) {
      const Instruction& cause = kernel.instructions[own.traced[0].cause];
      add_cause(hint, opcode_text(cause), view.site(cause.source.whole), *view.document());
    }
    hints.push_back(std::move(hint));
  }
}

// One kernel's samples on one line of a source.
struct LineSamples {
  Samples samples;
  std::map<std::pair<FileLine, std::string>, uint64_t>
      waits;  // samples, by the line and opcode of their cause
};

// An instruction counts on its own line, and on the kernel's line that it was inlined at.
std::map<uint32_t, LineSamples> samples_by_line(const CompiledKernel& own, const KernelProfile& profile,
                                                const std::string& path) {
  const auto shown = [&](uint32_t index) { return own.shown_place(index, profile.instructions[index].line); };
  std::map<uint32_t, LineSamples> lines;
  for (uint32_t index = 0; index < profile.instructions.size(); ++index) {
    FileLine place = shown(index);
    if (place.path != path && !own.places(index).empty()) place = own.places(index)[0];
    if (place.path != path) continue;
    LineSamples& line = lines[place.line];
    add_samples(line.samples, profile.instructions[index].samples);
    for (const TracedStall& stall : profile.instructions[index].traced)
      line.waits[{shown(stall.cause), opcode_text(own.kernel.instructions[stall.cause])}] += stall.samples;
  }
  for (auto& [number, line] : lines) rank_stalls(line.samples);
  return lines;
}

class SourceHints {
 public:
  SourceHints(const Query& query, const std::string& path) : query_(query), path_(path) {}

  FileHints collect() {
    for (const auto& [compiled_path, compilation] : query_.snapshot.compilations) {
      const DocumentPtr text = compilation->code ? compiled_text(*compilation->code, path_) : nullptr;
      if (!text) continue;
      const MovedLines moved(query_.snapshot, text);
      document_ = moved.document();
      for (const auto& own : compilation->code->kernels) {
        query_.throw_if_cancelled();
        const std::optional<KernelProfile> profile = measured(query_.snapshot, own->analysis);
        if (!profile) continue;
        for (const auto& [number, line] : samples_by_line(*own, *profile, text->path()))
          add(moved.site(number), line, *compilation->code, *own, *profile);
      }
    }
    FileHints found{document_};
    for (auto& [offset, best] : by_offset_) {
      if (best.is_shared) best.hint.label.insert(0, best.kernel + ": ");
      found.hints.push_back(std::move(best.hint));
    }
    return found;
  }

 private:
  // Of the kernels that share a line, the one with the most samples there.
  struct Best {
    InlayHint hint;
    uint64_t samples = 0;
    std::string kernel;
    bool is_shared = false;
  };

  void add(const Site& site, const LineSamples& line, const CompiledCode& code, const CompiledKernel& own,
           const KernelProfile& profile) {
    InlayHint hint{site.range.end, samples_label(line.samples, profile)};
    if (hint.label.empty()) return;
    const auto [entry, added] = by_offset_.try_emplace(hint.offset);
    Best& best = entry->second;
    best.is_shared = !added;
    if (!added && best.samples >= line.samples.count) return;
    hint.tooltip = samples_tooltip(line.samples, profile);
    const auto longest =
        std::ranges::max_element(line.waits, {}, [](const auto& wait) { return wait.second; });
    if (longest != line.waits.end() && is_telling(longest->second, line.samples, hint)) {
      const auto& [place, opcode] = longest->first;
      if (const auto text = code.sources.find(place.path); text != code.sources.end())
        add_cause(hint, opcode, MovedLines(query_.snapshot, text->second).site(place.line), *site.document);
    }
    best = {std::move(hint), line.samples.count, std::string(bare_name(demangle(own.kernel.name))),
            best.is_shared};
  }

  const Query& query_;
  const std::string& path_;
  DocumentPtr document_;
  std::map<uint32_t, Best> by_offset_;
};

}  // namespace

std::optional<KernelProfile> measured(const Snapshot& snapshot, const KernelAnalysis& analysis) {
  if (!snapshot.profile || !is_named(*snapshot.profile, analysis.kernel().name)) return std::nullopt;
  try {
    return profile_of(analysis, snapshot.profile->tables);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<InlayHint> profile_hints(const Query& query, Range range) {
  std::vector<InlayHint> hints;
  if (!query.snapshot.profile) return hints;
  for (const QueryPiece& piece : pieces_in(query, range)) {
    if (!has_named_kernel(piece, *query.snapshot.profile)) continue;
    const PieceView view = piece.view();
    for (const BuiltKernel* built : view.kernels()) {
      if (const auto profile = measured(query.snapshot, *built->analysis))
        add_instruction_hints(hints, view, built->kernel, *profile);
    }
  }
  std::erase_if(hints,
                [&](const InlayHint& hint) { return hint.offset < range.begin || hint.offset > range.end; });
  return hints;
}

FileHints source_profile_hints(const Query& query, const std::string& path) {
  return query.snapshot.profile ? SourceHints(query, path).collect() : FileHints();
}

std::string describe_fit(const Query& query, const Compilation* compilation, const LoadedProfile& profile) {
  std::vector<std::string> fitting;
  std::vector<std::string> refusals;
  std::string missing = "there is no kernel here";
  const auto judge = [&](const KernelAnalysis& analysis) {
    query.throw_if_cancelled();
    const std::string& symbol = analysis.kernel().name;
    try {
      profile_of(analysis, profile.tables);
      fitting.emplace_back(symbol.empty() ? "the kernel" : bare_name(demangle(symbol)));
    } catch (const Error& error) {
      (is_named(profile, symbol) ? refusals.emplace_back() : missing) = error.what();
    }
  };
  if (compilation != nullptr) {
    for (const auto& own : compilation->code->kernels) judge(own->analysis);
  } else {
    const std::vector<QueryPiece> pieces = all_pieces(query);
    for (const QueryPiece& piece : pieces) {
      if (&piece != &pieces.back() && !has_named_kernel(piece, profile)) continue;
      const PieceView view = piece.view();
      for (const BuiltKernel* built : view.kernels()) judge(*built->analysis);
    }
  }
  if (fitting.empty()) throw Error(refusals.empty() ? missing : refusals[0]);
  const std::string names = fitting.size() > max_named_kernels ? fmt::format("{} kernels", fitting.size())
                                                               : join_words(fitting, "and");
  return fmt::format("Showing the samples of {}{}", names, refusals.empty() ? "" : ", but " + refusals[0]);
}

}  // namespace warpsmith::ide
