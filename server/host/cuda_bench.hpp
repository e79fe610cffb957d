// Runs kernels on the same inputs, and times them finely enough to tell 1% apart. Every failure throws Error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/host/cuda_arguments.hpp"
#include "server/host/cuda_run.hpp"

namespace warpsmith {

// A `__device__` variable. Each loaded cubin has its own copy.
struct DeviceVariable {
  std::string name;  // without the parts that depend on a file's path
  DeviceAddress address = 0;
  std::string initial;
  std::optional<std::string> result;  // if the kernel changes it
  DeviceAddress original = 0;         // a copy of `initial`, likewise
};

// A loaded kernel, and what it wrote.
struct Contestant {
  std::string label;
  DriverLaunch launch;
  std::vector<std::optional<std::string>> results;  // by buffer; empty where it is unchanged
  std::vector<DeviceVariable> variables;
};

// In microseconds, without the launch itself; one for each round.
using Times = std::vector<double>;

// How many times as fast one kernel is as another, with a 95% interval.
struct Speed {
  double ratio = 1, least = 0, most = 0;

  bool has_interval() const { return most > 0; }
  // Whether it lies beyond both 1 and what a kernel shows against itself.
  bool differs_from(const Speed& control) const {
    return has_interval() && (least > std::max(control.most, 1.0) || most < std::min(control.least, 1.0));
  }
  std::string text() const;  // "1.023 (1.021 to 1.026)"
};
double median(Times times);
Speed speed_of(const Times& own, const Times& other);

struct Comparison {
  bool identical = true;
  std::string differences;  // one line for each buffer or variable that differs beyond the tolerance
};

// Every launch starts from the same inputs, at the same addresses.
class Bench {
 public:
  // Both must outlive it.
  Bench(const LaunchArguments& arguments, const LaunchOptions& options);

  const GpuInfo& gpu() const { return info_; }
  // Loads the kernel and runs it once, for its results.
  Contestant enter(const RunnableKernel& kernel);
  // They take turns, in an order that changes from round to round. The result is by contestant.
  std::vector<Times> time(std::span<const Contestant* const> contestants, uint32_t rounds);

  std::string_view result(const Contestant& contestant, size_t buffer) const;
  Comparison compare(const Contestant& own, const Contestant& other) const;

 private:
  // What the kernel gets for the buffer at that address.
  std::string parameter_for(const Buffer& buffer, DeviceAddress address);
  void load(const RunnableKernel& kernel, Contestant& contestant);
  void find_variables(const RunnableKernel& kernel, void* module, Contestant& contestant);
  DeviceAddress keep_copy(std::string_view bytes);
  void start(const Contestant& contestant);
  void idle(uint32_t iterations);

  const std::vector<Buffer>& buffers_;
  const LaunchOptions& options_;
  std::string parameters_;
  GpuInfo info_;
  GpuContext gpu_;
  void* idler_ = nullptr;
  std::vector<DeviceAddress> addresses_;
  std::vector<DeviceAddress> originals_;  // of the buffers that a kernel changes, else 0
};

}  // namespace warpsmith
