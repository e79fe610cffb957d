#include "server/host/cuda_shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/error.hpp"
#include "core/cubin/cubin_index.hpp"
#include "server/host/cuda_arguments.hpp"

namespace warpsmith {
namespace {

using Attributes = std::span<const Attribute>;

constexpr uint64_t most_block_threads = 1024;
constexpr uint32_t most_block_depth = 64;
constexpr Dimensions largest_grid{INT32_MAX, 65535, 65535};
constexpr uint64_t most_cluster_blocks = 16;
constexpr int first_with_clusters = 90;
// With this attribute the grid counts clusters.
constexpr uint8_t blocks_are_clusters = 0x5b;

std::optional<Dimensions> stated_sizes(Attributes attributes, AttributeId id) {
  if (attribute_word(attributes, id) == 0) return {};
  Dimensions sizes{};
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    sizes[axis] = std::max(attribute_word(attributes, id, axis), 1U);
  return sizes;
}

// What the option gives, or else what the kernel requires. They must agree.
std::optional<Dimensions> given_or_required(const std::string& text, std::string_view option,
                                            std::optional<Dimensions> required) {
  if (text.empty()) return required;
  const Dimensions given = parse_dimensions(text, option);
  if (required && given != *required)
    throw Error(fmt::format("{} {} does not suit the kernel, which requires {}; leave the option out", option,
                            text, dimensions_text(*required)));
  return given;
}

Dimensions block_of(Attributes attributes, const std::string& text) {
  const std::optional<Dimensions> bounds = stated_sizes(attributes, max_threads);
  // Warps that hand registers to each other wait for ever in a smaller block.
  const bool takes_bounds = bounds && (find_attribute(attributes, reg_reconfig) != nullptr ||
                                       volume(*bounds) < volume(default_block));
  const Dimensions block = given_or_required(text, "--block", stated_sizes(attributes, reqntid))
                               .value_or(takes_bounds ? *bounds : default_block);
  const uint64_t threads = volume(block);
  if (bounds && threads > volume(*bounds))
    throw Error(fmt::format("a block of {} threads is too large: the kernel's launch bounds allow {}",
                            threads, volume(*bounds)));
  if (threads > most_block_threads)
    throw Error(
        fmt::format("a block of {} threads is too large: a GPU allows {}", threads, most_block_threads));
  if (block[2] > most_block_depth)
    throw Error(fmt::format("--block {}: the third size may be at most {}", text, most_block_depth));
  return block;
}

Dimensions grid_of(const std::string& text, std::optional<Dimensions> cluster) {
  if (text.empty()) return cluster.value_or(Dimensions{1, 1, 1});
  const Dimensions grid = parse_dimensions(text, "--grid");
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis] > largest_grid[axis])
      throw Error(fmt::format("--grid {}: the sizes may be at most {}", text, dimensions_text(largest_grid)));
    if (cluster && grid[axis] % (*cluster)[axis] != 0)
      throw Error(fmt::format("--grid {} is not a whole number of clusters of {} blocks", text,
                              dimensions_text(*cluster)));
  }
  return grid;
}

std::optional<Dimensions> cluster_of(Attributes attributes, const std::string& text) {
  const std::optional<Dimensions> cluster =
      given_or_required(text, "--cluster", stated_sizes(attributes, cta_per_cluster));
  if (!cluster) {
    if (find_attribute(attributes, explicit_cluster) != nullptr)
      throw Error("the kernel must run in clusters and states no size for them; give --cluster");
    return {};
  }
  const uint64_t bound = attribute_word(attributes, max_cluster_rank);
  if (volume(*cluster) > (bound == 0 ? most_cluster_blocks : bound))
    throw Error(fmt::format("a cluster of {} blocks is too large: {} {}", volume(*cluster),
                            bound == 0 ? "a GPU allows" : "the kernel's launch bounds allow",
                            bound == 0 ? most_cluster_blocks : bound));
  return cluster;
}

}  // namespace

std::string dimensions_text(const Dimensions& sizes) {
  const size_t count = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;
  return fmt::format("{}", fmt::join(std::span(sizes).first(count), ","));
}

DriverLaunch launch_shape(const RunnableKernel& kernel, const LaunchOptions& options) {
  const Cubin cubin(kernel.cubin);
  const Attributes attributes = cubin.index().parts[entry_of(cubin, kernel)].attributes;
  DriverLaunch shape{.block = block_of(attributes, options.block),
                     .cluster = cluster_of(attributes, options.cluster),
                     .cooperative = options.cooperative,
                     .shared = options.shared};
  if (shape.cluster && cubin.arch().sm < first_with_clusters)
    throw Error(fmt::format("clusters need sm_{} or later, but the kernel is for {}", first_with_clusters,
                            cubin.arch().name()));
  // The driver then takes the clusters from the cubin.
  if (find_attribute(attributes, blocks_are_clusters) != nullptr) shape.cluster.reset();
  shape.grid = grid_of(options.grid, shape.cluster);
  return shape;
}

}  // namespace warpsmith
