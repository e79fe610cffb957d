#include "server/cli/optimize.hpp"

#include <fmt/format.h>

#include <map>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/cubin/lift.hpp"
#include "core/pipeline/optimize.hpp"
#include "server/cli/run.hpp"
#include "server/host/binary_insert.hpp"
#include "server/host/cuda_search.hpp"
#include "server/host/outputs.hpp"

namespace warpsmith {
namespace {

struct Rewritten {
  std::vector<ImageEdit> edits;
  std::string text;
};

void add_edit(const BinaryFile& binary, size_t image, const Cubin& before, std::string bytes,
              Rewritten& out) {
  if (bytes == before.bytes()) return;
  out.edits.push_back({&binary.images()[image], std::move(bytes)});
  if (before.has_second_copy())
    out.text += fmt::format(
        "note: the second copy of the code (.nv.capmerc) was removed from {}, so the driver cannot rebuild "
        "it for another chip\n",
        binary.image_name(image));
}

Rewritten by_model(const BinaryFile& binary, const OptimizeOptions& options) {
  std::vector<size_t> images = binary.cubins(arch_argument(options.arch));
  const std::string wanted =
      options.kernel.empty() ? "" : binary.find_kernel(images, options.kernel).front().name;
  Rewritten all;
  size_t seen = 0, changed = 0;
  binary.for_each_cubin(
      images,
      [&](size_t image, const Cubin& cubin) -> std::function<void()> {
        std::vector<Kernel> kernels;
        std::map<std::string, std::string> changes;
        size_t count = 0;
        for (size_t index = 0; index < cubin.kernels().size(); ++index) {
          if (!wanted.empty() && cubin.kernels()[index].name != wanted) continue;
          ++count;
          std::optional<TrustedRewrite> own = trusted_rewrite(lift_kernel(cubin, index, Lift::source));
          if (!own) continue;
          changes[own->kernel.name] = fmt::format(
              "{} ({}): {} bank conflicts are now {}; changed: {}\n", demangle(own->kernel.name),
              cubin.arch().name(), own->conflicts_before, own->conflicts_after, own->recipe.text());
          kernels.push_back(std::move(own->kernel));
        }
        std::string bytes = insert_rewritten(cubin, kernels), text;
        for (const Kernel& kernel : kernels) text += changes[kernel.name];
        return [&, image, count, done = kernels.size(), text = std::move(text),
                bytes = std::move(bytes)]() mutable {
          seen += count;
          changed += done;
          all.text += text;
          add_edit(binary, image, cubin, std::move(bytes), all);
        };
      },
      terminal_progress("optimize"));
  all.text += fmt::format("changed {} of {} kernel{}; give a launch to measure the gain, and to try more\n",
                          changed, seen, seen == 1 ? "" : "s");
  return all;
}

std::optional<Rewritten> by_timing(const BinaryFile& binary, const OptimizeOptions& options) {
  const RunOptions run{.kernel = options.kernel, .source = {.arch = options.arch}, .launch = options.launch};
  const std::optional<ChosenKernel> chosen = choose_runnable(binary, "", run);
  if (!chosen) return {};
  const auto bar = terminal_bar();
  SearchOutcome outcome =
      search_on_gpu(chosen->kernel, run.launch,
                    {options.seconds,
                     [&](double share, double speed) {
                       bar(std::min(share, 0.99), fmt::format("best so far {:.3f}", speed));
                     },
                     options.verbose});
  bar(1, "");
  Rewritten result{.text = std::move(outcome.text)};
  add_edit(binary, chosen->image, Cubin(chosen->kernel.cubin), std::move(outcome.cubin), result);
  return result;
}

}  // namespace

int run_optimize(const OptimizeOptions& options) {
  refuse_to_replace(options.file, options.output);
  const BinaryFile binary(options.file);
  const LaunchOptions& launch = options.launch;
  const bool launches = !launch.grid.empty() || !launch.block.empty() || !launch.arguments.empty() ||
                        launch.shared != 0 || !launch.cluster.empty() || launch.cooperative;
  std::optional<Rewritten> result = launches ? by_timing(binary, options) : by_model(binary, options);
  if (!result) return 1;
  write_patched(binary, replace_images(binary.bytes(), std::move(result->edits)), options.output);
  if (options.output == "-")
    std::fputs(result->text.c_str(), stderr);
  else
    write_file("-", result->text);
  return 0;
}

}  // namespace warpsmith
