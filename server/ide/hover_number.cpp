#include <fmt/format.h>

#include <cmath>

#include "core/codec/floats.hpp"
#include "server/ide/hover_text.hpp"

namespace warpsmith::ide {
namespace {

// Null unless the instruction holds the operand in a floating-point field.
const TermForm* float_form(const Instruction& instruction, size_t operand) {
  if (instruction.form == nullptr || operand >= instruction.form->operands.size()) return nullptr;
  const TermForm& form = instruction.form->operands[operand].terms[0];
  return is_float(form.type) && form.field ? &form : nullptr;
}

struct StoredFloat {
  std::string_view type;
  int width = 0;
  uint64_t bits = 0;
  double value = 0;
};

StoredFloat stored_float(const TermForm& form, Word word) {
  const uint64_t bits = form.field->read(word);
  const double value = float_value(form.type, bits);
  if (form.type == ValueType::f16) return {"FP16", 16, bits, value};
  if (form.type == ValueType::f64) return {"FP64", 64, bits, value};
  // The tables hold a BF16 as the upper half of an FP32.
  if (form.field->value_mask() == 0xffff0000) return {"BF16", 16, bits >> 16, value};
  return {"FP32", 32, bits, value};
}

// With no more digits than its type holds.
std::string shortest(const StoredFloat& number) {
  return number.width == 64 ? fmt::format("{}", number.value)
                            : fmt::format("{}", static_cast<float>(number.value));
}

std::string float_text(const Instruction& instruction, size_t operand, const TermForm& form) {
  const StoredFloat own = stored_float(form, instruction.word);
  std::string text =
      fmt::format("**{}**\n\n- as {}: {:#0{}x}", shortest(own), own.type, own.bits, own.width / 4 + 2);
  // Compilers load any 32-bit constant as such a pair.
  const size_t first = operand > 0 && float_form(instruction, operand - 1) != nullptr ? operand - 1 : operand;
  const TermForm* const second = float_form(instruction, first + 1);
  if (own.width != 16 || second == nullptr) return text;
  const auto pair =
      static_cast<uint32_t>(stored_float(*float_form(instruction, first), instruction.word).bits << 16 |
                            stored_float(*second, instruction.word).bits);
  return text + fmt::format("\n- the {} half of {:#010x}", first == operand ? "upper" : "lower", pair);
}

std::string integer_text(const Term& term) {
  const int64_t value = term.value;
  std::string text = fmt::format("**{0}** = {0:#x}", value);
  if (value < INT32_MIN || value > UINT32_MAX) return text;
  const auto bits = static_cast<uint32_t>(value);
  text += '\n';
  if (value < 0) text += fmt::format("\n- as 32 bits: {0:#x} = {0}", bits);
  if (value > INT32_MAX) text += fmt::format("\n- as a signed integer: {}", static_cast<int32_t>(bits));
  // Nobody means a float by a decimal number, an offset or a small count.
  const auto real = std::bit_cast<float>(bits);
  if (term.kind != TermKind::integer || term.bracket != 0 || !(std::isnormal(real) || std::isinf(real)))
    return text;
  text += fmt::format("\n- as the bits of an FP32: {}", real);
  const auto half = [](uint32_t part) { return static_cast<float>(float_value(ValueType::f16, part)); };
  if (bits >> 16 == (bits & 0xffff))
    text += fmt::format("\n- as the bits of two FP16: {} each", half(bits >> 16));
  return text;
}

}  // namespace

std::string number_text(const Instruction& instruction, size_t operand, const Term& term) {
  if (const TermForm* form = term.bracket == 0 ? float_form(instruction, operand) : nullptr)
    return float_text(instruction, operand, *form);
  if (term.kind == TermKind::real) return fmt::format("**{}**", term.real());
  return term.is_number() ? integer_text(term) : "";
}

}  // namespace warpsmith::ide
