#include "server/host/cuda_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/cubin.hpp"
#include "server/host/cuda_bench.hpp"
#include "server/host/cuda_shape.hpp"
#include "server/host/files.hpp"
#include "server/host/image_choice.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t max_repeat = 100'000;
constexpr int first_with_tma = 90;

void require_same_parameters(const std::vector<Parameter>& own, const RunnableKernel& other) {
  const std::vector<Parameter> others = parameters_of(other);
  const auto same = [](const Parameter& a, const Parameter& b) {
    return a.size == b.size && a.offset == b.offset;
  };
  if (std::ranges::equal(own, others, same)) return;
  throw Error(fmt::format("the kernel in {} takes other parameters: {} against {}", other.label,
                          describe_parameters(others), describe_parameters(own)));
}

void require_usable_maps(const RunnableKernel& kernel, const std::vector<Buffer>& buffers) {
  const Cubin cubin(kernel.cubin);
  const uint32_t base = cubin.kernels()[entry_of(cubin, kernel)].parameter_base;
  for (const Buffer& buffer : buffers) {
    if (buffer.map && cubin.arch().sm < first_with_tma)
      throw Error(fmt::format("a tensor map needs sm_{} or later, but the kernel is for {}", first_with_tma,
                              cubin.arch().name()));
    if (buffer.holds_map && (base + buffer.offset) % tensor_map_alignment != 0)
      throw Error(fmt::format(
          "{0} is not aligned to {2} bytes, as a tensor map must be; declare it as `.param {0} {1} {2}`",
          buffer.name, tensor_map_size, tensor_map_alignment));
  }
}

// The sizes that came from the cubin, which the user may not know.
std::string describe_stated(const DriverLaunch& shape, const LaunchOptions& options) {
  std::string text;
  if (options.block.empty() && shape.block != default_block)
    text += " --block " + dimensions_text(shape.block);
  if (options.cluster.empty() && shape.cluster) text += " --cluster " + dimensions_text(*shape.cluster);
  return text.empty() ? text : "as the kernel states:" + text + '\n';
}

struct Save {
  size_t buffer = 0;
  std::string path;
};

Save parse_save(std::string_view text, const std::vector<Buffer>& buffers) {
  std::string_view path = text;
  const std::string_view name = take_until(path, '=');
  const auto found = std::ranges::find_if(buffers, [&](const Buffer& buffer) {
    return buffer.name == name || std::to_string(buffer.parameter) == name;
  });
  if (found == buffers.end() || path.empty()) {
    throw Error(fmt::format("--save '{}': give a buffer's name or position, then '=' and a file", text));
  }
  return {static_cast<size_t>(found - buffers.begin()), std::string(path)};
}

std::string describe_results(const std::vector<Buffer>& buffers, const Contestant& own, uint32_t shown) {
  std::string text;
  for (size_t index = 0; index < buffers.size(); ++index) {
    if (!own.results[index]) continue;
    const Buffer& buffer = buffers[index];
    text += fmt::format("{} ({}x{}):", buffer.name, buffer.type->name, buffer.count());
    for (size_t at = 0; at < std::min<size_t>(shown, buffer.count()); ++at) {
      text += ' ' + buffer.type->text_of(buffer.type->element(*own.results[index], at));
    }
    text += shown < buffer.count() ? " ...\n" : "\n";
  }
  for (const DeviceVariable& variable : own.variables) {
    if (variable.result) text += fmt::format("the variable {} changed\n", demangle(variable.name));
  }
  return text.empty() ? "no buffer changed\n" : text;
}

std::string describe_time(const Contestant& contestant, const Times& times) {
  return fmt::format("{}: median {:.2f} us of {} launches (fastest {:.2f}, slowest {:.2f})\n",
                     contestant.label, median(times), times.size(), std::ranges::min(times),
                     std::ranges::max(times));
}

// The control is the other kernel loaded a second time. It shows how far two equal kernels can seem to
// differ.
std::string describe_speed(const Speed& speed, const Speed& control, const std::string& other) {
  std::string text = fmt::format("speed: {:.3f} times that of {}", speed.ratio, other);
  if (speed.has_interval())
    text += fmt::format(" (95% interval {:.3f} to {:.3f}){}", speed.least, speed.most,
                        speed.differs_from(control) ? "" : ", which is within the noise");
  return text + fmt::format("\ncontrol: {} against itself gives {}\n", other, control.text());
}

}  // namespace

size_t entry_of(const Cubin& cubin, const RunnableKernel& kernel) {
  const std::optional<size_t> index = cubin.find_kernel(kernel.name);
  if (!index || !cubin.kernels()[*index].entry) {
    throw Error(
        fmt::format("{} of {} is not a kernel that can be launched", demangle(kernel.name), kernel.label));
  }
  return *index;
}

std::vector<Parameter> parameters_of(const RunnableKernel& kernel) {
  const Cubin cubin(kernel.cubin);
  std::vector<Parameter> parameters = cubin.kernels()[entry_of(cubin, kernel)].parameters;
  for (size_t position = 0; position < std::min(parameters.size(), kernel.parameter_names.size());
       ++position) {
    parameters[position].name = kernel.parameter_names[position];
  }
  return parameters;
}

Arch gpu_arch(int device) { return gpu_info(device).arch; }

Arch known_gpu_arch(int device) {
  const GpuInfo gpu = gpu_info(device);
  if (parse_arch(gpu.arch.name())) return gpu.arch;
  std::string advice;
  for (const Arch arch : all_archs()) {
    if (runs_on(arch, gpu.arch))
      advice = ". It should run code for an older chip: give --arch " + arch.name();
  }
  throw Error(fmt::format("the GPU ({}) is {}, which warpsmith does not know; it knows {} to {}{}", gpu.name,
                          gpu.arch.name(), all_archs().front().name(), all_archs().back().name(), advice));
}

RunOutcome run_on_gpu(const RunnableKernel& kernel, const RunnableKernel* against,
                      const LaunchOptions& options) {
  const std::vector<Parameter> parameters = parameters_of(kernel);
  if (against != nullptr) require_same_parameters(parameters, *against);
  if (options.repeat > max_repeat) throw Error(fmt::format("--repeat may be at most {}", max_repeat));
  const DriverLaunch shape = launch_shape(kernel, options);
  const LaunchArguments arguments = parse_arguments(options.arguments, parameters, options.seed);
  require_usable_maps(kernel, arguments.buffers);
  std::vector<Save> saves;
  saves.reserve(options.saves.size());
  for (const std::string& text : options.saves) saves.push_back(parse_save(text, arguments.buffers));

  Bench bench(arguments, options);
  std::vector<Contestant> entered{bench.enter(kernel)};
  while (against != nullptr && entered.size() < 3) entered.push_back(bench.enter(*against));
  std::vector<const Contestant*> contestants;
  contestants.reserve(entered.size());
  for (const Contestant& contestant : entered) contestants.push_back(&contestant);
  const std::vector<Times> times = bench.time(contestants, options.repeat);

  const Contestant& own = entered[0];
  for (const Save& save : saves) write_file(save.path, bench.result(own, save.buffer));
  RunOutcome outcome{
      fmt::format("{} on {} ({})\n", demangle(kernel.name), bench.gpu().name, bench.gpu().arch.name())};
  outcome.text += describe_stated(shape, options);
  outcome.text += describe_results(arguments.buffers, own, options.print);
  for (size_t at = 0; at < std::min<size_t>(entered.size(), 2) && options.repeat > 0; ++at)
    outcome.text += describe_time(entered[at], times[at]);
  if (against == nullptr) return outcome;

  if (options.repeat > 0)
    outcome.text +=
        describe_speed(speed_of(times[0], times[1]), speed_of(times[2], times[1]), against->label);
  const Comparison comparison = bench.compare(own, entered[1]);
  outcome.agrees = comparison.differences.empty();
  outcome.text += !outcome.agrees        ? comparison.differences
                  : comparison.identical ? "outputs are identical\n"
                                         : fmt::format("outputs agree within {:g}\n", options.tolerance);
  if (!outcome.agrees && !bench.compare(entered[2], entered[1]).differences.empty())
    outcome.text += fmt::format("{} also differs from itself from run to run\n", against->label);
  return outcome;
}

}  // namespace warpsmith
