// The products that a time can be estimated for. The facts are in data/gpus.txt.
#pragma once

#include <span>
#include <string_view>

#include "core/isa/arch.hpp"

namespace warpsmith {

struct Gpu {
  std::string_view name;  // as `--gpu` takes it
  int sm = 0;
  bool measured = false;  // the model was compared with runs on it
  int multiprocessors = 0;
  int megahertz = 0;
  int l1_kb = 0;  // with the shared memory
  int l2_kb = 0;
  int dram_gb_per_second = 0;  // the peak
  int l2_bytes_per_cycle = 0;  // of the whole chip
  int l1_latency = 0;          // in cycles, like the next two
  int l2_latency = 0;
  int dram_latency = 0;
};

std::span<const Gpu> all_gpus();
// Throws Error, which lists the names, if there is none of that name.
const Gpu& gpu_named(std::string_view name);
// The usual product of that architecture, or else of the nearest one.
const Gpu& usual_gpu(Arch arch);

}  // namespace warpsmith
