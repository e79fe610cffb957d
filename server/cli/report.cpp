#include "server/cli/report.hpp"

#include <fmt/format.h>

#include "core/cost/cost.hpp"
#include "core/program/print.hpp"
#include "core/views/report.hpp"
#include "server/cli/kernel_input.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

std::string costs_as_text(const std::vector<InputKernel>& kernels) {
  std::string text;
  for (const InputKernel& kernel : kernels) {
    const std::shared_ptr<const KernelAnalysis> analysis = kernel.load();
    text += fmt::format("{}: {}\n", kernel_title(kernel), summary(cost_of(*analysis)));
    for (const RegionCost& loop : cost_of(*analysis).loops) {
      text +=
          fmt::format("  loop at {}: {}\n", position_text((*analysis)[loop.span.begin]), loop_summary(loop));
    }
    for (const ClockedSpan& span : cost_of(*analysis).clocked) {
      text += fmt::format("  clock from {} to {}: about {} cycles\n", position_text((*analysis)[span.first]),
                          position_text((*analysis)[span.second]), span.cycles);
    }
  }
  return text;
}

std::string picture(const std::vector<InputKernel>& kernels, const std::string& title) {
  std::vector<std::shared_ptr<const KernelAnalysis>> loaded;
  std::vector<ReportedKernel> shown;
  size_t instructions = 0;
  // Past the limit, report_html() refuses: there is no need to load the rest of a library first.
  for (size_t index = 0; index < kernels.size() && instructions <= max_reported_instructions; ++index) {
    shown.push_back({loaded.emplace_back(kernels[index].load()).get()});
    instructions += loaded.back()->kernel().instructions.size();
  }
  return report_html(shown, title);
}

}  // namespace

int run_report(const ReportOptions& options) {
  const std::vector<InputKernel> kernels =
      read_kernels(options.file, options.kernel, options.source, options.output);
  const std::string title = options.file.substr(options.file.rfind('/') + 1);
  write_file(options.output, options.text ? costs_as_text(kernels) : picture(kernels, title));
  return 0;
}

}  // namespace warpsmith
