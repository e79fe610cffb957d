// A new cubin is a skeleton, laid out as ptxas would, into which the kernels are then inserted.
#include <fmt/format.h>

#include <algorithm>

#include "core/container/bytes.hpp"
#include "core/container/call_graph.hpp"
#include "core/cubin/data_directives.hpp"
#include "core/cubin/insert.hpp"
#include "core/cubin/write.hpp"
#include "core/isa/variants.hpp"
#include "core/machine/timing.hpp"
#include "core/program/linkage.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t symbol_table = 3;
constexpr uint32_t relocation_action_type = SHT_LOPROC + 0xb;
constexpr uint32_t compat_type = SHT_LOPROC + 0x86;
// Above this many bytes of parameters, ptxas describes them in the second format.
constexpr uint32_t small_parameters = 4096;

// The chips that came with CUDA 13 get its format; the rest get that of CUDA 12.9, which more drivers load.
bool needs_cuda13(Arch arch) { return arch.sm == 88 || arch.sm == 110; }
bool has_notes(Arch arch) { return arch.sm >= 100 || needs_cuda13(arch); }

Elf empty_elf(Arch arch) {
  const uint32_t sm = arch.sm;
  const bool accelerated = arch.variant == 'a';
  Elf elf;
  if (has_notes(arch)) {
    elf.header = {.os_abi = 0x41,
                  .abi_version = 8,
                  .version = 1,
                  .flags = sm << 8 | (sm < 100 ? abi8_one_copy : abi8_two_copies)};
    if (accelerated && !needs_cuda13(arch)) elf.header.flags |= abi8_accelerated;
  } else {
    // 0x500 is for 64-bit addresses and unified textures.
    elf.header = {.os_abi = 0x33, .abi_version = 7, .version = 129, .flags = sm << 16 | 0x500 | sm};
    if (accelerated) elf.header.flags |= abi7_accelerated;
  }
  elf.header.section_names = 1;
  elf.sections = {
      {},
      {.name = ".shstrtab", .type = SHT_STRTAB, .alignment = 1},
      {.name = ".strtab", .type = SHT_STRTAB, .size = 1, .alignment = 1, .data = {"\0", 1}},
      {.name = ".symtab", .type = SHT_SYMTAB, .link = 2, .alignment = 8, .entry_size = sizeof(Elf64_Sym)}};
  elf.segments = {{.type = PT_PHDR, .flags = arch.sm >= 90 ? PF_R : uint32_t{PF_R | PF_X}}};
  return elf;
}

std::string note(uint32_t type, std::string content) {
  content.resize(align_up(content.size(), 4));
  return from_words(std::array{12U, static_cast<uint32_t>(content.size()), type}) + "NVIDIA Corp" + '\0' +
         content;
}

// The source's blocks and symbols, on top of those that every cubin has.
ModuleRecord with_defaults(ModuleRecord module, Arch arch) {
  ModuleRecord usual = default_module(arch);
  for (DataBlock& block : usual.data) {
    if (find_block(module.data, block.name) == nullptr) module.data.push_back(std::move(block));
  }
  for (NamedSymbol& symbol : usual.externs) {
    if (std::ranges::count(module.externs, symbol.name, &NamedSymbol::name) == 0)
      module.externs.push_back(std::move(symbol));
  }
  for (Attribute& attribute : usual.compatibility) {
    if (find_attribute(module.compatibility, attribute.id) == nullptr)
      module.compatibility.push_back(std::move(attribute));
  }
  if (needs_cuda13(arch) && arch.sm >= 100) {
    module.compatibility.push_back(
        {compat_accelerated, AttributeFormat::byte, {arch.variant == 'a' ? 1U : 0U}});
  }
  return module;
}

class Skeleton {
 public:
  Skeleton(Arch arch, const Program& program, const std::vector<KernelSource>& sources,
           const ModuleRecord& module)
      : arch_(arch), module_(module), editor_(empty_elf(arch), {{}}) {
    for (size_t at = 0; at < sources.size(); ++at) kernels_.push_back({&program.kernels[at], &sources[at]});
  }

  std::string write() {
    add_descriptions();
    add_memory();
    add_symbols();
    std::vector<Attribute> function_attributes;
    for (const Part& part : kernels_) {
      for (const size_t section : part.sections) editor_.section(section).info = part.code;
      editor_.section(part.code).info = part.symbol;
      editor_.set_data(part.sections[0], attribute_bytes(attributes(part, function_attributes)));
    }
    editor_.set_data(editor_.elf().find_section(".nv.info"), attribute_bytes(function_attributes));
    editor_.set_data(editor_.elf().find_section(call_graph_type), call_graph());
    std::string bytes = editor_.write();
    if (has_notes(arch_)) {
      // The top byte of the flags names the section of the version note.
      bytes[offsetof(Elf64_Ehdr, e_flags) + 3] = static_cast<char>(version_note_);
    }
    return bytes;
  }

 private:
  struct Part {
    const Kernel* kernel;
    const KernelSource* source;
    std::vector<size_t> sections;  // all that belong to the code, its attributes first
    size_t code = 0;
    size_t parameters = 0;
    uint32_t symbol = 0;
  };

  void add_notes() {
    std::string names("\0warpsmith\0", 11);
    // As with ptxas, only the tool's options record an `f` target.
    const auto options = static_cast<uint32_t>(arch_.variant == 'f' ? names.size() : 0);
    if (options != 0) names += "-arch " + arch_.name() + '\0';
    editor_.add_section(
        ".note.nv.tkinfo", {.type = SHT_NOTE, .flags = 0x2000000, .alignment = 4},
        note(2000, from_words(std::array{needs_cuda13(arch_) ? 2U : 129U, 0U, 1U, 0U, 0U, options}) + names));
    const uint32_t virtual_arch = arch_.sm << 16;
    version_note_ = editor_.add_section(
        needs_cuda13(arch_) ? ".note.nv.cuinfo" : ".note.nv.cuver",
        {.type = SHT_NOTE,
         .flags = 0x1000000,
         .link = static_cast<uint32_t>(editor_.elf().sections.size() - 1),
         .alignment = 4},
        note(1000, needs_cuda13(arch_) ? from_words(std::array{virtual_arch | 2, 130U})
                                       : from_words(std::array{virtual_arch | 1, 1U, 1U})));
  }

  void add_descriptions() {
    if (has_notes(arch_)) add_notes();
    Section info{.type = attribute_section_type, .link = symbol_table, .alignment = 4};
    editor_.add_section(".nv.info", info);
    info.flags = SHF_INFO_LINK;
    for (Part& part : kernels_)
      part.sections.push_back(editor_.add_section(".nv.info." + part.kernel->name, info));
    if (arch_.sm >= 100) {
      const size_t compat = editor_.add_section(".nv.compat", {.type = compat_type, .alignment = 4},
                                                attribute_bytes(module_.compatibility));
      editor_.section(version_note_).info = compat;
      editor_.section(version_note_).flags |= SHF_INFO_LINK;
    }
    editor_.add_section(".nv.callgraph",
                        {.type = call_graph_type, .link = symbol_table, .alignment = 4, .entry_size = 8});
    if (arch_.sm < 90) {
      editor_.add_section(".nv.rel.action", {.type = relocation_action_type, .alignment = 8, .entry_size = 8},
                          from_words(std::array{0x73U, 0U, 0x11000000U, 0x36050025U}));
    }
  }

  size_t add_block(const DataBlock& block, Part* owner) {
    const bool has_bytes = block_has_bytes(block.name);
    Section section{.type = has_bytes ? uint32_t{SHT_PROGBITS} : SHT_NOBITS,
                    .flags = SHF_ALLOC,
                    .size = block.size,
                    .alignment = block.alignment};
    if (!block.name.starts_with("constant")) section.flags |= SHF_WRITE;
    if (owner != nullptr) section.flags |= SHF_INFO_LINK;
    const size_t at = editor_.add_section(
        ".nv." + block.name + (owner == nullptr ? "" : '.' + owner->kernel->name), section,
        has_bytes ? block.bytes + std::string(block.size - block.bytes.size(), '\0') : "");
    if (owner != nullptr) owner->sections.push_back(at);
    for (const NamedSymbol& object : block.objects) symbols_.emplace_back(&object, at);
    return at;
  }

  static uint32_t parameter_size(const Part& part) {
    const uint32_t declared = attribute_word(part.source->record.attributes, cbank_param_size);
    return part.kernel->parameters && declared == 0 ? parameter_bytes(*part.kernel->parameters) : declared;
  }

  void add_parameter_banks() {
    for (Part& part : kernels_) {
      if (is_function(*part.kernel)) continue;
      const DataBlock* own = find_block(part.source->record.data, "constant0");
      part.parameters =
          own != nullptr
              ? add_block(*own, &part)
              : add_block({"constant0", parameter_base(*part.kernel) + parameter_size(part)}, &part);
    }
  }

  template <class Wanted>
  void add_blocks(const Wanted& wanted) {
    for (const DataBlock& block : module_.data) {
      if (wanted(block.name)) add_block(block, nullptr);
    }
    for (Part& part : kernels_) {
      for (const DataBlock& block : part.source->record.data) {
        if (block.name != "constant0" && wanted(block.name)) add_block(block, &part);
      }
    }
  }

  void add_memory() {
    add_blocks([](const std::string& name) { return name.starts_with("constant"); });
    if (arch_.sm < 90) add_parameter_banks();
    for (Part& part : kernels_) {
      part.code = editor_.add_section(".text." + part.kernel->name,
                                      {.type = SHT_PROGBITS,
                                       .flags = SHF_ALLOC | SHF_EXECINSTR,
                                       .link = symbol_table,
                                       .alignment = arch_.inline_control() ? 128U : 32U});
    }
    add_blocks(
        [](const std::string& name) { return !name.starts_with("constant") && block_has_bytes(name); });
    add_blocks([](const std::string& name) { return !block_has_bytes(name); });
    for (Part& part : kernels_) {
      if (const auto bytes = part.kernel->shared_bytes) {
        add_block({"shared", uint64_t{*bytes} + (arch_.sm >= 90 ? reserved_shared_bytes : 0), 16}, &part);
      }
    }
    if (arch_.sm >= 90) add_parameter_banks();
  }

  // ELF wants the local symbols first.
  void add_symbols() {
    for (size_t at = 1; at < editor_.elf().sections.size(); ++at) {
      const Section& section = editor_.section(at);
      if ((section.flags & SHF_ALLOC) == 0 && section.type != call_graph_type &&
          section.type != relocation_action_type)
        continue;
      section_symbols_[at] = editor_.add_symbol(std::string(section.name),
                                                {.info = STT_SECTION, .section = static_cast<uint16_t>(at)});
    }
    for (const NamedSymbol& symbol : module_.externs) symbols_.emplace_back(&symbol, SHN_UNDEF);
    for (const bool local : {true, false}) {
      const auto add = [&](const std::string& name, ElfSymbol symbol, size_t section) {
        symbol.section = section;
        if ((ELF64_ST_BIND(symbol.info) == STB_LOCAL) == local)
          numbers_.emplace(name, editor_.add_symbol(name, symbol));
      };
      for (const auto& [symbol, section] : symbols_) {
        add(symbol->name,
            {.info = symbol->info, .other = symbol->other, .value = symbol->value, .size = symbol->size},
            section);
      }
      for (Part& part : kernels_) {
        for (const InnerSymbol& symbol : part.source->record.symbols)
          add(symbol.name, {.info = symbol.info}, part.code);
        part.symbol = editor_.symbols().size();
        add(part.kernel->name,
            {.info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
             .other = is_function(*part.kernel) ? uint8_t{0} : entry_symbol},
            part.code);
      }
      if (local) editor_.section(symbol_table).info = editor_.symbols().size();
    }
  }

  std::vector<Attribute> attributes(const Part& part, std::vector<Attribute>& function_attributes) const {
    std::vector<Attribute> list;
    function_attributes.push_back(make_attribute(regcount, {part.symbol, 0}));
    for (const InnerSymbol& symbol : part.source->record.symbols) {
      if (ELF64_ST_TYPE(symbol.info) == STT_FUNC)
        function_attributes.push_back(make_attribute(frame_size, {numbers_.at(symbol.name), 0}));
    }
    for (Attribute& attribute : default_attributes(arch_, !is_function(*part.kernel))) {
      const bool of_function = attribute_kind(attribute.id).role == AttributeRole::function;
      if (of_function) attribute.words.insert(attribute.words.begin(), part.symbol);
      (of_function ? function_attributes : list).push_back(std::move(attribute));
    }
    const uint32_t size = parameter_size(part);
    if (size == 0 || part.parameters == 0) return list;
    list.push_back(make_attribute(
        param_cbank, {section_symbols_.at(part.parameters), size << 16 | parameter_base(*part.kernel)}));
    list.push_back(make_attribute(cbank_param_size, {size}));
    for (uint32_t number = part.kernel->parameters ? part.kernel->parameters->size() : 0; number-- > 0;) {
      const Parameter& parameter = (*part.kernel->parameters)[number];
      const auto found = part.source->parameter_flags.find(number);
      const uint32_t flags = found == part.source->parameter_flags.end() ? 0 : found->second & 0xfff;
      const uint32_t place = parameter.offset << 16 | number;
      list.push_back(size > small_parameters
                         ? make_attribute(kparam_info_v2, {0, place, flags << 16 | parameter.size})
                         : make_attribute(kparam_info, {0, place, parameter.size << 18 | 0x1f000 | flags}));
    }
    return list;
  }

  std::string call_graph() {
    std::vector<uint32_t> words;
    for (const Part& part : kernels_) {
      std::set<uint32_t> callees;
      const auto note_callee = [&](const std::string& name) {
        const auto found = numbers_.find(name);
        if (found != numbers_.end() && found->second != part.symbol &&
            editor_.symbols()[found->second].type() == STT_FUNC)
          callees.insert(found->second);
      };
      if (const Attribute* outside = find_attribute(part.source->record.attributes, externs))
        std::ranges::for_each(outside->symbols, note_callee);
      for (const Pointer& pointer : part.source->record.pointers) note_callee(pointer.symbol);
      for (const uint32_t callee : callees) words.insert(words.end(), {part.symbol, callee});
    }
    return call_graph_bytes(words);
  }

  Arch arch_;
  const ModuleRecord& module_;
  ElfEditor editor_;
  std::vector<Part> kernels_;
  std::vector<std::pair<const NamedSymbol*, size_t>> symbols_;  // with their sections
  std::map<size_t, uint32_t> section_symbols_;
  std::unordered_map<std::string, uint32_t> numbers_;
  size_t version_note_ = 0;
};

void check_blocks(const std::vector<DataBlock>& blocks, Diagnostics& out) {
  for (const DataBlock& block : blocks) {
    if (!block.omitted) continue;
    out.error("incomplete-source", {block.range},
              fmt::format("the source lacks the {} bytes of '{}'; insert it into the cubin that it came from",
                          block.size, block.name));
  }
}

// A listing or a maxas source shows neither. That matters only if its code uses them.
std::string_view unknown_needs(const Kernel& kernel, const KernelSource& source) {
  if (kernel.parameters || is_function(kernel) ||
      find_attribute(source.record.attributes, cbank_param_size) != nullptr)
    return {};
  const int64_t base = parameter_base(kernel);
  const auto is_parameter = [&](const Operand& operand) {
    return operand.space == "c" && operand.terms[0].is_number() && operand.terms[0].value == 0 &&
           operand.terms.back().is_number() && operand.terms.back().value >= base;
  };
  bool parameters = false;
  bool shared = false;
  for (const Instruction& instruction : kernel.instructions) {
    parameters |= std::ranges::any_of(instruction.operands, is_parameter);
    shared |= !kernel.shared_bytes && !instruction.guard.never() &&
              traits(kernel.arch, instruction).space == MemorySpace::shared;
  }
  return parameters && shared ? "parameters and shared memory"
         : parameters         ? "parameters"
         : shared             ? "shared memory"
                              : "";
}

void check_kernel(const Kernel& kernel, const KernelSource& source, Arch arch,
                  std::set<std::string_view>& names, Diagnostics& out) {
  if (kernel.name.empty()) {
    kernel_error(kernel, "incomplete-source", "the kernel has no name; start it with '.kernel NAME'", out);
  } else if (kernel.arch.sm != arch.sm) {
    kernel_error(kernel, "cubin-mismatch",
                 fmt::format("a cubin is for one architecture, but the source has kernels for {} and {}",
                             arch.name(), kernel.arch.name()),
                 out);
  } else if (!names.insert(kernel.name).second) {
    kernel_error(kernel, "duplicate-kernel", fmt::format("the source has two kernels '{}'", kernel.name),
                 out);
  } else if (source.relocatable) {
    kernel_error(kernel, "incomplete-source",
                 fmt::format("the source lacks what the device linker needs for '{}'; insert it into the "
                             "cubin that it came from",
                             kernel.name),
                 out);
  } else if (const std::string_view needs = unknown_needs(kernel, source); !needs.empty()) {
    kernel_error(
        kernel, "incomplete-source",
        fmt::format("the code uses {} that the text does not declare; put it into its cubin with 'warpsmith "
                    "insert', which takes them from there, or add '.param' and '.shared' lines",
                    needs),
        out);
  } else if (kernel.parameters &&
             parameter_base(kernel) + uint64_t{parameter_bytes(*kernel.parameters)} > UINT16_MAX) {
    kernel_error(kernel, "bad-directive", "the parameters do not fit in a constant bank", out);
  }
  check_blocks(source.record.data, out);
}

}  // namespace

std::string assemble_cubin(const Program& program, Diagnostics& out) {
  if (program.kernels.empty()) {
    out.error("incomplete-source", {}, "the source has no kernel");
    return {};
  }
  Arch arch = program.kernels[0].arch;
  std::vector<KernelSource> sources;
  std::set<std::string_view> names;
  for (const Kernel& kernel : program.kernels) {
    check_kernel(kernel, sources.emplace_back(read_kernel_directives(kernel, out)), arch, names, out);
    if (!variant_covers(arch.variant, kernel.arch.variant)) arch.variant = kernel.arch.variant;
  }
  const ModuleRecord module = with_defaults(read_program_directives(program.directives, out), arch);
  check_blocks(module.data, out);
  if (out.has_errors()) return {};

  const std::string skeleton = Skeleton(arch, program, sources, module).write();
  const Cubin cubin(skeleton);
  const CubinIndex& index = cubin.index();
  CubinWriter writer(index);
  for (const DataBlock& block : module.data) {
    check_symbols(index, block.pointers, block.range, Goal::assemble, out);
    if (!out.has_errors()) writer.store_pointers(index.elf.find_section(".nv." + block.name), block.pointers);
  }
  for (size_t at = 0; at < sources.size(); ++at) {
    replace_kernel(index, at, program.kernels[at], std::move(sources[at]), Goal::assemble, writer, out);
  }
  return out.has_errors() ? std::string() : writer.finish();
}

}  // namespace warpsmith
