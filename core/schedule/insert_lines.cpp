#include "core/schedule/insert_lines.hpp"

#include <ranges>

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
  std::vector<Instruction>& code = kernel.instructions;
  const auto count = static_cast<uint32_t>(code.size());
  size_t end = count;
  for (NewLines* from : {&lines, &before_labels}) {
    from->erase(from->lower_bound(count), from->end());
    for (const auto& [index, own] : *from) end += own.size();
  }
  code.resize(end);
  std::vector<int32_t> former(end, -1);
  std::vector<uint32_t> starts(count + 1, end);  // for each index, where its labels go
  for (uint32_t index = count; index-- > 0;) {
    former[--end] = static_cast<int32_t>(index);
    if (end != index) code[end] = std::move(code[index]);
    const Instruction& next = code[end];
    const auto add = [&](NewLines& from) {
      if (from.empty() || from.rbegin()->first != index) return;
      for (auto own = from.extract(index); Instruction & line : std::views::reverse(own.mapped())) {
        line.source = {.whole = next.source.whole, .line = next.source.line, .file = next.source.file};
        line.offset = next.offset;
        code[--end] = std::move(line);
      }
    };
    add(lines);
    starts[index] = end;
    add(before_labels);
  }
  for (Label& label : kernel.labels) label.index = starts[label.index];
  for (ScheduleBlock& block : kernel.blocks) block.span = {starts[block.span.begin], starts[block.span.end]};
  return former;
}

}  // namespace warpsmith
