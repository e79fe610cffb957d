#include "core/pipeline/check_written.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "core/base/demangle.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/doubts.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/cubin/lift.hpp"

namespace warpsmith {
namespace {

bool same_resources(const Cubin& before, const Cubin& after, size_t at) {
  const auto facts = [at](const Cubin& cubin) {
    const KernelInfo& info = cubin.kernels()[at];
    const KernelParts& parts = cubin.index().parts[at];
    return std::tuple(info.registers, info.shared_bytes, info.stack_bytes, parts.attributes,
                      attribute_word(cubin.index().attributes_of_function(parts.symbol), min_stack_size));
  };
  return facts(before) == facts(after);
}

Diagnostics errors_of_resources(const Kernel& kernel, bool new_code) {
  const KernelAnalysis analysis(kernel);
  Diagnostics found;
  check_over_limit(analysis, found);
  check_too_many_registers(analysis, found);
  if (new_code) check_needs_variant(analysis, found);
  if (new_code) check_constant_past_parameters(analysis, found);
  return found;
}

Place place_in(const Kernel& kernel, Place place) {
  const size_t index = place.offset ? instruction_index(kernel.arch, *place.offset) : SIZE_MAX;
  return index < kernel.instructions.size() ? kernel.instructions[index].place() : Place{kernel.name_range};
}

}  // namespace

Diagnostics errors_of_replacement(const Kernel& kernel, const Cubin& before, size_t at) {
  Diagnostics found;
  run_checks(KernelAnalysis(kernel), found, Severity::error, Author::person);
  if (std::ranges::none_of(found.items, &Diagnostic::doubtful)) return found;
  const Kernel replaced = lift_kernel(before, at, Lift::analysis);
  CompiledDoubts compiled{KernelAnalysis(replaced)};
  std::erase_if(found.items, [&](const Diagnostic& item) { return compiled.vouch_for(kernel, item); });
  return found;
}

WrittenCheck::WrittenCheck(const Source& source, const Build& build, const BuildOptions& options)
    : source_(source), force_(options.force), least_(options.least) {
  for (const auto& built : build.kernels) {
    if (built->vouched_for) vouched_for_.insert(built->kernel.name_range.begin);
    allowances_.add(built->allowances);
  }
}

void WrittenCheck::run(const Cubin* before, const Cubin& after, const Program& program,
                       Diagnostics& out) const {
  std::unordered_map<std::string_view, const Kernel*> sources;
  for (const Kernel& kernel : program.kernels) sources.emplace(kernel.name, &kernel);
  for (size_t at = 0; at < after.kernels().size(); ++at) {
    const KernelInfo& info = after.kernels()[at];
    const bool new_code = before == nullptr || before->kernels()[at].code != info.code;
    if (!new_code && same_resources(*before, after, at)) continue;
    // A kernel that the source does not hold may have got the needs of a function that it calls.
    const auto own = sources.find(info.name);
    const Kernel& written = own == sources.end() ? program.kernels.front() : *own->second;
    // A new cubin tells nothing more about hazards than its source did.
    const bool judges_code =
        new_code && before != nullptr && !force_ && !vouched_for_.contains(written.name_range.begin);
    Kernel kernel = lift_kernel(after, at, Lift::analysis);
    // The new code itself would make a plain target read as an `f` variant.
    if (before != nullptr && kernel.arch.variant == 'f') kernel.arch = before->arch();
    Diagnostics found =
        judges_code ? errors_of_replacement(kernel, *before, at) : errors_of_resources(kernel, new_code);
    for (Diagnostic& item : found.items) {
      item.kernel = written.name;
      item.place = place_in(written, own == sources.end() ? Place() : item.place);
      if (own == sources.end()) {
        item.message = fmt::format("in {}, which calls this, {}", demangle(info.name), item.message);
        item.notes.clear();
      } else if (before != nullptr && !item.doubtful) {
        item.message.insert(0, "in the target, ");
      }
      for (Note& note : item.notes) note.place = place_in(written, note.place);
      item.fixes.clear();
      if (item.hazard && force_) item.severity = Severity::warning;
      if (item.severity <= least_ && !allowances_.waive(source_.text(), item))
        out.items.push_back(std::move(item));
    }
  }
}

void WrittenCheck::merge(Diagnostics diagnostics, std::vector<Finding>& findings) const {
  std::vector<Finding> added = source_.locate(std::move(diagnostics));
  std::set<std::tuple<std::string_view, std::string_view, std::optional<uint32_t>>> said;
  const auto key = [](const Diagnostic& item) {
    return std::tuple(item.code, std::string_view(item.kernel), item.place.offset);
  };
  for (const Finding& finding : added) said.insert(key(finding.diagnostic));
  std::erase_if(findings, [&](const Finding& finding) { return said.contains(key(finding.diagnostic)); });
  std::ranges::move(added, std::back_inserter(findings));
}

}  // namespace warpsmith
