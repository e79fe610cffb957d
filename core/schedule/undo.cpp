#include "core/schedule/undo.hpp"

#include "core/schedule/numbers.hpp"

namespace warpsmith {
namespace {

void remove_padding(Kernel& kernel, KernelMemo& memo) {
  std::vector<Instruction>& code = kernel.instructions;
  auto label = kernel.labels.begin();
  uint32_t kept = 0;
  for (uint32_t index = 0; index <= code.size(); ++index) {
    for (; label != kernel.labels.end() && label->index == index; ++label) label->index = kept;
    if (index == code.size() || memo.is_padding(index)) continue;
    if (kept != index) code[kept] = std::move(code[index]);
    ++kept;
  }
  code.resize(kept);
  memo.remove_padding();
}

}  // namespace

Undo::Undo(const Kernel& kernel) : blocks_(kernel.blocks) {
  for (uint32_t index = 0; index < kernel.variables.size(); ++index) {
    if (!kernel.variables[index].number) unnumbered_.push_back(index);
  }
  if (blocks_.empty()) return;
  controls_.reserve(kernel.instructions.size());
  for (const Instruction& own : kernel.instructions) controls_.emplace_back(own.control, own.control_origin);
}

void Undo::restore_order(Kernel& kernel, KernelMemo* memo) {
  std::vector<Instruction>& code = kernel.instructions;
  if (memo != nullptr) memo->restore(order_);
  for (uint32_t place = 0; place < order_.size(); ++place) {
    while (order_[place] != place) {
      std::swap(code[place], code[order_[place]]);
      std::swap(order_[place], order_[order_[place]]);
    }
  }
  for (size_t index = 0; index < controls_.size(); ++index)
    std::tie(code[index].control, code[index].control_origin) = controls_[index];
}

void unschedule(Kernel& kernel, KernelMemo& memo) {
  if (memo.has_padding()) remove_padding(kernel, memo);
  Undo undo = std::exchange(memo.table<Undo>(), {});
  if (undo.blocks_.empty() && undo.unnumbered_.empty()) return;
  undo.restore_order(kernel, &memo);
  kernel.blocks = std::move(undo.blocks_);
  for (const uint32_t index : undo.unnumbered_) kernel.variables[index].number.reset();
  // The others keep their form, which is all that counts until they get numbers again.
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    if (!memo.has_form(index)) write_numbers(kernel.variables, kernel.instructions[index]);
  }
}

}  // namespace warpsmith
