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

std::vector<RegisterUse> register_uses(const Form& form) {
  std::vector<RegisterUse> uses;
  uses.reserve(form.roles.size());
  for (const bool write : {false, true}) {
    for (const Choice& role : form.roles) {
      const TermForm& term = form.operands[role.site.operand].terms[role.site.term];
      RegisterUse use{{.write = write,
                       .operand = static_cast<int8_t>(role.site.operand),
                       .term = role.site.term,
                       .in_address = term.bracket != 0}};
      if (!write && term.file == RegisterFile::general)
        use.access.reuse_slot = form.reuse_slots[role.site.operand];
      const auto applies = [&](const Alternative& one) {
        return use.read_role(&one.tokens), use.access.count != 0;
      };
      if (std::ranges::none_of(role.alternatives->legal, applies)) continue;
      if (!role.bits.empty() || use.skipped != 0) use.role = static_cast<int8_t>(&role - form.roles.data());
      uses.push_back(use);
    }
  }
  return uses;
}

}  // namespace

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

// A role is r, w or x (both), then the count of registers. After that, `+2` skips the first two.
void RegisterUse::read_role(const Tokens* text) {
  skipped = access.count = 0;
  if (text == nullptr || text->empty()) return;
  std::string_view letters = text->back().view();
  if (letters[0] == (access.write ? 'r' : 'w')) return;
  if (letters[letters.size() - 2] == '+') {
    skipped = letters.back() - '0';
    letters.remove_suffix(2);
  }
  for (const char digit : letters.substr(1)) access.count = access.count * 10 + digit - '0';
}

void Form::finish() {
  static const Symbol constant_space("c");
  has_name = has_relative = has_constant = has_address = false;
  shown_mask = fixed_mask | (guard_file ? bit_span(guard_bit, 4) : 0);
  ShapeHash hash;
  for (OperandForm& operand : operands) {
    hash.operand(operand.space);
    has_constant |= operand.space == constant_space;
    for (TermForm& term : operand.terms) {
      has_relative |= term.type == ValueType::relative;
      has_address |= term.bracket != 0 && operand.space != constant_space;
      term.field_mask = term.field ? term.field->mask() : 0;
      shown_mask |= term.field_mask;
      if (term.type == ValueType::reg) {
        hash.reg(term.bracket, term.file);
      } else if (term.type == ValueType::name) {
        hash.name(term.bracket);
        has_name |= term.bracket == 0;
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
  uses = register_uses(*this);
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
