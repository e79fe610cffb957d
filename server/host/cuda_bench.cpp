#include "server/host/cuda_bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/cubin/record.hpp"
#include "core/cubin/stable_name.hpp"
#include "core/pipeline/build.hpp"
#include "server/host/cuda_shape.hpp"
#include "server/host/image_choice.hpp"

namespace warpsmith {
namespace {

// With too many launches queued, the driver blocks with no timeout.
constexpr size_t launches_in_batch = 48;
// About 30 µs, which is longer than it takes to queue a launch with its copies.
constexpr uint32_t idle_iterations_for_launch = 2000;
constexpr double shortest_time = 0.01;

// With a count of 1 it shows what a launch itself takes. With a large one it holds the GPU while launches are
// queued, so that none of them has to wait for the processor.
std::string idle_cubin(Arch arch) {
  const Source source({"idle.sass",
                       ".kernel idle\n.param count 4\nLDC R0, count;\nagain:\nIADD3 R0, R0, -0x1, RZ;\n"
                       "ISETP.NE.AND P0, PT, R0, RZ, PT;\n@P0 BRA again;\nEXIT;\n"},
                      {});
  return assemble_source(source, {.default_arch = Arch{arch.sm}}).cubin;
}

void compare_buffer(const Buffer& buffer, std::string_view own, std::string_view other, double tolerance,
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

void compare_variables(const Contestant& own, const Contestant& other, Comparison& out) {
  for (const DeviceVariable& variable : own.variables) {
    const auto twin = std::ranges::find(other.variables, variable.name, &DeviceVariable::name);
    // One that holds an address starts differently in each copy.
    if (twin == other.variables.end() || (!variable.result && !twin->result)) continue;
    const std::string_view a = variable.result ? *variable.result : variable.initial,
                           b = twin->result ? *twin->result : twin->initial;
    if (a == b) continue;
    out.identical = false;
    out.differences += fmt::format("the variable {} differs, first at byte {}\n", demangle(variable.name),
                                   std::ranges::mismatch(a, b).in1 - a.begin());
  }
}

}  // namespace

double median(Times times) {
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

// The median of the rounds' ratios. Its interval comes from their ranks, and so assumes no distribution.
Speed speed_of(const Times& own, const Times& other) {
  Times ratios(own.size());
  std::ranges::transform(other, own, ratios.begin(), std::divides());
  std::ranges::sort(ratios);
  const auto count = static_cast<double>(ratios.size());
  const auto rank = static_cast<int>(std::floor((count + 1 - 1.96 * std::sqrt(count)) / 2));
  if (rank < 1) return {median(ratios)};
  return {median(ratios), ratios[rank - 1], ratios[ratios.size() - rank]};
}

std::string Speed::text() const {
  return has_interval() ? fmt::format("{:.3f} ({:.3f} to {:.3f})", ratio, least, most)
                        : fmt::format("{:.3f}", ratio);
}

Bench::Bench(const LaunchArguments& arguments, const LaunchOptions& options)
    : buffers_(arguments.buffers),
      options_(options),
      parameters_(arguments.block),
      info_(gpu_info(options.device)),
      gpu_(options.device),
      originals_(buffers_.size()) {
  for (const Buffer& buffer : buffers_) {
    const std::string bytes = parameter_for(buffer, addresses_.emplace_back(keep_copy(buffer.bytes)));
    parameters_.replace(buffer.offset, bytes.size(), bytes);
  }
}

std::string Bench::parameter_for(const Buffer& buffer, DeviceAddress address) try {
  if (buffer.map) {
    std::string map = gpu_.encode(*buffer.map, address);
    if (buffer.holds_map) return map;
    address = keep_copy(map);
  }
  return {reinterpret_cast<const char*>(&address), sizeof address};
} catch (const Error& error) {
  throw Error(buffer.name + ": " + error.what());
}

void Bench::load(const RunnableKernel& kernel, Contestant& contestant) {
  const Cubin cubin(kernel.cubin);
  if (!runs_on(cubin.arch(), info_.arch))
    throw Error(fmt::format("it is for {}, but the GPU ({}) is {}{}", cubin.arch().name(), info_.name,
                            info_.arch.name(),
                            parse_arch(info_.arch.name()) ? "" : ", which warpsmith does not know"));
  if (idler_ == nullptr) idler_ = gpu_.find_kernel(gpu_.load(idle_cubin(cubin.arch())), "idle");
  try {
    void* const module = gpu_.load(kernel.cubin);
    contestant.launch.function = gpu_.find_kernel(module, kernel.name);
    find_variables(kernel, module, contestant);
  } catch (const Error&) {
    // The driver takes relocatable code only if it needs nothing from the linker.
    if (cubin.index().elf.header.type == ET_EXEC) throw;
    throw Error(
        "the driver refuses it, because it is relocatable code (-rdc) that has not been linked. Take the "
        "kernel "
        "from the linked program, or from the output of `nvcc -dlink -cubin`");
  }
}

DeviceAddress Bench::keep_copy(std::string_view bytes) {
  const DeviceAddress address = gpu_.allocate(bytes.size());
  gpu_.upload(address, bytes);
  return address;
}

void Bench::find_variables(const RunnableKernel& kernel, void* module, Contestant& contestant) {
  for (const DataBlock& block : read_module(Cubin(kernel.cubin).index()).data) {
    if (!block.name.starts_with("global")) continue;
    for (const NamedSymbol& object : block.objects) {
      // The driver does not give out what the compiler made for itself, such as printf's strings.
      const std::optional<DeviceAddress> address =
          object.size == 0 ? std::nullopt : gpu_.find_variable(module, object.name);
      if (address)
        contestant.variables.push_back(
            {stable_name(object.name), *address, gpu_.download(*address, object.size)});
    }
  }
}

Contestant Bench::enter(const RunnableKernel& kernel) try {
  Contestant contestant{kernel.label, launch_shape(kernel, options_)};
  load(kernel, contestant);
  contestant.launch.parameters = parameters_;
  gpu_.prepare(contestant.launch);
  start(contestant);
  gpu_.finish(options_.timeout);

  for (size_t index = 0; index < buffers_.size(); ++index) {
    std::string bytes = gpu_.download(addresses_[index], buffers_[index].bytes.size());
    const bool changed = bytes != buffers_[index].bytes;
    if (changed && originals_[index] == 0) originals_[index] = keep_copy(buffers_[index].bytes);
    contestant.results.push_back(changed ? std::optional(std::move(bytes)) : std::nullopt);
  }
  for (DeviceVariable& variable : contestant.variables) {
    std::string bytes = gpu_.download(variable.address, variable.initial.size());
    if (bytes == variable.initial) continue;
    variable.result = std::move(bytes);
    variable.original = keep_copy(variable.initial);
  }
  return contestant;
} catch (const Error& error) {
  throw Error(kernel.label + ": " + error.what());
}

void Bench::start(const Contestant& contestant) {
  for (size_t index = 0; index < buffers_.size(); ++index) {
    if (originals_[index] != 0) gpu_.copy(addresses_[index], originals_[index], buffers_[index].bytes.size());
  }
  for (const DeviceVariable& variable : contestant.variables) {
    if (variable.original != 0) gpu_.copy(variable.address, variable.original, variable.initial.size());
  }
  gpu_.start(contestant.launch);
}

void Bench::idle(uint32_t iterations) {
  DriverLaunch launch{.function = idler_,
                      .grid = {1, 1, 1},
                      .block = {1, 1, 1},
                      .parameters = std::string(sizeof iterations, '\0')};
  std::memcpy(launch.parameters.data(), &iterations, sizeof iterations);
  gpu_.start(std::move(launch));
}

std::vector<Times> Bench::time(std::span<const Contestant* const> contestants, uint32_t rounds) {
  const auto in_batch =
      static_cast<uint32_t>(std::max<size_t>(launches_in_batch / (contestants.size() + 1), 1));
  std::vector<Times> times(contestants.size() + 1);  // the last is the empty kernel
  std::vector<size_t> order(times.size()), queued;
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 dice(1);
  for (uint32_t done = 0; done < rounds; done += in_batch) {
    const uint32_t count = std::min(in_batch, rounds - done);
    idle(idle_iterations_for_launch * count * static_cast<uint32_t>(times.size()));
    queued.clear();
    for (uint32_t round = 0; round < count; ++round) {
      std::ranges::shuffle(order, dice);
      for (const size_t own : order) own < contestants.size() ? start(*contestants[own]) : idle(1);
      queued.insert(queued.end(), order.begin(), order.end());
    }
    const std::vector<double> measured = gpu_.finish(options_.timeout);
    for (size_t at = 0; at < queued.size(); ++at) times[queued[at]].push_back(measured[at + 1]);
  }
  const double overhead = rounds == 0 ? 0 : median(times.back());
  times.pop_back();
  for (Times& own : times) {
    for (double& time : own) time = std::max(time - overhead, shortest_time);
  }
  return times;
}

std::string_view Bench::result(const Contestant& contestant, size_t buffer) const {
  return contestant.results[buffer] ? *contestant.results[buffer] : buffers_[buffer].bytes;
}

Comparison Bench::compare(const Contestant& own, const Contestant& other) const {
  Comparison comparison;
  for (size_t index = 0; index < buffers_.size(); ++index)
    compare_buffer(buffers_[index], result(own, index), result(other, index), options_.tolerance, comparison);
  compare_variables(own, other, comparison);
  return comparison;
}

}  // namespace warpsmith
