#include "core/cubin/cubin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <cstring>

#include "core/base/error.hpp"
#include "core/codec/codec.hpp"
#include "core/container/bytes.hpp"
#include "core/container/elf_editor.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/isa/variants.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view code_prefix = ".text.";

void check_limits(const Elf& elf) {
  if (elf.sections.empty()) malformed("it has no sections");
  if (elf.sections.size() > max_sections) {
    throw Error(fmt::format("the cubin has {} sections; the limit is {}", elf.sections.size(), max_sections));
  }
  uint64_t total = 0;
  for (const Section& section : elf.sections) total += section.data.size();
  if (total > 2 * elf.bytes.size()) malformed("its sections overlap");
}

// The device linker keeps a local function of each object under its one name. The second becomes NAME$2.
void name_apart(CubinIndex& index) {
  std::unordered_map<std::string_view, size_t> counts;
  for (size_t at = 0; at < index.kernels.size(); ++at) {
    const std::string_view shared = index.kernels[at].name;
    if (index.by_name.at(shared) == at) continue;
    size_t& count = counts.try_emplace(shared, 1).first->second;
    std::string& name = index.made_names.emplace_back();
    do name = fmt::format("{}${}", shared, ++count);
    while (!index.by_name.emplace(name, at).second);
    index.kernels[at].name = index.symbols[index.parts[at].symbol].name = name;
  }
}

// `sh_info` names it, but turingas writes a fixed number there.
uint32_t symbol_of_code(const CubinIndex& index, size_t section, std::string_view name) {
  const Section& code = index.elf.sections[section];
  if (!code.has_bytes()) malformed("a code section has no content");
  const uint32_t named = code.info & ((1U << register_info_shift) - 1);
  const bool in_section = named < index.symbols.size() && index.symbols[named].section == section;
  if (in_section && index.symbols[named].type() != STT_SECTION) return named;
  for (const uint32_t symbol : index.symbols_in[section]) {
    if (index.symbols[symbol].name == name) return symbol;
  }
  if (!in_section) malformed("a code section has no symbol");
  return named;
}

bool code_needs(const CubinIndex& index, char variant) {
  std::bitset<4096> plain;  // the low 12 bits are the opcode
  for (const KernelInfo& kernel : index.kernels) {
    // Read in place, since this runs on every cubin of a library.
    for (size_t at = 0; at + sizeof(Word) <= kernel.code.size(); at += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, kernel.code.data() + at, sizeof word);
      const auto opcode = static_cast<size_t>(word % plain.size());
      if (plain[opcode]) continue;
      const Instruction instruction = decode(index.arch, word, 0);
      if (variant_need(index.arch, instruction.mnemonic, instruction.modifiers).variant == variant)
        return true;
      plain[opcode] = instruction.form != nullptr && !may_need_variant(index.arch, instruction.mnemonic);
    }
  }
  return false;
}

// The variant of a cubin whose header and attributes name none.
char unmarked_variant(const CubinIndex& index) {
  constexpr uint32_t cuda_12 = 120;
  const Elf& elf = index.elf;
  // CUDA 11.8 had no sm_90a yet, and marks code with the instructions of that variant as plain sm_90.
  if (index.arch.sm == 90)
    return elf.header.abi_version < 8 && elf.header.version < cuda_12 && code_needs(index, 'a') ? 'a' : '\0';
  if (index.arch.sm < 100) return 0;
  // The command line that ptxas keeps in a note may name an `f` target. It also takes PTX for such a target
  // under the plain chip's name, and then only the code tells.
  const std::string_view note = elf.sections[elf.find_section(".note.nv.tkinfo")].data;
  const bool noted = note.find("-arch " + Arch{index.arch.sm, 'f'}.name()) != std::string_view::npos;
  return noted || code_needs(index, 'f') ? 'f' : '\0';
}

void find_kernels(CubinIndex& index) {
  const std::vector<Section>& sections = index.elf.sections;
  for (size_t at = 1; at < sections.size(); ++at) {
    const Section& section = sections[at];
    if ((section.flags & SHF_EXECINSTR) == 0 || !section.name.starts_with(code_prefix)) continue;
    const std::string_view name = section.name.substr(code_prefix.size());
    const uint32_t symbol = symbol_of_code(index, at, name);
    if (name.empty()) malformed("a kernel has no name");
    index.kernel_of_section[at] = static_cast<int>(index.kernels.size());
    index.by_name.emplace(name, index.kernels.size());
    index.kernels.push_back({name, (index.symbols[symbol].other & entry_symbol) != 0, section.data});
    KernelParts& parts = index.parts.emplace_back(KernelParts{.code = at, .symbol = symbol});
    for (const uint32_t inner : index.symbols_in[at]) {
      if (inner != symbol && index.symbols[inner].type() != STT_SECTION) parts.inner_symbols.push_back(inner);
    }
  }
}

// The kernel that a section such as `.nv.shared.NAME` belongs to.
KernelParts* owner_of(CubinIndex& index, const Section& section) {
  if (section.info < index.kernel_of_section.size() && index.kernel_of_section[section.info] >= 0) {
    return &index.parts[index.kernel_of_section[section.info]];
  }
  const size_t dot = section.name.find('.', 4);
  const auto named = dot == std::string_view::npos || section.name == ".nv.global.init"
                         ? index.by_name.end()
                         : index.by_name.find(section.name.substr(dot + 1));
  return named == index.by_name.end() ? nullptr : &index.parts[named->second];
}

void sort_sections(CubinIndex& index) {
  const std::vector<Section>& sections = index.elf.sections;
  for (size_t at = 1; at < sections.size(); ++at) {
    const Section& section = sections[at];
    if (section.is_relocations() && section.info < sections.size())
      index.relocations_of[section.info].push_back(at);
    if (!section.name.starts_with(".nv.") || is_second_copy(section)) continue;
    KernelParts* owner = owner_of(index, section);
    if (section.type == attribute_section_type && owner != nullptr) {
      owner->attribute_section = at;
      owner->attributes = read_attributes(section.data);
    } else if (section.type == attribute_section_type && section.name == ".nv.info") {
      index.attribute_section = at;
    } else if ((section.flags & SHF_ALLOC) == 0) {
      continue;
    } else if (owner == nullptr) {
      index.module_data.push_back(at);
    } else if (section.name.starts_with(".nv.shared.")) {
      owner->shared = at;
    } else if (section.name.find('.', 4) != std::string_view::npos) {
      owner->data.push_back(at);
    }
  }
  if (index.attribute_section == 0) return;
  for (Attribute& attribute : read_attributes(sections[index.attribute_section].data)) {
    if (!describes_function(attribute)) continue;
    const uint32_t symbol = attribute.words[0];
    attribute.words.erase(attribute.words.begin());
    index.function_attributes[symbol].push_back(std::move(attribute));
  }
}

std::vector<Parameter> read_parameters(std::span<const Attribute> attributes) {
  std::vector<Parameter> parameters;
  for (const Attribute& attribute : attributes) {
    if ((attribute.id != kparam_info && attribute.id != kparam_info_v2) || attribute.words.size() < 3)
      continue;
    const uint32_t size =
        attribute.id == kparam_info ? attribute.words[2] >> 18 : attribute.words[2] & 0xffff;
    parameters.push_back(
        {"param_" + std::to_string(attribute.words[1] & 0xffff), size, attribute.words[1] >> 16});
  }
  std::ranges::reverse(parameters);
  std::ranges::stable_sort(parameters, {}, &Parameter::offset);
  return parameters;
}

void describe_kernel(const CubinIndex& index, const KernelParts& parts, KernelInfo& kernel) {
  const Section& code = index.elf.sections[parts.code];
  const auto own = index.attributes_of_function(parts.symbol);
  kernel.registers =
      static_cast<int>(std::min(find_attribute(own, regcount) != nullptr ? attribute_word(own, regcount)
                                                                         : code.info >> register_info_shift,
                                255U));
  kernel.barriers =
      static_cast<int>(std::max<uint64_t>(attribute_word(parts.attributes, num_barriers) & 0xff,
                                          (code.flags & barrier_flags_mask) >> barrier_flags_shift));
  const uint32_t shared = parts.shared == 0 ? 0 : index.elf.sections[parts.shared].size;
  kernel.shared_bytes = shared - std::min(shared, index.reserved_shared);
  kernel.stack_bytes = attribute_word(own, frame_size);
  kernel.parameters = read_parameters(parts.attributes);
  const uint32_t base = attribute_word(parts.attributes, param_cbank, 1) & 0xffff;
  kernel.parameter_base = base != 0 ? base : parameter_base(index.arch);
}

}  // namespace

bool is_second_copy(const Section& section) {
  return section.name.starts_with(".nv.capmerc") || section.name.starts_with(".nv.merc");
}

bool describes_function(const Attribute& attribute) {
  return attribute.format == AttributeFormat::words && !attribute.words.empty() &&
         (attribute.id == regcount || attribute_kind(attribute.id).role == AttributeRole::function);
}

const ElfSymbol& CubinIndex::symbol(uint32_t index) const {
  if (index >= symbols.size()) malformed("it refers to a symbol that does not exist");
  return symbols[index];
}

int CubinIndex::kernel_of_symbol(uint32_t index) const {
  const size_t section = symbol(index).section;
  return section < kernel_of_section.size() ? kernel_of_section[section] : -1;
}

std::span<const Attribute> CubinIndex::attributes_of_function(uint32_t symbol) const {
  const auto found = function_attributes.find(symbol);
  return found == function_attributes.end() ? std::span<const Attribute>() : found->second;
}

const std::unordered_map<std::string_view, uint32_t>& CubinIndex::symbols_by_name() const {
  std::call_once(names_once_, [this] {
    for (uint32_t at = 1; at < symbols.size(); ++at) symbols_by_name_.emplace(symbols[at].name, at);
  });
  return symbols_by_name_;
}

std::string CubinIndex::symbol_reference(uint32_t index) const {
  const std::string_view name = symbol(index).name;
  const bool writable =
      std::ranges::all_of(name, [](char c) { return c >= ' ' && c != '"' && c != '\\' && c != '@'; });
  if (index != 0 && !name.empty() && writable && symbols_by_name().at(name) == index)
    return std::string(name);
  return '@' + std::to_string(index);
}

std::optional<uint32_t> CubinIndex::find_symbol(std::string_view reference) const {
  if (reference.starts_with('@')) {
    uint32_t index = symbols.size();
    std::from_chars(reference.data() + 1, reference.data() + reference.size(), index);
    return index < symbols.size() ? std::optional(index) : std::nullopt;
  }
  const auto found = symbols_by_name().find(reference);
  return found == symbols_by_name().end() ? std::nullopt : std::optional(found->second);
}

const DebugTables& CubinIndex::debug(size_t kernel) const {
  std::call_once(debug_once_, [this] { debug_ = read_debug_tables(*this); });
  return debug_[kernel];
}

Cubin::Cubin(std::string_view bytes) {
  const auto arch = cubin_arch(bytes);
  if (!arch) throw Error("not a cubin");
  if (!parse_arch(arch->name())) {
    throw Error(fmt::format("the cubin is for {}; warpsmith knows {} to {}", arch->name(),
                            all_archs().front().name(), all_archs().back().name()));
  }
  const auto index = std::make_shared<CubinIndex>();
  const Elf& elf = index->elf = read_elf(bytes);
  check_limits(elf);
  // What follows the last section must survive an edit too.
  index->elf.bytes = bytes;
  index->arch = *arch;
  if (const size_t compat = elf.find_section(".nv.compat")) {
    if (arch->sm >= 90 &&
        attribute_word(read_attributes(elf.sections[compat].data), compat_accelerated) != 0) {
      index->arch.variant = 'a';
    }
  }
  index->symbol_table = elf.find_section(SHT_SYMTAB);
  if (index->symbol_table != 0) index->symbols = read_symbols(elf, elf.sections[index->symbol_table]);
  index->kernel_of_section.assign(elf.sections.size(), -1);
  index->relocations_of.resize(elf.sections.size());
  index->symbols_in.resize(elf.sections.size());
  for (uint32_t at = 1; at < index->symbols.size(); ++at) {
    const ElfSymbol& symbol = index->symbols[at];
    if (symbol.section < elf.sections.size()) index->symbols_in[symbol.section].push_back(at);
  }
  if (arch->sm >= 90 && elf.header.type == ET_EXEC) index->reserved_shared = reserved_shared_bytes;
  find_kernels(*index);
  if (index->arch.variant == 0) index->arch.variant = unmarked_variant(*index);
  name_apart(*index);
  sort_sections(*index);
  for (size_t at = 0; at < index->kernels.size(); ++at)
    describe_kernel(*index, index->parts[at], index->kernels[at]);
  index_ = index;
}

std::string_view Cubin::bytes() const { return index_->elf.bytes; }

Arch Cubin::arch() const { return index_->arch; }

const std::vector<KernelInfo>& Cubin::kernels() const { return index_->kernels; }

std::optional<size_t> Cubin::find_kernel(std::string_view name) const {
  const auto found = index_->by_name.find(name);
  return found == index_->by_name.end() ? std::nullopt : std::optional(found->second);
}

bool Cubin::has_second_copy() const { return std::ranges::any_of(index_->elf.sections, is_second_copy); }

}  // namespace warpsmith
