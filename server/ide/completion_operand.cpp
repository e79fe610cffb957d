// What may stand in an operand, given the modifiers and operands before it.
#include <fmt/format.h>

#include <set>

#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/machine/traits.hpp"
#include "core/program/parameters.hpp"
#include "server/ide/completion_items.hpp"
#include "server/ide/cursor.hpp"
#include "server/ide/declarations.hpp"
#include "server/ide/hover_text.hpp"

namespace warpsmith::ide {
namespace {

using FormSite = warpsmith::Site;

// The last term of a half-typed instruction, in the forms that it may still become.
struct Slot {
  Slot(Arch arch, const Instruction& written)
      : arch(arch),
        written(written),
        forms(forms_with_operands(forms_with_modifiers(arch, written), written)) {}

  const Operand& operand() const { return written.operands.back(); }
  FormSite site(FormSite::Part part) const {
    const bool of_term = part == FormSite::Part::value || part == FormSite::Part::term_suffix;
    return {part, static_cast<uint8_t>(written.operands.size() - 1),
            static_cast<uint8_t>(of_term ? operand().terms.size() - 1 : 0)};
  }
  std::string meaning(const Form& form) const {
    const OperandReference* reference =
        operand_reference(arch, opcode_of(written), operand_patterns(form), written.operands.size() - 1);
    return reference != nullptr ? reference->text() : "";
  }

  Arch arch;
  const Instruction& written;
  std::vector<const Form*> forms;
};

// What the forms take in a slot.
struct Takes {
  Items words;  // names, and what stands before a bracket
  std::set<RegisterFile> files;
  bool label = false;
  bool constant = false;
  bool number = false;
};

Takes what_fits(const Slot& slot) {
  const FormSite site = slot.site(FormSite::Part::value);
  const bool jumps = opcode_traits(slot.arch, slot.written.mnemonic).flow != FlowKind::next;
  Takes takes;
  std::set<std::string_view> seen;
  for (const Form* form : slot.forms) {
    const OperandForm& operand = form->operands[site.operand];
    if (site.term >= operand.terms.size()) continue;
    const TermForm& term = operand.terms[site.term];
    if (operand.space == "c" && !slot.operand().is_address()) {
      takes.constant = true;
    } else if (term.bracket != 0 && !slot.operand().is_address()) {
      if (operand.space.empty() || !seen.insert(operand.space.view()).second) continue;
      takes.words.push_back({std::string(operand.space.view()), CompletionKind::constant,
                             pattern_text(*form, site.operand), slot.meaning(*form)});
    } else if (term.type == ValueType::reg) {
      takes.files.insert(term.file);
    } else if (term.type == ValueType::name) {
      const std::string meaning = slot.meaning(*form);
      for (const std::string_view name : words_at({&form, 1}, site)) {
        if (!seen.insert(name).second) continue;
        takes.words.push_back({std::string(name), CompletionKind::constant, "",
                               meaning.empty() ? std::string(special_register_reference(name)) : meaning});
      }
    } else {
      takes.number = true;
      takes.label |= term.bracket == 0 && (jumps || term.type == ValueType::relative);
    }
  }
  return takes;
}

// Whether the word has those letters in that order, as editors filter.
bool may_mean(std::string_view typed, std::string_view word) {
  for (const char letter : word) {
    if (!typed.empty() && equal_ignoring_case(typed.substr(0, 1), {&letter, 1})) typed.remove_prefix(1);
  }
  return typed.empty();
}

// Offers the names and labels of the source. Of very many, it offers only some that fit what is typed, and
// first those that start with it.
void add_declared(Completions& result, std::string_view typed, const auto& for_each_name) {
  constexpr size_t most = 500;
  size_t count = 0;
  for_each_name([&](std::string_view, CompletionKind, std::string_view) { return ++count <= most; });
  const bool many = count > most;
  result.incomplete |= many;
  size_t room = most;
  for (const bool starts : {true, false}) {
    for_each_name([&](std::string_view name, CompletionKind kind, std::string_view detail) {
      const bool first = !many || name.starts_with(typed);
      if (room > 0 && first == starts && (first || may_mean(typed, name))) {
        result.items.push_back({std::string(name), kind, std::string(detail)});
        --room;
      }
      return room > 0;
    });
  }
}

// By name, or else as the offsets that may follow `c[0x0][`.
void add_constants(Items& items, const Kernel& kernel, bool by_name) {
  for (const std::string& name : constant_names(kernel)) {
    const uint32_t first = constant_offset(kernel, name).value_or(0);
    // A large struct would drown everything else.
    for (uint32_t word = 0; word < 4 && constant_offset(kernel, name, word); ++word) {
      const uint32_t offset = first + 4 * word;
      std::string spelt = constant_name(kernel, offset);
      if (spelt.empty()) spelt = name;
      items.push_back(by_name
                          ? Completion{spelt, CompletionKind::constant, fmt::format("c[0x0][{:#x}]", offset)}
                          : Completion{fmt::format("{:#x}", offset), CompletionKind::constant, spelt});
    }
  }
}

void add_driver_constants(Items& items, Arch arch, bool whole) {
  for (const DriverConstant& constant : driver_constants(arch)) {
    const std::string offset = fmt::format("{:#x}", constant.offset);
    items.push_back({whole ? "c[0x0][" + offset + ']' : offset, CompletionKind::constant,
                     std::string(constant.name), std::string(constant.use)});
  }
}

bool is_offset_in_bank_0(const Operand& operand) {
  return operand.space == "c" && operand.terms.size() == 2 && operand.terms[0].is_number() &&
         operand.terms[0].value == 0;
}

// Null before the first kernel.
const Kernel* declared_kernel_at(const QueryPiece& piece, const Declarations& declared, uint32_t offset) {
  const Document& document = *piece.query().document;
  if (declared.kernels.size() == 1 &&
      document.stored_pieces()[document.piece_index(offset)].line_ends >= long_piece_lines)
    return declared.kernels.data();
  const PieceView view = piece.view();
  const std::vector<const BuiltKernel*> kernels = view.kernels();
  const auto found = std::ranges::find(kernels, view.kernel_at(view.built_offset(offset).value_or(0)));
  const auto index = static_cast<size_t>(found - kernels.begin());
  return index < declared.kernels.size() && found != kernels.end() ? &declared.kernels[index] : nullptr;
}

}  // namespace

void add_registers(Items& items, Arch arch, RegisterFile file) {
  const bool uniform = file == RegisterFile::uniform || file == RegisterFile::uniform_predicate;
  if (uniform && arch.sm < 75) return;
  const int count = file == RegisterFile::general ? 255 : file == RegisterFile::uniform ? 63 : 7;
  items.push_back({Register{file}.name(), CompletionKind::reg});
  for (int number = 0; number < count; ++number) {
    items.push_back({Register{file, static_cast<uint8_t>(number)}.name(), CompletionKind::reg});
  }
}

Completions complete_operand(const QueryPiece& piece, const Typing& typing, Arch arch) {
  Completions result{typing.typed};
  Items& items = result.items;
  const Slot slot(arch, typing.written);
  const Takes takes = typing.in_expression ? Takes{.number = true} : what_fits(slot);
  const std::shared_ptr<const Declarations> declared = declarations_of(piece);
  const Kernel* kernel = declared_kernel_at(piece, *declared, typing.typed.begin);
  const std::string typed = piece.query().document->text(typing.typed);
  if (kernel != nullptr && takes.label) {
    add_declared(result, typed, [&](auto offer) {
      for (const Label& label : kernel->labels) {
        if (!label.range.empty() && !offer(label.name.view(), CompletionKind::label, "label")) return;
      }
    });
  }
  if (typing.kind == TokenKind::label_reference) return result;

  items.insert(items.end(), takes.words.begin(), takes.words.end());
  // A constant's text may be anything, a register too.
  for (const CompletionKind kind : {CompletionKind::reg, CompletionKind::constant}) {
    add_declared(result, typed, [&](auto offer) {
      for (const MappedName& name : declared->names) {
        const bool fits = name.kind == MappedName::Kind::constant
                              ? kind == CompletionKind::constant
                              : kind == CompletionKind::reg && takes.files.contains(name.file);
        if (fits && !offer(name.name, kind, name.value)) return;
      }
    });
  }
  if (takes.constant || (takes.number && is_offset_in_bank_0(slot.operand()))) {
    if (kernel != nullptr && !(takes.constant && piece.context().listing))
      add_constants(items, *kernel, takes.constant);
    add_driver_constants(items, arch, takes.constant);
  }
  for (const RegisterFile file : takes.files) add_registers(items, arch, file);
  return result;
}

Completions complete_suffix(const Document& document, const Typing& typing, Arch arch) {
  using enum FormSite::Part;
  const Slot slot(arch, typing.written);
  // The rest of a name such as SR_TID.X.
  Completions names{{word_around(document, typing.typed.begin - 1).begin, typing.typed.end}};
  const std::string stem = document.text({names.replaced.begin, typing.typed.begin});
  if (slot.operand().is(TermKind::name)) names.items = what_fits(slot).words;
  std::erase_if(names.items, [&](const Completion& item) { return !item.label.starts_with(stem); });
  if (!names.items.empty()) return names;

  // The tables join the suffixes of one place with dots. `.reuse` may stand before or after those.
  Completions result{typing.typed};
  std::string written = to_upper(typing.suffixes);
  const size_t reused = written.find("REUSE.");
  const bool has_reuse = reused == 0 || (reused != std::string::npos && written[reused - 1] == '.');
  if (has_reuse) written.erase(reused, std::string_view("REUSE.").size());
  for (std::string_view all : words_at(slot.forms, slot.site(typing.in_brackets ? term_suffix : suffix))) {
    if (!to_upper(all).starts_with(written)) continue;
    all.remove_prefix(written.size());
    add_modifier(result.items, typing.written, take_until(all, '.'));
  }
  if (!typing.in_brackets && !has_reuse && !words_at(slot.forms, slot.site(reuse)).empty())
    add_modifier(result.items, typing.written, "reuse");
  return result;
}

}  // namespace warpsmith::ide
