// A cubin, read: its architecture and its kernels. Malformed bytes throw Error.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/container/cubin_header.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

struct CubinIndex;

// A kernel, or a device function with a code section of its own.
struct KernelInfo {
  std::string_view name;
  bool entry = true;  // false for a device function
  std::string_view code;
  int registers = 0;
  int barriers = 0;
  uint32_t shared_bytes = 0;
  uint32_t stack_bytes = 0;
  std::vector<Parameter> parameters;  // named param_0 and on
  uint32_t parameter_base = 0;
};

// It refers to the bytes, which must outlive it. Safe to read from many threads.
class Cubin {
 public:
  // Also throws for an architecture that we have no tables for.
  explicit Cubin(std::string_view bytes);

  std::string_view bytes() const;
  Arch arch() const;
  const std::vector<KernelInfo>& kernels() const;
  std::optional<size_t> find_kernel(std::string_view name) const;
  // Whether it has Blackwell's second form of the code, from which the driver can make code for another chip.
  bool has_second_copy() const;
  // The sections and symbols, for the rest of this layer.
  const CubinIndex& index() const { return *index_; }

 private:
  std::shared_ptr<const CubinIndex> index_;
};

}  // namespace warpsmith
