#include "core/cubin/lift.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/container/bytes.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/cubin/data_directives.hpp"
#include "core/cubin/decode_cache.hpp"
#include "core/cubin/kernel_directives.hpp"
#include "core/cubin/label_namer.hpp"
#include "core/cubin/marks.hpp"
#include "core/cubin/recorded_registers.hpp"
#include "core/cubin/resources.hpp"
#include "core/isa/form.hpp"
#include "core/machine/timing.hpp"
#include "core/program/fetch_ahead.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

// Where ptxas puts a kernel's jump tables and function addresses.
constexpr std::string_view table_bank = "constant2";

using Use = LabelNamer::Use;

class Lifter {
 public:
  Lifter(const CubinIndex& index, size_t at, Lift depth)
      : index_(index),
        at_(at),
        info_(index.kernels[at]),
        full_(depth == Lift::source),
        with_lines_(depth == Lift::cost),
        record_(read_record(index, at, full_ || with_lines_)) {
    kernel_.name = info_.name;
    kernel_.arch = index.arch;
    kernel_.reuse_written = true;
    kernel_.parameters = info_.parameters;
    if (info_.parameters.empty() &&
        (!info_.entry || find_attribute(record_.attributes, cbank_param_size) != nullptr)) {
      kernel_.parameters.reset();
    }
  }

  Kernel lift(DecodeCache* cache = nullptr, Statements* statements = nullptr, size_t threads = 1) {
    if (!info_.entry) add("function");
    if (info_.parameter_base != parameter_base(kernel_.arch)) add("param_base", {hex(info_.parameter_base)});
    if (cache != nullptr)
      *statements = cache->decode(kernel_, info_.code, threads);
    else
      kernel_.instructions =
          decode_code(kernel_.arch, info_.code, full_ ? HiddenBits::kept : HiddenBits::dropped);
    if (full_) {
      kernel_.shared_bytes = record_.shared_bytes;
    } else {
      kernel_.registers = info_.registers;
      // Before linking, the sizes of shared variables have yet to be added up.
      if (!relocatable()) kernel_.shared_bytes = info_.shared_bytes;
      describe_resources(record_, usual_bank_bytes(), kernel_);
    }
    pin(mark_return_addresses(kernel_.arch, kernel_.instructions));
    want_operand_labels();
    want_record_labels();
    labels_.name_all();
    name_operands();
    annotate_branches();
    if (full_) describe();
    if (with_lines_) annotate_causes();
    trim_padding();
    if (full_ && !record_.obstacle.empty())
      add("pinned", {std::to_string(kernel_.instructions.size()), record_.obstacle});
    return std::move(kernel_);
  }

 private:
  bool relocatable() const { return index_.elf.header.type != ET_EXEC; }
  bool is_address(int64_t offset) const { return is_code_address(kernel_.arch, offset, info_.code.size()); }
  size_t index_of(uint32_t offset) const { return instruction_index(kernel_.arch, offset); }
  uint32_t usual_bank_bytes() const {
    return info_.parameter_base + attribute_word(record_.attributes, cbank_param_size);
  }
  void add(std::string_view name, std::vector<std::string> arguments = {}) {
    kernel_.directives.push_back(make_directive(name, std::move(arguments)));
  }
  void annotate(uint32_t offset, std::string_view name, std::vector<std::string> arguments = {}) {
    if (index_of(offset) >= kernel_.instructions.size()) malformed("a relocation lies outside the code");
    kernel_.instructions[index_of(offset)].annotations.push_back(make_directive(name, std::move(arguments)));
  }
  void pin(std::string reason) {
    if (record_.obstacle.empty()) record_.obstacle = std::move(reason);
  }

  static Use use_in(const Instruction& instruction) {
    if (instruction.mnemonic == "MOV" || instruction.mnemonic == "LEPC") return Use::value;
    return adds_register_to_base(instruction) ? Use::base : Use::branch;
  }

  // nvdisasm shows the base of BRX as a distance from the next instruction.
  void label_base(Instruction& branch) const {
    if (!adds_register_to_base(branch) || !branch.operands.back().is(TermKind::integer)) return;
    const int64_t base = *base_address(kernel_.arch, branch);
    if (is_address(base)) branch.operands.back().terms[0] = {.kind = TermKind::label, .value = base};
  }

  void want_operand_labels() {
    static const Symbol move("MOV");
    for (size_t at = 0; at < kernel_.instructions.size(); ++at) {
      Instruction& instruction = kernel_.instructions[at];
      fetch_ahead(kernel_.instructions, at, 2);
      if (instruction.mnemonic.empty())
        pin(fmt::format("the unknown instruction at {:#x} may be a branch", instruction.offset));
      if (instruction.operands.empty()) continue;
      const bool is_indirect = traits(kernel_.arch, instruction).flow != FlowKind::next &&
                               (is_indirect_branch(instruction) || is_indirect_relative_call(instruction));
      if (is_indirect) {
        indirect_.push_back(at);
        label_base(instruction);
      }
      if (!instruction.form->has_relative && !is_indirect && instruction.mnemonic != move) continue;
      for (Operand& operand : instruction.operands) {
        if (!operand.is(TermKind::label)) continue;
        if (is_address(operand.terms[0].value)) {
          labels_.want(operand.terms[0].value, use_in(instruction));
          labelled_.emplace_back(&instruction, &operand.terms[0]);
        } else {
          pin(fmt::format("the instruction at {:#x} points outside the code", instruction.offset));
        }
      }
    }
  }

  // Whether the relocation's addend is an address in this kernel.
  bool points_inside(const Pointer& pointer) const {
    const uint32_t symbol = *index_.find_symbol(pointer.symbol);
    return pointer.addend.value_or(0) != 0 && index_.kernel_of_symbol(symbol) == static_cast<int>(at_) &&
           index_.symbols[symbol].value == 0 && is_address(*pointer.addend);
  }

  void want_record_labels() {
    for (const InnerSymbol& symbol : record_.symbols) {
      if (!is_address(symbol.offset)) {
        pin(fmt::format("symbol {} lies between instructions", symbol.name));
      } else if (ELF64_ST_TYPE(symbol.info) == STT_FUNC) {
        labels_.want_function(symbol.offset, symbol.name);
        functions_.push_back(symbol.offset);
      } else if (full_) {
        labels_.want(symbol.offset);
      }
    }
    std::ranges::sort(functions_);
    for (const Mark& mark : marks_of(record_.marks, indirect_branch_targets)) {
      for (const uint32_t target : std::span(mark.words).subspan(1)) labels_.want(target);
    }
    if (!full_) return;
    for (const Pointer& pointer : record_.pointers) {
      if (points_inside(pointer)) labels_.want(*pointer.addend, Use::value);
    }
    for (const DataBlock& block : record_.data) {
      for (const Pointer& pointer : block.pointers) {
        if (points_inside(pointer)) {
          labels_.want(*pointer.addend);
        } else if (index_.kernel_of_symbol(*index_.find_symbol(pointer.symbol)) == static_cast<int>(at_)) {
          pin(fmt::format("a relocation in {} points into it", block.name));
        }
      }
    }
  }

  void name_operands() {
    for (const auto& [instruction, term] : labelled_)
      term->name = labels_.name(term->value, use_in(*instruction));
  }

  std::vector<std::string> label_list(std::span<const uint32_t> offsets) const {
    std::vector<std::string> names;
    for (const uint32_t offset : offsets) names.push_back(labels_.text(offset));
    return names;
  }

  void annotate_branches() {
    const auto marks = marks_of(record_.marks, indirect_branch_targets);
    for (const Mark& mark : marks) {
      const bool call = mark.words[0] == indirect_call_flag;
      annotate(mark.offset, call ? "indirect_call" : "targets", label_list(std::span(mark.words).subspan(1)));
    }
    const DataBlock* block = find_block(record_.data, table_bank);
    const std::vector<uint32_t> bank =
        block == nullptr || indirect_.empty() ? std::vector<uint32_t>() : to_words(block->bytes);
    table_words_.resize(bank.size());
    std::optional<std::vector<uint32_t>> callees;
    for (const size_t at : indirect_) {
      const Instruction& branch = kernel_.instructions[at];
      const auto mark = std::ranges::equal_range(marks, branch.offset, {}, &Mark::offset);
      bool followed = false;
      if (!mark.empty() && mark.front().words[0] != indirect_call_flag) {
        followed = !full_ || take_jump_table(at, std::span(mark.front().words).subspan(1), bank, block);
      } else if (branch.mnemonic == "JMX") {
        followed = !mark.empty();
      } else if (!mark.empty() || branch.mnemonic == "CALL") {
        if (!callees) callees = take_function_table(bank);
        followed = !callees->empty();
        if (followed) annotate(branch.offset, "targets", label_list(*callees));
      }
      if (!followed)
        pin(fmt::format("the table of the indirect branch at {:#x} cannot be found", branch.offset));
    }
  }

  bool take_jump_table(size_t branch, std::span<const uint32_t> targets, std::span<const uint32_t> bank,
                       const DataBlock* block) {
    if (const auto word = find_jump_table(kernel_.instructions, branch, targets, bank, table_words_)) {
      std::fill_n(table_words_.begin() + *word, targets.size(), true);
      return true;
    }
    // Or the linker fills the table in.
    return block != nullptr && std::ranges::all_of(targets, [&](uint32_t target) {
             return std::ranges::any_of(block->pointers,
                                        [&](const Pointer& pointer) { return pointer.addend == target; });
           });
  }

  // A pointer to a function is the offset of a 64-bit entry, in a table that starts the bank with a 1.
  std::vector<uint32_t> take_function_table(std::span<const uint32_t> bank) {
    std::vector<uint32_t> callees;
    for (size_t word = 2; word < bank.size(); word += 2) {
      if (!std::ranges::binary_search(functions_, bank[word]) ||
          (word + 1 < bank.size() && bank[word + 1] != 0))
        continue;
      table_words_[word] = true;
      callees.push_back(bank[word]);
    }
    return callees;
  }

  void describe() {
    if (relocatable() && (!info_.entry || !record_.pointers.empty() || info_.stack_bytes != 0))
      add("relocatable");
    const CodeFacts facts = code_facts(kernel_);
    describe_kernel(index_, at_, record_, facts, kernel_);
    for (const InnerSymbol& symbol : record_.symbols) {
      if (!is_address(symbol.offset)) continue;
      std::vector<std::string> arguments = {labels_.text(symbol.offset), symbol.name};
      if (symbol.info != STT_FUNC || symbol.frame != 0) arguments.push_back(hex(symbol.info));
      if (symbol.frame != 0) arguments.push_back(std::to_string(symbol.frame));
      add("symbol", std::move(arguments));
    }
    describe_data();
    annotate_lists(facts);
    for (const RegisterTie& tie : find_ties(kernel_.arch, kernel_.instructions, record_.marks))
      kernel_.instructions[tie.instruction].annotations.push_back(tie.annotation());
    for (const Pointer& pointer : record_.pointers) {
      auto arguments =
          pointer_arguments(pointer, points_inside(pointer) ? labels_.text(*pointer.addend, Use::value) : "");
      const int64_t byte =
          int64_t{pointer.offset} - instruction_offset(kernel_.arch, index_of(pointer.offset));
      if (byte != 0) arguments.insert(arguments.end(), {"at", std::to_string(byte)});
      annotate(pointer.offset, "reloc", std::move(arguments));
    }
    annotate_debug();
  }

  void describe_data() {
    for (const DataBlock& block : record_.data) {
      if (block.name == "constant0" && block.same_content({.size = usual_bank_bytes()})) continue;
      const auto word = [&](size_t at) {
        const bool is_label = block.name == table_bank && at < table_words_.size() && table_words_[at];
        return is_label ? labels_.text(to_words(std::string_view(block.bytes).substr(4 * at, 4))[0]) : "";
      };
      const auto addend = [&](const Pointer& pointer) {
        return points_inside(pointer) ? labels_.text(*pointer.addend) : "";
      };
      describe_block(block, {word, addend}, kernel_.directives);
    }
  }

  void annotate_lists(const CodeFacts& facts) {
    for (const AttributeKind& list : attribute_kinds()) {
      if (list.role != AttributeRole::offsets) continue;
      const auto marks = marks_of(record_.marks, list.id);
      if (list.id == indirect_branch_targets || std::ranges::equal(marks, marks_of(facts.marks, list.id)))
        continue;
      for (const Mark& mark : marks) {
        std::vector<std::string> arguments;
        arguments.reserve(mark.words.size());
        for (const uint32_t word : mark.words) arguments.push_back(hex(word));
        annotate(mark.offset, list.annotation, std::move(arguments));
      }
    }
  }

  void annotate_debug() {
    for (const auto& [number, offset] : record_.anchors) {
      if (index_of(offset) >= kernel_.instructions.size()) continue;
      auto& annotations = kernel_.instructions[index_of(offset)].annotations;
      if (annotations.empty() || annotations.back().name != "anchor") annotate(offset, "anchor");
      annotations.back().arguments.push_back(std::to_string(number));
    }
    annotate_source_lines();
    for (const LineRow& row : record_.lines[1])
      annotate(row.offset, "ptx_line", {std::to_string(row.positions[0].line)});
  }

  void annotate_causes() {
    for (const Mark& mark : marks_of(record_.marks, instruction_annotations)) annotate(mark.offset, "spill");
    annotate_source_lines();
  }

  void annotate_source_lines() {
    for (const LineRow& row : record_.lines[0]) {
      annotate(row.offset, "loc", {row.positions[0].file, std::to_string(row.positions[0].line)});
      for (const SourcePosition& call : std::span(row.positions).subspan(1)) {
        annotate(row.offset, "inlined_at", {call.file, std::to_string(call.line), hex(call.callee)});
      }
    }
  }

  void trim_padding() {
    std::vector<Instruction>& instructions = kernel_.instructions;
    const auto closing = closing_branch(kernel_.arch, instructions);
    const size_t usual = closing ? padded_count(kernel_.arch, *closing) : 0;
    if (instructions.size() == usual) {
      const size_t labelled = kernel_.labels.empty() ? 0 : kernel_.labels.back().index + 1;
      while (instructions.size() > labelled && instructions.back().annotations.empty() &&
             final_word(instructions.back()) == padding_word(kernel_.arch)) {
        instructions.pop_back();
      }
    } else if (full_ && code_bytes(kernel_, true).size() != info_.code.size()) {
      add("padding", {"none"});
    }
  }

  const CubinIndex& index_;
  size_t at_;
  const KernelInfo& info_;
  bool full_;
  bool with_lines_;
  KernelRecord record_;
  Kernel kernel_;
  LabelNamer labels_{kernel_};
  std::vector<std::pair<const Instruction*, Term*>> labelled_;
  std::vector<size_t> indirect_;     // the instructions that branch to a register's value
  std::vector<uint32_t> functions_;  // offsets, sorted
  std::vector<bool> table_words_;    // the words of the bank that are code addresses
};

}  // namespace

bool uses_shared_data(const Kernel& kernel) {
  return std::ranges::any_of(kernel.instructions, [](const Instruction& instruction) {
    return reads_shared_bank(instruction) || instruction.annotation("reloc") != nullptr;
  });
}

bool reads_shared_bank(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    return operand.space == "c" && operand.terms[0].value > 2;
  });
}

Kernel lift_kernel(const Cubin& cubin, size_t kernel, Lift depth) {
  return Lifter(cubin.index(), kernel, depth).lift();
}

Kernel lift_cached(const Cubin& cubin, size_t kernel, DecodeCache& cache, Statements& statements,
                   size_t threads) {
  return Lifter(cubin.index(), kernel, Lift::source).lift(&cache, &statements, threads);
}

std::vector<Directive> lift_directives(const Cubin& cubin, const Kernel* only) {
  // What the device linker needs is more than a source can say.
  if (cubin.index().elf.header.type != ET_EXEC) return {};
  ModuleRecord module = read_module(cubin.index());
  if (only != nullptr && !uses_shared_data(*only)) {
    std::erase_if(module.data, [](const DataBlock& block) { return !block.name.starts_with("shared"); });
    std::erase_if(module.externs, [&](const NamedSymbol& symbol) {
      return std::ranges::none_of(only->directives, [&](const Directive& own) {
        return std::ranges::count(own.arguments, symbol.name) != 0;
      });
    });
  }
  return describe_module(module, cubin.arch());
}

Program lift_program(const Cubin& cubin, Lift depth) {
  Program program;
  if (depth == Lift::source) program.directives = lift_directives(cubin);
  for (size_t kernel = 0; kernel < cubin.kernels().size(); ++kernel)
    program.kernels.push_back(lift_kernel(cubin, kernel, depth));
  return program;
}

std::string source_file_path(const Cubin& cubin, size_t kernel, std::string_view name) {
  for (const LineSpan& span : cubin.index().debug(kernel).lines[0]) {
    const LineUnit& unit = *span.sequence.unit;
    const auto found = std::ranges::find(unit.names, name);
    if (found != unit.names.end()) return unit.paths[found - unit.names.begin()];
  }
  return {};
}

}  // namespace warpsmith
