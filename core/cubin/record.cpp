#include "core/cubin/record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/cubin/cubin_index.hpp"
#include "core/cubin/marks.hpp"

namespace warpsmith {
namespace {

std::vector<Pointer> read_pointers(const CubinIndex& index, size_t section) {
  std::vector<Pointer> pointers;
  for (const size_t table : index.relocations_of[section]) {
    const Section& entries = index.elf.sections[table];
    for (const Relocation& relocation : read_relocations(index.elf, entries)) {
      Pointer& pointer =
          pointers.emplace_back(Pointer{static_cast<uint32_t>(relocation.offset), relocation.type,
                                        index.symbol_reference(relocation.symbol)});
      if (entries.type == SHT_RELA && (relocation.addend != 0 || index.arch.sm < 90))
        pointer.addend = relocation.addend;
    }
  }
  std::ranges::sort(pointers);
  return pointers;
}

NamedSymbol named_symbol(const CubinIndex& index, uint32_t at) {
  const ElfSymbol& symbol = index.symbols[at];
  return {index.symbol_reference(at), symbol.value, symbol.size, symbol.info, symbol.other};
}

DataBlock read_block(const CubinIndex& index, size_t at, std::string_view name) {
  const Section& section = index.elf.sections[at];
  DataBlock block{std::string(name), section.size, section.alignment,
                  std::string(section.data.substr(0, section.data.find_last_not_of('\0') + 1))};
  block.pointers = read_pointers(index, at);
  if (index.elf.header.type != ET_EXEC) return block;
  for (const uint32_t symbol : index.symbols_in[at]) {
    if (index.symbols[symbol].type() == STT_SECTION || index.symbols[symbol].name.empty()) continue;
    block.objects.push_back(named_symbol(index, symbol));
  }
  return block;
}

void read_kernel_attributes(const CubinIndex& index, size_t kernel, KernelRecord& record) {
  const KernelParts& parts = index.parts[kernel];
  const size_t code_size = index.kernels[kernel].code.size();
  record.attributes = parts.attributes;
  const auto own = index.attributes_of_function(parts.symbol);
  record.attributes.insert(record.attributes.end(), own.begin(), own.end());
  take_marks(index.arch, code_size, record.attributes, record.marks);
  std::erase_if(record.attributes, [](const Attribute& attribute) {
    return attribute_kind(attribute.id).role == AttributeRole::derived;
  });
  for (Attribute& attribute : record.attributes) {
    const AttributeKind& kind = attribute_kind(attribute.id);
    if (attribute.format != AttributeFormat::words) continue;
    for (size_t at = 0; at < attribute.words.size(); ++at) {
      uint32_t& word = attribute.words[at];
      if (kind.is_symbol(at)) {
        attribute.symbols.push_back(index.symbol_reference(word));
        word = 0;
      } else if ((kind.role == AttributeRole::unknown || kind.role == AttributeRole::offsets) && word != 0 &&
                 is_code_address(index.arch, word, code_size)) {
        record.obstacle = fmt::format("its attribute {} may hold code offsets in an unknown layout",
                                      attribute_name(attribute.id));
      }
    }
  }
  std::ranges::stable_sort(record.attributes, {}, &Attribute::id);
}

// A source can attach rows only to instructions.
void snap_to_instructions(Arch arch, size_t code_size, KernelRecord& record) {
  const auto snap = [arch](uint32_t offset) {
    return instruction_offset(arch, instruction_index(arch, offset));
  };
  for (auto& [number, offset] : record.anchors) offset = snap(offset);
  for (std::vector<LineRow>& rows : record.lines) {
    std::vector<LineRow> snapped;
    for (LineRow& row : rows) {
      row.offset = snap(row.offset);
      if (!snapped.empty() && snapped.back().offset == row.offset) snapped.pop_back();
      if (row.offset < code_size && (snapped.empty() || snapped.back().offset < row.offset))
        snapped.push_back(std::move(row));
    }
    rows = std::move(snapped);
  }
}

}  // namespace

KernelRecord read_record(const CubinIndex& index, size_t kernel, bool with_debug) {
  const KernelInfo& info = index.kernels[kernel];
  const KernelParts& parts = index.parts[kernel];
  KernelRecord record{.registers = info.registers, .barriers = info.barriers};
  if (parts.shared != 0) record.shared_bytes = info.shared_bytes;
  if (with_debug) {
    record.obstacle = index.debug(kernel).obstacle;
    record.anchors = read_anchors(index, kernel);
    record.lines = read_lines(index, kernel);
    snap_to_instructions(index.arch, info.code.size(), record);
  }
  read_kernel_attributes(index, kernel, record);
  record.pointers = read_pointers(index, parts.code);
  for (const uint32_t at : parts.inner_symbols) {
    const ElfSymbol& symbol = index.symbols[at];
    record.symbols.push_back({index.symbol_reference(at), static_cast<uint32_t>(symbol.value), symbol.info,
                              attribute_word(index.attributes_of_function(at), frame_size)});
  }
  std::ranges::sort(record.symbols);
  for (const size_t section : parts.data) {
    record.data.push_back(read_block(index, section, kernel_block_name(index.elf.sections[section].name)));
  }
  return record;
}

ModuleRecord read_module(const CubinIndex& index) {
  ModuleRecord module;
  for (const size_t section : index.module_data) {
    module.data.push_back(read_block(index, section, index.elf.sections[section].name.substr(4)));
  }
  if (index.symbols.empty()) return module;
  for (const uint32_t symbol : index.symbols_in[SHN_UNDEF]) {
    if (!index.symbols[symbol].name.empty()) module.externs.push_back(named_symbol(index, symbol));
  }
  if (const size_t compat = index.elf.find_section(".nv.compat")) {
    module.compatibility = read_attributes(index.elf.sections[compat].data);
  }
  return module;
}

const DataBlock* find_block(const std::vector<DataBlock>& blocks, std::string_view name) {
  const auto found = std::ranges::find(blocks, name, &DataBlock::name);
  return found == blocks.end() ? nullptr : &*found;
}

std::string_view kernel_block_name(std::string_view section_name) {
  return section_name.substr(4, section_name.find('.', 4) - 4);
}

void trim_zeros(std::string& bytes) { bytes.resize(bytes.find_last_not_of('\0') + 1); }

}  // namespace warpsmith
