#include "core/program/labels.hpp"

namespace warpsmith {

std::unordered_map<Symbol, uint32_t> label_offsets(const Kernel& kernel) {
  std::unordered_map<Symbol, uint32_t> offsets;
  for (const Label& label : kernel.labels)
    offsets.emplace(label.name, branch_offset(kernel.arch, label.index));
  if (const auto start = offsets.find(Symbol("kernel_start")); start != offsets.end()) start->second = 0;
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    for (const Directive& annotation : kernel.instructions[index].annotations) {
      const bool returns = annotation.name == "returns";
      if ((!returns && annotation.name != "here") || annotation.arguments.empty()) continue;
      const auto found = offsets.find(Symbol(annotation.arguments[0]));
      if (found != offsets.end()) found->second = branch_offset(kernel.arch, returns ? index + 1 : index);
    }
  }
  for (const Directive& directive : kernel.directives) {
    if (directive.name != "past_control") continue;
    for (const std::string& name : directive.arguments) {
      const auto found = offsets.find(Symbol(name));
      if (found == offsets.end()) continue;
      found->second = instruction_offset(kernel.arch, instruction_index(kernel.arch, found->second));
    }
  }
  return offsets;
}

bool is_address_label(Symbol name) { return name.view().starts_with("$address_"); }

Instruction with_written_addresses(Instruction instruction, std::string_view text) {
  for (Operand& operand : instruction.operands) {
    if (!operand.is(TermKind::label) || !is_address_label(operand.terms[0].name)) continue;
    const Range range = text.empty() ? Range() : operand.range;
    operand.terms[0].name = Symbol(text.substr(range.begin, range.size()));
  }
  return instruction;
}

}  // namespace warpsmith
