// What a listing says, or lets one tell, about symbols: its labels, what the linker fills in, and whether it
// shows a kernel or a device function.
#include <fmt/format.h>

#include <unordered_map>

#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/program/labels.hpp"
#include "core/syntax/listing.hpp"

namespace warpsmith {
namespace {

// nvdisasm prints a symbol in place of a number. In `c[R0+symbol]` it stands for the bank as well.
void take_number(Operand& operand, size_t at, const Operand* decoded) {
  const Term* number = decoded != nullptr ? &decoded->terms.back() : nullptr;
  Term& term = operand.terms[at];
  term.name = {};
  term.kind = number != nullptr && number->kind == TermKind::real ? TermKind::real : TermKind::integer;
  term.value = number != nullptr && number->kind != TermKind::reg ? number->value : 0;
  if (operand.space != "c" || operand.terms.back().bracket != 1 || operand.terms.full()) return;
  for (Term& own : operand.terms) own.bracket = 2;
  const int64_t bank = decoded != nullptr ? decoded->terms[0].value : 0;
  operand.terms.insert(0, {.kind = TermKind::integer, .bracket = 1, .value = bank});
}

class SymbolReader {
 public:
  explicit SymbolReader(ParsedPiece& piece) : piece_(piece), kernel_(piece.kernel) {
    for (const Label& label : kernel_.labels) {
      const auto line = std::ranges::lower_bound(piece.listed, label.index, {}, &ListedLine::index);
      const bool listed = line != piece.listed.end() && line->offset;
      const size_t index = listed ? instruction_index(kernel_.arch, *line->offset) : label.index;
      values_.emplace(label.name, branch_offset(kernel_.arch, index));
    }
  }

  void run() {
    for (size_t index = 0; index < kernel_.instructions.size(); ++index) {
      std::vector<Operand>& operands = kernel_.instructions[index].operands;
      for (size_t operand = 0; operand < operands.size(); ++operand) {
        for (size_t at = 0; at < operands[operand].terms.size(); ++at) {
          if (operands[operand].terms[at].kind == TermKind::label) read(index, operand, at);
        }
      }
    }
  }

 private:
  void read(size_t index, size_t operand_index, size_t at) {
    Instruction& instruction = kernel_.instructions[index];
    Operand& operand = instruction.operands[operand_index];
    const Symbol name = operand.terms[at].name;
    if (const auto found = values_.find(name); found != values_.end()) {
      operand.terms[at].value = found->second;
      return;
    }
    if (takes_code_address(kernel_.arch, instruction)) {
      refuse(piece_, {operand.range}, fmt::format("`{}` is not a label of this kernel", name.view()));
      piece_.fragment = true;
      kernel_.labels.push_back({name, static_cast<uint32_t>(kernel_.instructions.size()), {}});
      values_.emplace(name, 0);
      return;
    }
    if (words_.empty()) words_ = listed_words(piece_);
    const Instruction decoded = words_[index] ? decode(kernel_.arch, *words_[index], 0) : Instruction{};
    const bool alike = decoded.mnemonic == instruction.mnemonic && operand_index < decoded.operands.size() &&
                       decoded.operands[operand_index].is_address() == operand.is_address();
    // The base of an indirect branch is an expression of labels, which the word has worked out.
    const bool is_base = is_indirect_branch(instruction) && !operand.is_address();
    take_number(operand, at, alike ? &decoded.operands[operand_index] : nullptr);
    if (is_base && alike) return;
    refuse(piece_, {operand.range},
           fmt::format(
               "`{}` is filled in by the linker, so this line can only go back unchanged into its own cubin",
               name.view()));
  }

  ParsedPiece& piece_;
  Kernel& kernel_;
  std::unordered_map<Symbol, uint32_t> values_;
  std::vector<std::optional<Word>> words_;
};

// cuobjdump shows no symbols. A compiled kernel takes its stack pointer from the launch's constants, and has
// its EXIT before any subroutine's RET.
bool looks_like_function(const Kernel& kernel) {
  constexpr Register stack_pointer{RegisterFile::general, 1};
  for (const Instruction& instruction : kernel.instructions) {
    const std::vector<Operand>& operands = instruction.operands;
    if (operands.size() == 2 && operands[0].is(TermKind::reg) && operands[0].terms[0].reg == stack_pointer &&
        operands[1].space == "c")
      return false;
    if (instruction.mnemonic == "RET") return true;
    if (instruction.mnemonic == "EXIT" && instruction.guard.always()) return false;
  }
  // A function that only traps never returns.
  return std::ranges::none_of(kernel.instructions,
                              [](const Instruction& own) { return own.mnemonic == "EXIT"; }) &&
         std::ranges::any_of(kernel.instructions,
                             [](const Instruction& own) { return own.mnemonic == "BPT"; });
}

}  // namespace

void give_listed_values(ParsedPiece& piece) { SymbolReader(piece).run(); }

void mark_function(ParsedPiece& piece) {
  Kernel& kernel = piece.kernel;
  if (piece.entry ? !*piece.entry : looks_like_function(kernel))
    kernel.directives.push_back({Symbol("function"), {}, kernel.name_range});
}

}  // namespace warpsmith
