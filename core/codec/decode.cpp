#include <memory>

#include "core/base/cancellation.hpp"
#include "core/codec/aliases.hpp"
#include "core/codec/codec.hpp"
#include "core/codec/floats.hpp"
#include "core/codec/match.hpp"
#include "core/isa/instruction_set.hpp"

namespace warpsmith {
namespace {

Register register_numbered(RegisterFile file, uint64_t number, uint8_t constant) {
  return {file, number == constant ? Register::constant : static_cast<uint8_t>(number)};
}

TermKind kind_of(ValueType type) {
  if (is_float(type)) return TermKind::real;
  if (type == ValueType::reg) return TermKind::reg;
  if (type == ValueType::integer) return TermKind::integer;
  return type == ValueType::relative ? TermKind::label : TermKind::name;
}

void set_word(Instruction& instruction, Word word, uint32_t offset) {
  instruction.control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
  instruction.offset = offset;
  instruction.word = word;
}

// All of an instruction that its form and choices decide. Copying one is far quicker than making it.
class Stencil {
 public:
  Stencil(const Form& form, Word word) : choice_bits_(word & form.choice_mask) {
    blank_.form = &form;
    blank_.mnemonic = form.mnemonic;
    blank_.operands.reserve(form.operands.size());
    register_gaps_.reserve(form.operands.size());
    for (const OperandForm& operand : form.operands) add_operand(operand);
    for (const Choice& choice : form.choices) {
      for (const Symbol token : *choice.read(word)) {
        if (choice.site.part == Site::Part::modifiers) {
          blank_.modifiers.push_back(token);
        } else {
          set_token(blank_, choice.site, token);
        }
      }
    }
    may_have_alias_ = may_have_alias(blank_);
  }

  bool fits(const Form& form, Word word) const {
    return blank_.form == &form && choice_bits_ == (word & form.choice_mask);
  }
  bool takes_alias() const { return may_have_alias_; }

  // `instruction` is new, or has been decoded and not changed since.
  [[gnu::always_inline]] void fill(Arch arch, Word word, uint32_t offset, Instruction& instruction) const {
    instruction.form = blank_.form;
    instruction.mnemonic = blank_.mnemonic;
    instruction.modifiers = blank_.modifiers;
    instruction.operands.clear();
    instruction.operands.reserve(blank_.operands.size());
    for (const Operand& operand : blank_.operands) instruction.operands.push_back(operand);
    instruction.guard = {};
    set_word(instruction, word, offset);
    if (const Form& form = *blank_.form; form.guard_file) {
      const uint64_t guard = low_half(word) >> form.guard_bit;
      instruction.guard = {register_numbered(*form.guard_file, guard & 7, 7), (guard & 8) != 0};
    }
    Operand* operands = instruction.operands.data();
    const std::array halves{low_half(word), high_half(word)};
    for (const RegisterGap& gap : register_gaps_) {
      const auto number = static_cast<uint8_t>(halves[gap.half] >> gap.shift & gap.mask);
      operands[gap.operand].terms[gap.term].reg = register_numbered(gap.file, number, gap.constant);
    }
    for (const Gap gap : gaps_) {
      Term& term = operands[gap.operand].terms[gap.term];
      const uint64_t value = gap.form->field->read(word);
      if (term.kind == TermKind::reg) {
        term.reg = register_numbered(gap.form->file, value, gap.form->constant);
      } else if (term.kind == TermKind::real) {
        term.value = std::bit_cast<int64_t>(float_value(gap.form->type, value));
      } else {
        term.value =
            static_cast<int64_t>(value + (term.kind == TermKind::label ? relative_base(arch, offset) : 0));
      }
    }
  }

  // What match() makes of an instruction that was filled from this.
  FormMatch encode(Arch arch, const Instruction& decoded) const {
    const Form& form = *decoded.form;
    const Word word = (decoded.word & form.shown_mask) | form.idle_bits;
    // A word that was read without its reuse bits may contradict the stencil in those.
    if (fits(form, decoded.word) && (decoded.word & form.fixed_mask) == form.fixed_bits &&
        surely_encodes_to(arch, decoded, word))
      return {&form, word};
    const InstructionSet& set = InstructionSet::of(arch);
    const FormMatch found = match(arch, set.forms_up_to(form), decoded);
    return found ? found : match(arch, set.forms(decoded.mnemonic), decoded);
  }

 private:
  // Most fields are a register's number in one run of bits, which is quick to read. Like the guard, it gives
  // its own bits back whatever they are.
  struct RegisterGap {
    uint8_t operand, term, half, shift, mask, constant;
    RegisterFile file;
  };
  struct Gap {
    const TermForm* form;
    uint8_t operand;
    uint8_t term;
    bool is_exact = false;  // an integer that has each bit of the field once, and so gives them back
  };

  // False also if only match() can tell.
  bool surely_encodes_to(Arch arch, const Instruction& decoded, Word word) const {
    if (!has_first_choices_) has_first_choices_ = has_first_choices(arch, decoded);
    const auto encodes_back = [&](Gap gap) {
      if (gap.is_exact) return true;
      const Operand& operand = decoded.operands[gap.operand];
      return term_bits(arch, decoded, operand, operand.terms[gap.term], *gap.form) ==
             (decoded.word & gap.form->field_mask);
    };
    // The decoder has just chosen this form for the same word.
    const bool is_same = word == (decoded.word & ~control_mask);
    return *has_first_choices_ && std::ranges::all_of(gaps_, encodes_back) &&
           (is_same || !read_otherwise(arch, *decoded.form, word));
  }

  void add_operand(const OperandForm& form) {
    const auto index = static_cast<uint8_t>(blank_.operands.size());
    Operand& operand = blank_.operands.emplace_back();
    operand.space = form.space;
    operand.style = form.style;
    for (const TermForm& term : form.terms) {
      if (term.field) add_gap({&term, index, static_cast<uint8_t>(operand.terms.size())});
      operand.terms.push_back({.kind = kind_of(term.type), .bracket = term.bracket});
    }
  }

  void add_gap(Gap gap) {
    const Field& field = *gap.form->field;
    const Field::Run run = field.runs[0];
    const bool is_byte = field.is_plain() && field.base == 0 && !field.negated &&
                         low_ones(run.width) <= gap.form->constant && run.word_bit % 64 + run.width <= 64;
    int width = 0;
    for (const Field::Run own : field.runs) width += own.width;
    gap.is_exact = gap.form->type == ValueType::integer && field.illegal.empty() &&
                   std::popcount(field.value_mask()) == width;
    if (gap.form->type != ValueType::reg || !is_byte) return gaps_.push_back(gap);
    register_gaps_.push_back({gap.operand, gap.term, static_cast<uint8_t>(run.word_bit / 64),
                              static_cast<uint8_t>(run.word_bit % 64),
                              static_cast<uint8_t>(low_ones(run.width)), gap.form->constant, gap.form->file});
  }

  Word choice_bits_;
  std::vector<RegisterGap> register_gaps_;
  std::vector<Gap> gaps_;
  bool may_have_alias_ = false;
  Instruction blank_;
  mutable std::optional<bool> has_first_choices_;
};

// Only for the compiled-in forms, which stay where they are.
class RecentStencils {
 public:
  static constexpr size_t most_held = 256;
  // It has room for `most_held` more words. A full one is replaced and not emptied, since decoding a word may
  // decode others while its caller still holds stencils.
  static std::shared_ptr<RecentStencils> of_this_thread() {
    thread_local std::shared_ptr<RecentStencils> own;
    if (!own || own->count_ + most_held > slot_count / 2) own = std::make_shared<RecentStencils>();
    return own;
  }

  // Null if no form matches.
  const Stencil* find(const InstructionSet& set, Word word) {
    if (const Form* form = set.guess(word)) {
      if (const Stencil* known = slot(*form, word).get()) return known;
    }
    return search(set, word);
  }

 private:
  static constexpr int index_bits = 12;
  static constexpr size_t slot_count = size_t{1} << index_bits;

  // The one that has the stencil, or the empty one where it belongs.
  std::unique_ptr<Stencil>& slot(const Form& form, Word word) {
    size_t at = hash_word((word & form.choice_mask) | form.fixed_bits, index_bits);
    while (slots_[at] && !slots_[at]->fits(form, word)) at = (at + 1) % slot_count;
    return slots_[at];
  }

  [[gnu::noinline]] const Stencil* search(const InstructionSet& set, Word word) {
    if (const Form* form = set.find(word)) {
      std::unique_ptr<Stencil>& stencil = slot(*form, word);
      if (!stencil) {
        stencil = std::make_unique<Stencil>(*form, word);
        ++count_;
      }
      return stencil.get();
    }
    // On instructions without reuse flags, those bits say other things, which are legal with some stalls
    // only.
    const Word readable = word & ~bit_span(reuse_shift, 4);
    return readable == word ? nullptr : search(set, readable);
  }

  std::vector<std::unique_ptr<Stencil>> slots_{slot_count};
  size_t count_ = 0;
};

class Decoder {
 public:
  Decoder(Arch arch, HiddenBits hidden) : arch_(arch), hidden_(hidden), set_(InstructionSet::of(arch)) {}

  // They last until the next call.
  void find_stencils(std::span<const Word> words, const Stencil** found) {
    stencils_ = RecentStencils::of_this_thread();
    for (const Word word : words) *found++ = stencils_->find(set_, word);
  }

  [[gnu::always_inline]] void decode(const Stencil* stencil, Word word, uint32_t offset,
                                     Instruction& instruction) const {
    if (stencil == nullptr) return set_word(instruction = {}, word, offset);
    stencil->fill(arch_, word, offset, instruction);
    if (stencil->takes_alias() && arch_.inline_control()) add_alias(instruction);
    if (hidden_ == HiddenBits::kept)
      keep_hidden_bits(arch_, instruction, stencil->encode(arch_, instruction));
  }

 private:
  Arch arch_;
  HiddenBits hidden_;
  const InstructionSet& set_;
  std::shared_ptr<RecentStencils> stencils_;
};

}  // namespace

Instruction decode_as(Arch arch, const Form& form, Word word, uint32_t offset) {
  Instruction instruction;
  Stencil(form, word).fill(arch, word, offset, instruction);
  return instruction;
}

Instruction decode(Arch arch, Word word, uint32_t offset) {
  Instruction instruction;
  decode_into(arch, word, offset, HiddenBits::dropped, instruction);
  return instruction;
}

void decode_into(Arch arch, Word word, uint32_t offset, HiddenBits hidden, Instruction& instruction) {
  instruction.hidden_bits.reset();
  Decoder decoder(arch, hidden);
  const Stencil* stencil = nullptr;
  decoder.find_stencils({&word, 1}, &stencil);
  decoder.decode(stencil, word, offset, instruction);
}

std::vector<Instruction> decode_code(Arch arch, std::string_view code, HiddenBits hidden) {
  const std::vector<Word> words = unpack_words(arch, code);
  std::vector<Instruction> instructions;
  instructions.reserve(words.size());
  Decoder decoder(arch, hidden);
  std::array<const Stencil*, RecentStencils::most_held> stencils{};
  for (size_t i = 0; i < words.size(); ++i) {
    // In a loop of their own, the lookups wait for memory side by side.
    if (i % stencils.size() == 0) {
      throw_if_cancelled();
      decoder.find_stencils({&words[i], std::min(stencils.size(), words.size() - i)}, stencils.data());
    }
    decoder.decode(stencils[i % stencils.size()], words[i], instruction_offset(arch, i),
                   instructions.emplace_back());
  }
  return instructions;
}

}  // namespace warpsmith
