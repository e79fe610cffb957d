// One GPU, through the CUDA driver, which is loaded on first use. Every failure throws Error.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"
#include "core/values/launch.hpp"
#include "server/host/cuda_tensor_map.hpp"

namespace warpsmith {

using DeviceAddress = uint64_t;

struct GpuInfo {
  std::string name;
  Arch arch;
};
GpuInfo gpu_info(int device);

// The threads of a block, or the blocks of a grid or cluster. It stops at the largest number.
uint64_t volume(const Dimensions& sizes);

struct DriverLaunch {
  void* function = nullptr;
  Dimensions grid{};
  Dimensions block{};
  std::optional<Dimensions> cluster;
  bool cooperative = false;
  uint32_t shared = 0;
  std::string parameters;  // as they lie in the constant bank
};

// A context of its own, for the thread that makes it. All that it allocates and loads goes with it.
class GpuContext {
 public:
  explicit GpuContext(int device);
  GpuContext(const GpuContext&) = delete;
  GpuContext& operator=(const GpuContext&) = delete;
  ~GpuContext();

  // Returns the module.
  void* load(const std::string& cubin);
  void* find_kernel(void* module, const std::string& name);
  // Once before the first start(). Throws if the GPU has no room for the launch.
  void prepare(const DriverLaunch& launch);
  std::optional<DeviceAddress> find_variable(void* module, const std::string& name);
  DeviceAddress allocate(size_t size);
  void upload(DeviceAddress to, std::string_view bytes);
  std::string download(DeviceAddress from, size_t size);
  void copy(DeviceAddress to, DeviceAddress from, size_t size);
  // The bytes of the map, for a buffer at that address.
  std::string encode(const TensorMap& map, DeviceAddress buffer);

  // Queues the launch.
  void start(DriverLaunch launch);
  // Waits at most `timeout` seconds for each queued launch, and returns the microseconds that each took.
  std::vector<double> finish(double timeout);

 private:
  void reserve_shared(const DriverLaunch& launch);
  void require_resident(const DriverLaunch& launch);
  void* record_event();

  int device_ = 0;
  void* context_ = nullptr;
  std::vector<void*> events_;  // before and after each launch
  bool hung_ = false;
};

}  // namespace warpsmith
