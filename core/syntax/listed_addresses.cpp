#include <fmt/format.h>

#include <map>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/codec/code_addresses.hpp"
#include "core/machine/traits.hpp"
#include "core/program/labels.hpp"
#include "core/syntax/listing.hpp"
#include "core/syntax/operand_reader.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t wide_size = 16;

FlowKind flow_of(Arch arch, const Instruction& instruction) {
  return opcode_traits(arch, instruction.mnemonic,
                       {instruction.modifiers.begin(), instruction.modifiers.end()})
      .flow;
}

bool is_absolute(const Instruction& instruction) {
  return instruction.mnemonic == "JMP" || instruction.mnemonic == "JCAL" || instruction.has_modifier("ABS");
}

// Where each instruction stood when its addresses were written: as listed, or else by its index.
class AddressLabeller {
 public:
  AddressLabeller(ParsedPiece& piece, Diagnostics& out) : piece_(piece), kernel_(piece.kernel), out_(out) {}

  void run() {
    index_offsets();
    if (moved_ && piece_.dumped && !offsets_.empty()) follow_hidden();
    for (Instruction& instruction : kernel_.instructions) {
      if (instruction.operands.empty()) continue;
      Operand& last = instruction.operands.back();
      if (last.is_address() || !last.terms[0].is_number() || !takes_code_address(kernel_.arch, instruction))
        continue;
      follow(last, instruction.mnemonic == "RET"    ? Address::base
                   : instruction.mnemonic == "LEPC" ? Address::after_call
                                                    : Address::target);
    }
    for (const auto& [index, name] : labels_) kernel_.labels.push_back({name, index, {}});
    std::ranges::stable_sort(kernel_.labels, {}, &Label::index);
  }

 private:
  uint32_t count() const { return static_cast<uint32_t>(kernel_.instructions.size()); }

  void index_offsets() {
    for (const ListedLine& line : piece_.listed) {
      if (!line.offset) continue;
      offsets_.emplace_back(*line.offset, line.index);
      moved_ = moved_ || *line.offset != instruction_offset(kernel_.arch, line.index);
    }
    moved_ = moved_ || offsets_.size() != count();
    if (offsets_.empty()) return;
    std::ranges::sort(offsets_);
    const size_t first = instruction_index(kernel_.arch, offsets_.front().first);
    piece_.fragment = piece_.fragment || (piece_.dumped && (kernel_.name.empty() || first > 0));
    const size_t last = instruction_index(kernel_.arch, offsets_.back().first);
    offsets_.emplace_back(instruction_offset(kernel_.arch, last + 1), count());
  }

  std::optional<uint32_t> index_at(int64_t address) const {
    if (address < 0 || address > UINT32_MAX - 64 || address % kernel_.arch.word_bytes() != 0) return {};
    const size_t index = instruction_index(kernel_.arch, static_cast<uint32_t>(address));
    if (offsets_.empty()) return index <= count() ? std::optional<uint32_t>(index) : std::nullopt;
    const uint32_t offset = instruction_offset(kernel_.arch, index);
    const auto found = std::ranges::lower_bound(offsets_, std::pair(offset, 0U));
    return found != offsets_.end() && found->first == offset ? std::optional(found->second) : std::nullopt;
  }

  Term label_for(uint32_t index) {
    Symbol& name = labels_[index];
    if (name.empty()) name = Symbol(fmt::format("$address_{}", labels_.size()));
    return Term::of_label(name);
  }

  // A return comes back to whatever now follows its call, and counts from whatever now starts the kernel.
  enum class Address { target, after_call, base };

  void follow(Operand& operand, Address kind) {
    Term& term = operand.terms[0];
    const Place place{operand.range};
    if (const auto value = static_cast<uint64_t>(term.value); value >= piece_.load_address.value_or(0))
      term.value = static_cast<int64_t>(value - piece_.load_address.value_or(0));
    auto index = index_at(term.value);
    if (kind == Address::base && term.value == 0) index = 0;
    if (const auto call = kind == Address::after_call ? index_at(term.value - wide_size) : std::nullopt) {
      index = std::min(*call + 1, count());
    }
    if (offsets_.empty() && !piece_.dumped && !piece_.fragment) {
      out_.warning("numeric-address", place,
                   "a number does not follow its instruction when code moves; use a label");
      if (index) term = label_for(*index);
      return;
    }
    if (offsets_.empty()) {
      refuse(piece_, place, "this dump has no column of offsets that this address could be followed by");
    } else if (!index) {
      refuse(piece_, place, fmt::format("no line of this listing has the offset {:#x}", term.value));
      piece_.fragment = true;
    }
    term = label_for(index.value_or(count()));
  }

  // Addresses that the text does not show as such stay right by themselves only while nothing moves.
  void follow_hidden() {
    for (const Instruction& instruction : kernel_.instructions) {
      const FlowKind flow = flow_of(kernel_.arch, instruction);
      if (is_indirect_branch(instruction) || is_indirect_relative_call(instruction) ||
          (flow == FlowKind::branch && is_absolute(instruction))) {
        refuse(
            piece_, {instruction.source.whole},
            "code may have moved, and a listing does not hold the addresses that this instruction jumps to");
      }
    }
    uint32_t offset = 0;
    auto line = piece_.listed.begin();
    for (uint32_t index = 0; index < count(); ++index) {
      if (line != piece_.listed.end() && line->index == index) offset = line++->offset.value_or(offset);
      kernel_.instructions[index].offset = offset;
    }
    const std::string fault = mark_return_addresses(kernel_.arch, kernel_.instructions);
    if (!fault.empty()) refuse(piece_, {kernel_.name_range}, "code may have moved, and " + fault);
    for (Instruction& instruction : kernel_.instructions) {
      for (Operand& operand : instruction.operands) {
        if (operand.is(TermKind::label) && operand.terms[0].name.empty())
          follow(operand, Address::after_call);
      }
    }
  }

  ParsedPiece& piece_;
  Kernel& kernel_;
  Diagnostics& out_;
  std::vector<std::pair<uint32_t, uint32_t>>
      offsets_;                        // listed offset and index, sorted; the last is the end
  std::map<uint32_t, Symbol> labels_;  // by index
  bool moved_ = false;
};

}  // namespace

bool takes_code_address(Arch arch, const Instruction& instruction) {
  switch (flow_of(arch, instruction)) {
    case FlowKind::branch:
    case FlowKind::push:
    case FlowKind::call:
    case FlowKind::ret:
      return !is_absolute(instruction);
    case FlowKind::converge:
      return instruction.has_modifier("COLLECTIVE");
    default:
      return instruction.mnemonic == "LEPC" && instruction.operands.size() == 2;
  }
}

void refuse(ParsedPiece& piece, Place place, std::string_view reason) {
  piece.refusals.error("unfollowed-address", place,
                       fmt::format("{}; `warpsmith extract` writes a source that can be assembled", reason));
}

uint32_t take_address_column(std::string_view text, const Node& row, Nodes& parts, ParsedPiece& piece) {
  // Code is loaded at a multiple of this, so that an excerpt keeps its groups of three instructions.
  constexpr uint64_t alignment = 128;
  const Range range = parts.take().range;
  const std::string_view column = slice(text, range);
  std::string_view digits = column.substr(to_upper(column).find("0X") + 2);
  digits = digits.substr(0, digits.find_first_not_of("0123456789abcdefABCDEF"));
  const uint64_t address = low_half(parse_hex(digits).value_or(0));
  // cuda-gdb's `<+16>:`.
  if (column.ends_with(">:")) {
    const size_t plus = column.rfind('+') + 1;
    const uint64_t offset = parse_unsigned(column.substr(plus, column.size() - 2 - plus)).value_or(0);
    piece.load_address = address - offset;
    return static_cast<uint32_t>(offset);
  }
  // The cell ends at its closing quote, or else at the next separator.
  const size_t cell_end = text.substr(0, row.range.end).find(column.back(), range.end);
  Nodes after = parts;
  while (!after.empty() && after.front().range.begin < cell_end) after.take();
  parts = parts.before(after);
  if (!piece.load_address) piece.load_address = address / alignment * alignment;
  return static_cast<uint32_t>(address - *piece.load_address);
}

void label_addresses(ParsedPiece& piece, Diagnostics& out) { AddressLabeller(piece, out).run(); }

}  // namespace warpsmith
