#include "core/machine/gpu.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/isa/chip_range.hpp"
#include "core/machine/data_files.hpp"

namespace warpsmith {
namespace {

std::vector<Gpu> read_gpus() {
  std::vector<Gpu> gpus;
  for (const std::string_view row : split(machine_data::embedded_file("gpus.txt"), '\n')) {
    if (row.empty() || row[0] == '#') continue;
    std::vector<std::string_view> words = split(row, ' ');
    std::erase(words, std::string_view());
    Gpu& gpu = gpus.emplace_back(Gpu{words[0], leading_number(words[1]), words[2] == "measured"});
    size_t column = 3;
    for (int* number : {&gpu.multiprocessors, &gpu.megahertz, &gpu.l1_kb, &gpu.l2_kb, &gpu.dram_gb_per_second,
                        &gpu.l2_bytes_per_cycle, &gpu.l1_latency, &gpu.l2_latency, &gpu.dram_latency}) {
      *number = leading_number(words[column++]);
    }
  }
  return gpus;
}

}  // namespace

std::span<const Gpu> all_gpus() {
  static const std::vector<Gpu> gpus = read_gpus();
  return gpus;
}

const Gpu& gpu_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Gpu& gpu : all_gpus()) {
    if (equal_ignoring_case(gpu.name, name)) return gpu;
    names.emplace_back(gpu.name);
  }
  throw Error(fmt::format("there is no table for the GPU '{}'; choose {}", name, join_words(names, "or")));
}

const Gpu& usual_gpu(Arch arch) {
  return *std::ranges::min_element(all_gpus(), {}, [&](const Gpu& gpu) {
    return (Arch{gpu.sm}.family() == arch.family() ? 0 : 100) + std::abs(gpu.sm - arch.sm);
  });
}

}  // namespace warpsmith
