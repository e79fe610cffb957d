// ELF files of either class, read into one shape. Every offset is checked: malformed bytes throw Error.
#pragma once

#include <elf.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct Section {
  std::string_view name;
  uint32_t name_offset = 0;
  uint32_t type = SHT_NULL;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
  uint64_t entry_size = 0;
  std::string_view data;

  // False for memory that the file only gives a size to.
  bool has_bytes() const;
  bool is_relocations() const { return type == SHT_REL || type == SHT_RELA; }
};

struct Segment {
  uint32_t type = PT_LOAD;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
};

struct ElfSymbol {
  std::string_view name;
  uint32_t name_offset = 0;
  uint8_t info = 0;
  uint8_t other = 0;
  uint16_t section = 0;
  uint64_t value = 0;
  uint64_t size = 0;

  int type() const { return ELF64_ST_TYPE(info); }
};

struct Relocation {
  uint64_t offset = 0;
  uint32_t type = 0;
  uint32_t symbol = 0;
  int64_t addend = 0;  // 0 in a section of type SHT_REL
};

struct ElfHeader {
  size_t word = 8;  // the bytes of an address: 4 in ELF32
  uint8_t os_abi = 0;
  uint8_t abi_version = 0;
  uint16_t type = ET_EXEC;
  uint16_t machine = EM_CUDA;
  uint32_t version = 0;
  uint32_t flags = 0;
  uint64_t segment_table = 0;
  uint64_t section_table = 0;
  size_t segment_count = 0;
  size_t section_count = 0;
  size_t section_names = 0;

  size_t size() const { return word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr); }
  size_t section_size() const { return word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr); }
  size_t segment_size() const { return word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr); }
  size_t symbol_size() const { return word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym); }
  size_t relocation_size(uint32_t section_type) const { return word * (section_type == SHT_RELA ? 3 : 2); }
};

struct Elf {
  std::string_view bytes;  // up to the end of the last section or table
  ElfHeader header;
  std::vector<Section> sections;
  std::vector<Segment> segments;

  // The index of the first such section, or 0.
  size_t find_section(std::string_view name) const;
  size_t find_section(uint32_t type) const;
  const Section& section(size_t index) const;
};

bool is_elf(std::string_view bytes);
ElfHeader read_elf_header(std::string_view bytes);
Elf read_elf(std::string_view bytes);
std::vector<ElfSymbol> read_symbols(const Elf& elf, const Section& table);
std::vector<Relocation> read_relocations(const Elf& elf, const Section& section);

std::string header_bytes(const ElfHeader& header);
std::string section_table_bytes(const ElfHeader& header, std::span<const Section> sections);
std::string segment_table_bytes(const ElfHeader& header, std::span<const Segment> segments);
std::string symbol_table_bytes(const ElfHeader& header, std::span<const ElfSymbol> symbols);
std::string relocation_bytes(const ElfHeader& header, uint32_t type, std::span<const Relocation> relocations);

}  // namespace warpsmith
