#include "server/cli/run.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/checks/checks.hpp"
#include "core/container/container.hpp"
#include "core/cubin/lift.hpp"
#include "core/program/linkage.hpp"
#include "server/host/binary_file.hpp"
#include "server/host/files.hpp"
#include "server/host/image_choice.hpp"
#include "server/host/outputs.hpp"

namespace warpsmith {
namespace {

// The kernel that -k means. A file with one kernel needs no -k, and the other file of a comparison gives its
// `twin`, if it has one of that name.
std::string choose(const std::vector<std::string>& names, const std::string& twin, const std::string& wanted,
                   const std::string& path) {
  if (names.empty()) throw Error(path + " holds no kernel");
  if (std::ranges::count(names, twin) > 0) return twin;
  if (names.size() == 1 && (wanted.empty() || !twin.empty())) return names.front();
  return match_kernel(names, wanted, path);
}

// What the file's images are chosen for: --arch, else the GPU, which is asked only if there is a choice.
Arch wanted_arch(const BinaryFile& binary, const RunOptions& options) {
  if (const auto arch = arch_argument(options.source.arch)) return *arch;
  const std::vector<size_t> all = binary.cubins();
  const Arch first = binary.images()[all.front()].arch;
  if (std::ranges::all_of(all, [&](size_t image) { return binary.images()[image].arch == first; }))
    return first;
  const Arch gpu = gpu_arch(options.launch.device);
  if (choose_images(binary.images(), all, gpu).empty())
    throw Error(fmt::format("{} holds no cubin that runs on this GPU, an {}", binary.path(), gpu.name()));
  return {gpu.sm, 'a'};
}

// Each `--save` is "PARAMETER=FILE".
template <class Input>
void refuse_to_save_over(const Input& input, const RunOptions& options) {
  for (const std::string& save : options.launch.saves)
    refuse_to_replace(input, save.substr(save.find('=') + 1));
}

std::optional<RunnableKernel> from_source(SourceFile file, const std::string& twin,
                                          const RunOptions& options) {
  RunnableKernel runnable{.label = file.path};
  LoadedSource loaded = load_source(std::move(file), options.source);
  if (!loaded.options.arch && !loaded.options.default_arch && !loaded.source->stated_arch()) {
    loaded.options.default_arch = known_gpu_arch(options.launch.device);
  }
  refuse_to_save_over(*loaded.source, options);
  loaded.options.least = Severity::warning;
  Assembly assembly = assemble_source(*loaded.source, loaded.options);
  if (print_findings(*loaded.source, assembly.findings)) return {};
  runnable.cubin = std::move(assembly.cubin);
  const Program& program = assembly.program;

  std::vector<std::string> names;
  for (const Kernel& kernel : program.kernels) {
    if (!is_function(kernel)) names.push_back(kernel.name);
  }
  runnable.name = choose(names, twin, options.kernel, runnable.label);
  const Kernel& kernel = *std::ranges::find(program.kernels, runnable.name, &Kernel::name);
  for (const Parameter& parameter : kernel.parameters.value_or(std::vector<Parameter>{})) {
    runnable.parameter_names.push_back(parameter.name);
  }
  return runnable;
}

// Empty after errors, which it prints.
std::optional<RunnableKernel> prepare(const std::string& path, const std::string& twin,
                                      const RunOptions& options) {
  refuse_to_save_over(path, options);
  const MappedFile file(path);
  if (!is_binary(file.bytes())) return from_source({path, std::string(file.bytes())}, twin, options);
  std::optional<ChosenKernel> chosen = choose_runnable(BinaryFile(path, file.bytes()), twin, options);
  return chosen ? std::optional(std::move(chosen->kernel)) : std::nullopt;
}

}  // namespace

std::optional<ChosenKernel> choose_runnable(const BinaryFile& binary, const std::string& twin,
                                            const RunOptions& options) {
  const Arch wanted = wanted_arch(binary, options);
  std::vector<KernelPlace> places = binary.kernel_places(binary.cubins(wanted));
  if (options.kernel.empty()) std::erase_if(places, [](const KernelPlace& place) { return !place.entry; });
  std::ranges::stable_sort(places, std::greater(), [&](const KernelPlace& place) {
    return image_rank(binary.images()[place.image].arch, wanted);
  });
  const std::vector<std::string> names = kernel_names(places);
  const KernelPlace& place =
      *std::ranges::find(places, choose(names, twin, options.kernel, binary.path()), &KernelPlace::name);
  const LoadedCubin loaded(binary.images()[place.image]);

  // The kernel may call any device function of its cubin.
  bool failed = false;
  for (size_t index = 0; index < loaded.cubin().kernels().size(); ++index) {
    const KernelInfo& info = loaded.cubin().kernels()[index];
    if (info.entry && info.name != place.name) continue;
    const Kernel kernel = lift_kernel(loaded.cubin(), index, Lift::analysis);
    Diagnostics diagnostics;
    run_checks(KernelAnalysis(kernel), diagnostics, Severity::error);
    for (Diagnostic& item : diagnostics.items) {
      if (item.hazard && options.source.force) item.severity = Severity::warning;
    }
    failed |= print_diagnostics(binary.path(), kernel, diagnostics);
  }
  if (failed) return {};
  return ChosenKernel{{binary.path(), std::string(loaded.bytes()), place.name}, place.image};
}

int run_run(const RunOptions& options) {
  const std::optional<RunnableKernel> kernel = prepare(options.file, "", options);
  if (!kernel) return 1;
  std::optional<RunnableKernel> against;
  if (!options.against.empty()) {
    against = prepare(options.against, kernel->name, options);
    if (!against) return 1;
  }
  const RunOutcome outcome = run_on_gpu(*kernel, against ? &*against : nullptr, options.launch);
  write_file("-", outcome.text);
  return outcome.agrees ? 0 : 1;
}

}  // namespace warpsmith
