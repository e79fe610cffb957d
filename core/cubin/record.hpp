// All that a cubin holds about one kernel, with addresses as numbers and symbols as names. It is where the
// ELF and the source meet: each is read into a record and written from one, and an insert changes only what
// differs.
#pragma once

#include <map>

#include "core/container/attributes.hpp"
#include "core/cubin/debug_tables.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

struct CubinIndex;

// An entry in one of the attributes that list instructions.
struct Mark {
  uint8_t id = 0;
  uint32_t offset = 0;
  std::vector<uint32_t> words;  // the rest of the entry; of an indirect branch, its flag and then its targets

  friend auto operator<=>(const Mark&, const Mark&) = default;
};
constexpr uint32_t indirect_call_flag = 1;

// A relocation.
struct Pointer {
  uint32_t offset = 0;
  uint32_t type = 0;
  std::string symbol;
  std::optional<int64_t>
      addend;  // none for 0 from sm_90, and before that for one that lies in the patched bytes

  friend auto operator<=>(const Pointer&, const Pointer&) = default;
};

struct NamedSymbol {
  std::string name;
  uint64_t value = 0;
  uint64_t size = 0;
  uint8_t info = 0;
  uint8_t other = 0;
};

// A section of constants or variables.
struct DataBlock {
  std::string name;  // "constant2" for `.nv.constant2.KERNEL`
  uint64_t size = 0;
  uint64_t alignment = 4;
  std::string bytes;  // without the zeros at the end
  bool omitted = false;
  std::vector<Pointer> pointers;
  std::vector<NamedSymbol> objects;
  Range range;

  bool same_content(const DataBlock& other) const {
    return size == other.size && bytes == other.bytes && pointers == other.pointers;
  }
};

// A local function, or another symbol inside the code.
struct InnerSymbol {
  std::string name;
  uint32_t offset = 0;
  uint8_t info = 0;
  uint32_t frame = 0;

  friend auto operator<=>(const InnerSymbol&, const InnerSymbol&) = default;
};

// Marks, pointers and symbols are sorted.
struct KernelRecord {
  std::string code;
  int registers = 0;
  int barriers = 0;
  std::optional<uint32_t> shared_bytes;
  std::vector<Attribute> attributes;  // but for the lists and what is derived
  std::vector<uint8_t> removed;       // attributes that a source wants none of
  std::vector<Mark> marks;
  std::vector<Pointer> pointers;
  std::vector<InnerSymbol> symbols;
  std::vector<DataBlock> data;
  std::map<uint32_t, uint32_t> anchors;
  LineRows lines;
  std::string obstacle;  // why the code cannot move
};

// What the kernels of a cubin share.
struct ModuleRecord {
  std::vector<DataBlock> data;
  std::vector<NamedSymbol> externs;
  std::vector<Attribute> compatibility;
};

// All but the code. Anchors, lines and their obstacles only `with_debug`.
KernelRecord read_record(const CubinIndex& index, size_t kernel, bool with_debug);
ModuleRecord read_module(const CubinIndex& index);

const DataBlock* find_block(const std::vector<DataBlock>& blocks, std::string_view name);
// "constant2" for `.nv.constant2.KERNEL`.
std::string_view kernel_block_name(std::string_view section_name);
void trim_zeros(std::string& bytes);

}  // namespace warpsmith
