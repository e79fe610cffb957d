// A stand-in for libcuda.so.1: one sm_90 GPU whose memory is the heap. It runs no SASS. A launch treats the
// first three buffers among its parameters as floats and writes a + b to the third, or a * b if the cubin
// holds an FMUL, and marks each variable that was asked for. MOCK_CUDA in the environment
// makes it misbehave: no-gpu, stub, sm_99, fault, hang or unsteady. With rewrites-faster or rewrites-wrong,
// that is what happens to code which differs from the first that was loaded. With verbose, it describes each
// tensor map and launch on standard error.
#include <elf.h>
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace {

bool told_to(std::string_view behaviour) {
  const char* setting = std::getenv("MOCK_CUDA");
  return setting != nullptr && behaviour == setting;
}

struct Module {
  bool multiplies = false;
  size_t code = 0;  // a hash
  bool idles = false;
  std::vector<uint64_t> variables;
};

std::map<uint64_t, std::vector<char>> memory;
std::list<Module> modules;
std::list<double> events;
double clock_ms = 0;
int shared_limit = 48 * 1024;
unsigned cluster_limit = 8;

Module read_module(const char* image) {
  Module module;
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  for (size_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr section{};
    std::memcpy(&section, image + header.e_shoff + index * sizeof section, sizeof section);
    if ((section.sh_flags & SHF_EXECINSTR) == 0) continue;
    for (size_t offset = 0; offset < section.sh_size; offset += 16) {
      uint16_t low = 0;
      std::memcpy(&low, image + section.sh_offset + offset, sizeof low);
      module.multiplies |= (low & 0xfff) == 0x220;
    }
    module.code ^= std::hash<std::string_view>()({image + section.sh_offset, section.sh_size});
  }
  return module;
}

// As CUlaunchAttribute and CUlaunchConfig of cuda.h.
struct LaunchAttribute {
  unsigned id, padding;
  std::array<unsigned, 16> value;
};
struct LaunchConfig {
  std::array<unsigned, 3> grid, block;
  unsigned shared;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

template <class T>
std::string list(const T* values, size_t count) {
  std::string text;
  for (size_t at = 0; at < count; ++at) text += (at == 0 ? "" : ",") + std::to_string(values[at]);
  return text;
}

void say(const std::string& line) {
  if (told_to("verbose")) std::fprintf(stderr, "%s\n", line.c_str());
}

template <class T>
int give(T* out, T value) {
  *out = value;
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return told_to("no-gpu") ? 100 : told_to("stub") ? 34 : 0; }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int size, int) {
  std::strncpy(name, "Mock GPU", size);
  return 0;
}
int cuDeviceGetAttribute(int* value, int which, int) {
  const std::map<int, int> known{{16, 132}, {75, 9}, {76, told_to("sm_99") ? 9 : 0}, {97, 232448}};
  return give(value, known.at(which));
}
int cuGetErrorString(int status, const char** text) {
  return give(text, status == 700 ? "an illegal memory access was encountered" : "invalid argument");
}
int cuCtxCreate_v2(void** context, unsigned, int) { return give<void*>(context, &memory); }
int cuCtxDestroy_v2(void*) { return 0; }

int cuModuleLoadData(Module** module, const char* image) {
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  if (header.e_type != ET_EXEC) return 200;
  return give(module, &modules.emplace_back(read_module(image)));
}
int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  module->idles = std::string_view(name) == "idle";
  return give(function, module);
}
int cuFuncGetAttribute(int* value, int which, Module*) {
  return give(value, which == 0 ? 1024 : which == 4 ? 16 : 0);
}
int cuFuncSetAttribute(Module*, int which, int value) {
  return which == 14 ? give(&cluster_limit, 16U) : give(&shared_limit, value);
}
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Module*, int threads, size_t) {
  return give(blocks, std::min(32, 2048 / threads));
}

int cuMemAlloc_v2(uint64_t* address, size_t size) {
  *address = (memory.size() + 1) << 40;
  memory[*address].resize(size);
  return 0;
}
int cuModuleGetGlobal_v2(uint64_t* address, size_t*, Module* module, const char*) {
  cuMemAlloc_v2(address, 1 << 16);
  module->variables.push_back(*address);
  return 0;
}
int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t size) {
  std::memcpy(memory.at(to).data(), from, size);
  return 0;
}
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t size) {
  std::memcpy(to, memory.at(from).data(), size);
  return 0;
}
int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t size) {
  return cuMemcpyHtoD_v2(to, memory.at(from).data(), size);
}

// A map starts with its buffer's address, so a launch finds the buffer behind one that is passed by value.
int cuTensorMapEncodeTiled(void* map, int type, unsigned rank, uint64_t address, const uint64_t* sizes,
                           const uint64_t* strides, const unsigned* box, const unsigned* steps,
                           int interleave, int swizzle, int promotion, int fill) {
  if (reinterpret_cast<uintptr_t>(map) % 64 != 0 || !memory.contains(address)) return 1;
  std::memcpy(map, &address, sizeof address);
  const std::array choices{type, interleave, swizzle, promotion, fill};
  say("map sizes " + list(sizes, rank) + " strides " + list(strides, rank - 1) + " box " + list(box, rank) +
      " steps " + list(steps, rank) + " choices " + list(choices.data(), choices.size()));
  return 0;
}

int cuLaunchKernelEx(const LaunchConfig* config, Module* function, void**, void** extra) {
  if (static_cast<int>(config->shared) > shared_limit) return 1;
  clock_ms += 0.004;
  if (function->idles) return 0;
  std::string line =
      "launch grid " + list(config->grid.data(), 3) + " block " + list(config->block.data(), 3);
  for (size_t at = 0; at < config->attribute_count; ++at) {
    const auto& [id, padding, value] = config->attributes[at];
    if (id == 4 && value[0] * value[1] * value[2] > cluster_limit) return 912;
    line += id == 4 ? " cluster " + list(value.data(), 3) : id == 2 && value[0] == 1 ? " cooperative" : " ?";
  }
  say(line);
  const size_t threads = size_t{config->grid[0]} * config->block[0];
  static const size_t first_code = function->code;
  static float launches = 0;
  const bool rewritten = function->code != first_code;
  const float error = told_to("unsteady") ? ++launches : rewritten && told_to("rewrites-wrong") ? 1 : 0;
  clock_ms += (function->multiplies ? 0.25 : 0.5) / (rewritten && told_to("rewrites-faster") ? 1.05 : 1);
  for (const uint64_t variable : function->variables) {
    // A kernel that was not given its variables back faults.
    if (memory[variable][0] != 0) return 700;
    memory[variable][0] = function->multiplies ? 2 : 1;
  }
  std::vector<std::vector<char>*> buffers;
  const size_t size = extra == nullptr ? 0 : *static_cast<size_t*>(extra[3]);
  for (size_t offset = 0; offset + 8 <= size; offset += 8) {
    uint64_t address = 0;
    std::memcpy(&address, static_cast<char*>(extra[1]) + offset, sizeof address);
    if (memory.contains(address)) buffers.push_back(&memory[address]);
  }
  if (buffers.size() < 3) return 0;
  const size_t bytes = std::min({buffers[0]->size(), buffers[1]->size(), buffers[2]->size(), 4 * threads});
  for (size_t offset = 0; offset + 4 <= bytes; offset += 4) {
    float a = 0;
    float b = 0;
    std::memcpy(&a, buffers[0]->data() + offset, 4);
    std::memcpy(&b, buffers[1]->data() + offset, 4);
    const float result = (function->multiplies ? a * b : a + b) + error;
    std::memcpy(buffers[2]->data() + offset, &result, 4);
  }
  return 0;
}

int cuLaunchKernel(Module* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void* stream, void** parameters,
                   void** extra) {
  const LaunchConfig config{
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, parameters, extra);
}

int cuEventCreate(double** event, unsigned) { return give(event, &events.emplace_back()); }
int cuEventRecord(double* event, void*) { return give(event, clock_ms); }
int cuEventQuery(double*) { return told_to("fault") ? 700 : told_to("hang") ? 600 : 0; }
int cuEventElapsedTime(float* milliseconds, const double* begin, const double* end) {
  return give(milliseconds, static_cast<float>(*end - *begin));
}
int cuEventDestroy_v2(double*) { return 0; }
}
