#include "core/container/cubin_header.hpp"

#include "core/container/bytes.hpp"
#include "core/container/elf.hpp"

namespace warpsmith {

std::optional<Arch> cubin_arch(std::string_view bytes) {
  constexpr size_t machine_offset = offsetof(Elf64_Ehdr, e_machine);
  if (!is_elf(bytes) || bytes.size() < machine_offset + 2 || load_number(bytes, machine_offset, 2) != EM_CUDA)
    return {};
  const ElfHeader header = read_elf_header(bytes);
  const bool new_abi = header.abi_version >= 8;
  const bool accelerated = (header.flags & (new_abi ? abi8_accelerated : abi7_accelerated)) != 0;
  const int sm = static_cast<int>(header.flags >> (new_abi ? 8 : 0)) & 0xff;
  // Some libraries set the bit on chips that have no such variant.
  return Arch{sm, accelerated && sm >= 90 ? 'a' : '\0'};
}

}  // namespace warpsmith
