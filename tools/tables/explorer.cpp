#include "tools/tables/explorer.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/codec/sites.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/program/print.hpp"

namespace warpsmith::learn {
namespace {

// Bounds on one shape of one opcode, against learning a form for every value of a field that fits no rule.
constexpr int max_learned = 48;
constexpr int max_failed = 3;
constexpr int max_invalid_seeds = 4;
constexpr size_t max_waiting = 48;
constexpr size_t max_counterexamples = 8;

bool has_placeholder_register(const Reading& reading) {
  return std::ranges::any_of(reading.text.operands, [](const Operand& operand) {
    return std::ranges::any_of(operand.terms,
                               [](const Term& term) { return term.name.view().starts_with("???"); });
  });
}

}  // namespace

Explorer::Explorer(Oracle& oracle, const std::vector<LearnedForm>& inherited)
    : oracle_(oracle),
      arch_(oracle.arch()),
      random_(arch_.sm),
      offer_([this](Word word, const Reading& reading) { offer(word, reading); }) {
  for (const LearnedForm& form : inherited) add(form);
}

uint32_t Explorer::bucket_of(Word word) const { return arch_.inline_control() ? opcode_key(arch_, word) : 0; }

void Explorer::add(LearnedForm form) {
  LearnedForm& added = forms_.emplace_back(std::move(form));
  std::vector<LearnedForm*>& bucket = buckets_[bucket_of(added.seed)];
  const auto specificity = [](const LearnedForm* other) { return count_bits(other->form.fixed_mask); };
  bucket.insert(std::ranges::upper_bound(bucket, specificity(&added), std::greater{}, specificity), &added);
}

void Explorer::remove(const LearnedForm& form) {
  std::erase(buckets_[bucket_of(form.seed)], &form);
  forms_.remove_if([&](const LearnedForm& other) { return &other == &form; });
}

LearnedForm* Explorer::find(Word word, const LearnedForm* ignored) {
  for (LearnedForm* known : buckets_[bucket_of(word)]) {
    const Form& form = known->form;
    if ((word & form.fixed_mask) == form.fixed_bits && known != ignored && form.matches(word)) return known;
  }
  return nullptr;
}

bool Explorer::explained(Word word, const Reading& reading) {
  const LearnedForm* known = find(word);
  return known != nullptr && agrees(arch_, known->form, word, reading);
}

// Whether a form of the word's shape has its fixed bits, and so has tried the values of the others.
bool Explorer::covered(Word word, const Reading& reading) {
  return std::ranges::any_of(buckets_[bucket_of(word)], [&](const LearnedForm* known) {
    return known->shape == reading.shape && (word & known->form.fixed_mask) == known->form.fixed_bits;
  });
}

Explorer::Line& Explorer::line_of(const LearnedForm& known) {
  return lines_[{known.shape, bucket_of(known.seed)}];
}

void Explorer::wake(Line& line) {
  if (!line.seeds.empty() && !std::exchange(line.busy, true)) oracle_.start([this, &line] { serve(line); });
}

void Explorer::offer(Word word, const Reading& reading) {
  if (reading.shape == 0 || has_placeholder_register(reading) || explained(word, reading)) return;
  Line& line = lines_[{reading.shape, bucket_of(word)}];
  if (reading.valid) {
    if (line.seeds.size() < max_waiting) line.seeds.push_front({word, reading});
  } else if (!covered(word, reading) && line.invalid_seeds++ < max_invalid_seeds) {
    // A word with placeholders only shows the way to a valid one of its shape.
    line.seeds.push_back({word, reading});
  }
  wake(line);
}

// If a form of this line prints the word wrongly, learns that form again with the word as a counterexample.
void Explorer::correct(Line& line, Word word, const Reading& reading) {
  const LearnedForm* known = find(word);
  if (known == nullptr || &line_of(*known) != &line || agrees(arch_, known->form, word, reading)) return;
  Lesson lesson = *known;
  if (lesson.counterexamples.size() >= max_counterexamples) return;
  lesson.counterexamples.push_back(word);
  std::optional<LearnedForm> learned = learn_form(oracle_, lesson, offer_);
  remove(*known);
  if (learned && sample(arch_, learned->form, random_)) add(std::move(*learned));
}

bool Explorer::learn(Word word, const Reading& reading) {
  Lesson lesson{word};
  for (int attempt = 0; attempt < 2; ++attempt) {
    std::optional<LearnedForm> learned = learn_form(oracle_, lesson, offer_);
    if (!learned || !learned->form.matches(word) || explained(word, reading)) break;
    add(std::move(*learned));
    if (explained(word, reading)) break;
    // Another form outranks it, so it must fix that form's bits as well as its own.
    remove(forms_.back());
    if (const LearnedForm* rival = find(word)) lesson.pinned = rival->form.fixed_mask;
  }
  return explained(word, reading);
}

void Explorer::serve(Line& line) {
  while (!line.seeds.empty()) {
    const auto [word, reading, only_counterexample] = line.seeds.front();
    line.seeds.pop_front();
    if (reading.valid || only_counterexample) correct(line, word, reading);
    if (only_counterexample || line.learned >= max_learned || line.failed >= max_failed) continue;
    if (reading.valid ? explained(word, reading) : covered(word, reading)) continue;
    const bool learned = learn(word, reading);
    if (reading.valid) ++(learned ? line.learned : line.failed);
  }
  line.busy = false;
}

size_t Explorer::audit(const std::vector<Word>& words) {
  const std::vector<Reading> readings = oracle_.ask(words);
  std::vector<size_t> missed;
  std::unordered_map<const LearnedForm*, int> faults;
  for (auto& [key, line] : lines_) line.failed = std::min(line.failed, max_failed - 1);
  for (size_t i = 0; i < words.size(); ++i) {
    const LearnedForm* known = find(words[i]);
    if (known != nullptr ? agrees(arch_, known->form, words[i], readings[i]) : !readings[i].valid) {
      if (known == nullptr) offer(words[i], readings[i]);
      continue;
    }
    missed.push_back(i);
    if (known == nullptr || ++faults[known] > 2) continue;
    line_of(*known).seeds.push_back({words[i], readings[i], true});
    wake(line_of(*known));
  }
  for (const size_t i : missed) offer(words[i], readings[i]);
  oracle_.finish_tasks();
  size_t left = 0;
  for (const size_t i : missed) {
    const LearnedForm* known = find(words[i]);
    if (explained(words[i], readings[i]) || !readings[i].valid || ++left > 12) continue;
    fmt::print(
        stderr, "    {:x}: '{}' is decoded as '{}'\n", words[i], to_string(readings[i].text),
        known != nullptr ? to_string(decode_as(arch_, known->form, words[i], readings[i].text.offset)) : "");
  }
  fmt::print(stderr, "  {}: {} of {} words missed, {} still; {} forms after {}\n", arch_.name(),
             missed.size(), words.size(), left, forms_.size(), oracle_.statistics());
  return std::ranges::count_if(missed, [&](size_t i) { return readings[i].valid; });
}

std::vector<Word> Explorer::opcode_sweep(int fillings) {
  const std::vector<int> positions = bits_of(opcode_bits(arch_));
  std::vector<Word> words;
  for (unsigned opcode = 0; opcode < 1U << positions.size(); ++opcode) {
    for (int filling = 0; filling < fillings; ++filling) {
      Word word = filling == 0 ? 0 : filling % 3 == 2 ? random_word(random_) : patchy_word(random_);
      for (size_t i = 0; i < positions.size(); ++i)
        word = replace(word, bit(positions[i]), has_bit(opcode, static_cast<int>(i)) ? ~Word{0} : 0);
      words.push_back(with_plain_control(word & body_bits(arch_)));
    }
  }
  return words;
}

// Where most values of the modifiers are illegal, a sweep seldom hits the other kinds of operand.
std::vector<Word> Explorer::variants_of(const std::set<Word>& seeds) const {
  const std::vector<int> positions = bits_of(variant_bits(arch_));
  std::vector<Word> words;
  for (const Word seed : seeds) {
    for (size_t value = 0; value < size_t{1} << positions.size(); ++value)
      words.push_back(replace(seed, variant_bits(arch_), spread(value, positions)));
  }
  return words;
}

// Words of each form and just outside it. A thorough trial has every value of every choice, legal or not.
std::vector<Word> Explorer::form_trials(bool thorough) {
  std::vector<Word> words;
  std::set<std::vector<uint64_t>> tried;
  for (const LearnedForm& known : forms_) {
    const Form& form = known.form;
    const auto draw = [&](std::optional<size_t> turn, bool extremes) {
      return sample(arch_, form, random_, turn, extremes).value_or(known.seed);
    };
    const std::vector<int> fixed = bits_of(form.fixed_mask & ~(arch_.inline_control() ? bit_span(0, 12) : 0));
    for (int i = 0; i < 4; ++i) {
      words.push_back(draw({}, true));
      words.push_back(draw({}, true) ^ (fixed.empty() ? 0 : bit(fixed[random_() % fixed.size()])));
      const Word noise = i < 2 ? random_word(random_) : patchy_word(random_);
      words.push_back(replace(
          draw({}, false),
          body_bits(arch_) & ~opcode_bits(arch_) & (i % 2 == 0 ? ~Word{0} : random_word(random_)), noise));
    }
    // The forms of one opcode mostly repeat each other's choices.
    std::vector<uint64_t> choices = {low_half(form.fixed_bits & opcode_bits(arch_))};
    for (const Choice& choice : form.choices) {
      if (choice.bits.size() > 1)
        choices.push_back(WordHash{}(choice.mask()) + choice.alternatives->legal.size());
    }
    if (!thorough || !tried.insert(choices).second) continue;
    for (size_t turn = 0; turn < turn_count(form); ++turn) words.push_back(draw(turn, false));
    for (const Choice& choice : form.choices) {
      for (size_t value = 0; value < choice.alternatives->by_value.size(); ++value) {
        if (choice.alternatives->by_value[value] >= 0) continue;
        words.push_back(replace(known.seed, choice.mask(), choice.place(static_cast<uint16_t>(value))));
      }
    }
  }
  return words;
}

// Of the compiled words that differ only in ordinary registers and numbers, one is enough.
std::vector<Word> Explorer::telling_words(const std::vector<Word>& compiled) {
  std::unordered_map<Word, int, WordHash> seen;
  std::vector<Word> words;
  for (const Word word : compiled) {
    Word kind = word & ~bit_span(guard_position(arch_), 4) & ~reuse_bits;
    const LearnedForm* known = find(word);
    if (known == nullptr) {
      kind &= arch_.inline_control() ? ~bit_span(12, 60) : bit_span(39, 25);
    } else {
      // A form can have its guard fixed, and then stands for no other guard.
      kind |= word & known->form.fixed_mask;
      for (const Field* field : fields_of(known->form)) {
        const Word bits = word & field->mask();
        if (bits != 0 && bits != field->mask())
          kind = replace(kind, field->mask(), field->mask() & (field->mask() - 1));
      }
    }
    if (seen[kind]++ < (known == nullptr ? 2 : 1)) words.push_back(word);
  }
  return words;
}

// Forms learned from different seeds overlap, and a small one may lie wholly within the others.
void Explorer::drop_redundant_forms() {
  std::vector<const LearnedForm*> order;
  for (const LearnedForm& known : forms_) order.push_back(&known);
  std::ranges::stable_sort(order, std::greater{},
                           [](const LearnedForm* known) { return count_bits(known->form.fixed_mask); });
  for (const LearnedForm* known : order) {
    bool needed = false;
    for (size_t turn = 0; turn < turn_count(known->form) * 4 + 200 && !needed; ++turn) {
      const Word word = sample(arch_, known->form, random_, turn, turn % 2 == 1).value_or(known->seed);
      const LearnedForm* first = find(word);
      if (first == nullptr) continue;
      const Instruction text = decode_as(arch_, first->form, word, 0);
      const LearnedForm* other = find(word, known);
      needed = other == nullptr || !agrees(arch_, other->form, word, {text, reading_shape(text), true});
    }
    if (!needed) remove(*known);
  }
}

void Explorer::explore(const std::vector<Word>& compiled) {
  constexpr int search_rounds = 4;
  const bool inherits = !forms_.empty();
  std::set<Word> seeds;
  for (const LearnedForm& known : forms_) seeds.insert(known.seed);
  const auto joined = [](std::vector<Word> words, const std::vector<Word>& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
  };
  audit(joined(joined(opcode_sweep(inherits ? 4 : 16), form_trials(true)), telling_words(compiled)));
  // Correcting or dropping a form can lose its neighbours, so each round looks everywhere again.
  for (int round = 0; round < search_rounds; ++round) {
    if (round + 2 < search_rounds) drop_redundant_forms();
    for (const LearnedForm& known : forms_) seeds.insert(known.seed);
    audit(joined(joined(opcode_sweep(6), variants_of(seeds)),
                 joined(form_trials(false), telling_words(compiled))));
  }
  // Correcting a form can lose what it knew, so compiled code has the last word.
  for (int round = 0; round < 4 && audit(telling_words(compiled)) != 0; ++round) {
  }
}

}  // namespace warpsmith::learn
