// What an instruction takes in an operand, and what the fields of a descriptor hold there.
#include <fmt/format.h>

#include "core/analysis/definitions.hpp"
#include "core/codec/catalog.hpp"
#include "core/values/formula.hpp"
#include "server/ide/hover_text.hpp"
#include "server/ide/markdown.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t most_readers = 8;

// A line that does not encode yet gets the meaning of its likeliest form.
const OperandReference* reference_of(Arch arch, const Instruction& instruction, size_t operand) {
  const Form* form = instruction.form;
  if (form == nullptr) {
    const std::vector<const Form*> forms =
        forms_with_operands(forms_with_modifiers(arch, instruction), instruction);
    if (forms.empty()) return nullptr;
    form = forms[0];
  }
  return operand_reference(arch, opcode_of(instruction), operand_patterns(*form), operand);
}

// Which of its operand's registers an access starts at. An MMA with A in registers skips two.
int first_word(const Instruction& instruction, const Access& access) {
  return access.first.number - instruction.operands[access.operand].terms[access.term].reg.number;
}

std::optional<uint32_t> number_in(const Cursor& cursor, Location location, bool after) {
  if (cursor.view.built().partial) return {};
  const std::optional<Formula> formula = formula_of(cursor.analysis(), cursor.indexes[0], location, after);
  return formula ? formula->number : std::nullopt;
}

// A list item for each field in that word of the operand.
std::string fields_text(const OperandReference& reference, int word, const std::string& holder,
                        std::optional<uint32_t> number) {
  std::string text;
  for (const BitField& field : reference.fields) {
    if (field.word != word) continue;
    const std::string bits = field.bits_text();
    const std::string help = field.help_text();
    text += fmt::format("\n- {}{}{}: {}{}.{}{}", holder, bits.empty() ? "" : " ", bits, as_prose(field.name),
                        number ? " = **" + as_prose(field.value_text(*number)) + "**" : "",
                        help.empty() ? "" : " ", as_prose(help));
  }
  return text;
}

std::string holder_text(const Kernel& kernel, const Access& access, int index) {
  const Location location = location_of(kernel, access) + index;
  const auto variable = static_cast<size_t>(access.variable) + index;
  const bool named = access.variable >= 0 && variable < kernel.variables.size() &&
                     kernel.variables[variable].number == access.first.number + index;
  return as_code(named ? std::string(kernel.variables[variable].name.view())
                       : location_name(kernel, location));
}

}  // namespace

std::string meaning_text(const Cursor& cursor) {
  const Instruction& instruction = cursor.instruction();
  const OperandReference* reference = reference_of(cursor.kernel().arch, instruction, cursor.operand);
  if (reference == nullptr) return {};
  std::string fields;
  for (const Access& access : cursor.analysis().accesses()[cursor.indexes[0]]) {
    if (access.operand != cursor.operand || reference->fields.empty()) continue;
    // With an offset, the register alone is not the operand's value.
    const bool alone = instruction.operands[access.operand].terms.size() == 1;
    for (int i = 0; i < access.count; ++i) {
      const Location location = location_of(cursor.kernel(), access) + i;
      fields += fields_text(*reference, first_word(instruction, access) + i,
                            holder_text(cursor.kernel(), access, i),
                            alone ? number_in(cursor, location, access.write) : std::nullopt);
    }
  }
  if (instruction.form == nullptr && !reference->fields.empty()) {
    for (int word = 0; word <= reference->fields.back().word; ++word)
      fields += fields_text(*reference, word, fmt::format("register {}", word), std::nullopt);
  }
  return fmt::format("**{}**: {}{}{}", as_prose(reference->name), as_prose(reference->description),
                     fields.empty() ? "" : "\n", fields);
}

std::string later_meaning_text(const Cursor& cursor, const Access& access) {
  const Kernel& kernel = cursor.kernel();
  const Location location = location_of(kernel, access);
  std::vector<uint32_t> readers = cursor.analysis().definitions().readers(cursor.indexes[0], location);
  readers.resize(std::min(readers.size(), most_readers));
  for (const uint32_t reader : readers) {
    const Instruction& instruction = kernel.instructions[reader];
    for (const Access& read : cursor.analysis().accesses()[reader]) {
      const Location inside = location - location_of(kernel, read);
      if (read.write || read.operand < 0 || inside >= read.count) continue;
      const OperandReference* reference = reference_of(kernel.arch, instruction, read.operand);
      if (reference == nullptr || reference->fields.empty()) continue;
      return fmt::format("\n\nFor {} it is in the **{}**:\n{}", cite(cursor, {reader}),
                         as_prose(reference->name),
                         fields_text(*reference, first_word(instruction, read) + static_cast<int>(inside),
                                     holder_text(kernel, access, 0), number_in(cursor, location, true)));
    }
  }
  return {};
}

}  // namespace warpsmith::ide
