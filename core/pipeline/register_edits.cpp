#include "core/pipeline/register_edits.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/checks/doubts.hpp"
#include "core/expand/scan.hpp"
#include "core/isa/form.hpp"
#include "core/program/print.hpp"
#include "core/syntax/edits.hpp"

namespace warpsmith {

Symbol& register_name(Instruction& instruction, const Access& access) {
  return access.operand == Access::guard ? instruction.guard_name
                                         : instruction.operands[access.operand].terms[access.term].name;
}

Symbol register_name(const Instruction& instruction, const Access& access) {
  if (access.operand == Access::implicit) return {};
  return access.operand == Access::guard ? instruction.guard_name
                                         : instruction.operands[access.operand].terms[access.term].name;
}

bool has_name(const Kernel& kernel, const Web& web) {
  return std::ranges::any_of(web.mentions, [&](const Mention& mention) {
    return !register_name(kernel.instructions[mention.instruction], mention.access).empty();
  });
}

Range spelling_of(const KernelAnalysis& analysis, const Mention& mention) {
  const Instruction& instruction = analysis[mention.instruction];
  const Access& access = mention.access;
  const Symbol name = register_name(instruction, access);
  std::string_view rest;
  if (access.operand == Access::guard) rest = slice(analysis.text(), instruction.source.guard);
  if (access.operand >= 0) rest = slice(analysis.text(), instruction.operands[access.operand].range);
  for (std::string_view word; !(word = take_next_word(rest)).empty();) {
    if (name.empty() ? parse_register(word) == access.first : name == word)
      return range_of(analysis.text(), word);
  }
  throw Error(
      fmt::format("{} uses {} without spelling it out", position_text(instruction), access.first.name()));
}

void RegisterEdits::respell(const KernelAnalysis& analysis, const Mention& mention, std::string word) {
  const Range range = spelling_of(analysis, mention);
  const auto recent = std::span(edits).last(std::min(edits.size(), size_t{max_operands}));
  if (std::ranges::count(recent, range, &TextEdit::range) == 0) edits.push_back({range, std::move(word)});
}

RegisterEdits naming_edits(const KernelAnalysis& analysis, const NamedKernel& named) {
  const Kernel& before = analysis.kernel();
  const std::string_view text = analysis.text();
  RegisterEdits result{.mapping = named.mapping};
  const auto add = [&](const TextEdits& more) {
    result.edits.insert(result.edits.end(), more.begin(), more.end());
  };
  for (uint32_t index = 0; index < before.instructions.size(); ++index) {
    const Instruction& old = analysis[index];
    const Instruction& now = named.kernel.instructions[index];
    // The scheduler added it.
    if (old.source.opcode.empty()) continue;
    if (now.control_origin == ControlOrigin::missing && !old.source.control.empty())
      result.edits.push_back({old.source.control, ""});
    for (const Access& access : analysis.accesses()[index]) {
      const Symbol name = register_name(now, access);
      if (name != register_name(old, access))
        result.respell(analysis, {index, access}, std::string(name.view()));
    }
    for (const Operand& operand : old.operands) {
      if (!named.kernel.reuse_written) add(set_reuse(text, operand, false));
    }
    const std::string_view line = slice(text, line_around(text, old.source.whole.begin));
    if (named.doubted.contains(index) && line.find("allow(") == std::string_view::npos)
      add(allow_code(text, old, doubtful_word));
  }
  if (named.kernel.registers != before.registers)
    result.directives += fmt::format(".registers {}\n", named.kernel.registers.value_or(0));
  if (named.kernel.reuse_written != before.reuse_written) result.directives += ".reuse_flags automatic\n";
  return result;
}

}  // namespace warpsmith
