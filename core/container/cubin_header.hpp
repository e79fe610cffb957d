// The chip that a cubin's ELF header names.
#pragma once

#include <optional>
#include <string_view>

#include "core/isa/arch.hpp"

namespace warpsmith {

// The bit of `e_flags` that marks an `a` variant, in each ABI.
constexpr uint32_t abi7_accelerated = 0x800;
constexpr uint32_t abi8_accelerated = 0x8;
// Those that tell whether the code comes with its second form, or as SASS alone.
constexpr uint32_t abi8_two_copies = 0x2;
constexpr uint32_t abi8_one_copy = 0x4;

// Empty if the bytes are no cubin.
std::optional<Arch> cubin_arch(std::string_view bytes);

}  // namespace warpsmith
