#include "server/host/cuda_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/cubin.hpp"
#include "server/host/cuda_arguments.hpp"
#include "server/host/files.hpp"
#include "server/host/image_choice.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t max_repeat = 100'000;

std::vector<Parameter> parameters_of(const RunnableKernel& kernel) {
  const Cubin cubin(kernel.cubin);
  const std::optional<size_t> index = cubin.find_kernel(kernel.name);
  if (!index || !cubin.kernels()[*index].entry) {
    throw Error(
        fmt::format("{} of {} is not a kernel that can be launched", demangle(kernel.name), kernel.label));
  }
  std::vector<Parameter> parameters = cubin.kernels()[*index].parameters;
  for (size_t position = 0; position < std::min(parameters.size(), kernel.parameter_names.size());
       ++position) {
    parameters[position].name = kernel.parameter_names[position];
  }
  return parameters;
}

void require_same_parameters(const std::vector<Parameter>& own, const RunnableKernel& other) {
  const std::vector<Parameter> others = parameters_of(other);
  const auto same = [](const Parameter& a, const Parameter& b) {
    return a.size == b.size && a.offset == b.offset;
  };
  if (std::ranges::equal(own, others, same)) return;
  throw Error(fmt::format("the kernel in {} takes other parameters: {} against {}", other.label,
                          describe_parameters(others), describe_parameters(own)));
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

// One of the kernels, and what became of it.
struct Contestant {
  const RunnableKernel* kernel = nullptr;
  DriverLaunch launch;
  std::vector<std::optional<std::string>> results;  // by buffer; empty where it is unchanged
  std::vector<double> times;

  std::string_view result(const std::vector<Buffer>& buffers, size_t index) const {
    return results[index] ? *results[index] : buffers[index].bytes;
  }
  double median() const { return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2; }
};

// Every launch starts from the same inputs, at the same addresses.
class Bench {
 public:
  Bench(GpuContext& gpu, const LaunchArguments& arguments, double timeout)
      : gpu_(gpu), buffers_(arguments.buffers), block_(arguments.block), timeout_(timeout) {
    for (const Buffer& buffer : buffers_) {
      const DeviceAddress address = addresses_.emplace_back(gpu.allocate(buffer.bytes.size()));
      gpu.upload(address, buffer.bytes);
      std::memcpy(&block_[buffer.offset], &address, sizeof address);
    }
    originals_.resize(buffers_.size());
  }

  void run_once(Contestant& contestant) {
    contestant.launch.parameters = block_;
    start(contestant);
    gpu_.finish(timeout_);
    contestant.results.resize(buffers_.size());
    for (size_t index = 0; index < buffers_.size(); ++index) {
      std::string bytes = gpu_.download(addresses_[index], buffers_[index].bytes.size());
      if (bytes == buffers_[index].bytes) continue;
      if (originals_[index] == 0) {
        originals_[index] = gpu_.allocate(bytes.size());
        gpu_.upload(originals_[index], buffers_[index].bytes);
      }
      contestant.results[index] = std::move(bytes);
    }
  }

  // They take turns, so that a drifting clock is the same for both.
  void time(std::vector<Contestant>& contestants, uint32_t repeat) {
    constexpr uint32_t batch = 32;  // with too many launches queued, the driver blocks with no timeout
    for (uint32_t done = 0; done < repeat; done += batch) {
      for (uint32_t round = done; round < std::min(repeat, done + batch); ++round) {
        for (const Contestant& contestant : contestants) start(contestant);
      }
      const std::vector<double> times = gpu_.finish(timeout_);
      for (size_t index = 0; index < times.size(); ++index) {
        contestants[index % contestants.size()].times.push_back(times[index]);
      }
    }
    for (Contestant& contestant : contestants) std::ranges::sort(contestant.times);
  }

 private:
  void start(const Contestant& contestant) {
    for (size_t index = 0; index < buffers_.size(); ++index) {
      if (originals_[index] != 0)
        gpu_.copy(addresses_[index], originals_[index], buffers_[index].bytes.size());
    }
    gpu_.start(contestant.launch);
  }

  GpuContext& gpu_;
  const std::vector<Buffer>& buffers_;
  std::string block_;
  double timeout_;
  std::vector<DeviceAddress> addresses_;
  std::vector<DeviceAddress> originals_;  // of the buffers that a kernel changes, else 0
};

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
  return text.empty() ? "no buffer changed\n" : text;
}

std::string describe_time(const Contestant& contestant) {
  return fmt::format("{}: median {:.2f} us of {} launches (fastest {:.2f}, slowest {:.2f})\n",
                     contestant.kernel->label, contestant.median(), contestant.times.size(),
                     contestant.times.front(), contestant.times.back());
}

struct Comparison {
  bool identical = true;
  std::string differences;  // one line for each buffer
};

void compare(const Buffer& buffer, std::string_view own, std::string_view other, double tolerance,
             Comparison& out) {
  if (own == other) return;
  out.identical = false;
  const ElementType& type = *buffer.type;
  // Relative to the largest value, since a sum that nearly cancels has no small relative error.
  double scale = 0;
  for (size_t at = 0; at < buffer.count(); ++at) {
    const double size = std::abs(type.value_of(type.element(other, at)));
    if (std::isfinite(size)) scale = std::max(scale, size);
  }
  size_t count = 0;
  size_t first = 0;
  double largest = 0;
  for (size_t at = 0; at < buffer.count(); ++at) {
    if (type.element(own, at) == type.element(other, at)) continue;
    const double a = type.value_of(type.element(own, at));
    const double b = type.value_of(type.element(other, at));
    const double gap = std::abs(a - b);
    if (type.is_float() && tolerance > 0 && (gap <= tolerance * scale || (std::isnan(a) && std::isnan(b))))
      continue;
    if (count++ == 0) first = at;
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  if (count == 0) return;
  out.differences +=
      fmt::format("{} differs in {} of {} values, by up to {:g}; the first is [{}], {} against {}\n",
                  buffer.name, count, buffer.count(), largest, first, type.text_of(type.element(own, first)),
                  type.text_of(type.element(other, first)));
}

void describe_contest(const std::vector<Buffer>& buffers, const Contestant& own, const Contestant& other,
                      double tolerance, RunOutcome& out) {
  if (!own.times.empty() && own.median() > 0) {
    out.text +=
        fmt::format("speed: {:.3f} times that of {}\n", other.median() / own.median(), other.kernel->label);
  }
  Comparison comparison;
  for (size_t index = 0; index < buffers.size(); ++index) {
    compare(buffers[index], own.result(buffers, index), other.result(buffers, index), tolerance, comparison);
  }
  out.agrees = comparison.differences.empty();
  if (!out.agrees) {
    out.text += comparison.differences;
  } else if (comparison.identical) {
    out.text += "outputs are identical\n";
  } else {
    out.text += fmt::format("outputs agree within {:g}\n", tolerance);
  }
}

}  // namespace

Arch gpu_arch(int device) { return gpu_info(device).arch; }

RunOutcome run_on_gpu(const RunnableKernel& kernel, const RunnableKernel* against,
                      const LaunchOptions& options) {
  const std::vector<Parameter> parameters = parameters_of(kernel);
  if (against != nullptr) require_same_parameters(parameters, *against);
  if (options.repeat > max_repeat) throw Error(fmt::format("--repeat may be at most {}", max_repeat));
  const DriverLaunch shape{.grid = parse_dimensions(options.grid, "--grid"),
                           .block = parse_dimensions(options.block, "--block"),
                           .shared = options.shared};
  const LaunchArguments arguments = parse_arguments(options.arguments, parameters, options.seed);
  std::vector<Save> saves;
  saves.reserve(options.saves.size());
  for (const std::string& text : options.saves) saves.push_back(parse_save(text, arguments.buffers));

  std::vector<Contestant> contestants{{&kernel, shape}};
  if (against != nullptr) contestants.push_back({against, shape});
  const GpuInfo info = gpu_info(options.device);
  for (const Contestant& contestant : contestants) {
    const Arch arch = Cubin(contestant.kernel->cubin).arch();
    if (runs_on(arch, info.arch)) continue;
    throw Error(fmt::format("{} is for {}, but the GPU ({}) is {}", contestant.kernel->label, arch.name(),
                            info.name, info.arch.name()));
  }

  GpuContext gpu(options.device);
  Bench bench(gpu, arguments, options.timeout);
  const uint64_t plane = std::min<uint64_t>(uint64_t{shape.block[0]} * shape.block[1], UINT32_MAX);
  for (Contestant& contestant : contestants) {
    try {
      contestant.launch.function =
          gpu.load(contestant.kernel->cubin, contestant.kernel->name, plane * shape.block[2], options.shared);
      bench.run_once(contestant);
    } catch (const Error& error) {
      throw Error(contestant.kernel->label + ": " + error.what());
    }
  }
  bench.time(contestants, options.repeat);

  const Contestant& own = contestants.front();
  for (const Save& save : saves) write_file(save.path, own.result(arguments.buffers, save.buffer));
  RunOutcome outcome{fmt::format("{} on {} ({})\n", demangle(kernel.name), info.name, info.arch.name())};
  outcome.text += describe_results(arguments.buffers, own, options.print);
  for (const Contestant& contestant : contestants) {
    if (!contestant.times.empty()) outcome.text += describe_time(contestant);
  }
  if (against != nullptr)
    describe_contest(arguments.buffers, own, contestants.back(), options.tolerance, outcome);
  return outcome;
}

}  // namespace warpsmith
