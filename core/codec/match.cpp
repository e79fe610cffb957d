#include "core/codec/match.hpp"

#include "core/codec/aliases.hpp"
#include "core/codec/floats.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

// The bits decided so far. Fields and choices may share bits, and must then agree.
struct Partial {
  Word bits = 0;
  Word mask = 0;

  bool assign(Word own_mask, Word own_bits) {
    if (((bits ^ own_bits) & mask & own_mask) != 0) return false;
    bits |= own_bits;
    mask |= own_mask;
    return true;
  }
};

std::optional<Word> integer_bits(const Field& field, int64_t value, bool in_address, bool constant_bank) {
  if (const std::optional<Word> bits = field.write(value)) return bits;
  const int width = std::bit_width(field.value_mask());
  // Constant offsets from 0x8000 on are printed as negative.
  if (constant_bank && field.sign_extends != 0 && width == 16 && value >> width == 0)
    return field.write(static_cast<int16_t>(value));
  // The registers have 32 bits, so -1 and 0xffffffff are one number.
  if (in_address || width > 32 || value < INT32_MIN || value > UINT32_MAX) return {};
  return field.write(value < 0 ? int64_t{static_cast<uint32_t>(value)}
                               : int64_t{static_cast<int32_t>(value)});
}

std::optional<Word> real_bits(const TermForm& form, const Term& term) {
  if (term.kind == TermKind::label) return {};
  if (term.kind == TermKind::integer) {
    // The field of a double holds its upper half, which is all that anyone writes.
    const bool upper_half = form.type == ValueType::f64 && term.value >= 0 && term.value <= UINT32_MAX;
    return form.field->write(static_cast<uint64_t>(term.value) << (upper_half ? 32 : 0));
  }
  const std::optional<uint64_t> bits =
      float_bits(form.type, term.kind == TermKind::real ? term.real() : static_cast<double>(term.value));
  return bits ? form.field->write(*bits) : std::nullopt;
}

bool is_indirect_branch(Symbol mnemonic) { return mnemonic == "BRX" || mnemonic == "BRXU"; }

// F32, U8, BF16, E4M3 and the like.
bool is_type(std::string_view modifier) {
  const size_t digit = modifier.find_first_of("0123456789");
  return digit == 1 || digit == 2;
}

class Chooser {
 public:
  Chooser(std::span<const Choice> choices, const Instruction& instruction, ModifierOrder order)
      : choices_(choices), instruction_(instruction), order_(order) {
    for (size_t i = 0; order == ModifierOrder::any && i < instruction.modifiers.size(); ++i) {
      if (is_type(instruction.modifiers[i].view())) types_ |= 1U << i;
    }
  }

  bool choose(Partial& partial) const {
    const unsigned all = (1U << instruction_.modifiers.size()) - 1;
    return choose(0, partial, all & ~static_cast<unsigned>(alias_count(instruction_)));
  }

 private:
  // Takes the tokens out of the set of unused modifiers.
  bool use_modifiers(const Tokens& tokens, unsigned& unused) const {
    for (const Symbol token : tokens) {
      unsigned candidates = order_ == ModifierOrder::any ? unused : unused & -unused;
      while (candidates != 0 && instruction_.modifiers[std::countr_zero(candidates)] != token)
        candidates &= candidates - 1;
      if (candidates == 0) return false;
      const unsigned taken = candidates & -candidates;
      if ((taken & types_) != 0 && (unused & types_ & (taken - 1)) != 0) return false;
      unused ^= taken;
    }
    return true;
  }

  // Depth first, since an early choice may leave no alternative for a later one.
  bool choose(size_t index, Partial& partial, unsigned unused) const {
    const bool modifier = index < choices_.size() && choices_[index].site.part == Site::Part::modifiers;
    if (!modifier && unused != 0) return false;
    if (index == choices_.size()) return true;
    const Choice& choice = choices_[index];
    const Symbol written = modifier ? Symbol() : token_at(instruction_, choice.site);
    const Partial before = partial;
    for (const Alternative& alternative : choice.alternatives->legal) {
      unsigned left = unused;
      const Tokens& tokens = alternative.tokens;
      if (modifier ? !use_modifiers(tokens, left) : written != (tokens.empty() ? Symbol() : tokens[0]))
        continue;
      if (partial.assign(choice.own_mask, choice.place(alternative.value)) &&
          choose(index + 1, partial, left))
        return true;
      partial = before;
    }
    return false;
  }

  std::span<const Choice> choices_;
  const Instruction& instruction_;
  ModifierOrder order_;
  unsigned types_ = 0;  // the modifiers whose order has meaning: F2F.F16.F32 is not F2F.F32.F16
};

// All but the choices.
std::optional<Partial> encode_fields(Arch arch, const Form& form, const Instruction& instruction) {
  Partial partial{form.fixed_bits, form.fixed_mask};
  if (!guard_fits(form, instruction.guard)) return {};
  if (form.guard_file) {
    const Guard guard = instruction.guard;
    const Word bits = (guard.reg.number & 7U) | (guard.negated ? 8U : 0U);
    if (!partial.assign(bit_span(form.guard_bit, 4), bits << form.guard_bit)) return {};
  }
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const Operand& operand = instruction.operands[i];
    // `desc[UR4][R2.64]` and `[R2.64]` with `.desc UR4` differ in one bit.
    if (((operand.style ^ form.operands[i].style) & hidden_descriptor) != 0) return {};
    for (size_t t = 0; t < operand.terms.size(); ++t) {
      const TermForm& term = form.operands[i].terms[t];
      if (!term.field) continue;
      const std::optional<Word> bits = term_bits(arch, instruction, operand, operand.terms[t], term);
      if (!bits || !partial.assign(term.field_mask, *bits)) return {};
    }
  }
  return partial;
}

bool has_places(const Form& form, uint64_t shape, Word sites) {
  return form.shape == shape && (sites & ~form.sites) == 0;
}

size_t term_count(const Form& form) {
  size_t count = 0;
  for (const OperandForm& operand : form.operands) count += operand.terms.size();
  return count;
}

}  // namespace

bool read_otherwise(Arch arch, const Form& form, Word word) {
  const Form* reader = InstructionSet::of(arch).find(word);
  if (reader == &form || reader == nullptr) return false;
  // nvdisasm may leave out a PT or an offset of 0 that the text has, but it adds nothing.
  if (reader->shape != form.shape) return term_count(*reader) > term_count(form);
  const auto text = [&](const Form& either) {
    std::string printed = to_string(decode_as(arch, either, word, 0));
    std::erase(printed, ' ');
    return printed;
  };
  return text(*reader) != text(form);
}

bool guard_fits(const Form& form, Guard guard) {
  return guard.always() ||
         (form.guard_file == guard.reg.file && (guard.reg.is_constant() || guard.reg.number < 7));
}

bool term_fits(const TermForm& slot, const Term& term) {
  if (slot.bracket != term.bracket) return false;
  if (term.kind == TermKind::reg) return slot.type == ValueType::reg && slot.file == term.reg.file;
  return slot.type != ValueType::reg && (slot.type == ValueType::name) == (term.kind == TermKind::name);
}

std::optional<Word> term_bits(Arch arch, const Instruction& instruction, const Operand& operand,
                              const Term& term, const TermForm& form) {
  const Field& field = *form.field;
  if (form.type == ValueType::reg) {
    if (term.reg.is_constant()) return field.write(form.constant);
    return term.reg.number < form.constant ? field.write(term.reg.number) : std::nullopt;
  }
  if (is_float(form.type)) return real_bits(form, term);
  if (term.kind == TermKind::real) return {};
  if (form.type == ValueType::relative ||
      (term.kind == TermKind::label && term.bracket == 0 && is_indirect_branch(instruction.mnemonic))) {
    return field.write(static_cast<uint64_t>(term.value) - relative_base(arch, instruction.offset));
  }
  return integer_bits(field, term.value, term.bracket != 0,
                      term.bracket == 2 && operand.space.view().starts_with('c'));
}

bool modifiers_fit(const Form& form, const Instruction& instruction) {
  const auto end = std::ranges::find_if(
      form.choices, [](const Choice& choice) { return choice.site.part != Site::Part::modifiers; });
  Partial partial;
  return Chooser({form.choices.begin(), end}, instruction, ModifierOrder::any).choose(partial);
}

FormMatch match(Arch arch, std::span<const Form> forms, const Instruction& instruction, ModifierOrder order) {
  const uint64_t shape = shape_of(instruction);
  const Word sites = decorated_sites(instruction);
  for (const Form& form : forms) {
    if (!has_places(form, shape, sites)) continue;
    std::optional<Partial> partial = encode_fields(arch, form, instruction);
    if (!partial || !Chooser(form.choices, instruction, order).choose(*partial)) continue;
    if (const Word word = partial->bits | form.idle_bits; !read_otherwise(arch, form, word))
      return {&form, word};
  }
  return {};
}

bool has_first_choices(Arch arch, const Instruction& decoded) {
  const Form& own = *decoded.form;
  const uint64_t shape = shape_of(decoded);
  const Word sites = decorated_sites(decoded);
  for (const Form& form : InstructionSet::of(arch).forms_up_to(own)) {
    if (&form != &own && has_places(form, shape, sites) && modifiers_fit(form, decoded)) return false;
  }
  const auto shares_term_with_field = [&](const Choice& choice) {
    return choice.site.part == Site::Part::value &&
           own.operands[choice.site.operand].terms[choice.site.term].field;
  };
  Partial partial{own.fixed_bits, own.fixed_mask};
  return has_places(own, shape, sites) && std::ranges::none_of(own.choices, shares_term_with_field) &&
         Chooser(own.choices, decoded, ModifierOrder::as_printed).choose(partial) &&
         ((partial.bits ^ decoded.word) & own.choice_mask) == 0;
}

}  // namespace warpsmith
