#include "core/program/source_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/cancellation.hpp"
#include "core/base/strings.hpp"
#include "core/program/parameters.hpp"
#include "core/program/print.hpp"
#include "core/program/text_buffer.hpp"

namespace warpsmith {
namespace {

// Where the guard starts, and the mnemonic after a guard such as `@!P0`.
constexpr size_t guard_column = 12;
constexpr size_t mnemonic_column = 17;

void print_line(std::string& out, const Directive& directive) {
  print_directive(out, directive);
  out += '\n';
}

// Macros are found even in comments, so a blank goes into what could start one: `[+`, `[-`, `4x<` and
// `<CODE`.
void print_comment(std::string& out, std::string_view text) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto needs_care = [](unsigned char c) { return c < ' ' || c == '<' || c == '['; };
  out += "// ";
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t plain = std::find_if(text.begin() + at, text.end(), needs_care) - text.begin() - at;
    out += text.substr(at, plain);
    at += plain;
    if (at == text.size()) break;
    const char c = text[at];
    const std::string_view next = text.substr(at + 1, 4);
    const char before = out[out.size() - 2];
    if (c == '<' && (out.back() == 'x' || out.back() == 'X') && before >= '0' && before <= '9') out += ' ';
    out += static_cast<unsigned char>(c) < ' ' && c != '\t' ? ' ' : c;
    if (c == '[' && (next.starts_with('+') || next.starts_with('-'))) out += ' ';
    if (c == '<' && next.size() == 4 && std::ranges::all_of(next, is_upper)) out += ' ';
  }
}

void print_comment_lines(std::string& out, std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    print_comment(out, line);
    out += '\n';
  }
}

void print_comment_after(TextBuffer& out, std::string_view text) {
  if (!text.empty()) print_comment(out.flush() += "  ", text);
}

// What must follow the size, for the parameter to get its offset.
std::string placement(const Kernel& kernel, size_t at, const Parameter& parameter) {
  const auto fits = [&](uint32_t alignment) {
    return next_parameter_offset(kernel, at, alignment) == parameter.offset;
  };
  if (fits(default_alignment(parameter.size))) return {};
  for (uint32_t alignment = 1; alignment <= most_parameter_bytes; alignment *= 2) {
    if (fits(alignment)) return fmt::format(" {}", alignment);
  }
  return fmt::format(" at {}", parameter.offset);
}

void print_parameters(std::string& out, const Kernel& kernel) {
  if (!kernel.parameters) return;
  for (size_t at = 0; const Parameter& parameter : *kernel.parameters)
    out += ".param " + parameter.name + ' ' + std::to_string(parameter.size) +
           placement(kernel, at++, parameter) + '\n';
}

// The control code, and blanks up to the guard or mnemonic.
void print_margin(TextBuffer& out, const Instruction& instruction, bool names) {
  size_t used = 0;
  if (instruction.control_origin == ControlOrigin::written ||
      instruction.control_origin == ControlOrigin::worked_out) {
    const std::array letters = control_letters(instruction.control);
    std::ranges::copy(letters, out.room(used = letters.size()));
  }
  size_t column = mnemonic_column;
  if (const Guard guard = instruction.guard; !guard.always()) {
    const size_t width = names && !instruction.guard_name.empty() ? instruction.guard_name.view().size()
                         : guard.reg.file == RegisterFile::uniform_predicate ? 3
                                                                             : 2;
    column -= std::min(column, width + (guard.negated ? 3 : 2));
  }
  // With no control code before it, a long guard has the margin to itself.
  if (used > 0) column = std::max(column, guard_column - 1);
  static constexpr auto blanks = std::to_array("                 ");
  static_assert(blanks.size() == mnemonic_column + 1);
  out.add_start<mnemonic_column>(blanks.data(), std::max(column, used + 1) - used);
}

}  // namespace

PrintOptions print_options(const Kernel& kernel, const SourceOptions& options) {
  PrintOptions print{.register_names = options.register_names};
  if (options.plain) return print;
  print.name_address = [&kernel](std::string& out, const Operand& operand) {
    static const Symbol constant("c");
    const auto& terms = operand.terms;
    if (operand.space != constant || terms.size() != 2 || !terms[0].is_number() || terms[0].value != 0 ||
        !terms[1].is_number())
      return false;
    const std::string name = constant_name(kernel, static_cast<uint32_t>(terms[1].value));
    out += name;
    return !name.empty();
  };
  return print;
}

void print_source_header(std::string& out, Arch arch, const std::vector<Directive>& directives) {
  out += fmt::format(".arch {}\n.reuse_flags written\n", arch.name());
  if (!directives.empty()) out += '\n';
  TextBuffer lines(out);
  for (const Directive& directive : directives) {
    print_directive(lines, directive);
    lines += '\n';
  }
  lines.flush();
}

void print_kernel(std::string& out, const Kernel& kernel, const SourceOptions& options) {
  out += '\n';
  if (options.kernel_comment) print_comment_lines(out, options.kernel_comment(kernel));
  if (!kernel.name.empty()) print_line(out, {Symbol("kernel"), {kernel.name}});
  print_parameters(out, kernel);
  if (kernel.shared_bytes) out += fmt::format(".shared {}\n", *kernel.shared_bytes);
  if (kernel.registers) out += fmt::format(".registers {}\n", *kernel.registers);
  for (const Directive& directive : kernel.directives) print_line(out, directive);
  out += options.preamble;
  out += '\n';

  const PrintOptions print = print_options(kernel, options);
  auto label = kernel.labels.begin();
  TextBuffer lines(out);
  for (size_t index = 0, count = kernel.instructions.size();; ++index) {
    if (index % 256 == 0) throw_if_cancelled();
    for (; label != kernel.labels.end() && label->index == index; ++label) {
      lines += label->name;
      lines += ":\n";
    }
    if (index == count) break;
    if (options.comment_above) print_comment_lines(lines.flush(), options.comment_above(kernel, index));
    const Instruction& instruction = kernel.instructions[index];
    print_margin(lines, instruction, options.register_names);
    if (options.statements.empty() || options.statements[index].empty()) {
      print_statement(lines.flush(), instruction, print);
    } else {
      lines += options.statements[index];
      if (!instruction.annotations.empty()) print_annotations(lines.flush(), instruction);
    }
    if (options.comment_after) print_comment_after(lines, options.comment_after(kernel, index));
    lines += '\n';
  }
  lines.flush();
}

std::string source_text(const Program& program, const SourceOptions& options) {
  std::string out;
  const Kernel* previous = nullptr;
  for (const Kernel& kernel : program.kernels) {
    if (previous == nullptr) {
      print_source_header(out, kernel.arch, program.directives);
    } else if (kernel.arch != previous->arch) {
      out += fmt::format("\n.arch {}\n", kernel.arch.name());
    }
    print_kernel(out, kernel, options);
    previous = &kernel;
  }
  return out;
}

}  // namespace warpsmith
