#include "core/schedule/insert_lines.hpp"

#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"

namespace warpsmith {

Instruction make_line(Arch arch, std::string_view opcode, std::string_view counter) {
  Instruction line{.mnemonic = Symbol(take_until(opcode, '.')), .control_origin = ControlOrigin::worked_out};
  while (!opcode.empty()) line.modifiers.push_back(Symbol(take_until(opcode, '.')));
  if (!counter.empty()) {
    line.operands = {Operand::of(Term::of_name(Symbol(counter))), Operand::of(Term::of_integer(0))};
  }
  encode(arch, line);
  return line;
}

Instruction copy_line(const Kernel& kernel, int to, int from) {
  Instruction line = make_line(kernel.arch, "MOV");
  for (const int variable : {to, from}) {
    line.operands.push_back(Operand::of(Term::of(former_register(kernel, variable))));
    line.operands.back().terms[0].variable = variable;
  }
  line.control_origin = ControlOrigin::missing;
  return line;
}

std::vector<int32_t> insert_lines(Kernel& kernel, NewLines lines, NewLines before_labels) {
  std::vector<Instruction> merged;
  merged.reserve(kernel.instructions.size() + 2 * (lines.size() + before_labels.size()));
  std::vector<int32_t> former;
  std::vector<uint32_t> starts;  // for each index, where its labels go
  for (Instruction& instruction : kernel.instructions) {
    const auto index = static_cast<uint32_t>(starts.size());
    const auto add = [&](NewLines& from) {
      const auto own = from.find(index);
      if (own == from.end()) return;
      for (Instruction& line : own->second) {
        line.source = {.whole = instruction.source.whole,
                       .line = instruction.source.line,
                       .file = instruction.source.file};
        line.offset = instruction.offset;
        merged.push_back(std::move(line));
        former.push_back(-1);
      }
    };
    add(before_labels);
    starts.push_back(static_cast<uint32_t>(merged.size()));
    add(lines);
    merged.push_back(std::move(instruction));
    former.push_back(static_cast<int32_t>(index));
  }
  starts.push_back(static_cast<uint32_t>(merged.size()));
  kernel.instructions = std::move(merged);
  for (Label& label : kernel.labels) label.index = starts[label.index];
  for (ScheduleBlock& block : kernel.blocks) block.span = {starts[block.span.begin], starts[block.span.end]};
  return former;
}

}  // namespace warpsmith
