#include "server/cli/kernel_input.hpp"

#include <deque>
#include <filesystem>
#include <mutex>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/binary_file.hpp"
#include "server/host/compiler.hpp"
#include "server/host/cuda_arguments.hpp"
#include "server/host/lift_ptx.hpp"
#include "server/host/outputs.hpp"

namespace warpsmith {
namespace {

class OpenBinary {
 public:
  OpenBinary(const std::string& path, std::unique_ptr<MappedFile> mapped)
      : file_(std::move(mapped)), binary_(path, file_->bytes()) {}
  OpenBinary(const std::string& path, std::string compiled)
      : compiled_(std::move(compiled)), binary_(path, compiled_) {}

  const BinaryFile& binary() const { return binary_; }

  // Calls `use` with the cubin and the index of the kernel in it.
  template <class Use>
  auto with_kernel(const KernelPlace& place, Use use) {
    const std::shared_ptr<const LoadedCubin> loaded = load(place.image);
    return use(loaded->cubin(), *loaded->cubin().find_kernel(place.name));
  }

 private:
  // Kernels are mostly asked for in order, so the last few cubins are kept.
  std::shared_ptr<const LoadedCubin> load(size_t image) {
    constexpr size_t most_kept = 3;
    const std::lock_guard lock(mutex_);
    for (const auto& [kept, cubin] : recent_) {
      if (kept == image) return cubin;
    }
    if (recent_.size() == most_kept) recent_.pop_front();
    if (file_) file_->release_pages();
    return recent_.emplace_back(image, std::make_shared<LoadedCubin>(binary_.images()[image])).second;
  }

  std::unique_ptr<MappedFile> file_;
  std::string compiled_;
  BinaryFile binary_;
  std::mutex mutex_;
  std::deque<std::pair<size_t, std::shared_ptr<const LoadedCubin>>> recent_;
};

struct LiftedKernel {
  explicit LiftedKernel(Kernel lifted) : kernel(std::move(lifted)), analysis(kernel) {}
  Kernel kernel;
  KernelAnalysis analysis;
};

// Where a file is looked for that is not, or no longer, where the compiler saw it. Empty if it is not there.
std::string file_beside(const std::string& input, std::string_view name) {
  const std::string path = std::filesystem::path(input).replace_filename(name).generic_string();
  return file_exists(path) ? path : "";
}

std::vector<InputKernel> binary_kernels(const std::shared_ptr<OpenBinary>& open, std::optional<Arch> arch,
                                        Lift depth, const std::string& given_ptx = {}) {
  const BinaryFile& binary = open->binary();
  const std::string ptx = depth == Lift::cost && binary.path().ends_with(".ptx") ? binary.path() : given_ptx;
  std::vector<InputKernel> kernels;
  for (const KernelPlace& place : binary.kernel_places(binary.cubins(arch))) {
    const auto load = [open, place, depth, ptx] {
      const auto lifted =
          std::make_shared<LiftedKernel>(open->with_kernel(place, [&](const Cubin& cubin, size_t index) {
            return ptx.empty() ? lift_kernel(cubin, index, depth) : lift_from_ptx(cubin, index, ptx);
          }));
      return std::shared_ptr<const KernelAnalysis>(lifted, &lifted->analysis);
    };
    const auto setting = [open, place] {
      return open->with_kernel(place,
                               [](const Cubin& cubin, size_t index) { return setting_of(cubin, index); });
    };
    const auto source_path = [open, place, ptx](std::string_view name) {
      if (name == open->binary().path() || name == ptx) return std::string(name);
      const std::string path = open->with_kernel(
          place, [&](const Cubin& cubin, size_t index) { return source_file_path(cubin, index, name); });
      return file_exists(path) ? path : file_beside(open->binary().path(), name);
    };
    kernels.push_back(
        {binary.path(), place.name, binary.images()[place.image].arch, load, setting, source_path});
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
    print_findings(*built->loaded.source, built->build.findings, arguments.json);
    throw Error(path + " has errors");
  }
  const auto beside_source = [path](std::string_view name) { return file_beside(path, name); };
  std::vector<InputKernel> kernels;
  for (const std::unique_ptr<BuiltKernel>& kernel : built->build.kernels) {
    const std::shared_ptr<const KernelAnalysis> analysis(built, kernel->analysis.get());
    if (kernel->has_kernel)
      kernels.push_back(
          {path, kernel->kernel.name, kernel->kernel.arch, [analysis] { return std::shared_ptr(analysis); },
           [built, analysis] { return setting_of(analysis->kernel(), built->build.directives); },
           beside_source});
  }
  return kernels;
}

std::vector<InputKernel> all_kernels(const std::string& path, const InputOptions& options, Lift depth,
                                     const std::string& output) {
  const std::optional<Arch> arch = arch_argument(options.source.arch);
  if (is_compiler_input(path)) {
    const Gpu* gpu = gpu_argument(options.launch.gpu);
    std::string cubin = compile_input(path, options.source, options.compiler, true,
                                      gpu != nullptr ? std::optional(Arch{gpu->sm}) : std::nullopt);
    return binary_kernels(std::make_shared<OpenBinary>(path, std::move(cubin)), {}, depth);
  }
  auto file = std::make_unique<MappedFile>(path);
  if (!is_binary(file->bytes()))
    return source_kernels({path, std::string(file->bytes())}, options.source, output);
  return binary_kernels(std::make_shared<OpenBinary>(path, std::move(file)), arch, depth, options.ptx);
}

// It starts with a type, as "u32=4" and "f32x1024" do, or tries to. A file of such a name is still a file.
bool is_launch_argument(const std::string& word) {
  std::string_view start = std::string_view(word).substr(0, word.find_first_of("=,"));
  if (start.find_first_of("./") != std::string_view::npos || file_exists(word)) return false;
  return word.find('=') != std::string::npos || find_value_type(take_until(start, 'x')) != nullptr;
}

}  // namespace

std::vector<std::string> take_launch_arguments(const std::vector<std::string>& words,
                                               ForecastOptions& launch) {
  gpu_argument(launch.gpu);
  try {
    if (!launch.grid.empty()) parse_dimensions(launch.grid, "--grid");
    if (!launch.block.empty()) parse_dimensions(launch.block, "--block");
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  std::vector<std::string> files;
  for (const std::string& word : words)
    (!files.empty() && is_launch_argument(word) ? launch.arguments : files).push_back(word);
  return files;
}

const Gpu* gpu_argument(const std::string& name) try {
  return name.empty() ? nullptr : &gpu_named(name);
} catch (const Error& error) {
  throw UsageError(error.what());
}

KernelFilter::Test KernelFilter::among(const std::vector<std::string>& names, const std::string& file) {
  --files_left_;
  const bool is_unnamed = names.size() == 1 && names[0].empty();
  found_ |= is_unnamed;
  if (wanted_.empty() || is_unnamed) return [](std::string_view) { return true; };
  try {
    std::string chosen = match_kernel(names, wanted_, file);
    found_ = true;
    return [chosen = std::move(chosen)](std::string_view name) { return name == chosen; };
  } catch (const NoSuchKernel&) {
    if (files_left_ == 0 && !found_) throw;
    return [](std::string_view) { return false; };
  }
}

std::vector<InputKernel> read_file_kernels(const std::string& path, const InputOptions& options, Lift depth,
                                           KernelFilter& choice, const std::string& output) {
  refuse_to_replace(path, output);
  std::vector<InputKernel> kernels = all_kernels(path, options, depth, output);
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const InputKernel& kernel : kernels) names.push_back(kernel.name);
  const KernelFilter::Test is_meant = choice.among(names, path);
  std::erase_if(kernels, [&](const InputKernel& kernel) { return !is_meant(kernel.name); });
  if (depth != Lift::cost) return kernels;

  const auto project = std::make_shared<ProjectSettings>(project_settings(path));
  refuse_to_replace(project->file, output);
  for (InputKernel& kernel : kernels) {
    kernel.project = project;
    kernel.has_siblings = options.kernel.empty() && kernels.size() > 1;
  }
  return kernels;
}

std::vector<InputKernel> read_kernels(const std::vector<std::string>& paths, const InputOptions& options,
                                      Lift depth, const std::string& output) {
  KernelFilter choice(options.kernel, paths.size());
  std::vector<InputKernel> kernels;
  for (const std::string& path : paths)
    std::ranges::move(read_file_kernels(path, options, depth, choice, output), std::back_inserter(kernels));
  if (kernels.empty())
    throw Error(paths.size() == 1 ? paths[0] + " holds no kernel" : "these files hold no kernel");
  return kernels;
}

std::string kernel_title(const InputKernel& kernel) {
  return (kernel.name.empty() ? "kernel" : demangle(kernel.name)) + " (" + kernel.arch.name() + ")";
}

}  // namespace warpsmith
