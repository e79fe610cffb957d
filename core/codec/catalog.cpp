#include "core/codec/catalog.hpp"

#include <fmt/format.h>

#include <set>

#include "core/base/strings.hpp"
#include "core/codec/aliases.hpp"
#include "core/codec/match.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/isa/per_chip.hpp"

namespace warpsmith {
namespace {

// Follows the written modifiers through the choices from `index` on, and notes each word that could come
// next.
void collect_next(const Form& form, size_t index, std::span<const Symbol> written,
                  std::set<std::string_view>& next) {
  if (index == form.choices.size() || form.choices[index].site.part != Site::Part::modifiers) return;
  unsigned followed = 0;  // a bit for each count of written modifiers that an alternative took
  for (const Alternative& alternative : form.choices[index].alternatives->legal) {
    const Tokens& tokens = alternative.tokens;
    const size_t common = std::min(tokens.size(), written.size());
    if (!std::equal(tokens.begin(), tokens.begin() + common, written.begin())) continue;
    if (common < tokens.size()) {
      next.insert(tokens[common].view());
    } else if ((followed >> common & 1) == 0) {
      followed |= 1U << common;
      collect_next(form, index + 1, written.subspan(common), next);
    }
  }
}

std::span<const Symbol> own_modifiers(const Instruction& written) {
  return {written.modifiers.begin() + alias_count(written), written.modifiers.end()};
}

// Whether the operand's terms can be the first ones of the slot. A bare name can begin anything.
bool may_start(const OperandForm& slot, const Operand& operand) {
  if (operand.is(TermKind::name)) return true;
  return equal_ignoring_case(slot.space.view(), operand.space.view()) &&
         operand.terms.size() <= slot.terms.size() &&
         std::equal(operand.terms.begin(), operand.terms.end(), slot.terms.begin(),
                    [](const Term& term, const TermForm& own) {
                      return term.kind == TermKind::name ? term.bracket == own.bracket : term_fits(own, term);
                    });
}

// A parameter's name stands for a constant, with an index or without.
bool may_be(const OperandForm& slot, const Operand& operand) {
  const bool indexed_name =
      !operand.space.empty() && operand.terms.size() == 1 && operand.terms[0].is_number();
  if (slot.space == "c" && (operand.is(TermKind::name) || indexed_name)) return true;
  return operand.terms.size() == slot.terms.size() && operand.terms[0].bracket == slot.terms[0].bracket &&
         may_start(slot, operand);
}

EncodedPart part_of(std::string what, Word mask, Word word) {
  EncodedPart part{std::move(what)};
  int count = 0;
  for (int first = 0; first < 128; ++first) {
    if (!has_bit(mask, first)) continue;
    int last = first;
    while (last < 127 && has_bit(mask, last + 1)) ++last;
    part.bits += fmt::format("{}{}", part.bits.empty() ? "" : ", ", first);
    if (last > first) part.bits += fmt::format("-{}", last);
    for (; first <= last; ++first) part.value |= count < 64 ? uint64_t{has_bit(word, first)} << count++ : 0;
  }
  return part;
}

}  // namespace

std::vector<std::string_view> mnemonics(Arch arch) {
  struct Names : std::vector<std::string_view> {
    explicit Names(Arch arch) {
      for (const Symbol name : InstructionSet::of(arch).mnemonics()) push_back(name.view());
    }
  };
  return per_chip<Names>(arch);
}

std::vector<Arch> archs_with(std::string_view mnemonic) {
  std::vector<Arch> archs;
  for (const Arch arch : all_archs()) {
    if (InstructionSet::of(arch).has(Symbol(mnemonic))) archs.push_back(arch);
  }
  return archs;
}

std::vector<std::string_view> next_modifiers(Arch arch, const Instruction& written) {
  std::set<std::string_view> next;
  for (const Form& form : InstructionSet::of(arch).forms(written.mnemonic))
    collect_next(form, 0, own_modifiers(written), next);
  return {next.begin(), next.end()};
}

Instruction read_opcode(Arch arch, std::string_view text) {
  Instruction written{.mnemonic = Symbol(to_upper(take_until(text, '.')))};
  while (!text.empty() && !written.modifiers.full()) {
    if (const std::string_view modifier = take_until(text, '.'); !modifier.empty())
      written.modifiers.push_back(Symbol(to_upper(modifier)));
  }
  adopt_table_spelling(InstructionSet::of(arch).forms(written.mnemonic), written);
  return written;
}

std::optional<ModifierChoices> modifier_choices(const Form& form, const Instruction& written) {
  const std::span<const Symbol> wanted = own_modifiers(written);
  const auto taken_after = [&](size_t taken, const Alternative& alternative) {
    for (const Symbol token : alternative.tokens)
      taken += taken < wanted.size() && wanted[taken] == token ? 1 : 0;
    return taken;
  };
  // The most that the choices before each can take. More is never worse.
  std::vector<size_t> taken{0};
  for (const Choice& choice : form.choices) {
    if (choice.site.part != Site::Part::modifiers) break;
    size_t most = 0;
    for (const Alternative& alternative : choice.alternatives->legal)
      most = std::max(most, taken_after(taken.back(), alternative));
    taken.push_back(most);
  }
  if (taken.back() < wanted.size()) return {};

  ModifierChoices choices(taken.size() - 1);
  size_t needed = wanted.size();  // of this choice and those before it
  for (size_t index = choices.size(); index-- > 0;) {
    size_t least = taken[index];
    for (const Alternative& alternative : form.choices[index].alternatives->legal) {
      if (taken_after(taken[index], alternative) < needed) continue;
      choices[index].emplace_back(alternative.tokens);
      while (least > 0 && taken_after(least - 1, alternative) >= needed) --least;
    }
    needed = least;
  }
  return choices;
}

std::vector<const Form*> forms_with_modifiers(Arch arch, const Instruction& written) {
  Forms forms;
  for (const Form& form : InstructionSet::of(arch).forms(written.mnemonic)) forms.push_back(&form);
  if (!narrow(forms, [&](const Form* form) { return modifiers_fit(*form, written); }))
    narrow(forms, [&](const Form* form) { return modifier_choices(*form, written).has_value(); });
  return forms;
}

std::vector<const Form*> forms_with_operands(std::vector<const Form*> forms, const Instruction& written) {
  const std::vector<Operand>& operands = written.operands;
  if (operands.empty()) return forms;
  std::erase_if(forms, [&](const Form* form) {
    return form->operands.size() < operands.size() ||
           !may_start(form->operands[operands.size() - 1], operands.back());
  });
  // An earlier operand that suits no form has its own message, and should not silence the help for this one.
  for (size_t i = 0; i + 1 < operands.size(); ++i)
    narrow(forms, [&](const Form* form) { return may_be(form->operands[i], operands[i]); });
  return forms;
}

std::vector<std::string> operand_patterns(const Form& form) {
  std::vector<std::string> patterns(form.operands.size());
  for (size_t i = 0; i < patterns.size(); ++i) patterns[i] = pattern_text(form, i);
  return patterns;
}

std::vector<std::vector<std::string>> signatures(std::span<const Form* const> forms) {
  std::vector<std::vector<std::string>> all;
  for (const Form* form : forms) {
    std::vector<std::string> patterns = operand_patterns(*form);
    if (std::ranges::find(all, patterns) == all.end()) all.push_back(std::move(patterns));
  }
  return all;
}

std::vector<EncodedPart> encoded_parts(const Instruction& instruction) {
  if (instruction.form == nullptr) return {};
  const Form& form = *instruction.form;
  const Word word = instruction.word;
  std::vector<EncodedPart> parts = {part_of("opcode and form", form.fixed_mask, word)};
  if (form.guard_file) parts.push_back(part_of("guard", bit_span(form.guard_bit, 4), word));
  std::vector<Word> operand_bits(form.operands.size());
  for (const Choice& choice : form.choices) {
    const Tokens* tokens = choice.read(word);
    if (choice.site.part == Site::Part::value) operand_bits[choice.site.operand] |= choice.mask();
    if (choice.site.part != Site::Part::modifiers || choice.bits.empty() || tokens == nullptr ||
        tokens->empty())
      continue;
    std::string what;
    for (const Symbol token : *tokens) what += "." + std::string(token.view());
    parts.push_back(part_of(what, choice.mask(), word));
  }
  for (size_t i = 0; i < form.operands.size(); ++i) {
    for (const TermForm& term : form.operands[i].terms)
      operand_bits[i] |= term.field ? term.field->mask() : 0;
    if (operand_bits[i] != 0)
      parts.push_back(part_of(fmt::format("operand {}", i + 1), operand_bits[i], word));
  }
  return parts;
}

}  // namespace warpsmith
