// Which sections, symbols and debug records of a cubin belong to which kernel.
#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "core/container/attributes.hpp"
#include "core/container/elf.hpp"
#include "core/cubin/cubin.hpp"
#include "core/cubin/debug_tables.hpp"

namespace warpsmith {

// In `st_other` of a kernel's symbol.
constexpr uint8_t entry_symbol = 0x10;
// Where ABI 7 keeps the barrier count in a code section's flags, and the register count in its `sh_info`.
constexpr int barrier_flags_shift = 20;
constexpr uint64_t barrier_flags_mask = uint64_t{0x1f} << barrier_flags_shift;
constexpr int register_info_shift = 24;
constexpr uint8_t compat_accelerated = 9;
// From sm_90, a kernel's shared memory section includes this much for the driver.
constexpr uint32_t reserved_shared_bytes = 0x400;

// Indices of sections and symbols; 0 where there is none.
struct KernelParts {
  size_t code = 0;
  size_t attribute_section = 0;
  size_t shared = 0;
  std::vector<size_t> data;  // constant banks and local memory
  uint32_t symbol = 0;
  std::vector<uint32_t> inner_symbols;
  std::vector<Attribute> attributes;
};

struct CubinIndex {
  Elf elf;
  Arch arch;
  size_t symbol_table = 0;
  std::vector<ElfSymbol> symbols;
  std::vector<KernelInfo> kernels;
  std::vector<KernelParts> parts;                        // parallel to `kernels`
  std::vector<int> kernel_of_section;                    // of its code; else -1
  std::vector<std::vector<size_t>> relocations_of;       // for each section, those that patch it
  std::vector<std::vector<uint32_t>> symbols_in;         // for each section
  std::vector<size_t> module_data;                       // the data sections of no kernel
  std::unordered_map<std::string_view, size_t> by_name;  // of kernels
  std::deque<std::string> made_names;                    // of functions whose own is taken
  size_t attribute_section = 0;                          // `.nv.info`
  // Its records by the function's symbol, which is left out of their words.
  std::unordered_map<uint32_t, std::vector<Attribute>> function_attributes;
  uint32_t reserved_shared = 0;

  const ElfSymbol& symbol(uint32_t index) const;
  // The kernel in whose code the symbol lies, or -1.
  int kernel_of_symbol(uint32_t index) const;
  std::span<const Attribute> attributes_of_function(uint32_t symbol) const;

  // How a source refers to a symbol: by its name, or as "@12" if that is empty or shared. And the reverse.
  std::string symbol_reference(uint32_t index) const;
  std::optional<uint32_t> find_symbol(std::string_view reference) const;
  // Read on first use.
  const DebugTables& debug(size_t kernel) const;

 private:
  const std::unordered_map<std::string_view, uint32_t>& symbols_by_name() const;

  mutable std::once_flag names_once_;
  mutable std::unordered_map<std::string_view, uint32_t> symbols_by_name_;
  mutable std::once_flag debug_once_;
  mutable std::vector<DebugTables> debug_;
};

// Whether the section is part of Blackwell's second form of the code.
bool is_second_copy(const Section& section);
// Whether a record of `.nv.info` starts with the symbol of the function that it describes.
bool describes_function(const Attribute& attribute);

}  // namespace warpsmith
