#include "server/ide/source_findings.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/strings.hpp"
#include "server/ide/kernel_labels.hpp"
#include "server/ide/moved_lines.hpp"
#include "server/ide/picture.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide {
namespace {

// A template may have hundreds of instances, all on one line.
constexpr size_t max_instances_with_lenses = 3;

// "scale<4>".
std::vector<std::string> short_names(const std::vector<const CompiledKernel*>& kernels) {
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const CompiledKernel* own : kernels) names.emplace_back(bare_name(demangle(own->kernel.name)));
  return kernel_labels(names);
}

// The same cause at the same line, in one or more kernels.
struct SharedProblem {
  const SourceProblem* problem = nullptr;
  const CompiledTexts* texts = nullptr;
  std::vector<const CompiledKernel*> kernels;
};

class ProblemList {
 public:
  explicit ProblemList(const Snapshot& snapshot) : snapshot_(snapshot) {}

  void add(const SourceProblem& problem, const CompiledTexts& texts, const CompiledKernel* kernel) {
    // The compiler's errors are all of one code, so their text tells them apart.
    const auto [entry, added] = indices_.try_emplace(
        {problem.place, kernel != nullptr ? std::string(problem.code) : problem.message}, shared_.size());
    if (added) shared_.push_back({&problem, &texts});
    std::vector<const CompiledKernel*>& kernels = shared_[entry->second].kernels;
    if (kernel == nullptr) return;
    // A load and a store on one line may each have a finding.
    if (!kernels.empty() && kernels[0] == kernel) return shared_.push_back({&problem, &texts, {kernel}});
    if (kernels.empty() || kernels.back() != kernel) kernels.push_back(kernel);
  }

  std::vector<FileProblems> files() {
    std::vector<FileProblems> files;
    for (const auto& [problem, texts, kernels] : shared_) {
      const Site site = site_of(*texts, problem->place);
      auto file = std::ranges::find_if(
          files, [&](const FileProblems& own) { return own.document->uri() == site.document->uri(); });
      if (file == files.end()) file = files.insert(file, {site.document});
      if (file->problems.size() == max_problems) continue;
      Problem& shown = file->problems.emplace_back(
          Problem{problem->severity, problem->code, site.range, problem->message});
      if (problem->inlined)
        shown.notes.emplace_back() = {site_of(*texts, *problem->inlined), "the code is inlined from here"};
      if (kernels.size() > 1)
        shown.message += fmt::format("\n(in {}, and {} more)", short_names(kernels)[0], kernels.size() - 1);
    }
    return files;
  }

 private:
  Site site_of(const CompiledTexts& texts, const FileLine& place) {
    const DocumentPtr& text = texts.at(place.path);
    return moved_.try_emplace(text, snapshot_, text).first->second.site(place.line);
  }

  const Snapshot& snapshot_;
  std::vector<SharedProblem> shared_;
  std::map<std::pair<FileLine, std::string>, size_t> indices_;
  std::map<DocumentPtr, MovedLines> moved_;
};

Range line_at(const Document& document, uint32_t line) {
  return document.line_range(document.offset({line, 0}));
}

// The assumptions go a line lower, since an editor cuts a long row of lenses off.
void add_lenses(std::vector<CodeLens>& lenses, const Site& heading, const CompiledKernel& own,
                const std::string& prefix, bool with_assumptions) {
  if (!own.estimate) return;
  const std::string id = kernel_id(own.kernel);
  lenses.push_back({heading.range, prefix + verdict_title(*own.estimate), id});
  if (std::string assumed = assumptions_title(*own.estimate); with_assumptions && !assumed.empty())
    lenses.push_back({line_at(*heading.document, heading.line() + 1), std::move(assumed), id});
}

double best_speedup(const CompiledKernel* own) {
  return !own->estimate || own->estimate->forecast.findings.empty()
             ? 1
             : own->estimate->forecast.findings[0].speedup;
}

}  // namespace

DocumentPtr compiled_text(const CompiledCode& code, const std::string& path) {
  for (const auto& [own, text] : code.sources) {
    if (same_file(own, path)) return text;
  }
  return nullptr;
}

std::vector<FileProblems> source_problems(const Snapshot& snapshot) {
  ProblemList list(snapshot);
  for (const auto& [path, compilation] : snapshot.compilations) {
    for (const SourceProblem& error : compilation->errors)
      list.add(error, compilation->failed_sources, nullptr);
    if (!compilation->failure.empty()) continue;
    for (const auto& own : compilation->code->kernels) {
      for (const SourceProblem& problem : own->problems)
        list.add(problem, compilation->code->sources, own.get());
    }
  }
  return list.files();
}

FileLenses source_lenses(const Snapshot& snapshot, const std::string& path) {
  FileLenses found;
  for (const auto& [compiled_path, compilation] : snapshot.compilations) {
    const DocumentPtr text = compilation->code ? compiled_text(*compilation->code, path) : nullptr;
    if (!text || !snapshot.settings.code_lenses) continue;
    std::map<uint32_t, std::vector<const CompiledKernel*>> by_line;
    for (const auto& own : compilation->code->kernels) {
      if (own->estimate && own->heading.path == text->path()) by_line[own->heading.line].push_back(own.get());
    }
    if (by_line.empty()) continue;
    const MovedLines moved(snapshot, text);
    found.document = moved.document();
    for (auto& [line, kernels] : by_line) {
      const Site heading = moved.site(line);
      std::ranges::stable_sort(kernels, std::greater(), best_speedup);
      const std::vector<std::string> names = short_names(kernels);
      const size_t shown = std::min(kernels.size(), max_instances_with_lenses);
      const std::string state = compilation->failure.empty() ? "" : "outdated: ";
      for (size_t at = 0; at < shown; ++at) {
        const bool is_last_like_this = at + 1 == shown || assumptions_title(*kernels[at]->estimate) !=
                                                              assumptions_title(*kernels[at + 1]->estimate);
        add_lenses(found.lenses, heading, *kernels[at], state + (kernels.size() > 1 ? names[at] + ": " : ""),
                   is_last_like_this);
      }
      if (shown < kernels.size()) {
        found.lenses.push_back({heading.range, fmt::format("{} more in the SASS", kernels.size() - shown),
                                kernel_id(kernels[shown]->kernel)});
      }
    }
  }
  return found;
}

std::vector<Problem> view_problems(const Compilation& compilation, const Document& view) {
  std::vector<Problem> problems;
  for (const auto& own : compilation.code->kernels) {
    if (!own->estimate) continue;
    for (const CostFinding& finding : own->estimate->forecast.findings) {
      if (problems.size() == max_problems) break;
      problems.push_back({Severity::warning, finding.code,
                          line_at(view, own->view_lines[finding.instruction]), finding.message});
    }
  }
  return problems;
}

std::vector<CodeLens> view_lenses(const Compilation& compilation, const DocumentPtr& view) {
  std::vector<CodeLens> lenses;
  for (const auto& own : compilation.code->kernels)
    add_lenses(lenses, {view, line_at(*view, own->view_heading)}, *own,
               compilation.failure.empty() ? "" : "outdated: ", true);
  return lenses;
}

}  // namespace warpsmith::ide
