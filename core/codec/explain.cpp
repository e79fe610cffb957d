// The candidate forms are narrowed one part of the text at a time. The part that leaves none is at fault.
#include "core/codec/explain.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/base/strings.hpp"
#include "core/codec/aliases.hpp"
#include "core/codec/catalog.hpp"
#include "core/codec/floats.hpp"
#include "core/codec/match.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/isa/variants.hpp"
#include "core/program/parameters.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

using Part = Site::Part;

template <class Words>
std::string list_of(const Words& words, std::string_view prefix = "", size_t most = 16) {
  std::vector<std::string> items;
  for (const auto& word : words) {
    std::string item = std::string(prefix) + std::string(word);
    if (std::ranges::find(items, item) == items.end()) items.push_back(std::move(item));
  }
  if (items.size() > most) {
    items[most - 1] = fmt::format("{} more", items.size() - most + 1);
    items.resize(most);
  }
  return join_words(items, "or");
}

std::string arch_list(const std::vector<Arch>& archs, Symbol mnemonic) {
  const auto name = [&](Arch arch) { return Arch{arch.sm, variant_need(arch, mnemonic).variant}.name(); };
  const std::span<const Arch> all = all_archs();
  std::vector<std::string> runs;
  for (size_t first = 0, end = 1; first < archs.size(); first = end++) {
    while (end < archs.size() && std::ranges::find(all, archs[end - 1])[1] == archs[end]) ++end;
    if (end - first == 2) --end;
    runs.push_back(name(archs[first]) + (end - first > 1 ? " to " + name(archs[end - 1]) : ""));
  }
  return join_words(runs, "and");
}

EncodeError unknown_instruction(Arch arch, const Instruction& instruction) {
  const std::string_view name = instruction.mnemonic.view();
  Range range = instruction.source.opcode;
  range.end = std::min<uint32_t>(range.end, range.begin + name.size());
  if (const std::vector<Arch> others = archs_with(name); !others.empty()) {
    return {"unknown-instruction", range,
            fmt::format("{} has no {}; it exists on {}", arch.name(), name,
                        arch_list(others, instruction.mnemonic))};
  }
  const std::string likely(closest_word(name, mnemonics(arch)));
  const std::string hint = likely.empty() ? "" : fmt::format("; did you mean {}?", likely);
  return {"unknown-instruction", range, fmt::format("unknown instruction '{}'{}", name, hint), likely};
}

bool operand_fits(const OperandForm& form, const Operand& operand) {
  return form.space == operand.space && std::ranges::equal(form.terms, operand.terms, term_fits);
}

std::string signed_hex(int64_t value) { return to_string(Operand::of(Term::of_integer(value))); }

std::string float_advice(const TermForm& form, const Term& term) {
  const int kept = std::popcount(form.field->value_mask());
  const std::string_view kind = form.type == ValueType::f16   ? "half"
                                : form.type == ValueType::f32 ? "float"
                                                              : "double";
  if (term.kind == TermKind::label) return "a number";
  if (term.kind == TermKind::integer)
    return fmt::format("a decimal value, or in hex the bits of a {} (it keeps the top {})", kind, kept);
  const std::optional<uint64_t> bits =
      float_bits(form.type, term.kind == TermKind::real ? term.real() : static_cast<double>(term.value));
  if (!bits) return fmt::format("a number in the range of a {}", kind);
  const uint64_t step = form.field->value_mask() & -form.field->value_mask();
  const double nearest = float_value(form.type, (*bits + step / 2) & form.field->value_mask());
  return fmt::format(
      "the top {} bits of a {}; the nearest is {}, and a register, a constant or a 32I form holds more", kept,
      kind, nearest);
}

std::string range_advice(const TermForm& form, const Term& term) {
  if (is_float(form.type)) return float_advice(form, term);
  const Field& field = *form.field;
  if (field.runs.empty() && form.type != ValueType::reg)
    return "only " + signed_hex(static_cast<int64_t>(field.base));
  const auto mask = static_cast<int64_t>(field.value_mask());
  const int64_t step = mask & -mask;
  const std::string steps = step > 1 ? fmt::format(", in steps of {}", step) : "";
  if (form.type == ValueType::reg) {
    const auto name = [&](int64_t number) {
      return Register{form.file, static_cast<uint8_t>(number < form.constant ? number : Register::constant)}
          .name();
    };
    if (field.runs.empty()) return "only " + name(static_cast<int64_t>(field.base));
    const bool with_constant = field.write(form.constant).has_value();
    return fmt::format("{} to {}{}{}", name(0), name(std::min<int64_t>(mask, form.constant - 1)), steps,
                       with_constant ? " or " + name(form.constant) : "");
  }
  const int64_t top = field.sign_extends != 0 ? static_cast<int64_t>(std::bit_floor(field.value_mask())) : 0;
  const std::string_view what = form.type == ValueType::relative ? "a distance" : "an integer";
  const std::string except = field.illegal.empty() || step == 0 ? "" : " that the hardware defines";
  return fmt::format("{}{} from {} to {}{}", what, except, signed_hex(-top), signed_hex(mask - top), steps);
}

class Explainer {
 public:
  Explainer(Arch arch, const Instruction& instruction, std::span<const Form> all)
      : arch_(arch), instruction_(instruction), all_(all), name_(instruction.mnemonic.view()) {
    for (const Form& form : all) forms_.push_back(&form);
  }

  EncodeError explain() {
    if (std::optional<EncodeError> error = unknown_modifier()) return *error;
    if (std::optional<EncodeError> error = lacks_descriptor()) return *error;
    const bool modifiers_exist =
        narrow(forms_, [&](const Form* form) { return modifiers_fit(*form, instruction_); });
    if (std::optional<EncodeError> error = wrong_shape()) return *error;
    if (!modifiers_exist) return wrong_modifiers();
    if (!narrow(forms_, [&](const Form* form) { return guard_fits(*form, instruction_.guard); }))
      return wrong_guard();
    for (size_t i = 0; i < instruction_.operands.size(); ++i) {
      if (std::optional<EncodeError> error = wrong_operand(static_cast<uint8_t>(i))) return *error;
    }
    return {"bad-operand", instruction_.source.whole,
            fmt::format("each operand suits {}, but no encoding has them together; some share bits, so that "
                        "two must be the same register, or only one may be negated",
                        opcode_text(instruction_))};
  }

 private:
  std::string other_archs() const {
    std::vector<Arch> archs;
    for (const Arch other : all_archs()) {
      if (match(other, InstructionSet::of(other).forms(instruction_.mnemonic), instruction_))
        archs.push_back(other);
    }
    return archs.empty() ? ""
                         : fmt::format("; this form exists on {}", arch_list(archs, instruction_.mnemonic));
  }

  std::optional<EncodeError> unknown_modifier() const {
    const std::vector<std::string_view> known = words_of(all_, Part::modifiers);
    const Range opcode = instruction_.source.opcode;
    Range range{0, static_cast<uint32_t>(opcode.begin + name_.size())};
    for (size_t i = 0; i < instruction_.modifiers.size(); ++i) {
      const std::string_view modifier = instruction_.modifiers[i].view();
      range = {range.end + 1, static_cast<uint32_t>(range.end + 1 + modifier.size())};
      if (i < alias_count(instruction_) || std::ranges::binary_search(known, modifier)) continue;
      const bool placed = opcode.size() == opcode_text(instruction_).size();
      const std::string elsewhere = other_archs();
      const std::string likely(elsewhere.empty() ? closest_word(modifier, known) : "");
      const std::string advice = !elsewhere.empty() ? elsewhere
                                 : known.empty()    ? "; it takes none"
                                 : likely.empty()   ? "; it takes " + list_of(known, ".", 40)
                                                    : fmt::format("; did you mean .{}?", likely);
      return EncodeError{"unknown-modifier", placed ? range : opcode,
                         fmt::format("{} has no modifier .{} on {}{}", name_, modifier, arch_.name(), advice),
                         placed ? likely : ""};
    }
    return {};
  }

  // Up to sm_89 nvdisasm prints no descriptor, so lines that come from there lack it.
  std::optional<EncodeError> lacks_descriptor() const {
    const std::optional<uint32_t> offset = descriptor_offset(arch_);
    Instruction completed = instruction_;
    if (!offset || !attach_descriptor(completed, {RegisterFile::uniform, 4})) return {};
    Operand& address = *std::ranges::find_if(
        completed.operands, [](const Operand& operand) { return (operand.style & hidden_descriptor) != 0; });
    address.style &= ~hidden_descriptor;
    if (!match(arch_, all_, completed, ModifierOrder::any)) return {};
    std::string text;
    print_operand(text, address, {.register_names = true});
    return EncodeError{
        "bad-operand", address.range,
        fmt::format("the descriptor `desc[UR4]` is missing: on {} write `{}`, after `{}.64 UR4, "
                    "c[0x0][{:#x}]` has loaded it",
                    arch_.name(), text, InstructionSet::of(arch_).has(Symbol("LDCU")) ? "LDCU" : "ULDC",
                    *offset)};
  }

  EncodeError wrong_modifiers() const {
    std::string advice;
    for (const std::string_view extra : words_at(forms_, {})) {
      Instruction more = instruction_;
      if (more.modifiers.full()) break;
      more.modifiers.push_back(Symbol(extra));
      if (std::ranges::any_of(forms_, [&](const Form* form) { return modifiers_fit(*form, more); }))
        advice += " ." + std::string(extra);
    }
    if (!advice.empty()) {
      return {"unknown-modifier", instruction_.source.opcode,
              fmt::format("{} needs one more modifier:{}", opcode_text(instruction_), advice)};
    }
    std::string example(name_);
    for (const Choice& choice : forms_[0]->choices) {
      if (choice.site.part != Part::modifiers) break;
      for (const Symbol token : choice.alternatives->legal[0].tokens)
        example += "." + std::string(token.view());
    }
    return {"unknown-modifier", instruction_.source.opcode,
            fmt::format("{} lacks modifiers, or has some that exclude each other; a full set is {}{}",
                        opcode_text(instruction_), example, other_archs())};
  }

  std::string signatures_of(const Forms& forms) const {
    std::vector<std::string> texts;
    for (const Form* form : forms) {
      std::string text;
      for (size_t i = 0; i < form->operands.size(); ++i) text += (i > 0 ? ", " : "") + pattern_text(*form, i);
      texts.push_back(text.empty() ? "no operands" : "'" + text + "'");
    }
    return list_of(texts, "", 6);
  }

  std::optional<EncodeError> wrong_shape() {
    const std::vector<Operand>& operands = instruction_.operands;
    if (!narrow(forms_, [&](const Form* form) { return form->operands.size() == operands.size(); })) {
      return EncodeError{"bad-operand", instruction_.source.whole,
                         fmt::format("{} does not take {} operand{}; it takes {}{}",
                                     opcode_text(instruction_), operands.size(),
                                     operands.size() == 1 ? "" : "s", signatures_of(forms_), other_archs())};
    }
    // The forms with the fewest misfits are the ones that the author most likely meant.
    const auto misfits = [&](const Form* form) {
      int count = 0;
      for (size_t i = 0; i < operands.size(); ++i)
        count += operand_fits(form->operands[i], operands[i]) ? 0 : 1;
      return count;
    };
    const int fewest = misfits(std::ranges::min(forms_, {}, misfits));
    narrow(forms_, [&](const Form* form) { return misfits(form) == fewest; });
    for (size_t i = 0; i < operands.size(); ++i) {
      if (narrow(forms_, [&](const Form* form) { return operand_fits(form->operands[i], operands[i]); }))
        continue;
      std::vector<std::string> patterns;
      for (const Form* form : forms_) patterns.push_back(pattern_text(*form, i));
      const auto* name = std::ranges::find(operands[i].terms, TermKind::name, &Term::kind);
      const std::string fault = name != operands[i].terms.end()
                                    ? fmt::format("unknown name '{}'", name->name.view())
                                    : fmt::format("'{}' does not fit here", to_string(operands[i]));
      return EncodeError{"bad-operand", operands[i].range,
                         fmt::format("{}: operand {} of this {} can be {}{}", fault, i + 1,
                                     opcode_text(instruction_), list_of(patterns), other_archs())};
    }
    return {};
  }

  EncodeError wrong_guard() const {
    const std::optional<RegisterFile> file = forms_[0]->guard_file;
    return {"bad-operand", instruction_.source.guard,
            file ? fmt::format("the guard of {0} must be one of {1}0 to {1}6", name_, register_prefix(*file))
                 : fmt::format("{} takes no guard", name_)};
  }

  bool keep_those_with(Site site) {
    const Symbol written = token_at(instruction_, site);
    return narrow(forms_, [&](const Form* form) {
      const Choice* choice = form->choice_at(site);
      if (choice == nullptr) return written.empty();
      return std::ranges::any_of(choice->alternatives->legal, [&](const Alternative& alternative) {
        return written == (alternative.tokens.empty() ? Symbol() : alternative.tokens[0]);
      });
    });
  }

  EncodeError wrong_word(Site site) const {
    const Operand& operand = instruction_.operands[site.operand];
    const std::string_view written = token_at(instruction_, site).view();
    const std::vector<std::string_view> known = words_at(forms_, site);
    const std::string subject = fmt::format("operand {} of {}", site.operand + 1, opcode_text(instruction_));
    const auto error = [&](std::string message) {
      return EncodeError{"bad-operand", operand.range, std::move(message)};
    };
    if (site.part == Part::absolute)
      return error(subject + (written.empty() ? " needs |…|" : " cannot take |…|"));
    if (site.part == Part::reuse) return error(subject + " has no reuse flag");
    if (site.part == Part::value) {
      const std::string likely(operand.is(TermKind::name) ? closest_word(written, known) : "");
      const std::string advice = likely.empty() ? fmt::format("{} can be {}", subject, list_of(known))
                                                : fmt::format("did you mean {}?", likely);
      const std::string_view fault = operand.is(TermKind::name) ? "unknown name" : "impossible value";
      return {"bad-operand", operand.range, fmt::format("{} '{}'; {}", fault, written, advice),
              to_string(operand) == written ? likely : ""};
    }
    const std::string_view dot = site.part == Part::sign ? "" : ".";
    if (written.empty()) return error(fmt::format("{} needs {}", subject, list_of(known, dot)));
    return error(fmt::format("{} cannot take '{}{}'{}", subject, dot, written,
                             known.empty() ? "" : "; it can take " + list_of(known, dot)));
  }

  std::optional<EncodeError> wrong_term(Site site) {
    const Operand& operand = instruction_.operands[site.operand];
    Term term = operand.terms[site.term];
    const auto slot = [&](const Form* form) -> const TermForm& {
      return form->operands[site.operand].terms[site.term];
    };
    if (std::ranges::none_of(forms_, [&](const Form* form) { return slot(form).field.has_value(); })) {
      return keep_those_with(site) ? std::nullopt : std::optional(wrong_word(site));
    }
    if (narrow(forms_, [&](const Form* form) {
          return !slot(form).field || term_bits(arch_, instruction_, operand, term, slot(form));
        }))
      return {};
    const Form* widest =
        std::ranges::max(forms_, {}, [&](const Form* form) { return count_bits(slot(form).field->mask()); });
    term.bracket = 0;
    const std::string text =
        term.kind == TermKind::real ? fmt::format("{}", term.real()) : to_string(Operand::of(term));
    return EncodeError{
        "bad-operand", operand.range,
        fmt::format("{} does not fit: here {} takes {}", text, name_, range_advice(slot(widest), term))};
  }

  std::optional<EncodeError> wrong_operand(uint8_t index) {
    for (size_t t = 0; t < instruction_.operands[index].terms.size(); ++t) {
      const auto term = static_cast<uint8_t>(t);
      if (std::optional<EncodeError> error = wrong_term({Part::value, index, term})) return error;
      if (const Site site{Part::term_suffix, index, term}; !keep_those_with(site)) return wrong_word(site);
    }
    for (const Part part : {Part::sign, Part::absolute, Part::suffix, Part::reuse}) {
      if (!keep_those_with({part, index})) return wrong_word({part, index});
    }
    return {};
  }

  Arch arch_;
  const Instruction& instruction_;
  std::span<const Form> all_;
  std::string_view name_;
  Forms forms_;
};

}  // namespace

EncodeError explain_failure(Arch arch, const Instruction& instruction) {
  const std::span<const Form> forms = InstructionSet::of(arch).forms(instruction.mnemonic);
  return forms.empty() ? unknown_instruction(arch, instruction)
                       : Explainer(arch, instruction, forms).explain();
}

}  // namespace warpsmith
