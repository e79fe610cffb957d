#include "core/codec/aliases.hpp"
#include "core/codec/codec.hpp"
#include "core/codec/floats.hpp"
#include "core/codec/recent_words.hpp"
#include "core/codec/sites.hpp"
#include "core/isa/instruction_set.hpp"

namespace warpsmith {
namespace {

Register register_numbered(RegisterFile file, uint64_t number, uint8_t constant) {
  return {file, number == constant ? Register::constant : static_cast<uint8_t>(number)};
}

void decode_term(Term& term, const TermForm& form, Word word, int64_t base) {
  term.bracket = form.bracket;
  const uint64_t value = form.field ? form.field->read(word) : 0;
  switch (form.type) {
    case ValueType::reg:
      term.reg = register_numbered(form.file, value, form.constant);
      break;
    case ValueType::integer:
      term.kind = TermKind::integer;
      term.value = static_cast<int64_t>(value);
      break;
    case ValueType::relative:
      term.kind = TermKind::label;
      term.value = static_cast<int64_t>(value + base);
      break;
    case ValueType::name:
      term.kind = TermKind::name;
      break;
    default:
      term.kind = TermKind::real;
      term.value = std::bit_cast<int64_t>(float_value(form.type, value));
  }
}

Instruction raw_instruction(Word word, uint32_t offset) {
  Instruction instruction;
  instruction.control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
  instruction.offset = offset;
  instruction.word = word;
  return instruction;
}

}  // namespace

Instruction decode_as(Arch arch, const Form& form, Word word, uint32_t offset) {
  Instruction instruction = raw_instruction(word, offset);
  instruction.form = &form;
  instruction.mnemonic = form.mnemonic;
  if (form.guard_file) {
    const uint64_t guard = low_half(word) >> form.guard_bit;
    instruction.guard = {register_numbered(*form.guard_file, guard & 7, 7), (guard & 8) != 0};
  }
  instruction.operands.resize(form.operands.size());
  for (size_t i = 0; i < form.operands.size(); ++i) {
    Operand& operand = instruction.operands[i];
    operand.space = form.operands[i].space;
    operand.style = form.operands[i].style;
    for (const TermForm& term : form.operands[i].terms) {
      decode_term(operand.terms.push_back({}), term, word, relative_base(arch, offset));
    }
  }
  for (const Choice& choice : form.choices) {
    for (const Symbol token : *choice.read(word)) {
      if (choice.site.part == Site::Part::modifiers) {
        instruction.modifiers.push_back(token);
      } else {
        set_token(instruction, choice.site, token);
      }
    }
  }
  return instruction;
}

Instruction decode(Arch arch, Word word, uint32_t offset) {
  thread_local RecentWords<const Form*> recent;
  const Form* form = recent.get(arch, word, [&] { return InstructionSet::of(arch).find(word); });
  // On instructions without reuse flags, those bits say other things, which are legal with some stalls only.
  const Word readable = form != nullptr ? word : word & ~bit_span(reuse_shift, 4);
  if (readable != word) form = InstructionSet::of(arch).find(readable);
  if (form == nullptr) return raw_instruction(word, offset);
  Instruction instruction = decode_as(arch, *form, readable, offset);
  instruction.word = word;
  if (arch.wide()) add_alias(instruction);
  return instruction;
}

std::vector<Instruction> decode_code(Arch arch, std::string_view code) {
  const std::vector<Word> words = unpack_words(arch, code);
  std::vector<Instruction> instructions;
  instructions.reserve(words.size());
  for (size_t i = 0; i < words.size(); ++i)
    instructions.push_back(decode(arch, words[i], instruction_offset(arch, i)));
  return instructions;
}

}  // namespace warpsmith
