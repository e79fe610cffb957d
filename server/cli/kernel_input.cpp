#include "server/cli/kernel_input.hpp"

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/cubin/lift.hpp"
#include "server/host/binary_file.hpp"
#include "server/host/outputs.hpp"

namespace warpsmith {
namespace {

struct OpenBinary {
  OpenBinary(const std::string& path, std::unique_ptr<MappedFile> mapped)
      : file(std::move(mapped)), binary(path, file->bytes()) {}

  // Kernels are mostly asked for in order, so the last cubin is kept.
  const Cubin& cubin(size_t image) {
    if (!loaded || loaded_image != image) loaded.emplace(binary.images()[image]);
    loaded_image = image;
    return loaded->cubin();
  }

  std::unique_ptr<MappedFile> file;
  BinaryFile binary;
  std::optional<LoadedCubin> loaded;
  size_t loaded_image = 0;
};

struct LiftedKernel {
  explicit LiftedKernel(Kernel lifted) : kernel(std::move(lifted)), analysis(kernel) {}
  Kernel kernel;
  KernelAnalysis analysis;
};

std::vector<InputKernel> binary_kernels(const std::shared_ptr<OpenBinary>& open, std::optional<Arch> arch) {
  std::vector<InputKernel> kernels;
  for (const KernelPlace& place : open->binary.kernel_places(open->binary.cubins(arch))) {
    const auto load = [open, place] {
      const Cubin& cubin = open->cubin(place.image);
      const auto lifted =
          std::make_shared<LiftedKernel>(lift_kernel(cubin, *cubin.find_kernel(place.name), Lift::analysis));
      return std::shared_ptr<const KernelAnalysis>(lifted, &lifted->analysis);
    };
    const auto setting = [open, place] {
      const Cubin& cubin = open->cubin(place.image);
      return setting_of(cubin, *cubin.find_kernel(place.name));
    };
    kernels.push_back({place.name, open->binary.images()[place.image].arch, load, setting});
  }
  return kernels;
}

std::vector<InputKernel> source_kernels(SourceFile file, const SourceArguments& arguments,
                                        const std::string& output) {
  struct BuiltSource {
    LoadedSource loaded;
    Build build;
  };
  const std::string path = file.path;
  const auto built = std::make_shared<BuiltSource>(BuiltSource{load_source(std::move(file), arguments)});
  refuse_to_replace(*built->loaded.source, output);
  built->loaded.options.purpose = Purpose::expand;
  built->build = build_source(*built->loaded.source, built->loaded.options);
  if (built->build.failed()) {
    print_findings(*built->loaded.source, built->build.findings);
    throw Error(path + " has errors");
  }
  std::vector<InputKernel> kernels;
  for (const std::unique_ptr<BuiltKernel>& kernel : built->build.kernels) {
    const std::shared_ptr<const KernelAnalysis> analysis(built, kernel->analysis.get());
    if (kernel->has_kernel)
      kernels.push_back(
          {kernel->kernel.name, kernel->kernel.arch, [analysis] { return std::shared_ptr(analysis); },
           [built, analysis] { return setting_of(analysis->kernel(), built->build.directives); }});
  }
  return kernels;
}

}  // namespace

std::vector<InputKernel> read_kernels(const std::string& path, const std::string& wanted,
                                      const SourceArguments& arguments, const std::string& output) {
  refuse_to_replace(path, output);
  auto file = std::make_unique<MappedFile>(path);
  std::vector<InputKernel> kernels =
      is_binary(file->bytes())
          ? binary_kernels(std::make_shared<OpenBinary>(path, std::move(file)), arch_argument(arguments.arch))
          : source_kernels({path, std::string(file->bytes())}, arguments, output);
  if (kernels.empty()) throw Error(path + " holds no kernel");
  if (wanted.empty() || (kernels.size() == 1 && kernels[0].name.empty())) return kernels;

  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const InputKernel& kernel : kernels) names.push_back(kernel.name);
  const std::string name = match_kernel(names, wanted, path);
  std::erase_if(kernels, [&](const InputKernel& kernel) { return kernel.name != name; });
  return kernels;
}

std::string kernel_title(const InputKernel& kernel) {
  return (kernel.name.empty() ? "kernel" : demangle(kernel.name)) + " (" + kernel.arch.name() + ")";
}

}  // namespace warpsmith
