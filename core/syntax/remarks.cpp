#include "core/syntax/remarks.hpp"

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/machine/traits.hpp"
#include "core/syntax/control_text.hpp"
#include "core/syntax/tree.hpp"

namespace warpsmith {
namespace {

// Enough to tell by. A longer part is cut.
constexpr size_t most_bytes = 256;

struct Operands {
  int count = 0;
  int commas = 0;
  bool has_register = false;
  bool only_names = true;
  bool ended = false;  // by a `;`
  bool invalid = false;

  bool well_formed() const { return !invalid && commas == std::max(count - 1, 0); }
};

Operands count_operands(Nodes parts) {
  Operands operands;
  for (const Node& part : parts) {
    operands.ended = part.kind == NodeKind::semicolon;
    operands.invalid = part.kind == NodeKind::invalid;
    if (operands.ended || operands.invalid || part.kind == NodeKind::punctuation ||
        part.kind == NodeKind::hex_word)
      break;
    ++(part.kind == NodeKind::comma ? operands.commas : operands.count);
    operands.only_names &= part.kind == NodeKind::comma || part.kind == NodeKind::name;
    operands.has_register |= std::any_of(&part, &part + 1 + part.descendants,
                                         [](const Node& node) { return node.kind == NodeKind::reg; });
  }
  return operands;
}

bool is_control(std::string_view word) {
  return read_control(word, Notation::maxas).fault.empty() ||
         read_control(word, Notation::triton).fault.empty();
}

// Many mnemonics are words too, and remarks name instructions, so the operands have to fit.
bool is_instruction(std::string_view text, Nodes parts, bool lower_case) {
  for (; !parts.empty() && parts.front().kind != NodeKind::opcode; parts.take()) {
    const std::string_view word = slice(text, parts.front().range);
    if (parts.front().kind == NodeKind::control && is_control(word)) return true;
    if (parts.front().kind == NodeKind::guard)
      return parse_register(word.substr(word.find_first_not_of("@! \t"))).has_value();
  }
  if (parts.empty()) return false;
  std::string_view opcode = slice(text, parts.take().range);
  if (opcode == ".inst") return true;
  const std::string_view written = take_until(opcode, '.');
  const std::string mnemonic = to_upper(written);
  const Operands operands = count_operands(parts);
  const std::vector<Arch> archs = archs_with(mnemonic);
  if (archs.empty())
    return written == mnemonic && operands.has_register && operands.well_formed() && operands.ended;
  if (operands.ended || (operands.has_register && operands.well_formed() && operands.count > 1)) return true;
  if (written != mnemonic && !lower_case) return false;
  if (operands.commas > 0) return written == mnemonic || operands.well_formed();
  const FlowKind flow = opcode_traits(archs.back(), Symbol(mnemonic), {}).flow;
  if (!operands.only_names) return !operands.invalid && (operands.count == 1 || flow != FlowKind::next);
  if (operands.invalid || operands.count > 1) return false;
  if (operands.count == 1) return flow != FlowKind::next && flow != FlowKind::exit;
  return std::ranges::any_of(InstructionSet::of(archs.back()).forms(Symbol(mnemonic)),
                             [](const Form& form) { return form.operands.empty(); });
}

}  // namespace

bool holds_instruction(std::string_view remark, std::string_view neighbour) {
  const bool lower_case = !neighbour.empty() && neighbour[0] >= 'a';
  remark = remark.substr(0, std::min(remark.find("//"), remark.find('#')));
  while (!remark.empty()) {
    const std::string_view part = remark.substr(0, std::min(remark.find(';'), remark.size() - 1) + 1);
    remark.remove_prefix(part.size());
    if (trim(part).size() < 3) continue;
    const Lines lines = parse_line(part.substr(0, most_bytes));
    for (const Node& node : lines.top()) {
      if (node.kind == NodeKind::instruction && is_instruction(part, node.children(), lower_case))
        return true;
    }
  }
  return false;
}

}  // namespace warpsmith
