#include "tools/tables/form_learner.hpp"

#include "core/isa/form_reader.hpp"
#include "tools/tables/groups.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {
namespace {

constexpr int max_repairs = 12;
constexpr int trial_count = 24;

Cell negated(Cell cell) {
  for (auto& [position, delta] : cell.deltas) delta = -(cell.seed_value ^ delta) ^ -cell.seed_value;
  cell.seed_value = -cell.seed_value;
  return cell;
}

class Learner {
 public:
  Learner(Oracle& oracle, Flips flips, const Offer& offer)
      : oracle_(oracle), flips_(std::move(flips)), offer_(offer), structure_(find_groups(oracle, flips_)) {}

  std::optional<Form> learn(const std::vector<Word>& counterexamples);

 private:
  bool fit_fields();
  void make_form(std::vector<Choice> choices);
  void note_style(const Reading& reading);
  std::vector<Word> extreme_words(Word plainest) const;
  bool wrong(Word word, const Reading& reading) const;
  bool mark_illegal(Word word, Word plainest);
  std::vector<Word> faulty_units(Word& word);
  bool repair(Word word);
  bool tabulate(Site site, Word bits);

  Oracle& oracle_;
  Flips flips_;
  const Offer& offer_;
  Structure structure_;
  std::map<Site, Field> fields_;
  std::map<Site, SmallList<uint64_t, 4>> illegal_;
  std::array<uint8_t, max_operands> styles_{};
  Form form_;
};

bool Learner::tabulate(Site site, Word bits) {
  const Cell& cell = *std::ranges::find(flips_.cells, site, &Cell::site);
  bits = (bits | cell_bits(cell)) & ~structure_.pinned;
  if (count_bits(bits) > max_group_bits || cell.type > ValueType::integer) return false;
  const bool added = structure_.tabulated.insert(site).second;
  return structure_.link(bits) || added;
}

bool Learner::fit_fields() {
  fields_.clear();
  for (const Cell& cell : flips_.cells) {
    if (!cell.numeric) continue;
    Word misfits = 0;
    Field field = fit_field(flips_, cell, structure_.pinned, misfits);
    if (count_bits(misfits) > 3 && cell.type == ValueType::integer) {
      Word fewer = 0;
      const Field magnitude = fit_field(flips_, negated(cell), structure_.pinned, fewer);
      if (count_bits(fewer) <= 1) {
        field = magnitude;
        field.negated = true;
        misfits = fewer;
      }
    }
    if (misfits != 0 && !structure_.tabulated.contains(cell.site) && !tabulate(cell.site, 0)) {
      // Pinning many bits of a number would make a form of every value.
      if (count_bits(misfits) > 3) return false;
      structure_.pin(misfits);
      return fit_fields();
    }
    field.illegal = illegal_[cell.site];
    if (!structure_.tabulated.contains(cell.site)) fields_[cell.site] = field;
  }
  return true;
}

void Learner::note_style(const Reading& reading) {
  if (reading.shape != flips_.reading.shape) return;
  for (size_t i = 0; i < reading.text.operands.size(); ++i) styles_[i] |= reading.text.operands[i].style;
}

void Learner::make_form(std::vector<Choice> choices) {
  const Instruction& text = flips_.reading.text;
  form_ = {
      .mnemonic = text.mnemonic, .guard_file = flips_.guard_file, .guard_bit = guard_position(flips_.arch)};
  form_.fixed_mask = (flips_.fixed & ~structure_.grouped()) | structure_.pinned;
  form_.fixed_bits = flips_.seed & form_.fixed_mask;
  form_.choices = std::move(choices);
  for (const Operand& operand : text.operands) form_.operands.push_back({operand.space, operand.style});
  for (const Cell& cell : flips_.cells) {
    if (cell.site.part != Site::Part::value) continue;
    const Term& term = text.operands[cell.site.operand].terms[cell.site.term];
    TermForm& made = form_.operands[cell.site.operand].terms.emplace_back(
        TermForm{cell.type, term.reg.file, term.bracket, constant_number(flips_.arch, term.reg.file)});
    if (fields_.contains(cell.site)) made.field = fields_[cell.site];
  }
  form_.finish();
}

// The values at which nvdisasm leaves an operand out, or rejects it.
std::vector<Word> Learner::extreme_words(Word plainest) const {
  std::vector<Word> words;
  for (const auto& [site, field] : fields_) {
    const Choice* sign = form_.choice_at({Site::Part::sign, site.operand});
    const int width = count_bits(field.mask());
    const uint64_t step = field.runs.empty() ? 0 : uint64_t{1} << field.runs[0].value_bit;
    std::vector<std::optional<Word>> values = {0, field.mask()};
    const bool is_register = form_.operands[site.operand].terms[site.term].type == ValueType::reg;
    for (uint64_t n = 1; !is_register && n < (width <= 4 ? 16U : 2U); ++n)
      values.push_back(field.write(n * step));
    for (const std::optional<Word> bits : values) {
      if (!bits) continue;
      words.push_back(replace(plainest, field.mask(), *bits));
      if (sign != nullptr && width == 3) words.push_back(words.back() ^ sign->mask());
    }
  }
  return words;
}

bool Learner::wrong(Word word, const Reading& reading) const {
  return form_.matches(word) && !agrees(flips_.arch, form_, word, reading);
}

// For a word that is illegal and differs from a legal one in a single field.
bool Learner::mark_illegal(Word word, Word plainest) {
  for (auto& [site, field] : fields_) {
    if (((word ^ plainest) & ~field.mask()) != 0) continue;
    if (std::ranges::count(illegal_[site], field.read(word)) != 0) return false;
    if (illegal_[site].full()) return tabulate(site, 0);
    illegal_[site].push_back(field.read(word));
    return true;
  }
  return false;
}

// Takes a wrongly predicted word back toward the seed, a field, group or hidden bit at a time, as far as it
// stays wrong. Returns the parts that had to stay.
std::vector<Word> Learner::faulty_units(Word& word) {
  std::vector<Word> units;
  Word rest = (word ^ flips_.seed) & ~control_mask;
  const auto add = [&](Word unit) {
    if ((unit & rest) != 0) units.push_back(unit);
    rest &= ~unit;
  };
  if (form_.guard_file) add(bit_span(form_.guard_bit, 4));
  for (const Word group : structure_.groups) add(group);
  for (const auto& [site, field] : fields_) add(field.mask());
  for (const int position : bits_of(rest)) add(bit(position));
  std::vector<Word> faulty;
  while (!units.empty()) {
    std::vector<Word> words;
    words.reserve(units.size());
    for (const Word unit : units)
      words.push_back(replace(words.empty() ? word : words.back(), unit, flips_.seed));
    const std::vector<Reading> readings = oracle_.ask(words);
    size_t kept = words.size();
    while (kept > 0 && !wrong(words[kept - 1], readings[kept - 1])) --kept;
    if (kept > 0) word = words[kept - 1];
    if (kept == units.size()) break;
    faulty.push_back(units[kept]);
    units.erase(units.begin(), units.begin() + static_cast<ptrdiff_t>(kept) + 1);
  }
  return faulty;
}

// False if the form stays as it is, because a form with more fixed bits should decode the word.
bool Learner::repair(Word word) {
  Word selecting = 0;
  Word numeric = 0;
  bool only_extremes = true;
  for (const Word unit : faulty_units(word)) {
    const bool is_field =
        std::ranges::any_of(fields_, [&](const auto& entry) { return entry.second.mask() == unit; });
    (is_field ? numeric : selecting) |= unit;
    if (is_field && ((word & unit) != 0 && (word & unit) != unit)) only_extremes = false;
    if (is_field && count_bits(unit) < 3) only_extremes = false;
  }
  const Reading reading = oracle_.ask({word})[0];
  offer_(word, reading);
  const Word changed = selecting & (word ^ flips_.seed);
  const auto pin = [&] {
    structure_.pin(changed);
    return changed != 0;
  };
  if (numeric == 0)
    return count_bits(selecting) <= max_group_bits && structure_.link(selecting) ? true : pin();
  if (reading.valid && only_extremes) return false;
  if (!reading.valid && only_extremes) return selecting == 0 ? mark_illegal(word, flips_.seed) : pin();
  bool tabulated = false;
  if (count_bits(numeric | selecting) <= max_group_bits) {
    for (const auto& [site, field] : fields_)
      tabulated |= (field.mask() & numeric) != 0 && tabulate(site, numeric | selecting);
  }
  return tabulated || (!only_extremes && pin());
}

std::optional<Form> Learner::learn(const std::vector<Word>& counterexamples) {
  for (int attempt = 0; attempt < max_repairs; ++attempt) {
    if (!fit_fields()) return {};
    std::optional<Enumeration> enumeration = enumerate_groups(oracle_, flips_, structure_, offer_);
    if (!enumeration) return {};
    const Word plainest = enumeration->plainest;
    if (!flips_.reading.valid) {
      offer_(plainest, oracle_.ask({plainest})[0]);
      return {};
    }
    make_form(std::move(enumeration->choices));
    std::vector<Word> words = extreme_words(plainest);
    const size_t extreme_count = words.size();
    words.insert(words.end(), counterexamples.begin(), counterexamples.end());
    for (const auto& [site, field] : fields_) {
      if (count_bits(field.mask()) == 8) words.push_back(flips_.seed | field.mask());
    }
    Random random(WordHash{}(flips_.seed));
    for (int i = 0; i < trial_count; ++i)
      words.push_back(sample(flips_.arch, form_, random).value_or(flips_.seed));
    words.push_back(plainest);
    const std::vector<Reading> readings = oracle_.ask(words);

    bool changed = false;
    int unrepaired = 0;
    for (size_t i = 0; i < words.size(); ++i) {
      note_style(readings[i]);
      if (!wrong(words[i], readings[i])) continue;
      offer_(words[i], readings[i]);
      if (i < words.size() - trial_count - 1 && readings[i].valid &&
          (i < extreme_count || i >= extreme_count + counterexamples.size()) &&
          readings[i].shape != flips_.reading.shape)
        continue;
      if (i < extreme_count && !readings[i].valid && readings.back().valid) {
        changed |= mark_illegal(words[i], plainest);
      } else if (!changed && unrepaired++ < 2 + static_cast<int>(counterexamples.size())) {
        changed = repair(words[i]);
      }
    }
    if (changed) continue;
    for (size_t i = 0; i < form_.operands.size(); ++i) form_.operands[i].style |= styles_[i];
    return form_;
  }
  return {};
}

}  // namespace

std::optional<LearnedForm> learn_form(Oracle& oracle, const Lesson& lesson, const Offer& offer) {
  std::optional<Flips> flips = flip_bits(oracle, lesson.seed, lesson.pinned, offer);
  if (!flips) return {};
  const uint64_t shape = flips->reading.shape;
  std::optional<Form> form = Learner(oracle, std::move(*flips), offer).learn(lesson.counterexamples);
  if (!form) return {};
  return LearnedForm{lesson, std::move(*form), shape};
}

}  // namespace warpsmith::learn
