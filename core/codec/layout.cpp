// Whole kernels: offsets, labels, and the encoding of every instruction.
#include "core/codec/layout.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/base/cancellation.hpp"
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

LabelValues::LabelValues(const Kernel& kernel, Diagnostics& out)
    : kernel_(kernel), offsets_(label_offsets(kernel)) {
  if (offsets_.size() == kernel.labels.size()) return;
  std::unordered_map<Symbol, const Label*> labels(kernel.labels.size());
  for (const Label& label : kernel.labels) {
    const auto [first, added] = labels.emplace(label.name, &label);
    if (added) continue;
    out.error("duplicate-label", {label.range},
              fmt::format("the label '{}' is defined twice", label.name.view()))
        .note({first->second->range}, "it is first defined here");
  }
}

bool LabelValues::give_to(Instruction& instruction, Diagnostics& out) const {
  bool changed = false;
  for (Operand& operand : instruction.operands) {
    for (Term& term : operand.terms) {
      if (term.kind != TermKind::label || term.name.empty()) continue;
      const auto found = offsets_.find(term.name);
      const int64_t value = found == offsets_.end() ? instruction.offset : found->second;
      changed |= std::exchange(term.value, value) != value;
      if (found == offsets_.end())
        report_undefined(kernel_, instruction.place(operand.range), term.name, out);
    }
  }
  return changed;
}

bool encode_or_report(Arch arch, Instruction& instruction, Diagnostics& out) {
  static const Symbol unreadable("?");  // the parser has reported these lines
  if (instruction.mnemonic == unreadable) return true;
  const std::optional<EncodeError> error = encode(arch, instruction);
  if (error)
    suggest(out.error(error->code, instruction.place(error->range), error->message), error->range,
            error->replacement);
  return !error;
}

void lay_out(Kernel& kernel, Diagnostics& out) {
  const LabelValues labels(kernel, out);
  for (size_t i = 0; i < kernel.instructions.size(); ++i) {
    kernel.instructions[i].offset = instruction_offset(kernel.arch, i);
    labels.give_to(kernel.instructions[i], out);
  }
}

void encode_kernel(Kernel& kernel, Diagnostics& out) {
  lay_out(kernel, out);
  for (Instruction& instruction : kernel.instructions) {
    throw_if_cancelled();
    encode_or_report(kernel.arch, instruction, out);
  }
}

}  // namespace warpsmith
