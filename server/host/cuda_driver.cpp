#include "server/host/cuda_driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

#include "core/base/error.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

// The values of the CUDA driver API that we use.
enum Status {
  success = 0,
  stub_library = 34,
  no_device = 100,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  illegal_instruction = 715,
  misaligned_address = 716,
  launch_failed = 719,
  cooperative_too_large = 720,
  invalid_cluster_size = 912,
};
enum DeviceAttribute { multiprocessors = 16, major_version = 75, minor_version = 76, most_block_shared = 97 };
enum FunctionAttribute {
  most_threads = 0,
  static_shared = 1,
  registers = 4,
  most_dynamic_shared = 8,
  large_clusters = 14
};
enum LaunchKey : uintptr_t { end_of_keys = 0, parameter_bytes = 1, parameter_size = 2 };
enum LaunchAttributeId { cooperative_launch = 2, cluster_size = 4 };

constexpr uint64_t largest_portable_cluster = 8;

struct LaunchAttribute {
  LaunchAttributeId id;
  alignas(8) std::array<uint32_t, 16> value{};
};

struct LaunchConfig {
  Dimensions grid{}, block{};
  uint32_t shared = 0;
  void* stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  uint32_t attribute_count = 0;
};

std::vector<LaunchAttribute> launch_attributes(const DriverLaunch& launch) {
  std::vector<LaunchAttribute> attributes;
  if (const auto& sizes = launch.cluster)
    attributes.push_back({cluster_size, {(*sizes)[0], (*sizes)[1], (*sizes)[2]}});
  if (launch.cooperative) attributes.push_back({cooperative_launch, {1}});
  return attributes;
}

int tensor_type(const ElementType& type) {
  constexpr auto names =
      std::to_array<std::string_view>({"u8", "u16", "u32", "i32", "u64", "i64", "f16", "f32", "f64", "bf16"});
  const auto* found = std::ranges::find(names, type.name);
  // The driver has no signed types of one or two bytes.
  return static_cast<int>(found == names.end() ? type.size - 1 : found - names.begin());
}

// The driver numbers the choices from 1 for `least`, and each is twice the last. 0 is none.
int size_choice(uint32_t bytes, uint32_t least) { return static_cast<int>(std::bit_width(bytes / least)); }

constexpr const char* driver_name = on_windows ? "nvcuda.dll" : "libcuda.so.1";

void* loaded_library() {
  static void* const handle = load_library(driver_name);
  return handle;
}

void* library() {
  void* const handle = loaded_library();
  if (handle == nullptr) {
    throw Error(
        fmt::format("no NVIDIA driver: {} cannot be loaded. Only running a kernel needs a GPU", driver_name));
  }
  return handle;
}

// The arguments must have exactly the types that the function takes.
template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  void* const function = find_function(library(), name);
  if (function == nullptr) throw Error(fmt::format("the NVIDIA driver is too old: it lacks {}", name));
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

std::string_view advice(int status) {
  switch (status) {
    case illegal_address:
      return ". Check the buffer sizes against the grid, and whether it needs --shared";
    case misaligned_address:
      return ". An access of N bytes needs an address that is a multiple of N";
    case illegal_instruction:
      return ". Run `warpsmith check` on it";
    case launch_failed:
      return ". It may have trapped, as grid.sync() does without --cooperative";
    case cooperative_too_large:
      return ". All its clusters must be on the GPU at once; give a smaller --grid";
    case invalid_cluster_size:
      return ". The GPU cannot place a cluster of that many such blocks";
    default:
      return {};
  }
}

void check(int status, std::string_view failure) {
  if (status == success) return;
  const char* text = nullptr;
  try_call("cuGetErrorString", status, &text);
  throw Error(fmt::format("{}: {} (CUDA error {}){}", failure, text != nullptr ? text : "unknown error",
                          status, advice(status)));
}

template <class... Arguments>
void call(std::string_view failure, const char* name, Arguments... arguments) {
  check(try_call(name, arguments...), failure);
}

template <class Handle>
int attribute(const char* getter, int which, Handle of) {
  int value = 0;
  call("cannot query the GPU", getter, &value, which, of);
  return value;
}

[[noreturn]] void refuse_stub() {
  throw Error(
      fmt::format("{} is the CUDA toolkit's stub, which only serves for linking. Take its folder out of "
                  "LD_LIBRARY_PATH, so that the NVIDIA driver is found",
                  library_of(find_function(library(), "cuInit")).value_or(driver_name)));
}

int open_device(int ordinal) {
  const int status = try_call("cuInit", 0U);
  if (status == stub_library) refuse_stub();
  int count = 0;
  if (status != no_device) {
    check(status, "cannot start the NVIDIA driver");
    call("cannot count the GPUs", "cuDeviceGetCount", &count);
  }
  if (count == 0) throw Error("no GPU: the NVIDIA driver finds none");
  if (ordinal < 0 || ordinal >= count) {
    throw Error(fmt::format("there is no GPU {}: the driver finds {}, numbered from 0", ordinal, count));
  }
  int device = 0;
  call("cannot open the GPU", "cuDeviceGet", &device, ordinal);
  return device;
}

}  // namespace

uint64_t volume(const Dimensions& sizes) {
  uint64_t product = 0;
  return __builtin_mul_overflow(uint64_t{sizes[0]} * sizes[1], sizes[2], &product) ? UINT64_MAX : product;
}

GpuInfo gpu_info(int device) {
  const int handle = open_device(device);
  std::array<char, 256> name{};
  call("cannot query the GPU", "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), handle);
  return {name.data(),
          {10 * attribute("cuDeviceGetAttribute", major_version, handle) +
           attribute("cuDeviceGetAttribute", minor_version, handle)}};
}

GpuContext::GpuContext(int device) : device_(open_device(device)) {
  call("cannot open the GPU", "cuCtxCreate_v2", &context_, 0U, device_);
}

GpuContext::~GpuContext() {
  // Destroying the context would wait for a hung kernel; the end of the process stops it.
  void* const destroy = find_function(loaded_library(), "cuCtxDestroy_v2");
  if (!hung_ && destroy != nullptr) reinterpret_cast<int (*)(void*)>(destroy)(context_);
}

void* GpuContext::load(const std::string& cubin) {
  void* module = nullptr;
  call("the driver refuses the cubin", "cuModuleLoadData", &module, cubin.data());
  return module;
}

std::optional<DeviceAddress> GpuContext::find_variable(void* module, const std::string& name) {
  DeviceAddress address = 0;
  size_t size = 0;
  const int status = try_call("cuModuleGetGlobal_v2", &address, &size, module, name.c_str());
  if (status == not_found) return {};
  check(status, "cannot reach the variable " + name);
  return address;
}

void* GpuContext::find_kernel(void* module, const std::string& name) {
  void* function = nullptr;
  call("the driver does not find the kernel", "cuModuleGetFunction", &function, module, name.c_str());
  return function;
}

void GpuContext::prepare(const DriverLaunch& launch) {
  const int thread_limit = attribute("cuFuncGetAttribute", most_threads, launch.function);
  if (volume(launch.block) > static_cast<uint64_t>(thread_limit)) {
    throw Error(fmt::format("a block of {} threads is too large: this kernel, with {} registers, allows {}",
                            volume(launch.block), attribute("cuFuncGetAttribute", registers, launch.function),
                            thread_limit));
  }
  if (launch.shared != 0) reserve_shared(launch);
  if (launch.cluster && volume(*launch.cluster) > largest_portable_cluster)
    call("this GPU has no clusters of that size", "cuFuncSetAttribute", launch.function, int{large_clusters},
         1);
  if (launch.cooperative) require_resident(launch);
}

void GpuContext::reserve_shared(const DriverLaunch& launch) {
  const int limit = attribute("cuDeviceGetAttribute", most_block_shared, device_) -
                    attribute("cuFuncGetAttribute", static_shared, launch.function);
  if (static_cast<int64_t>(launch.shared) > limit) {
    throw Error(
        fmt::format("--shared {} is too much: this GPU leaves the kernel {} bytes", launch.shared, limit));
  }
  call("cannot give the kernel its shared memory", "cuFuncSetAttribute", launch.function,
       int{most_dynamic_shared}, static_cast<int>(launch.shared));
}

void GpuContext::require_resident(const DriverLaunch& launch) {
  int on_each = 0;
  call("cannot query the GPU", "cuOccupancyMaxActiveBlocksPerMultiprocessor", &on_each, launch.function,
       static_cast<int>(volume(launch.block)), size_t{launch.shared});
  const int most = on_each * attribute("cuDeviceGetAttribute", multiprocessors, device_);
  if (volume(launch.grid) > static_cast<uint64_t>(most)) {
    throw Error(
        fmt::format("a cooperative launch needs all its {} blocks on the GPU at once, but only {} fit",
                    volume(launch.grid), most));
  }
}

DeviceAddress GpuContext::allocate(size_t size) {
  DeviceAddress address = 0;
  call(fmt::format("cannot allocate {} bytes on the GPU", size), "cuMemAlloc_v2", &address, size);
  return address;
}

void GpuContext::upload(DeviceAddress to, std::string_view bytes) {
  call("cannot copy to the GPU", "cuMemcpyHtoD_v2", to, bytes.data(), bytes.size());
}

std::string GpuContext::download(DeviceAddress from, size_t size) {
  std::string bytes(size, '\0');
  call("cannot copy from the GPU", "cuMemcpyDtoH_v2", bytes.data(), from, size);
  return bytes;
}

void GpuContext::copy(DeviceAddress to, DeviceAddress from, size_t size) {
  call("cannot copy on the GPU", "cuMemcpyDtoD_v2", to, from, size);
}

std::string GpuContext::encode(const TensorMap& map, DeviceAddress buffer) {
  // The driver takes the innermost dimension first.
  const std::vector<uint64_t> sizes(map.sizes.rbegin(), map.sizes.rend());
  const std::vector<uint32_t> box(map.box.rbegin(), map.box.rend()), steps(sizes.size(), 1);
  std::vector<uint64_t> strides;
  strides.reserve(sizes.size());
  for (const uint64_t size : sizes)
    strides.push_back(size * (strides.empty() ? map.type->size : strides.back()));
  constexpr int not_interleaved = 0;
  alignas(tensor_map_size) std::array<char, tensor_map_size> bytes{};
  call("the driver refuses the tensor map", "cuTensorMapEncodeTiled", bytes.data(), tensor_type(*map.type),
       static_cast<uint32_t>(sizes.size()), buffer, sizes.data(), strides.data(), box.data(), steps.data(),
       not_interleaved, size_choice(map.swizzle_bytes, 32), size_choice(map.promoted_bytes, 64),
       map.fills_with_nan ? 1 : 0);
  return {bytes.begin(), bytes.end()};
}

void* GpuContext::record_event() {
  void* event = nullptr;
  call("cannot time the kernel", "cuEventCreate", &event, 0U);
  call("cannot time the kernel", "cuEventRecord", event, nullptr);
  return event;
}

void GpuContext::start(DriverLaunch launch) {
  size_t size = launch.parameters.size();
  std::array<uintptr_t, 5> keys{parameter_bytes, reinterpret_cast<uintptr_t>(launch.parameters.data()),
                                parameter_size, reinterpret_cast<uintptr_t>(&size), end_of_keys};
  uintptr_t* const extra = size == 0 ? nullptr : keys.data();
  const std::vector<LaunchAttribute> attributes = launch_attributes(launch);
  const LaunchConfig config{launch.grid, launch.block,      launch.shared,
                            nullptr,     attributes.data(), static_cast<uint32_t>(attributes.size())};
  events_.push_back(record_event());
  // Drivers before CUDA 11.8 have only the plain call.
  check(attributes.empty() ? try_call("cuLaunchKernel", launch.function, launch.grid[0], launch.grid[1],
                                      launch.grid[2], launch.block[0], launch.block[1], launch.block[2],
                                      launch.shared, nullptr, nullptr, extra)
                           : try_call("cuLaunchKernelEx", &config, launch.function, nullptr, extra),
        "cannot launch the kernel with that grid and block");
  events_.push_back(record_event());
}

std::vector<double> GpuContext::finish(double timeout) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (size_t index = 0; index < events_.size(); index += 2) {
    const Clock::time_point begin = Clock::now();
    int status = success;
    while ((status = try_call("cuEventQuery", events_[index + 1])) == not_ready) {
      hung_ = std::chrono::duration<double>(Clock::now() - begin).count() > timeout;
      if (hung_) throw Error(fmt::format("the kernel is still running after {} s (see --timeout)", timeout));
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    check(status, "the kernel faulted");
    float milliseconds = 0;
    call("cannot time the kernel", "cuEventElapsedTime", &milliseconds, events_[index], events_[index + 1]);
    times.push_back(1000.0 * milliseconds);
  }
  for (void* event : events_) try_call("cuEventDestroy_v2", event);
  events_.clear();
  return times;
}

}  // namespace warpsmith
