#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

int8_t reuse_slot(const Choice& choice) {
  for (const Alternative& alternative : choice.alternatives->legal) {
    const uint64_t flags = low_half(choice.place(alternative.value) >> reuse_shift);
    if (!alternative.tokens.empty() && flags != 0) return static_cast<int8_t>(std::countr_zero(flags));
  }
  return -1;
}

}  // namespace

std::optional<Word> Field::write(uint64_t value) const {
  const uint64_t stored = (negated ? -value : value) ^ base;
  Word word = 0;
  for (const Run run : runs) word |= Word{(stored >> run.value_bit) & low_ones(run.width)} << run.word_bit;
  if (read(word) != value || std::ranges::find(illegal, value) != illegal.end()) return {};
  return word;
}

Word Field::mask() const {
  Word mask = 0;
  for (const Run run : runs) mask |= bit_span(run.word_bit, run.width);
  return mask;
}

uint64_t Field::value_mask() const {
  uint64_t mask = 0;
  for (const Run run : runs) mask |= low_ones(run.width) << run.value_bit;
  return mask;
}

Alternatives::Alternatives(std::vector<Alternative> alternatives, size_t bit_count)
    : legal(std::move(alternatives)), by_value(size_t{1} << bit_count, -1) {
  for (size_t i = 0; i < legal.size(); ++i) by_value[legal[i].value] = static_cast<int16_t>(i);
}

void Form::finish() {
  shown_mask = fixed_mask | (guard_file ? bit_span(guard_bit, 4) : 0);
  ShapeHash hash;
  for (OperandForm& operand : operands) {
    hash.operand(operand.space);
    for (TermForm& term : operand.terms) {
      term.field_mask = term.field ? term.field->mask() : 0;
      shown_mask |= term.field_mask;
      if (term.type == ValueType::reg) {
        hash.reg(term.bracket, term.file);
      } else if (term.type == ValueType::name) {
        hash.name(term.bracket);
      } else {
        hash.number(term.bracket);
      }
    }
  }
  shape = hash.value();
  sites = choice_mask = 0;
  reuse_slots.fill(-1);
  for (Choice& choice : choices) {
    choice.own_mask = choice.mask();
    choice_mask |= choice.own_mask;
    if (choice.site.part != Site::Part::modifiers) sites |= choice.site.flag();
    if (choice.site.part == Site::Part::reuse) reuse_slots.at(choice.site.operand) = reuse_slot(choice);
  }
  shown_mask |= choice_mask;
}

bool Form::matches(Word word) const {
  if ((word & fixed_mask) != fixed_bits) return false;
  for (const OperandForm& operand : operands) {
    for (const TermForm& term : operand.terms) {
      if (term.field && !term.field->illegal.empty() && !term.field->write(term.field->read(word)))
        return false;
    }
  }
  return std::ranges::all_of(choices, [&](const Choice& choice) { return choice.read(word) != nullptr; });
}

const Choice* Form::choice_at(Site site) const {
  const auto found = std::ranges::find(choices, site, &Choice::site);
  return found == choices.end() ? nullptr : &*found;
}

}  // namespace warpsmith
