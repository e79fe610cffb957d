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

std::vector<int32_t> insert_lines(Kernel& kernel, NewLines lines) {
  std::vector<Instruction> merged;
  std::vector<int32_t> former;
  std::vector<uint32_t> starts;  // for each index, where what stands first there goes
  auto next = lines.begin();
  for (Instruction& instruction : kernel.instructions) {
    const auto index = static_cast<uint32_t>(starts.size());
    starts.push_back(static_cast<uint32_t>(merged.size()));
    if (next != lines.end() && next->first == index) {
      for (Instruction& line : next++->second) {
        line.source = {.whole = instruction.source.whole,
                       .line = instruction.source.line,
                       .file = instruction.source.file};
        line.offset = instruction.offset;
        merged.push_back(std::move(line));
        former.push_back(-1);
      }
    }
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
