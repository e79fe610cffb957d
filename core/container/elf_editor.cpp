#include "core/container/elf_editor.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/error.hpp"
#include "core/container/bytes.hpp"
#include "core/container/container.hpp"

namespace warpsmith {

ElfEditor::ElfEditor(Elf elf, std::vector<ElfSymbol> symbols)
    : elf_(std::move(elf)), symbols_(std::move(symbols)) {
  for (const Section& section : elf_.sections) old_sizes_.push_back(elf_.bytes.empty() ? 0 : section.size);
}

void ElfEditor::set_data(size_t section, std::string data) {
  elf_.sections[section].size = data.size();
  data_[section] = std::move(data);
}

std::string& ElfEditor::data(size_t section) {
  return data_.try_emplace(section, elf_.sections[section].data).first->second;
}

std::vector<Relocation>& ElfEditor::relocations(size_t section) {
  const auto [entry, added] = relocations_.try_emplace(section);
  if (added) entry->second = read_relocations(elf_, elf_.sections[section]);
  return entry->second;
}

size_t ElfEditor::add_section(std::string name, Section section, std::string data) {
  if (elf_.sections.size() >= max_sections) {
    throw Error("a cubin holds at most " + std::to_string(max_sections) +
                " sections; put fewer kernels in one");
  }
  section.name = keep(std::move(name));
  if (section.has_bytes()) section.size = data.size();
  section.data = keep(std::move(data));
  elf_.sections.push_back(section);
  old_sizes_.push_back(0);
  sections_changed_ = true;
  return elf_.sections.size() - 1;
}

uint32_t ElfEditor::add_symbol(std::string name, ElfSymbol symbol) {
  const size_t names = elf_.section(elf_.find_section(SHT_SYMTAB)).link;
  std::string& table = data(names);
  symbol.name_offset = table.size();
  table += name + '\0';
  elf_.sections[names].size = table.size();
  symbol.name = keep(std::move(name));
  symbols_.push_back(symbol);
  return symbols_.size() - 1;
}

void ElfEditor::remove_sections(const std::function<bool(const Section&)>& doomed) {
  flush();
  std::vector<uint32_t> renumbered(elf_.sections.size());
  size_t count = 0;
  for (size_t index = 0; index < renumbered.size(); ++index) {
    if (index != 0 && doomed(elf_.sections[index])) continue;
    elf_.sections[count] = elf_.sections[index];
    old_sizes_[count] = old_sizes_[index];
    renumbered[index] = count++;
  }
  if (count == renumbered.size()) return;
  elf_.sections.resize(count);
  old_sizes_.resize(count);
  sections_changed_ = true;
  const auto renumber = [&](auto& index) {
    if (index < renumbered.size()) index = renumbered[index];
  };
  for (Section& section : elf_.sections) {
    renumber(section.link);
    if (section.is_relocations() || (section.flags & SHF_INFO_LINK) != 0) renumber(section.info);
  }
  for (ElfSymbol& symbol : symbols_) renumber(symbol.section);
  renumber(elf_.header.section_names);
}

void ElfEditor::flush() {
  for (const auto& [section, entries] : relocations_) {
    set_data(section, relocation_bytes(elf_.header, elf_.sections[section].type, entries));
  }
  for (auto& [section, bytes] : data_) elf_.sections[section].data = keep(std::move(bytes));
  relocations_.clear();
  data_.clear();
}

std::string ElfEditor::write() {
  ElfHeader& header = elf_.header;
  const size_t symbol_table = elf_.find_section(SHT_SYMTAB);
  if (symbol_table != 0) set_data(symbol_table, symbol_table_bytes(header, symbols_));
  if (sections_changed_) {
    // Start afresh, unless the symbols have their names in the same table.
    std::string names =
        elf_.section(symbol_table).link == header.section_names ? data(header.section_names) : "";
    for (Section& section : elf_.sections) {
      section.name_offset = names.size();
      names += section.name;
      names += '\0';
    }
    set_data(header.section_names, std::move(names));
  }
  flush();

  const bool in_place =
      !sections_changed_ && std::ranges::equal(elf_.sections, old_sizes_, {}, &Section::size);
  std::string out = in_place ? std::string(elf_.bytes) : lay_out();
  const auto put = [&](uint64_t offset, std::string_view bytes) {
    if (!bytes.empty()) out.replace(offset, bytes.size(), bytes);
  };
  // Two sections may share their bytes, so one that did not change must not undo a change to the other.
  for (const Section& section : elf_.sections) {
    if (section.data.empty()) continue;
    if (!in_place || section.data.data() != elf_.bytes.data() + section.offset)
      put(section.offset, section.data);
  }
  put(header.section_table, section_table_bytes(header, elf_.sections));
  if (!in_place) {
    put(0, header_bytes(header));
    put(header.segment_table, segment_table_bytes(header, elf_.segments));
  }
  return out;
}

// Gives every section and table its offset, and returns that many zeros.
std::string ElfEditor::lay_out() {
  ElfHeader& header = elf_.header;
  std::vector<size_t> order(elf_.sections.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    return std::pair(elf_.sections[index].offset, elf_.sections[index].has_bytes() && old_sizes_[index] != 0);
  });
  uint64_t end = header.size();
  for (const size_t index : order) {
    Section& section = elf_.sections[index];
    if (section.alignment > max_image_size || end > max_image_size)
      throw Error("the cubin would exceed 1 GiB");
    section.offset = align_up(end, section.alignment);
    end = section.offset + section.data.size();
  }
  header.section_count = elf_.sections.size();
  header.section_table = align_up(end, header.word);
  end = header.section_table + header.section_count * header.section_size();
  header.segment_table = elf_.segments.empty() ? 0 : end;
  if (!elf_.segments.empty()) make_segments(order);
  header.segment_count = elf_.segments.size();
  std::string zeros(end + header.segment_count * header.segment_size(), '\0');
  return zeros;
}

// A segment for each run of sections with the same permissions, and two for the segment table itself. From
// sm_90 constants have segments of their own, and the table's come first.
void ElfEditor::make_segments(const std::vector<size_t>& order) {
  const uint32_t read_only = elf_.segments[0].flags == PF_R ? PF_R : PF_R | PF_X;
  std::vector<Segment> segments = {{.type = PT_PHDR, .flags = read_only}};
  for (const size_t index : order) {
    const Section& section = elf_.sections[index];
    if ((section.flags & SHF_ALLOC) == 0) continue;
    const bool writable = (section.flags & SHF_WRITE) != 0;
    const bool code = (section.flags & SHF_EXECINSTR) != 0;
    const uint32_t flags = writable ? PF_R | PF_W : code ? PF_R | PF_X : read_only;
    if (segments.size() == 1 || segments.back().flags != flags) {
      segments.push_back({.flags = flags, .offset = section.offset});
    }
    Segment& segment = segments.back();
    const uint64_t file_size = section.offset + section.data.size() - segment.offset;
    segment.memory_size += file_size - segment.file_size;
    segment.file_size = file_size;
    if (!section.has_bytes())
      segment.memory_size = align_up(segment.memory_size, section.alignment) + section.size;
  }
  Segment table{.flags = read_only, .offset = elf_.header.segment_table};
  table.file_size = table.memory_size = (segments.size() + 1) * elf_.header.segment_size();
  segments.insert(read_only == PF_R ? segments.begin() + 1 : segments.end(), table);
  segments[0] = table;
  segments[0].type = PT_PHDR;
  elf_.segments = std::move(segments);
}

}  // namespace warpsmith
