// Constant bank 0: where a kernel's parameters and launch sizes lie, and their names in both directions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

constexpr uint32_t most_parameter_bytes = 32764;

// The offset in c[0x0] of blockDimX to gridDimZ, counted from 0.
uint32_t launch_size_offset(Arch arch, uint32_t index);
// The offset in c[0x0] of the descriptor that global accesses take. Empty before sm_80, which needs none.
std::optional<uint32_t> descriptor_offset(Arch arch);
// The offset of the first parameter in c[0x0]. A kernel's `.param_base` overrides that of its architecture.
uint32_t parameter_base(Arch arch);
uint32_t parameter_base(const Kernel& kernel);
// The alignment of a parameter whose `.param` line gives none: the largest of 1, 2, 4 and 8 that divides its
// size.
uint32_t default_alignment(uint32_t size);
// Where the last one ends.
uint32_t parameter_bytes(std::span<const Parameter> parameters);
// The offset that a parameter gets if it is declared after the first `count` of the kernel.
uint32_t next_parameter_offset(const Kernel& kernel, size_t count, uint32_t alignment);
// Gives its offset to each parameter that has an alignment, and reports those that do not fit.
void place_parameters(Kernel& kernel, Diagnostics& out);

// The offset in c[0x0] of `name` or `name[word]`: a parameter, counted in 32-bit words, or one of blockDimX
// to gridDimZ. Empty if there is no such name, or the word lies outside the parameter.
std::optional<uint32_t> constant_offset(const Kernel& kernel, std::string_view name, uint32_t word = 0);
// The same, given the first parameter of that name, or null if there is none.
std::optional<uint32_t> constant_offset(const Kernel& kernel, const Parameter* parameter,
                                        std::string_view name, uint32_t word);
// The reverse, or empty: "blockDimX", "param_1", and "param_0[1]" for a parameter of more than one word.
std::string constant_name(const Kernel& kernel, uint32_t offset);
// Every name that constant_offset() knows, without indices.
std::vector<std::string> constant_names(const Kernel& kernel);

}  // namespace warpsmith
