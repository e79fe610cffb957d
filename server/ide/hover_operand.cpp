#include <fmt/format.h>

#include <set>

#include "core/analysis/banks.hpp"
#include "core/analysis/definitions.hpp"
#include "core/base/strings.hpp"
#include "core/isa/reference.hpp"
#include "core/machine/chip.hpp"
#include "core/program/parameters.hpp"
#include "core/program/print.hpp"
#include "core/values/logic_table.hpp"
#include "server/ide/hover_text.hpp"
#include "server/ide/markdown.hpp"

namespace warpsmith::ide {
namespace {

constexpr std::array file_names{"general register", "uniform register", "predicate", "uniform predicate",
                                "carry flag"};

std::string flow_text(const Cursor& cursor, const Access& access) {
  const Definitions definitions = cursor.analysis().definitions();
  const Location first = location_of(cursor.kernel(), access);
  std::set<uint32_t> others;
  for (Location location = first; location < first + access.count; ++location) {
    const std::vector<uint32_t> found = access.write ? definitions.readers(cursor.indexes[0], location)
                                                     : definitions.writers(cursor.indexes[0], location);
    others.insert(found.begin(), found.end());
  }
  if (!others.empty()) {
    return (access.write ? "\n\nWritten here, and read by " : "\n\nLast written by ") +
           cite(cursor, {others.begin(), others.end()}) + '.';
  }
  if (cursor.view.built().partial) return {};
  return access.write ? "\n\nWritten here, and never read." : "\n\nNothing has written it.";
}

std::string register_text(const Cursor& cursor, Register reg) {
  const std::string_view kind = file_names[static_cast<size_t>(reg.file)];
  if (reg.is_constant()) {
    const bool is_predicate =
        reg.file == RegisterFile::predicate || reg.file == RegisterFile::uniform_predicate;
    return fmt::format("**{}**: the {} that is always {}. What is written to it is dropped.", reg.name(),
                       kind, is_predicate ? "true" : "zero");
  }
  const std::vector<Access> touched = cursor.register_accesses();
  const Arch arch = cursor.kernel().arch;
  std::string text = fmt::format("**{}**: {} {}", reg.name(), kind, reg.number);
  if (reg.file == RegisterFile::general)
    text += fmt::format(", in bank {} of {}", bank_of(arch, reg.number), chip(arch).bank_count);
  if (touched.empty()) return text + '.';
  if (touched[0].count > 1) {
    text += fmt::format("; here it stands for {} to {}{}", reg.name(), register_prefix(reg.file),
                        reg.number + touched[0].count - 1);
  }
  text += '.';
  if (cursor.operand >= 0 &&
      ((cursor.analysis().banks()[cursor.indexes[0]].cached_operands >> cursor.operand) & 1) != 0) {
    text += " It comes from the reuse cache, and reads no bank.";
  }
  for (const Access& access : touched) {
    text += value_text(cursor, access) + flow_text(cursor, access);
    if (access.write) text += later_meaning_text(cursor, access);
  }
  return text;
}

// A listing does not record where its parameters start. Before sm_90, ptxas moves them up if they take
// over 4 KB, and nothing else lies that high in the bank.
uint32_t likely_parameter_base(const Kernel& kernel) {
  const auto moved_base = static_cast<uint32_t>(chip(kernel.arch).large_parameters_constant);
  const uint32_t base = parameter_base(kernel);
  if (kernel.parameters || moved_base == 0 || base != parameter_base(kernel.arch)) return base;
  for (const Instruction& instruction : kernel.instructions) {
    for (const Operand& operand : instruction.operands) {
      if (operand.space != "c" || !operand.terms[0].is_number() || operand.terms[0].value != 0) continue;
      const Term& offset = operand.terms.back();
      if (offset.is_number() && (operand.terms.size() == 2 || offset.value > 0) &&
          static_cast<uint16_t>(offset.value) >= moved_base)
        return moved_base;
    }
  }
  return base;
}

std::string constant_text(const Kernel& kernel, const Operand& operand) {
  const std::string title = as_code(to_string(operand)) + ": ";
  if (!operand.terms[0].is_number()) return title + "constant memory.";
  const int64_t bank = operand.terms[0].value;
  // The value of RZ's term is 0.
  if (operand.terms.size() != 2 || !operand.terms[1].reg.is_constant()) {
    return fmt::format("{}constant bank {}, at an offset in a register.", title, bank);
  }
  // Offsets from 0x8000 on are printed as negative.
  const uint32_t offset = static_cast<uint16_t>(operand.terms[1].value);
  if (bank != 0) return fmt::format("{}byte {} of constant bank {}.", title, offset, bank);
  const uint32_t base = likely_parameter_base(kernel);
  const std::string name = constant_name(kernel, offset);
  if (offset < base) {
    for (const DriverConstant& constant : driver_constants(kernel.arch)) {
      if (offset < constant.offset || offset >= constant.offset + constant.bytes) continue;
      return fmt::format("{}{}{}, which the driver sets for each launch.{}{}", title,
                         offset == constant.offset ? "" : "part of ", constant.name,
                         constant.use.empty() ? "" : " ", as_prose(constant.use));
    }
    return title + (name.empty() ? "a value that the driver sets for each launch."
                                 : as_code(name) + ", which the driver sets for each launch.");
  }
  if (!kernel.parameters)
    return fmt::format("{}the kernel parameter at byte {} of the parameters.", title, offset - base);
  for (const Parameter& parameter : *kernel.parameters) {
    if (offset - base < parameter.offset || offset - base >= parameter.offset + parameter.size) continue;
    return fmt::format("{}{}, at byte {} of parameter {}, which has {} bytes.", title,
                       as_code(name.empty() ? parameter.name : name), offset - base - parameter.offset,
                       &parameter - kernel.parameters->data(), parameter.size);
  }
  return fmt::format("{}byte {} of the parameters, where the kernel declares none.", title, offset - base);
}

// The table of LOP3 is its last number, after its three inputs. PLOP3 has two results, and a table for each.
std::string table_text(const Instruction& instruction, size_t index) {
  const std::vector<Operand>& operands = instruction.operands;
  const auto is_number = [](const Operand& operand) {
    return !operand.is_address() && operand.terms[0].is_number();
  };
  if (!instruction.mnemonic.view().ends_with("LOP3") || !instruction.has_modifier("LUT") || index < 4)
    return {};
  const bool on_predicates = instruction.mnemonic.view().ends_with("PLOP3");
  if (!on_predicates && std::any_of(operands.begin() + index + 1, operands.end(), is_number)) return {};
  const size_t first = on_predicates ? 2 : index - 3;
  std::array<std::string, 3> inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Operand input = operands[first + i];
    input.reuse = false;
    print_operand(inputs[i], input, {.register_names = true});
  }
  const auto table = static_cast<uint8_t>(operands[index].terms[0].value);
  return fmt::format("**Truth table** {:#04x}: {}\n\nHere: {}", table,
                     as_code(logic_formula(table, {"a", "b", "c"})), as_code(logic_formula(table, inputs)));
}

// Of the word under the cursor by itself.
std::string term_text(const Cursor& cursor) {
  const Instruction& instruction = cursor.instruction();
  const Operand& operand = instruction.operands[cursor.operand];
  const Term* term = cursor.term;
  if (term != nullptr && term->kind == TermKind::name) {
    const std::string name = to_upper(term->name.view());
    const bool converges =
        name.size() > 1 && name[0] == 'B' && name.find_first_not_of("0123456789", 1) == std::string::npos;
    const std::string_view meaning =
        converges ? "A convergence barrier, where BSYNC brings back together the threads that BSSY named."
                  : special_register_reference(name);
    return meaning.empty() ? "" : as_code(term->name.view()) + ": " + as_prose(meaning);
  }
  if (cursor.on(TokenKind::suffix)) {
    const std::string_view meaning = modifier_reference(instruction.mnemonic.view(), to_upper(cursor.word()));
    return meaning.empty() ? "" : as_code(fmt::format(".{}", cursor.word())) + ": " + as_prose(meaning);
  }
  if (term != nullptr && term->kind == TermKind::reg) return register_text(cursor, term->reg);
  if (operand.space == "c") return constant_text(cursor.kernel(), operand);
  if (term == nullptr) return {};
  std::string text = term->is_number() ? table_text(instruction, cursor.operand) : "";
  if (!text.empty()) return text;
  text = number_text(instruction, cursor.operand, *term);
  // A descriptor's word is often moved into its register as one number.
  const std::span<const Access> touched = cursor.analysis().accesses()[cursor.indexes[0]];
  if (!text.empty() && touched.size() == 1 && touched[0].write)
    text += later_meaning_text(cursor, touched[0]);
  return text;
}

}  // namespace

std::vector<DriverConstant> driver_constants(Arch arch) {
  const Chip& own = chip(arch);
  std::vector<DriverConstant> all;
  if (const std::optional<uint32_t> offset = descriptor_offset(arch)) {
    all.push_back({*offset, 8, "the default memory descriptor",
                   "Load its 8 bytes into a uniform register pair, and name that in desc[URn] of each global "
                   "access."});
  }
  const auto add = [&](int offset, std::string_view name, std::string_view use = {}) {
    all.push_back({static_cast<uint32_t>(offset), 4, name, use});
  };
  add(own.stack_top_constant, "the top of the stack", "Compiled code starts by loading it into R1.");
  add(own.local_start_constant, "the lower word of local memory's generic address");
  add(own.local_window_constant, "the upper word of local memory's generic address");
  if (own.shared_window_constant == 0) return all;
  add(own.shared_start_constant, "the lower word of shared memory's generic address");
  add(own.shared_window_constant, "the upper word of shared memory's generic address");
  return all;
}

std::string operand_text(const Cursor& cursor) {
  const Instruction& instruction = cursor.instruction();
  if (cursor.operand == Access::guard) {
    return fmt::format("Only threads in which it is {} run this instruction.\n\n{}",
                       instruction.guard.negated ? "false" : "true",
                       register_text(cursor, instruction.guard.reg));
  }
  if (cursor.operand < 0) return {};
  std::string text = term_text(cursor);
  if (cursor.on(TokenKind::suffix) && !text.empty()) return text;
  const std::string meaning = meaning_text(cursor);
  return text + (text.empty() || meaning.empty() ? "" : "\n\n") + meaning;
}

}  // namespace warpsmith::ide
