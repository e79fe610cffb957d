#include "core/cubin/recorded_registers.hpp"

#include <fmt/format.h>

#include "core/codec/accesses.hpp"
#include "core/codec/codec.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

// A byte of a mark that holds a register's number.
struct Field {
  size_t word = 0;
  int shift = 0;
  RegisterFile file = RegisterFile::general;

  Register in(const Mark& mark) const { return {file, static_cast<uint8_t>(mark.words[word] >> shift)}; }
  void set(Mark& mark, uint32_t number) const {
    mark.words[word] = (mark.words[word] & ~(0xffU << shift)) | number << shift;
  }
};

// From `cuobjdump -elf`. The word between them is the address's offset.
constexpr Field mbarrier_base{0, 0};
constexpr Field mbarrier_uniform{2, 16, RegisterFile::uniform};
constexpr size_t mbarrier_offset_word = 1;

uint32_t zero_number(Arch arch, RegisterFile file) {
  return file == RegisterFile::uniform && arch.sm < 100 ? 63 : 255;
}

// The layouts but the mbarrier's are from comparing ptxas's records with its code.
std::vector<Field> register_fields(Arch arch, const Mark& mark) {
  constexpr uint32_t mask_in_register = 0x50000;
  constexpr uint32_t value_in_register = 0x02;
  std::vector<Field> fields;
  if (mark.id == mbarrier_instr_offsets) fields = {mbarrier_base, mbarrier_uniform};
  if (mark.id == atom16_emul_instr_reg_map) fields = {{}};
  for (size_t word = 0; word < mark.words.size(); ++word) {
    if (mark.id == coop_group_instr_offsets && mark.words[word] >> 8 == mask_in_register)
      fields.push_back({word});
    if (mark.id == instr_reg_map && (mark.words[word] & 0xff00ff00) >> 8 == value_in_register)
      fields.push_back({word, 16});
  }
  std::erase_if(fields,
                [&](const Field& field) { return field.in(mark).number == zero_number(arch, field.file); });
  return fields;
}

const Operand* address_of(const Mark& mark, const Instruction& instruction) {
  if (mark.id != mbarrier_instr_offsets) return nullptr;
  const auto found = std::ranges::find_if(instruction.operands, &Operand::is_address);
  return found == instruction.operands.end() ? nullptr : &*found;
}

void take_address(Arch arch, const Operand& address, Mark& mark) {
  for (const Field& field : {mbarrier_base, mbarrier_uniform}) field.set(mark, zero_number(arch, field.file));
  mark.words[mbarrier_offset_word] = 0;
  for (const Term& term : address.terms) {
    // A descriptor has a bracket of its own before the address.
    if (term.bracket != address.terms.back().bracket) continue;
    if (term.is_number()) mark.words[mbarrier_offset_word] = static_cast<uint32_t>(term.value);
    if (term.kind != TermKind::reg || term.reg.is_constant()) continue;
    (term.reg.file == RegisterFile::uniform ? mbarrier_uniform : mbarrier_base).set(mark, term.reg.number);
  }
}

bool covers(const Access& access, Register reg) {
  return access.first.file == reg.file && reg.number >= access.first.number &&
         reg.number < access.first.number + access.count;
}

// The last register of that file, since a descriptor comes first.
const Term* register_term(const Operand& operand, RegisterFile file) {
  const Term* found = nullptr;
  for (const Term& term : operand.terms) {
    if (term.kind == TermKind::reg && term.reg.file == file) found = &term;
  }
  return found;
}

class TieFinder {
 public:
  TieFinder(Arch arch, const std::vector<Instruction>& instructions)
      : arch_(arch), instructions_(instructions) {}

  Instruction whole(size_t index) const {
    return decode(arch_, instructions_[index].word, instructions_[index].offset);
  }

  // What the marked instruction writes has no bearing on its record, except for the mask of active threads,
  // which a VOTE with no WARPSYNC before it makes itself.
  void tie(size_t marked, Register reg) {
    static const Symbol vote("VOTE");
    static const Symbol warpsync("WARPSYNC");
    constexpr size_t nearby = 8;
    size_t& searched = searched_[{reg.file, reg.number}];
    const auto near = std::span(instructions_).first(marked).last(std::min(marked, nearby));
    const bool own_result = instructions_[marked].mnemonic == vote &&
                            std::ranges::count(near, warpsync, &Instruction::mnemonic) == 0;
    for (size_t index = marked + 1; index-- > searched;) {
      if (tie_to(index, reg, index != marked || own_result)) break;
    }
    searched = marked + 1;
  }

  std::vector<RegisterTie> ties;

 private:
  bool tie_to(size_t index, Register reg, bool writes_count) {
    const Instruction instruction = whole(index);
    const Accesses all = accesses(instruction);
    // Writes come last, and are what holds below the instruction.
    for (size_t at = all.size(); at-- > 0;) {
      const Access& access = all[at];
      if (access.operand < 0 || !covers(access, reg) || (access.write && !writes_count)) continue;
      const Term* term = register_term(instruction.operands[access.operand], reg.file);
      if (term == nullptr || term->reg != access.first) continue;
      ties.push_back({index, static_cast<size_t>(access.operand), reg, reg.number - access.first.number});
      return true;
    }
    return false;
  }

  Arch arch_;
  const std::vector<Instruction>& instructions_;
  std::map<std::pair<RegisterFile, uint8_t>, size_t> searched_;  // what lies before has its tie already
};

std::vector<size_t> in_code_order(std::span<const Mark> marks, Arch arch) {
  std::vector<size_t> order;
  for (size_t at = 0; at < marks.size(); ++at) {
    if (marks[at].id == mbarrier_instr_offsets || !register_fields(arch, marks[at]).empty())
      order.push_back(at);
  }
  std::ranges::stable_sort(order, {}, [&](size_t at) { return marks[at].offset; });
  return order;
}

bool uses_register(const Kernel& kernel, Register reg) {
  return std::ranges::any_of(kernel.instructions, [&](const Instruction& instruction) {
    return instruction.form == nullptr ||
           std::ranges::any_of(accesses(instruction),
                               [&](const Access& access) { return covers(access, reg); });
  });
}

}  // namespace

Directive RegisterTie::annotation() const {
  Directive directive = make_directive("tracks", {std::to_string(recorded.number), std::to_string(operand)});
  if (recorded.file == RegisterFile::uniform)
    directive.arguments.insert(directive.arguments.begin(), "uniform");
  if (inside != 0) directive.arguments.push_back(std::to_string(inside));
  return directive;
}

std::optional<Tracked> RegisterTie::tracked_in(const Instruction& now) const {
  const Term* term =
      operand < now.operands.size() ? register_term(now.operands[operand], recorded.file) : nullptr;
  if (term == nullptr || term->reg.is_constant()) return {};
  return Tracked{now.offset, recorded, {recorded.file, static_cast<uint8_t>(term->reg.number + inside)}};
}

std::vector<RegisterTie> find_ties(Arch arch, const std::vector<Instruction>& instructions,
                                   std::span<const Mark> marks) {
  TieFinder finder(arch, instructions);
  for (const size_t at : in_code_order(marks, arch)) {
    const Mark& mark = marks[at];
    const size_t index = instruction_index(arch, mark.offset);
    if (mark.id == mbarrier_instr_offsets && address_of(mark, finder.whole(index)) != nullptr) continue;
    for (const Field& field : register_fields(arch, mark)) finder.tie(index, field.in(mark));
  }
  return std::move(finder.ties);
}

std::optional<Tracked> read_tie(const Instruction& owner, Arguments& arguments) {
  RegisterTie tie;
  tie.recorded.file = arguments.accept("uniform") ? RegisterFile::uniform : RegisterFile::general;
  tie.recorded.number = static_cast<uint8_t>(arguments.number(0, 254));
  tie.operand = arguments.number(0, 15);
  if (arguments.more()) tie.inside = static_cast<int>(arguments.number(0, 254));
  if (arguments.failed() || owner.form == nullptr) return {};
  const std::optional<Tracked> tracked = tie.tracked_in(owner);
  if (!tracked)
    arguments.fail(fmt::format("operand {}, counted from 0, holds no such register", tie.operand));
  return tracked;
}

bool follow_registers(const Kernel& kernel, std::span<const Tracked> tracked, std::vector<Mark>& marks,
                      Diagnostics& out) {
  std::map<std::pair<RegisterFile, uint8_t>, uint8_t> numbers;
  bool searched = false;
  for (const size_t at : in_code_order(marks, kernel.arch)) {
    Mark& mark = marks[at];
    for (; !tracked.empty() && tracked[0].offset <= mark.offset; tracked = tracked.subspan(1))
      numbers[{tracked[0].recorded.file, tracked[0].recorded.number}] = tracked[0].actual.number;
    const Instruction& owner = kernel.instructions[instruction_index(kernel.arch, mark.offset)];
    if (const Operand* address = address_of(mark, owner)) {
      take_address(kernel.arch, *address, mark);
      continue;
    }
    for (const Field& field : register_fields(kernel.arch, mark)) {
      const Register reg = field.in(mark);
      const bool untracked = !numbers.contains({reg.file, reg.number});
      searched |= untracked;
      if (untracked && !uses_register(kernel, reg)) {
        out.error(
            "lost-record", owner.place(),
            fmt::format(
                "'.{}' names {}, which the code no longer uses; give it the register that took its place",
                attribute_kind(mark.id).annotation, to_string(Operand::of(Term::of(reg)))));
      }
      field.set(mark, numbers.try_emplace({reg.file, reg.number}, reg.number).first->second);
    }
  }
  return searched;
}

}  // namespace warpsmith
