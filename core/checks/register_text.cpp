#include "core/checks/register_text.hpp"

namespace warpsmith {

std::string register_text(const Instruction& instruction, const Access& access) {
  std::string text = access.first.name();
  if (access.count > 1) {
    text += " to ";
    text += register_prefix(access.first.file);
    text += std::to_string(access.first.number + access.count - 1);
  }
  if (access.operand < 0) return text;
  const Symbol name = instruction.operands[access.operand].terms[access.term].name;
  return name.empty() ? text : std::string(name.view()) + " (" + text + ")";
}

Place place_of(const Instruction& instruction, const Access& access) {
  if (access.operand >= 0) return instruction.place(instruction.operands[access.operand].range);
  return instruction.place(access.operand == Access::guard ? instruction.source.guard : Range{});
}

}  // namespace warpsmith
