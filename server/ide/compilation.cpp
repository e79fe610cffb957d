#include "server/ide/compilation.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "core/base/utf8.hpp"
#include "core/checks/checks.hpp"
#include "core/cubin/lift.hpp"
#include "core/syntax/allow_comment.hpp"
#include "server/host/binary_extract.hpp"
#include "server/host/compiler_messages.hpp"
#include "server/host/lift_ptx.hpp"
#include "server/host/project.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_view_bytes = size_t{256} << 20;
constexpr size_t max_quoted_bytes = 400;
constexpr size_t max_compiler_errors = 100;
// How far above a kernel's name its `__global__` may stand.
constexpr uint32_t max_heading_lines = 4;

std::string base_name(const std::string& path) { return std::string(name_part(path)); }

// Null if there is no such file.
DocumentPtr add_text(CompiledTexts& texts, const std::string& path) {
  if (const auto found = texts.find(path); found != texts.end()) return found->second;
  DocumentPtr text = read_document(path);
  if (text) texts[path] = text;
  return text;
}

std::string line_text(const Document& document, uint32_t line) {
  return document.text(document.line_range(document.offset({line - 1, 0})));
}

class CodeReader {
 public:
  CodeReader(const Query& query, const std::string& path, std::string_view bytes, DocumentPtr text)
      : query_(query), path_(path), bytes_(bytes), cubin_(bytes), text_(std::move(text)) {}

  CompiledCode read() {
    code_.arch = cubin_.arch();
    code_.sources[path_] = text_;
    for (size_t index = 0; index < cubin_.kernels().size(); ++index) {
      query_.throw_if_cancelled();
      kernels_.push_back(read_kernel(index));
    }
    write_view();
    find_view_lines();
    std::ranges::move(kernels_, std::back_inserter(code_.kernels));
    return std::move(code_);
  }

 private:
  bool is_ptx() const { return path_.ends_with(".ptx"); }

  std::unique_ptr<CompiledKernel> read_kernel(size_t index) {
    auto own = std::make_unique<CompiledKernel>(is_ptx() ? lift_from_ptx(cubin_, index, path_)
                                                         : lift_kernel(cubin_, index, Lift::cost));
    PlaceResolver resolver(path_, [&](const std::string& name) {
      if (name == path_) return own->paths[name] = name;
      const fs::path folder = fs::path(path_).parent_path();
      return own->paths[name] =
                 (folder / source_file_path(cubin_, index, name)).lexically_normal().generic_string();
    });
    own->runs = place_runs(own->kernel);
    for (PlaceRun& run : own->runs) {
      run.places = resolver.places(run);
      for (const FileLine& place : run.places) {
        if (!is_ptx() && !code_.sources.contains(place.path) && !is_system(place.path))
          add_text(code_.sources, place.path);
      }
    }
    own->heading = is_ptx() ? ptx_heading(own->kernel.name) : cuda_heading(*own);
    if (cubin_.kernels()[index].entry)
      add_findings(*own, own->estimate.emplace(estimate(own->analysis, path_)));
    return own;
  }

  bool is_system(const std::string& path) {
    const auto [entry, added] = system_files_.try_emplace(path);
    if (added) entry->second = is_system_header(path);
    return entry->second;
  }

  FileLine ptx_heading(const std::string& name) {
    if (ptx_.empty()) ptx_ = text_->text();
    const std::string start = ".entry " + name;
    for (size_t at = 0; (at = ptx_.find(start, at)) != std::string::npos; at += start.size()) {
      if (std::string_view("( \t\r\n").find(ptx_[at + start.size()]) != std::string_view::npos)
        return {path_, text_->line_of(static_cast<uint32_t>(at)) + 1};
    }
    return {path_, 1};
  }

  // The compiler gives the first instruction the line of the kernel's name.
  FileLine cuda_heading(const CompiledKernel& own) const {
    const auto is_shown = [&](const FileLine& place) { return code_.sources.contains(place.path); };
    const std::vector<FileLine>& places = own.runs[0].places;
    const auto outermost = std::find_if(places.rbegin(), places.rend(), is_shown);
    if (outermost == places.rend()) return {path_, 1};
    const auto& [path, named] = *outermost;
    for (uint32_t line = named; line > 0 && line + max_heading_lines > named; --line) {
      if (line_text(*code_.sources.at(path), line).find("__global__") != std::string::npos)
        return {path, line};
    }
    return *outermost;
  }

  void add_findings(CompiledKernel& own, const Estimate& estimate) const {
    const auto add = [&](Severity severity, std::string_view code, uint32_t instruction,
                         warpsmith::SourceLine line, const std::string& message) {
      SourceProblem problem{severity, code, own.shown_place(instruction, line), message};
      // A library's kernel, such as one of Thrust's, has no line of the user's.
      if (!code_.sources.contains(problem.place.path)) return;
      const std::string text = line_text(*code_.sources.at(problem.place.path), problem.place.line);
      if (std::ranges::count(allowed_codes(text), code) != 0) return;
      const std::vector<FileLine>& places = own.places(instruction);
      if (!places.empty() && places[0].path != problem.place.path && code_.sources.contains(places[0].path))
        problem.inlined = places[0];
      own.problems.push_back(std::move(problem));
    };
    Diagnostics errors;
    run_checks(own.analysis, errors, Severity::error);
    const std::vector<warpsmith::SourceLine> lines = user_lines(own.kernel);
    for (const Diagnostic& error : errors.items) {
      // No change to the source mends the compiler's control codes.
      const size_t index = instruction_index(code_.arch, error.place.offset.value_or(UINT32_MAX));
      if (!error.hazard && index < lines.size())
        add(error.severity, error.code, static_cast<uint32_t>(index), lines[index], error.message);
    }
    for (const CostFinding& finding : estimate.forecast.findings)
      add(Severity::warning, finding.code, finding.instruction, finding.line, finding.message);
    if (!estimate.fault.empty())
      own.problems.push_back({Severity::error, "bad-project", own.heading, estimate.fault});
  }

  // The comment above an instruction that starts another line.
  std::string quote(const CompiledKernel& own, uint32_t instruction) const {
    const std::vector<FileLine>& places = own.places(instruction);
    if (places.empty()) return {};
    if (instruction > 0 && !own.places(instruction - 1).empty() &&
        own.places(instruction - 1)[0] == places[0])
      return {};
    const auto& [path, line] = places[0];
    const auto source = code_.sources.find(path);
    if (source == code_.sources.end()) return fmt::format("{}:{}", base_name(path), line);
    const std::string text = line_text(*source->second, line);
    return fmt::format("{}:{}: {}", base_name(path), line, trim(text).substr(0, max_quoted_bytes));
  }

  void write_view() {
    ExtractOptions options;
    options.describe_line = [&](size_t kernel, size_t instruction) {
      return quote(*kernels_[kernel], static_cast<uint32_t>(instruction));
    };
    extract_source(BinaryFile(path_, bytes_), options, [&](std::string_view piece) {
      code_.view += piece;
      if (code_.view.size() > max_view_bytes) throw Error("its SASS is too much text for an editor");
    });
    // An editor gives back what is not UTF-8 as other bytes, and the view is known by its text.
    std::string& view = code_.view;
    for (size_t at = 0; at < view.size();) {
      const size_t size = (view[at] & 0x80) == 0 ? 1 : character_size(std::string_view(view).substr(at));
      if (size == 0) view[at] = '?';
      at += size;
    }
  }

  void find_view_lines() {
    size_t started = 0;
    uint32_t number = 0;
    for (std::string_view rest = code_.view; !rest.empty(); ++number) {
      const std::string_view line = take_until(rest, '\n');
      if (line.starts_with(".kernel ") && started < kernels_.size())
        kernels_[started++]->view_heading = number;
      const bool is_instruction = line.find(';') < line.find("//") && !line.starts_with('.');
      if (is_instruction && started > 0) kernels_[started - 1]->view_lines.push_back(number);
    }
    for (const auto& own : kernels_) {
      own->view_lines.resize(own->kernel.instructions.size(), own->view_heading);
      // A click in the picture leads there.
      for (size_t index = 0; index < own->view_lines.size(); ++index)
        own->kernel.instructions[index].source.line = own->view_lines[index] + 1;
    }
  }

  const Query& query_;
  const std::string& path_;
  std::string_view bytes_;
  Cubin cubin_;
  DocumentPtr text_;
  std::string ptx_;
  std::map<std::string, bool> system_files_;
  std::vector<std::unique_ptr<CompiledKernel>> kernels_;
  CompiledCode code_;
};

// An error in a header of the toolkit, or with no line at all, stands at the top of the source.
void add_failure(Compilation& compilation, const std::string& failure) {
  compilation.failure = failure;
  for (CompilerMessage& error : compiler_errors(failure)) {
    const std::string path = fs::path(error.path).lexically_normal().generic_string();
    if (compilation.errors.size() == max_compiler_errors || !is_absolute_path(path) ||
        is_system_header(path) || !add_text(compilation.failed_sources, path))
      continue;
    compilation.errors.push_back(
        {Severity::error, "not-compiled", {path, error.line}, std::move(error.text)});
    compilation.paths.push_back(path);
  }
  if (compilation.errors.empty() && add_text(compilation.failed_sources, compilation.path))
    compilation.errors.push_back({Severity::error, "not-compiled", {compilation.path, 1}, failure});
}

}  // namespace

const std::vector<FileLine>& CompiledKernel::places(uint32_t instruction) const {
  return std::prev(std::ranges::upper_bound(runs, instruction, {}, &PlaceRun::begin))->places;
}

FileLine CompiledKernel::shown_place(uint32_t instruction, warpsmith::SourceLine line) const {
  const std::vector<FileLine>& all = places(instruction);
  if (heading.path.ends_with(".ptx")) return all.empty() || all[0].path != heading.path ? heading : all[0];
  const auto path = paths.find(line.file);
  return line.line == 0 || path == paths.end() ? heading : FileLine{path->second, line.line};
}

CompileSettings settings_for(const Snapshot& snapshot, const std::string& path, std::optional<Arch> arch) {
  if (!snapshot.trusted) throw Error("this folder is not trusted, so warpsmith runs no compiler");
  const Settings& settings = snapshot.settings;
  // The user has trusted the workspace, and not the folders above it.
  const auto trusts = [&](const std::string& file) {
    return in_workspace(snapshot, file) || fs::path(file).parent_path() == fs::path(path).parent_path();
  };
  CompileSettings found =
      compile_settings(path, {.arch = arch,
                              .default_arch = settings.arch ? settings.arch : snapshot.answered_arch,
                              .flags = settings.flags,
                              .flags_folder = workspace_folder(snapshot, path),
                              .trusts = trusts});
  found.options.line_info = true;
  return found;
}

Compilation compile_source(const Query& query, const std::string& path, std::optional<Arch> arch) {
  Compilation compilation{.path = path, .arch = arch, .started = std::chrono::system_clock::now()};
  compilation.paths = project_file_places(path);
  compilation.paths.push_back(path);
  try {
    const DocumentPtr text = read_document(path);
    if (!text) throw Error("there is no file " + path);
    CompileSettings settings = settings_for(query.snapshot, path, arch);
    compilation.held_back = settings.held_back;
    compilation.paths.insert(compilation.paths.end(), settings.paths.begin(), settings.paths.end());
    settings.options.stop = query.stop;
    settings.options.on_header = [&](const std::string& header) { compilation.paths.push_back(header); };
    const std::string cubin = compile_to_cubin(path, settings.options);
    compilation.code = std::make_shared<const CompiledCode>(CodeReader(query, path, cubin, text).read());
  } catch (const Error& error) {
    query.throw_if_cancelled();
    add_failure(compilation, error.what());
    if (const auto last = query.snapshot.compilations.find(path); last != query.snapshot.compilations.end()) {
      compilation.code = last->second->code;
      compilation.paths.insert(compilation.paths.end(), last->second->paths.begin(),
                               last->second->paths.end());
    }
  }
  std::ranges::sort(compilation.paths);
  compilation.paths.erase(std::ranges::unique(compilation.paths).begin(), compilation.paths.end());
  return compilation;
}

std::string summary(const Compilation& compilation) {
  const std::string note = compilation.held_back.empty() ? "" : '\n' + compilation.held_back;
  if (!compilation.failure.empty()) return compilation.failure + note;
  size_t findings = 0;
  size_t kernels = 0;
  for (const auto& own : compilation.code->kernels) {
    findings += own->problems.size();
    kernels += own->estimate ? 1 : 0;
  }
  const auto counted = [](size_t count, const char* noun) {
    return fmt::format("{} {}{}", count == 0 ? "no" : std::to_string(count), noun, count == 1 ? "" : "s");
  };
  return fmt::format("{} for {}: {}, {}{}", base_name(compilation.path), compilation.code->arch.name(),
                     counted(kernels, "kernel"), counted(findings, "finding"), note);
}

const Compilation* viewed_compilation(const Snapshot& snapshot, const Document& document) {
  for (const auto& [path, compilation] : snapshot.compilations) {
    if (!compilation->code || compilation->code->view.size() != document.size()) continue;
    const auto is_same = [&view = compilation->code->view](const StoredPiece& piece) {
      return slice(view, piece.range) == piece.text();
    };
    if (std::ranges::all_of(document.stored_pieces(), is_same)) return compilation.get();
  }
  return nullptr;
}

}  // namespace warpsmith::ide
