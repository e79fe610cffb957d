#include "core/program/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/isa/word.hpp"

namespace warpsmith {
namespace {

constexpr auto launch_sizes = std::to_array<std::string_view>(
    {"blockDimX", "blockDimY", "blockDimZ", "gridDimX", "gridDimY", "gridDimZ"});

std::span<const Parameter> parameters_of(const Kernel& kernel) {
  return kernel.parameters ? *kernel.parameters : std::span<const Parameter>();
}

}  // namespace

uint32_t launch_size_offset(Arch arch, uint32_t index) {
  if (arch.sm < 70) return 0x8 + 4 * index;
  if (arch.sm < 100) return 4 * index;
  return 0x360 + 4 * index + (index < 3 ? 0 : 4);
}

std::optional<uint32_t> descriptor_offset(Arch arch) {
  if (arch.sm < 80) return {};
  if (arch.sm < 90) return 0x118;
  return arch.sm < 100 ? 0x208 : 0x358;
}

uint32_t parameter_base(Arch arch) {
  if (arch.sm < 70) return 0x140;
  if (arch.sm < 90) return 0x160;
  return arch.sm < 100 ? 0x210 : 0x380;
}

uint32_t parameter_base(const Kernel& kernel) {
  static const Symbol name("param_base");
  for (const Directive& directive : kernel.directives) {
    if (directive.name != name || directive.arguments.empty()) continue;
    if (const auto base = parse_hex(directive.arguments[0])) return static_cast<uint32_t>(*base);
  }
  return parameter_base(kernel.arch);
}

uint32_t default_alignment(uint32_t size) { return size == 0 ? 1 : std::min(size & -size, 8U); }

uint32_t parameter_bytes(std::span<const Parameter> parameters) {
  return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
}

uint32_t next_parameter_offset(const Kernel& kernel, size_t count, uint32_t alignment) {
  // From sm_70 to sm_90 ptxas aligns the address in the bank, and on the other chips the offset.
  const uint32_t origin = kernel.arch.sm >= 70 && kernel.arch.sm <= 90 ? parameter_base(kernel) : 0;
  const uint32_t end = origin + parameter_bytes(parameters_of(kernel).first(count));
  return (end + alignment - 1) / alignment * alignment - origin;
}

void place_parameters(Kernel& kernel, Diagnostics& out) {
  if (!kernel.parameters) return;
  std::vector<Parameter>& all = *kernel.parameters;
  for (size_t at = 0; at < all.size(); ++at) {
    Parameter& own = all[at];
    if (own.alignment != 0) own.offset = next_parameter_offset(kernel, at, own.alignment);
    const bool overlaps = own.offset < next_parameter_offset(kernel, at, 1);
    if (!overlaps && own.offset + own.size <= most_parameter_bytes) continue;
    out.error("bad-directive", {own.range},
              overlaps ? "`.param` starts before the end of the one before"
                       : fmt::format("`.param` ends past the {} bytes that parameters may take",
                                     most_parameter_bytes));
    return all.resize(at);
  }
}

std::optional<uint32_t> constant_offset(const Kernel& kernel, std::string_view name, uint32_t word) {
  const auto parameters = parameters_of(kernel);
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  return constant_offset(kernel, found == parameters.end() ? nullptr : &*found, name, word);
}

std::optional<uint32_t> constant_offset(const Kernel& kernel, const Parameter* parameter,
                                        std::string_view name, uint32_t word) {
  if (parameter != nullptr) {
    if (uint64_t{word} * 4 >= parameter->size) return {};
    return parameter_base(kernel) + parameter->offset + 4 * word;
  }
  const auto* found = std::ranges::find(launch_sizes, name);
  if (found == launch_sizes.end() || word != 0) return {};
  return launch_size_offset(kernel.arch, found - launch_sizes.begin());
}

std::string constant_name(const Kernel& kernel, uint32_t offset) {
  const uint32_t base = parameter_base(kernel);
  const auto parameters = parameters_of(kernel);
  if (offset >= base) {
    const auto after = std::ranges::upper_bound(parameters, offset - base, {}, &Parameter::offset);
    if (after == parameters.begin()) return {};
    const Parameter& parameter = after[-1];
    const uint32_t inside = offset - base - parameter.offset;
    if (inside >= parameter.size || inside % 4 != 0) return {};
    return parameter.size <= 4 ? parameter.name : parameter.name + '[' + std::to_string(inside / 4) + ']';
  }
  for (uint32_t index = 0; index < launch_sizes.size(); ++index) {
    // A parameter of the same name hides a launch size.
    if (launch_size_offset(kernel.arch, index) == offset &&
        constant_offset(kernel, launch_sizes[index]) == offset) {
      return std::string(launch_sizes[index]);
    }
  }
  return {};
}

std::vector<std::string> constant_names(const Kernel& kernel) {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters_of(kernel)) names.push_back(parameter.name);
  names.insert(names.end(), launch_sizes.begin(), launch_sizes.end());
  return names;
}

}  // namespace warpsmith
