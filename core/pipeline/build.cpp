#include "core/pipeline/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/cubin/write.hpp"
#include "core/pipeline/check_written.hpp"
#include "core/pipeline/kernel_history.hpp"

namespace warpsmith {
namespace {

// Less text than this for each thread is not worth starting it.
constexpr size_t text_per_thread = 1 << 16;

using BuiltKernels = std::vector<std::unique_ptr<BuiltKernel>>;

std::vector<const PieceText*> chosen_pieces(const Source& source, const BuildOptions& options) {
  std::vector<const PieceText*> chosen;
  std::optional<Arch> passed_over;
  for (const PieceText& piece : source.pieces()) {
    const FileContext& context = piece.context;
    if (options.arch && context.listing && context.arch && context.arch->sm != options.arch->sm) {
      passed_over = context.arch;
    } else {
      chosen.push_back(&piece);
    }
  }
  if (passed_over &&
      std::ranges::none_of(chosen, [](const PieceText* piece) { return piece->context.arch.has_value(); })) {
    throw Error(fmt::format("{} lists code for {}, and none for {}", source.files()[0].path,
                            passed_over->name(), options.arch->name()));
  }
  return chosen;
}

BuiltKernels build_pieces(const Source& source, const BuildOptions& options, bool keep_code,
                          SourceHistory* history = nullptr) {
  const std::vector<const PieceText*> pieces = chosen_pieces(source, options);
  BuiltKernels built(pieces.size());
  if (history != nullptr) history->forget_from(pieces.size());
  const auto produce = [&](size_t index) {
    built[index] = build_kernel(*pieces[index], options, history == nullptr ? nullptr : &history->of(index));
    if (!keep_code) {
      built[index]->analysis.reset();
      built[index]->kernel = Kernel{.name = built[index]->kernel.name};
    }
    return [] {};
  };
  size_t largest = 0;
  for (const PieceText* piece : pieces) largest = std::max<size_t>(largest, piece->range.size());
  run_in_order(pieces.size(), produce, 1 + (source.text().size() - largest) / text_per_thread, pieces.size());
  return built;
}

Build collect(const Source& source, BuiltKernels pieces) {
  Build build;
  Diagnostics all;
  size_t count = 0;
  for (const std::unique_ptr<BuiltKernel>& piece : pieces) count += piece->diagnostics.items.size();
  all.items.reserve(count);
  std::set<std::string> said;
  for (std::unique_ptr<BuiltKernel>& piece : pieces) {
    if (piece->has_kernel)
      build.has_hazard.push_back(std::ranges::any_of(piece->diagnostics.items, &Diagnostic::hazard));
    for (Diagnostic& item : std::exchange(piece->diagnostics.items, {})) {
      // These are true of the file, and every kernel of it repeats them.
      const bool of_file = item.code == "inferred-arch" || item.code == "no-arch" ||
                           item.code == "no-control-codes" || item.code == "mixed-notation";
      if (!of_file ||
          said.insert(item.code == "mixed-notation" ? std::string(item.code) : item.message).second) {
        all.items.push_back(std::move(item));
      }
    }
    std::ranges::move(piece->directives, std::back_inserter(build.directives));
    if (piece->has_kernel) build.kernels.push_back(std::move(piece));
  }
  build.findings = source.locate(std::move(all));
  build.findings.insert(build.findings.begin(), source.findings().begin(), source.findings().end());
  return build;
}

}  // namespace

Program Build::take_program() {
  Program program{std::move(directives), {}};
  for (const auto& built : std::exchange(kernels, {})) program.kernels.push_back(std::move(built->kernel));
  return program;
}

Build build_source(const Source& source, const BuildOptions& options, SourceHistory* history) {
  Build build = collect(source, build_pieces(source, options, true, history));
  if (options.purpose != Purpose::check && !options.target_arch && build.kernels.empty() && !build.failed()) {
    build.findings.push_back({{Severity::error, "not-sass", {}, "this file holds no instructions"}});
  }
  return build;
}

Check check_source(const Source& source, const BuildOptions& options) {
  Build build = collect(source, build_pieces(source, options, false));
  Check check{build.kernels.size(), std::move(build.findings)};
  check.names.reserve(check.kernels);
  for (const auto& built : build.kernels) check.names.push_back(built->kernel.name);
  return check;
}

Assembly assemble_source(const Source& source, BuildOptions options) {
  options.purpose = Purpose::assemble;
  Build build = build_source(source, options);
  Assembly assembly{.findings = std::move(build.findings)};
  if (has_errors(assembly.findings)) return assembly;
  const WrittenCheck check(source, build, options);
  const Program& program = assembly.program = build.take_program();
  for (const Kernel& kernel : program.kernels) assembly.kernels.push_back(kernel.name);
  Diagnostics diagnostics;
  assembly.cubin = assemble_cubin(program, diagnostics);
  if (!assembly.cubin.empty()) check.run(nullptr, Cubin(assembly.cubin), program, diagnostics);
  if (diagnostics.has_errors()) assembly.cubin.clear();
  check.merge(std::move(diagnostics), assembly.findings);
  return assembly;
}

}  // namespace warpsmith
