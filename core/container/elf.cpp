#include "core/container/elf.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/container/bytes.hpp"

namespace warpsmith {
namespace {

// Each record's layout is written once, as a function that hands `field` every member with its width.
template <class Field>
void header_fields(auto& header, const Field& field) {
  const size_t word = header.word;
  uint64_t entry = 0;
  size_t own_size = header.size();
  size_t segment_size = header.segment_size();
  size_t section_size = header.section_size();
  field(2, header.type, header.machine);
  field(4, header.version);
  field(word, entry, header.segment_table, header.section_table);
  field(4, header.flags);
  field(2, own_size, segment_size, header.segment_count, section_size, header.section_count,
        header.section_names);
}

template <class Field>
void section_fields(auto& section, size_t word, const Field& field) {
  field(4, section.name_offset, section.type);
  field(word, section.flags, section.address, section.offset, section.size);
  field(4, section.link, section.info);
  field(word, section.alignment, section.entry_size);
}

template <class Field>
void segment_fields(auto& segment, size_t word, const Field& field) {
  uint64_t address = 0;
  uint64_t alignment = word;
  field(4, segment.type);
  if (word == 8) field(4, segment.flags);
  field(word, segment.offset, address, address, segment.file_size, segment.memory_size);
  if (word == 4) field(4, segment.flags);
  field(word, alignment);
}

template <class Field>
void symbol_fields(auto& symbol, size_t word, const Field& field) {
  field(4, symbol.name_offset);
  if (word == 4) field(4, symbol.value, symbol.size);
  field(1, symbol.info, symbol.other);
  field(2, symbol.section);
  if (word == 8) field(8, symbol.value, symbol.size);
}

auto reading(ByteReader& reader) {
  return [&reader](size_t width, auto&... members) { ((members = reader.number(width)), ...); };
}

auto appending(std::string& out) {
  return [&out](size_t width, const auto&... members) { (append_number(out, width, members), ...); };
}

// Names may share their bytes, so their total length is limited to keep all work on them linear.
class Names {
 public:
  Names(const Elf& elf, size_t table) : table_(elf.section(table).data), budget_(16 * elf.bytes.size()) {}

  std::string_view at(uint32_t offset) {
    if (offset == 0) return {};
    const std::string_view name = ByteReader(table_, offset).text();
    if (name.size() > budget_) malformed("its names overlap too much");
    budget_ -= name.size();
    return name;
  }

 private:
  std::string_view table_;
  size_t budget_;
};

}  // namespace

bool Section::has_bytes() const {
  // Relocatable cubins have types of their own for global, local, shared and reserved shared memory.
  return type != SHT_NOBITS && type != SHT_NULL && type != SHT_LOPROC + 0x7 && type != SHT_LOPROC + 0x9 &&
         type != SHT_LOPROC + 0xa && type != SHT_LOPROC + 0x15;
}

size_t Elf::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found == sections.end() ? 0 : found - sections.begin();
}

size_t Elf::find_section(uint32_t type) const {
  const auto found = std::ranges::find(sections, type, &Section::type);
  return found == sections.end() ? 0 : found - sections.begin();
}

const Section& Elf::section(size_t index) const {
  if (index >= sections.size()) malformed("it refers to a section that does not exist");
  return sections[index];
}

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

ElfHeader read_elf_header(std::string_view bytes) {
  if (!is_elf(bytes)) throw Error("not an ELF file");
  const std::string_view identity = bytes_at(bytes, 0, EI_NIDENT, "the ELF header");
  if (identity[EI_DATA] != ELFDATA2LSB) throw Error("big-endian ELF files are not supported");
  if (identity[EI_CLASS] != ELFCLASS32 && identity[EI_CLASS] != ELFCLASS64) malformed("unknown ELF class");
  ElfHeader header{.word = identity[EI_CLASS] == ELFCLASS32 ? 4U : 8U,
                   .os_abi = static_cast<uint8_t>(identity[EI_OSABI]),
                   .abi_version = static_cast<uint8_t>(identity[EI_ABIVERSION])};
  ByteReader reader(bytes_at(bytes, 0, header.size(), "the ELF header"), EI_NIDENT);
  header_fields(header, reading(reader));
  return header;
}

Elf read_elf(std::string_view bytes) {
  Elf elf{.bytes = bytes, .header = read_elf_header(bytes)};
  ElfHeader& header = elf.header;
  uint64_t end = header.size();
  const auto claim = [&](uint64_t offset, uint64_t size, std::string_view what) {
    if (size == 0) return std::string_view();
    const std::string_view part = bytes_at(bytes, offset, size, what);
    end = std::max(end, offset + size);
    return part;
  };
  const auto read_sections = [&](size_t count) {
    ByteReader reader(claim(header.section_table, count * header.section_size(), "the section table"));
    elf.sections.resize(count);
    for (Section& section : elf.sections) section_fields(section, header.word, reading(reader));
  };
  // Numbers too large for the header are kept in section 0.
  if (header.section_table != 0) {
    read_sections(1);
    if (header.section_count == 0) header.section_count = static_cast<uint32_t>(elf.sections[0].size);
    if (header.section_names == SHN_XINDEX) header.section_names = elf.sections[0].link;
    read_sections(header.section_count);
  }
  for (Section& section : elf.sections) {
    if (section.has_bytes()) section.data = claim(section.offset, section.size, "a section");
  }
  if (!elf.sections.empty()) {
    Names names(elf, header.section_names);
    for (Section& section : elf.sections) section.name = names.at(section.name_offset);
  }
  ByteReader reader(
      claim(header.segment_table, header.segment_count * header.segment_size(), "the segment table"));
  elf.segments.resize(header.segment_count);
  for (Segment& segment : elf.segments) segment_fields(segment, header.word, reading(reader));
  elf.bytes = bytes.substr(0, end);
  return elf;
}

std::vector<ElfSymbol> read_symbols(const Elf& elf, const Section& table) {
  std::vector<ElfSymbol> symbols(table.data.size() / elf.header.symbol_size());
  ByteReader reader(table.data);
  Names names(elf, table.link);
  for (ElfSymbol& symbol : symbols) {
    symbol_fields(symbol, elf.header.word, reading(reader));
    symbol.name = names.at(symbol.name_offset);
  }
  return symbols;
}

std::vector<Relocation> read_relocations(const Elf& elf, const Section& section) {
  const size_t word = elf.header.word;
  std::vector<Relocation> relocations(section.data.size() / elf.header.relocation_size(section.type));
  ByteReader reader(section.data);
  for (Relocation& relocation : relocations) {
    relocation.offset = reader.number(word);
    relocation.type = reader.number(word == 8 ? 4 : 1);
    relocation.symbol = reader.number(word == 8 ? 4 : 3);
    if (section.type != SHT_RELA) continue;
    const uint64_t addend = reader.number(word);
    relocation.addend = word == 8 ? static_cast<int64_t>(addend) : static_cast<int32_t>(addend);
  }
  return relocations;
}

std::string header_bytes(const ElfHeader& header) {
  std::string out = ELFMAG;
  appending(out)(1, header.word == 8 ? ELFCLASS64 : ELFCLASS32, ELFDATA2LSB, EV_CURRENT, header.os_abi,
                 header.abi_version);
  out.resize(EI_NIDENT);
  header_fields(header, appending(out));
  return out;
}

std::string section_table_bytes(const ElfHeader& header, std::span<const Section> sections) {
  std::string out;
  for (const Section& section : sections) section_fields(section, header.word, appending(out));
  return out;
}

std::string segment_table_bytes(const ElfHeader& header, std::span<const Segment> segments) {
  std::string out;
  for (const Segment& segment : segments) segment_fields(segment, header.word, appending(out));
  return out;
}

std::string symbol_table_bytes(const ElfHeader& header, std::span<const ElfSymbol> symbols) {
  std::string out;
  for (const ElfSymbol& symbol : symbols) symbol_fields(symbol, header.word, appending(out));
  return out;
}

std::string relocation_bytes(const ElfHeader& header, uint32_t type,
                             std::span<const Relocation> relocations) {
  std::string out;
  for (const Relocation& relocation : relocations) {
    append_number(out, header.word, relocation.offset);
    append_number(out, header.word == 8 ? 4 : 1, relocation.type);
    append_number(out, header.word == 8 ? 4 : 3, relocation.symbol);
    if (type == SHT_RELA) append_number(out, header.word, relocation.addend);
  }
  return out;
}

}  // namespace warpsmith
