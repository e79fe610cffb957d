#include "core/program/print.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <utility>

#include "core/base/hex_digits.hpp"
#include "core/isa/form.hpp"
#include "core/program/text_buffer.hpp"

namespace warpsmith {
namespace {

struct RegisterText {
  std::array<char, 4> letters{};
  uint8_t size = 0;
};

// R0 to R254, and RZ.
constexpr std::array<RegisterText, Register::constant + 1> general_texts = [] {
  std::array<RegisterText, Register::constant + 1> texts{};
  for (int number = 0; number < Register::constant; ++number) {
    RegisterText& text = texts[number];
    text.letters[text.size++] = 'R';
    for (const int unit : {100, 10, 1}) {
      if (number >= unit || unit == 1)
        text.letters[text.size++] = static_cast<char>('0' + number / unit % 10);
    }
  }
  texts.back() = {{'R', 'Z'}, 2};
  return texts;
}();

void print_general(TextBuffer& out, uint8_t number) {
  out.add_start<4>(general_texts[number].letters.data(), general_texts[number].size);
}

void print_decimal(TextBuffer& out, uint64_t value) {
  if (value < 10) return out += static_cast<char>('0' + value);
  std::array<char, 20> digits;
  out += {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

void print_hex(TextBuffer& out, uint64_t value) {
  out += "0x";
  const size_t count = (std::bit_width(value | 1) + 3) / 4;
  put_hex_digits(std::span(out.room(count), count), value);
}

void print_integer(TextBuffer& out, int64_t value, bool decimal) {
  if (value < 0) out += '-';
  const uint64_t magnitude = value < 0 ? -static_cast<uint64_t>(value) : value;
  decimal ? print_decimal(out, magnitude) : print_hex(out, magnitude);
}

// nvdisasm puts a blank after each special value.
[[gnu::noinline]] void print_real(TextBuffer& out, double value) {
  if (!std::isfinite(value)) {
    out += std::signbit(value) ? '-' : '+';
    out += std::isinf(value) ? "INF " : is_signalling(value) ? "SNAN " : "QNAN ";
  } else if (value == 0) {
    out += std::signbit(value) ? "-0.0 " : "0";
  } else {
    std::array<char, 40> digits;
    const auto format = std::abs(value) >= 1e9 ? std::chars_format::scientific : std::chars_format::general;
    out += {digits.data(), std::to_chars(digits.begin(), digits.end(), value, format, 20).ptr};
  }
}

void print_register(TextBuffer& out, Register reg) {
  if (reg.file == RegisterFile::general) return print_general(out, reg.number);
  for (const char letter : register_prefix(reg.file)) out += letter;
  if (reg.file == RegisterFile::carry) return;
  if (reg.is_constant()) return out += constant_letter(reg.file);
  print_decimal(out, reg.number);
}

void print_suffix(TextBuffer& out, Symbol suffix) {
  if (suffix.empty()) return;
  out += '.';
  out += suffix;
}

void print_term(TextBuffer& out, const Term& term, const PrintOptions& options) {
  if (term.kind == TermKind::real) {
    print_real(out, term.real());
  } else if (term.kind == TermKind::reg && (!options.register_names || term.name.empty())) {
    print_register(out, term.reg);
  } else if (term.is_number() || (term.kind == TermKind::label && term.name.empty())) {
    print_integer(out, term.value, term.kind == TermKind::decimal);
  } else {
    out += term.name;
  }
  print_suffix(out, term.suffix);
}

bool hides_descriptor(const Operand& operand) { return (operand.style & hidden_descriptor) != 0; }

void print_address(TextBuffer& out, const Operand& operand, const PrintOptions& options) {
  const bool skip_first = hides_descriptor(operand);
  if (!skip_first && !operand.space.empty()) out += operand.space;
  int bracket = 0;
  for (size_t i = skip_first ? 1 : 0; i < operand.terms.size(); ++i) {
    const Term& term = operand.terms[i];
    if (bracket == 0) {
      out += '[';
    } else if (bracket == term.bracket) {
      out += '+';
    } else {
      out += (operand.style & spaced_brackets) != 0 ? "] [" : "][";
    }
    bracket = term.bracket;
    print_term(out, term, options);
  }
  out += ']';
}

void print_opcode(TextBuffer& out, const Instruction& instruction) {
  out += instruction.mnemonic;
  for (const Symbol modifier : instruction.modifiers) print_suffix(out, modifier);
}

// A field of 64 bits has no sign, though the term that holds its value has one.
bool is_large_unsigned(const Instruction& instruction, const Operand& operand) {
  if (!operand.is(TermKind::integer) || operand.terms[0].value >= 0 || instruction.form == nullptr)
    return false;
  const size_t index = &operand - instruction.operands.data();
  if (index >= instruction.form->operands.size()) return false;
  const std::optional<Field>& field = instruction.form->operands[index].terms[0].field;
  return field && field->value_mask() == UINT64_MAX;
}

// Whether the directive's argument would not be read back as one word.
bool needs_quotes(std::string_view argument) {
  static constexpr auto is_plain = [] {
    std::array<bool, 256> plain{};
    for (const char letter : std::string_view("0123456789_.$+-")) plain[letter] = true;
    for (int letter = 0; letter < 26; ++letter) plain['a' + letter] = plain['A' + letter] = true;
    return plain;
  }();
  return argument.empty() || argument[0] == '.' ||
         !std::ranges::all_of(argument, [](unsigned char letter) { return is_plain[letter]; });
}

void print_operand(TextBuffer& out, const Operand& operand, const PrintOptions& options) {
  if (operand.logical_not) out += '!';
  if (operand.negated) out += '-';
  if (operand.inverted) out += '~';
  if (operand.absolute) out += '|';
  if (!operand.is_address()) {
    print_term(out, operand.terms[0], options);
  } else if (!options.name_address || operand.space.empty() || !options.name_address(out.flush(), operand)) {
    print_address(out, operand, options);
  }
  const bool inside = operand.absolute && (operand.style & suffix_inside_bars) != 0;
  const bool reuse_last = (operand.style & reuse_after_suffix) != 0;
  if (inside) print_suffix(out, operand.suffix);
  if (operand.absolute) out += '|';
  if (operand.reuse && !reuse_last) out += ".reuse";
  if (!inside) print_suffix(out, operand.suffix);
  if (operand.reuse && reuse_last) out += ".reuse";
}

// As most operands are.
bool is_bare_general(const Operand& operand) {
  const Term& term = operand.terms[0];
  return operand.is(RegisterFile::general) && term.name.empty() && term.suffix.empty() &&
         operand.suffix.empty() && !operand.logical_not && !operand.negated && !operand.inverted &&
         !operand.absolute && !operand.reuse;
}

[[gnu::flatten]] void print_instruction(TextBuffer& out, const Instruction& instruction,
                                        const PrintOptions& options) {
  if (instruction.mnemonic.empty()) {
    out += ".inst 0x" + to_hex(instruction.word & ~control_mask);
    return;
  }
  if (!instruction.guard.always()) {
    out += instruction.guard.negated ? "@!" : "@";
    if (options.register_names && !instruction.guard_name.empty()) {
      out += instruction.guard_name.view();
    } else {
      print_register(out, instruction.guard.reg);
    }
    out += ' ';
  }
  print_opcode(out, instruction);
  for (const Operand& operand : instruction.operands) {
    if (&operand != instruction.operands.data() && (operand.style & no_comma_before) == 0) out += ',';
    out += ' ';
    if (is_bare_general(operand)) {
      print_general(out, operand.terms[0].reg.number);
    } else if (is_large_unsigned(instruction, operand)) {
      print_hex(out, operand.terms[0].value);
    } else {
      print_operand(out, operand, options);
    }
  }
}

}  // namespace

void print_operand(std::string& out, const Operand& operand, const PrintOptions& options) {
  TextBuffer line(out);
  print_operand(line, operand, options);
  line.flush();
}

void print_instruction(std::string& out, const Instruction& instruction, const PrintOptions& options) {
  TextBuffer line(out);
  print_instruction(line, instruction, options);
  line.flush();
}

void print_statement(std::string& out, const Instruction& instruction, const PrintOptions& options) {
  TextBuffer line(out);
  print_instruction(line, instruction, options);
  line += ';';
  for (const Operand& operand : instruction.operands) {
    if (!hides_descriptor(operand)) continue;
    line += " .desc ";
    print_register(line, operand.terms[0].reg);
  }
  line.flush();
  if (instruction.hidden_bits) out += " .bits 0x" + to_hex(*instruction.hidden_bits);
  if (!instruction.annotations.empty()) print_annotations(out, instruction);
}

void print_annotations(std::string& out, const Instruction& instruction) {
  for (const Directive& annotation : instruction.annotations) {
    out += ' ';
    print_directive(out, annotation);
  }
}

void print_directive(std::string& out, const Directive& directive) {
  TextBuffer line(out);
  print_directive(line, directive);
  line.flush();
}

void print_directive(TextBuffer& out, const Directive& directive) {
  out += '.';
  out += directive.name;
  for (const std::string& argument : directive.arguments) {
    if (&argument != directive.arguments.data()) out += ',';
    out += ' ';
    if (!needs_quotes(argument)) {
      out += argument;
      continue;
    }
    out += '"';
    for (const char letter : argument) {
      if (letter == '"' || letter == '\\' || letter == '\n') out += '\\';
      out += letter == '\n' ? 'n' : letter;
    }
    out += '"';
  }
}

bool is_signalling(double nan) { return (std::bit_cast<uint64_t>(nan) >> 51 & 1) == 0; }

std::string to_string(const Operand& operand) {
  std::string text;
  print_operand(text, operand);
  return text;
}

std::string to_string(const Instruction& instruction, const PrintOptions& options) {
  std::string text;
  print_instruction(text, instruction, options);
  return text;
}

std::string opcode_text(const Instruction& instruction) {
  std::string text = instruction.mnemonic.empty() ? ".inst" : "";
  TextBuffer line(text);
  print_opcode(line, instruction);
  return line.flush();
}

std::string position_text(const Instruction& instruction) {
  if (const std::string_view path = instruction.source.file.view(); !path.empty())
    return fmt::format("line {} of {}", instruction.source.line, path.substr(path.rfind('/') + 1));
  if (instruction.source.line != 0) return fmt::format("line {}", instruction.source.line);
  return fmt::format("offset {:#x}", instruction.offset);
}

}  // namespace warpsmith
