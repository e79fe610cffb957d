#include "core/cubin/cubin_writer.hpp"

#include <algorithm>

#include "core/container/bytes.hpp"
#include "core/cubin/authorship.hpp"
#include "core/cubin/data_directives.hpp"
#include "core/cubin/marks.hpp"

namespace warpsmith {
namespace {

// Puts `replacement` where the first attribute with that id was, or else at the end.
void replace_attributes(std::vector<Attribute>& list, uint8_t id, const std::vector<Attribute>& replacement) {
  const auto place = std::ranges::find(list, id, &Attribute::id) - list.begin();
  std::erase_if(list, [id](const Attribute& attribute) { return attribute.id == id; });
  list.insert(list.begin() + place, replacement.begin(), replacement.end());
}

// The driver could make code for another chip from that copy, and so lose the edit. It works on whole cubins.
std::string without_second_copy(std::string_view bytes) {
  const Elf elf = read_elf(bytes);
  ElfEditor stripper(elf, read_symbols(elf, elf.sections[elf.find_section(SHT_SYMTAB)]));
  stripper.remove_sections(is_second_copy);
  std::string stripped = stripper.write();
  // nvlink crashes on an object that promises the copy and lacks it. The mark is the one that it gives its
  // own output when that has none.
  if (elf.header.type == ET_REL && elf.header.abi_version >= 8 && elf.header.word == 8) {
    store_number(stripped, offsetof(Elf64_Ehdr, e_flags), 4,
                 (elf.header.flags & ~abi8_two_copies) | abi8_one_copy);
  }
  return stripped;
}

}  // namespace

void CubinWriter::store(size_t kernel, const KernelRecord& old, const KernelRecord& record) {
  const KernelParts& parts = index_.parts[kernel];
  const std::string_view old_code = index_.kernels[kernel].code;
  if (record.code != old_code) editor_.set_data(parts.code, record.code);
  const bool reshaped = record.code.size() != old_code.size() || record.symbols != old.symbols;
  if (reshaped) store_symbols(parts, record);
  if (reshaped || record.anchors != old.anchors || record.lines != old.lines)
    debug_.update(kernel, record.anchors, record.lines);
  store_attributes(kernel, old, record);
  if (record.pointers != old.pointers) store_pointers(parts.code, record.pointers);
  for (const DataBlock& block : record.data) store_data(kernel, old, block);
  if (record.shared_bytes && *record.shared_bytes != old.shared_bytes.value_or(0))
    store_shared(kernel, *record.shared_bytes);
}

void CubinWriter::store_registers(size_t kernel, uint32_t count) {
  const KernelParts& parts = index_.parts[kernel];
  Section& code = editor_.section(parts.code);
  const bool in_header = index_.arch.sm < 90 || code.info >> register_info_shift != 0;
  if (in_header) code.info = parts.symbol | count << register_info_shift;
  if (!in_header || find_attribute(index_.attributes_of_function(parts.symbol), regcount) != nullptr) {
    function_attributes_[{parts.symbol, regcount}] = {count};
  }
}

void CubinWriter::store_barriers(size_t kernel, uint32_t count, std::vector<Attribute>& attributes) {
  Section& code = editor_.section(index_.parts[kernel].code);
  const bool in_attribute =
      index_.elf.header.abi_version >= 8 || find_attribute(attributes, num_barriers) != nullptr;
  if (in_attribute) {
    replace_attributes(attributes, num_barriers,
                       std::vector(count == 0 ? 0 : 1, make_attribute(num_barriers, {count})));
  }
  if (!in_attribute || (code.flags & barrier_flags_mask) != 0) {
    code.flags = (code.flags & ~barrier_flags_mask) | uint64_t{count} << barrier_flags_shift;
  }
}

void CubinWriter::store_attribute_section(size_t kernel, const std::vector<Attribute>& attributes) {
  const KernelParts& parts = index_.parts[kernel];
  if (attributes == parts.attributes) return;
  const size_t section = parts.attribute_section != 0
                             ? parts.attribute_section
                             : add_kernel_section(kernel, "info",
                                                  {.type = attribute_section_type,
                                                   .link = static_cast<uint32_t>(index_.symbol_table),
                                                   .alignment = 4});
  editor_.set_data(section, attribute_bytes(attributes));
}

void CubinWriter::raise(const CallerNeeds& needs) {
  const KernelInfo& info = index_.kernels[needs.kernel];
  const KernelParts& parts = index_.parts[needs.kernel];
  if (needs.registers > info.registers) store_registers(needs.kernel, needs.registers);
  if (needs.stack_bytes > attribute_word(index_.attributes_of_function(parts.symbol), min_stack_size))
    function_attributes_[{parts.symbol, min_stack_size}] = {needs.stack_bytes};
  if (needs.barriers <= info.barriers) return;
  std::vector<Attribute> attributes = parts.attributes;
  store_barriers(needs.kernel, needs.barriers, attributes);
  store_attribute_section(needs.kernel, attributes);
}

void CubinWriter::store_attributes(size_t kernel, const KernelRecord& old, const KernelRecord& record) {
  const KernelParts& parts = index_.parts[kernel];
  std::vector<Attribute> attributes = parts.attributes;
  std::set<uint8_t> ids(record.removed.begin(), record.removed.end());
  for (const Attribute& attribute : record.attributes) ids.insert(attribute.id);
  for (const uint8_t id : ids) {
    const auto wanted = std::ranges::equal_range(record.attributes, id, {}, &Attribute::id);
    if (std::ranges::equal(wanted, std::ranges::equal_range(old.attributes, id, {}, &Attribute::id)))
      continue;
    const AttributeKind& kind = attribute_kind(id);
    if (kind.role == AttributeRole::function) {
      function_attributes_[{parts.symbol, id}] =
          wanted.empty() ? std::nullopt : std::optional(wanted.back().words);
      continue;
    }
    std::vector<Attribute> replacement(wanted.begin(), wanted.end());
    for (Attribute& attribute : replacement) {
      const size_t stride = kind.role == AttributeRole::bindings ? 2 : 1;
      for (size_t at = 0; at < attribute.symbols.size(); ++at)
        attribute.words[at * stride] = *index_.find_symbol(attribute.symbols[at]);
    }
    replace_attributes(attributes, id, replacement);
  }
  for (const AttributeKind& list : attribute_kinds()) {
    const auto marks = marks_of(record.marks, list.id);
    if (std::ranges::equal(marks, marks_of(old.marks, list.id))) continue;
    if (list.id == coop_group_instr_offsets) replace_attributes(attributes, coop_group_mask_regids, {});
    replace_attributes(attributes, list.id, list_attributes(marks));
  }
  if (record.registers != old.registers) store_registers(kernel, record.registers);
  if (record.barriers != old.barriers) store_barriers(kernel, record.barriers, attributes);
  store_attribute_section(kernel, attributes);
}

void CubinWriter::store_symbols(const KernelParts& parts, const KernelRecord& record) {
  std::set<uint32_t> gone(parts.inner_symbols.begin(), parts.inner_symbols.end());
  std::set<uint64_t> function_starts = {record.code.size()};
  std::vector<uint32_t> functions;
  for (const InnerSymbol& wanted : record.symbols) {
    uint32_t at = index_.find_symbol(wanted.name).value_or(0);
    const bool added = gone.erase(at) == 0;
    if (added) at = editor_.add_symbol(wanted.name, {.section = static_cast<uint16_t>(parts.code)});
    ElfSymbol& symbol = editor_.symbols()[at];
    symbol.value = wanted.offset;
    symbol.info = wanted.info;
    if (symbol.type() != STT_FUNC) continue;
    if (added || wanted.frame != attribute_word(index_.attributes_of_function(at), frame_size)) {
      function_attributes_[{at, frame_size}] = {wanted.frame};
    }
    function_starts.insert(wanted.offset);
    functions.push_back(at);
  }
  std::vector<ElfSymbol>& symbols = editor_.symbols();
  for (const uint32_t at : gone) {
    // Another name for the kernel stays. The rest become blanks, since removing them would renumber the
    // others.
    if (symbols[at].value == 0) continue;
    symbols[at] = {};
    dropped_symbols_.insert(at);
  }
  for (const uint32_t at : functions) {
    const auto end = function_starts.upper_bound(symbols[at].value);
    symbols[at].size = end == function_starts.end() ? 0 : *end - symbols[at].value;
  }
  symbols[parts.symbol].size = record.code.size();
}

void CubinWriter::store_pointers(size_t section, const std::vector<Pointer>& pointers) {
  std::map<uint32_t, size_t> tables;
  if (section < index_.relocations_of.size()) {
    for (const size_t table : index_.relocations_of[section]) {
      tables[index_.elf.sections[table].type] = table;
      editor_.relocations(table).clear();
    }
  }
  // From the last to the first, as ptxas has them.
  for (auto pointer = pointers.rbegin(); pointer != pointers.rend(); ++pointer) {
    const uint32_t type = pointer->addend || index_.arch.sm >= 90 ? SHT_RELA : SHT_REL;
    size_t& table = tables[type];
    if (table == 0) {
      const ElfHeader& header = index_.elf.header;
      const auto first_loaded = std::ranges::find_if(
          index_.elf.sections, [](const Section& own) { return (own.flags & SHF_ALLOC) != 0; });
      table = editor_.add_section(
          (type == SHT_RELA ? ".rela" : ".rel") + std::string(editor_.section(section).name),
          {.type = type,
           .flags = SHF_INFO_LINK,
           .offset = first_loaded == index_.elf.sections.end() ? 0 : first_loaded->offset - 1,
           .link = static_cast<uint32_t>(index_.symbol_table),
           .info = static_cast<uint32_t>(section),
           .alignment = header.word,
           .entry_size = header.relocation_size(type)});
    }
    editor_.relocations(table).push_back(
        {pointer->offset, pointer->type, *index_.find_symbol(pointer->symbol), pointer->addend.value_or(0)});
  }
}

// It goes where ptxas has its like: constants before the code, and memory after it.
size_t CubinWriter::add_kernel_section(size_t kernel, std::string_view kind, Section section) {
  const Section& first = index_.elf.sections[index_.parts.front().code];
  const Section& last = index_.elf.sections[index_.parts.back().code];
  section.offset = section.has_bytes() ? first.offset : last.offset + last.size;
  if ((section.flags & SHF_ALLOC) == 0) section.offset = index_.elf.sections[index_.symbol_table].offset;
  if (!section.has_bytes()) {
    for (const size_t data : index_.module_data) {
      const Section& own = index_.elf.sections[data];
      if ((own.flags & SHF_WRITE) != 0)
        section.offset = std::max(section.offset, own.offset + own.data.size());
    }
  }
  section.flags |= SHF_INFO_LINK;
  section.info = index_.parts[kernel].code;
  return editor_.add_section(".nv." + std::string(kind) + '.' + std::string(index_.kernels[kernel].name),
                             section);
}

void CubinWriter::store_data(size_t kernel, const KernelRecord& old, const DataBlock& block) {
  const DataBlock* before = find_block(old.data, block.name);
  if (block.omitted || (before != nullptr && block.same_content(*before))) return;
  const bool has_bytes = block_has_bytes(block.name);
  const size_t section =
      before != nullptr
          ? index_.parts[kernel].data[before - old.data.data()]
          : add_kernel_section(kernel, block.name,
                               {.type = has_bytes ? uint32_t{SHT_PROGBITS} : SHT_NOBITS,
                                .flags = has_bytes ? SHF_ALLOC : uint64_t{SHF_ALLOC | SHF_WRITE},
                                .alignment = block.alignment});
  editor_.section(section).size = block.size;
  if (editor_.section(section).has_bytes())
    editor_.set_data(section, block.bytes + std::string(block.size - block.bytes.size(), '\0'));
  if (before == nullptr || block.pointers != before->pointers) store_pointers(section, block.pointers);
}

void CubinWriter::store_shared(size_t kernel, uint32_t bytes) {
  size_t section = index_.parts[kernel].shared;
  if (section == 0)
    section = add_kernel_section(kernel, "shared",
                                 {.type = SHT_NOBITS, .flags = SHF_ALLOC | SHF_WRITE, .alignment = 16});
  const uint64_t size = uint64_t{bytes} + index_.reserved_shared;
  if (editor_.section(section).has_bytes()) editor_.data(section).resize(size);
  editor_.section(section).size = size;
}

void CubinWriter::store_function_attributes() {
  size_t section = index_.attribute_section;
  if (section == 0) {
    section = editor_.add_section(
        ".nv.info",
        {.type = attribute_section_type, .link = static_cast<uint32_t>(index_.symbol_table), .alignment = 4});
  }
  std::vector<Attribute> attributes;
  const auto append = [&](uint32_t symbol, uint8_t id, std::optional<std::vector<uint32_t>>& words) {
    if (!words) return;
    words->insert(words->begin(), symbol);
    attributes.push_back(make_attribute(id, std::move(*words)));
    words.reset();
  };
  for (Attribute& attribute : read_attributes(editor_.section(section).data)) {
    if (describes_function(attribute)) {
      if (dropped_symbols_.contains(attribute.words[0])) continue;
      if (const auto change = function_attributes_.find({attribute.words[0], attribute.id});
          change != function_attributes_.end()) {
        append(attribute.words[0], attribute.id, change->second);
        continue;
      }
    }
    attributes.push_back(std::move(attribute));
  }
  for (auto& [key, words] : function_attributes_) append(key.first, key.second, words);
  editor_.set_data(section, attribute_bytes(attributes));
}

std::string CubinWriter::write() {
  if (!function_attributes_.empty() || !dropped_symbols_.empty()) store_function_attributes();
  debug_.finish();
  return editor_.write();
}

void CubinWriter::stamp(std::string_view text) { add_stamp(editor_, text); }

std::string CubinWriter::finish() {
  std::string bytes = write();
  if (bytes == index_.elf.bytes) return bytes;
  if (index_.elf.header.type == ET_EXEC && !std::ranges::all_of(index_.kernels, &KernelInfo::entry)) {
    const Cubin edited(bytes);
    CubinWriter writer(edited.index());
    for (const CallerNeeds& needs : caller_needs(index_, edited.index())) writer.raise(needs);
    bytes = writer.write();
  }
  return std::ranges::any_of(index_.elf.sections, is_second_copy) ? without_second_copy(bytes) : bytes;
}

}  // namespace warpsmith
