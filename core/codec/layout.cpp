// Whole kernels: offsets, labels, and the encoding of every instruction.
#include <fmt/format.h>

#include <unordered_map>

#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/program/labels.hpp"

namespace warpsmith {
namespace {

void suggest(Diagnostic& diagnostic, Range range, std::string_view replacement) {
  if (!replacement.empty())
    diagnostic.fix(fmt::format("Write {}", replacement), {{range, std::string(replacement)}});
}

void report_undefined(const Kernel& kernel, Place place, Symbol name, Diagnostics& out) {
  // Searching every label for every fault would be quadratic.
  constexpr size_t searched = 2000;
  std::vector<std::string_view> names;
  if (out.items.size() < 100) {
    for (size_t i = 0; i < std::min(kernel.labels.size(), searched); ++i)
      names.push_back(kernel.labels[i].name.view());
  }
  const std::string_view likely = closest_word(name.view(), names);
  std::string message = fmt::format("there is no label '{}' in this kernel", name.view());
  if (!likely.empty()) message += fmt::format("; did you mean '{}'?", likely);
  suggest(out.error("undefined-label", place, message), place.range, likely);
}

}  // namespace

void lay_out(Kernel& kernel, Diagnostics& out) {
  std::unordered_map<Symbol, const Label*> labels(kernel.labels.size());
  for (const Label& label : kernel.labels) {
    const auto [first, added] = labels.emplace(label.name, &label);
    if (added) continue;
    out.error("duplicate-label", {label.range},
              fmt::format("the label '{}' is defined twice", label.name.view()))
        .note({first->second->range}, "it is first defined here");
  }
  const std::unordered_map<Symbol, uint32_t> offsets = label_offsets(kernel);
  for (size_t i = 0; i < kernel.instructions.size(); ++i) {
    Instruction& instruction = kernel.instructions[i];
    instruction.offset = instruction_offset(kernel.arch, i);
    for (Operand& operand : instruction.operands) {
      for (Term& term : operand.terms) {
        if (term.kind != TermKind::label || term.name.empty()) continue;
        if (const auto found = offsets.find(term.name); found != offsets.end()) {
          term.value = found->second;
        } else {
          term.value = instruction.offset;
          report_undefined(kernel, instruction.place(operand.range), term.name, out);
        }
      }
    }
  }
}

void encode_kernel(Kernel& kernel, Diagnostics& out) {
  lay_out(kernel, out);
  static const Symbol unreadable("?");  // the parser has reported these lines
  for (Instruction& instruction : kernel.instructions) {
    if (instruction.mnemonic == unreadable) continue;
    if (const std::optional<EncodeError> error = encode(kernel.arch, instruction)) {
      suggest(out.error(error->code, instruction.place(error->range), error->message), error->range,
              error->replacement);
    }
  }
}

}  // namespace warpsmith
