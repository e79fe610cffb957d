#include "server/host/insert_source.hpp"

#include <algorithm>

#include "server/host/listed_symbols.hpp"
#include "server/host/outputs.hpp"
#include "server/host/unchanged_kernels.hpp"

namespace warpsmith {
namespace {

// Code that the binary already holds is not written, so what the checks say of it stops nothing.
void drop_checks_of_unchanged(Build& build, const BinaryFile& binary, const KernelChoice& choice) {
  const auto is_fault = [](const Finding& finding) {
    return finding.diagnostic.severity == Severity::error && !finding.diagnostic.hazard;
  };
  if (build.findings.empty() || std::ranges::any_of(build.findings, is_fault)) return;
  // A source's only kernel goes where -k says, whatever its own name.
  if (build.kernels.size() == 1 && !choice.name.empty() && !choice.is_default &&
      choice.name != build.kernels[0]->kernel.name)
    return;
  std::vector<const Kernel*> kernels;
  kernels.reserve(build.kernels.size());
  for (const auto& built : build.kernels) kernels.push_back(&built->kernel);
  const std::set<std::string> unchanged = unchanged_kernels(binary, kernels);
  // A folded finding may stand for one in another kernel too.
  std::erase_if(build.findings, [&](const Finding& finding) {
    return unchanged.contains(finding.diagnostic.kernel) && (finding.repeats == 0 || kernels.size() == 1);
  });
}

}  // namespace

SourceInsertion insert_source(const Source& source, BuildOptions options, const BinaryFile& binary,
                              const std::string& wanted, const KernelChoice& of_project,
                              const std::string& output) {
  refuse_to_replace(source, output);
  const KernelChoice choice = wanted.empty() ? of_project : KernelChoice{wanted};
  if (source.pieces().empty() && has_errors(source.findings())) return {.findings = source.findings()};
  const std::optional<Arch> stated = options.arch ? options.arch : source.stated_arch();
  const bool binds = options.arch || std::ranges::any_of(source.pieces(), [](const PieceText& piece) {
                       return piece.context.arch.has_value();
                     });
  options.purpose = Purpose::assemble;
  options.target_arch = binds ? stated : target_arch(binary, stated ? stated : options.default_arch);
  Build build = build_source(source, options);
  // The variant is the target's, and the check of the result knows it.
  std::erase_if(build.findings,
                [](const Finding& finding) { return finding.diagnostic.code == "needs-variant"; });
  accept_listed_symbols(source, build, binary);
  drop_checks_of_unchanged(build, binary, choice);
  const WrittenCheck check(source, build, options);
  SourceInsertion result{.findings = std::move(build.findings)};
  if (has_errors(result.findings)) return result;
  Diagnostics diagnostics;
  result.insertion = insert_into_binary(binary, build.take_program(), choice, check, output, diagnostics);
  check.merge(std::move(diagnostics), result.findings);
  return result;
}

}  // namespace warpsmith
