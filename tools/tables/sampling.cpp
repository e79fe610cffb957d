#include "tools/tables/sampling.hpp"

#include "tools/tables/nvdisasm.hpp"

namespace warpsmith::learn {
namespace {

Word field_bits(const Field& field, Random& random, bool extremes) {
  if (extremes && random() % 3 == 0) return random() % 2 == 0 ? 0 : field.mask();
  Word bits = random_word(random) & field.mask();
  while (!extremes && count_bits(field.mask()) > 2 && (bits == 0 || bits == field.mask())) {
    bits = random_word(random) & field.mask();
  }
  return bits;
}

}  // namespace

Word random_word(Random& random) {
  const uint64_t high = random();
  return make_word(high, random());
}

std::vector<int> bits_of(Word mask) {
  std::vector<int> bits;
  for (int i = 0; i < 128; ++i) {
    if (has_bit(mask, i)) bits.push_back(i);
  }
  return bits;
}

Word spread(size_t value, const std::vector<int>& bits) {
  Word word = 0;
  for (size_t i = 0; i < bits.size(); ++i) word |= Word{(value >> i) & 1} << bits[i];
  return word;
}

std::vector<const Field*> fields_of(const Form& form) {
  std::vector<const Field*> fields;
  for (const OperandForm& operand : form.operands) {
    for (const TermForm& term : operand.terms) {
      if (term.field) fields.push_back(&*term.field);
    }
  }
  return fields;
}

size_t turn_count(const Form& form) {
  size_t count = 1;
  for (const Choice& choice : form.choices) count = std::max(count, choice.alternatives->legal.size());
  return count;
}

std::optional<Word> sample(Arch arch, const Form& form, Random& random, std::optional<size_t> turn,
                           bool extremes) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    Word word = random_word(random) & body_bits(arch);
    for (const Field* field : fields_of(form))
      word = replace(word, field->mask(), field_bits(*field, random, extremes));
    // Where choices share bits, the later one wins, so the order turns round.
    for (size_t i = 0; i < form.choices.size(); ++i) {
      const Choice& choice = form.choices[attempt % 2 == 0 ? form.choices.size() - 1 - i : i];
      const std::vector<Alternative>& legal = choice.alternatives->legal;
      const size_t pick = turn && attempt < 4 && *turn < legal.size() && legal.size() > 2 ? *turn : random();
      word = replace(word, choice.mask(), choice.place(legal[pick % legal.size()].value));
    }
    word = with_plain_control(replace(word, form.fixed_mask, form.fixed_bits));
    if (form.matches(word)) return word;
  }
  return {};
}

Word patchy_word(Random& random) {
  Word word = random_word(random);
  for (int first = 0; first < 128; first += 8) {
    const uint64_t kind = random() % 4;
    if (kind < 2) word = replace(word, bit_span(first, 8), 0);
    if (kind == 2 && first < 72) word |= bit_span(first, 8);
  }
  return word;
}

}  // namespace warpsmith::learn
