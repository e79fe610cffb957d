// Stores records in a cubin, changing only what differs from those that it has.
#pragma once

#include <set>

#include "core/container/elf_editor.hpp"
#include "core/cubin/caller_needs.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/cubin/record.hpp"

namespace warpsmith {

class CubinWriter {
 public:
  explicit CubinWriter(const CubinIndex& index)
      : index_(index), editor_(index.elf, index.symbols), debug_(index, editor_) {}

  // `old` is what read_record() gives. Every symbol that `record` names must exist. What `record` does not
  // mention stays if it is an attribute, a block of data or the shared memory, and goes if it points into the
  // code.
  void store(size_t kernel, const KernelRecord& old, const KernelRecord& record);
  void store_pointers(size_t section, const std::vector<Pointer>& pointers);
  // See authorship.hpp.
  void stamp(std::string_view text);
  // If anything has changed, kernels also get what the functions that they call need, and the cubin loses its
  // second copy of the code.
  std::string finish();

 private:
  void store_registers(size_t kernel, uint32_t count);
  void store_barriers(size_t kernel, uint32_t count, std::vector<Attribute>& attributes);
  void store_attribute_section(size_t kernel, const std::vector<Attribute>& attributes);
  void raise(const CallerNeeds& needs);
  std::string write();
  void store_attributes(size_t kernel, const KernelRecord& old, const KernelRecord& record);
  void store_symbols(const KernelParts& parts, const KernelRecord& record);
  void store_data(size_t kernel, const KernelRecord& old, const DataBlock& block);
  void store_shared(size_t kernel, uint32_t bytes);
  void store_function_attributes();
  size_t add_kernel_section(size_t kernel, std::string_view kind, Section section);

  const CubinIndex& index_;
  ElfEditor editor_;
  DebugWriter debug_;
  // By symbol and id: the new words of a record in `.nv.info`, or none to remove it.
  std::map<std::pair<uint32_t, uint8_t>, std::optional<std::vector<uint32_t>>> function_attributes_;
  std::set<uint32_t> dropped_symbols_;
};

}  // namespace warpsmith
