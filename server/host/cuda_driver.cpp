#include "server/host/cuda_driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "core/base/error.hpp"

namespace warpsmith {
namespace {

// The values of the CUDA driver API that we use.
enum Status {
  success = 0,
  no_device = 100,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  illegal_instruction = 715,
  misaligned_address = 716,
};
enum DeviceAttribute { major_version = 75, minor_version = 76, most_block_shared = 97 };
enum FunctionAttribute { most_threads = 0, static_shared = 1, registers = 4, most_dynamic_shared = 8 };
enum LaunchKey : uintptr_t { end_of_keys = 0, parameter_bytes = 1, parameter_size = 2 };

void* loaded_library() {
  static void* const handle = dlopen("libcuda.so.1", RTLD_NOW);
  return handle;
}

void* library() {
  void* const handle = loaded_library();
  if (handle == nullptr) {
    throw Error("no NVIDIA driver: libcuda.so.1 cannot be loaded. Only running a kernel needs a GPU");
  }
  return handle;
}

// The arguments must have exactly the types that the function takes.
template <class... Arguments>
int try_call(const char* name, Arguments... arguments) {
  void* const function = dlsym(library(), name);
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

int open_device(int ordinal) {
  const int status = try_call("cuInit", 0U);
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
  void* const destroy = dlsym(loaded_library(), "cuCtxDestroy_v2");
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

void* GpuContext::find_kernel(void* module, const std::string& name, uint64_t threads, uint32_t shared) {
  void* function = nullptr;
  call("the driver does not find the kernel", "cuModuleGetFunction", &function, module, name.c_str());
  const int thread_limit = attribute("cuFuncGetAttribute", most_threads, function);
  if (threads > static_cast<uint64_t>(thread_limit)) {
    throw Error(fmt::format("a block of {} threads is too large: this kernel, with {} registers, allows {}",
                            threads, attribute("cuFuncGetAttribute", registers, function), thread_limit));
  }
  if (shared == 0) return function;
  const int shared_limit = attribute("cuDeviceGetAttribute", most_block_shared, device_) -
                           attribute("cuFuncGetAttribute", static_shared, function);
  if (static_cast<int64_t>(shared) > shared_limit) {
    throw Error(
        fmt::format("--shared {} is too much: this GPU leaves the kernel {} bytes", shared, shared_limit));
  }
  call("cannot give the kernel its shared memory", "cuFuncSetAttribute", function, int{most_dynamic_shared},
       static_cast<int>(shared));
  return function;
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
  events_.push_back(record_event());
  call("cannot launch the kernel with that grid and block", "cuLaunchKernel", launch.function, launch.grid[0],
       launch.grid[1], launch.grid[2], launch.block[0], launch.block[1], launch.block[2], launch.shared,
       nullptr, nullptr, size == 0 ? nullptr : keys.data());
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
