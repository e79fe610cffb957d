#include "tools/tables/exceptions.hpp"

#include <fmt/format.h>

namespace warpsmith::learn {
namespace {

constexpr size_t trial_count = 24;

// One value of one field of a form, and words that have it.
class Candidate {
 public:
  Candidate(Arch arch, LearnedForm& known, Site site, uint64_t value)
      : arch_(arch), known_(&known), allowing_(known), site_(site), value_(value) {
    Form& form = allowing_.form;
    Field& field = field_of(form);
    const auto* listed = std::ranges::find(field.illegal, value);
    ruled_out_ = listed != field.illegal.end();
    if (ruled_out_) field.illegal.erase(listed - field.illegal.begin());
    const std::optional<Word> bits = field.write(value);
    // From the form alone, so that the trials do not depend on what was learned before it.
    Random random(WordHash{}(form.fixed_bits ^ form.fixed_mask));
    for (size_t trial = 0; bits && trial < trial_count; ++trial) {
      const Word word = replace(sample(arch, form, random).value_or(0), field.mask(), *bits);
      if (form.matches(word)) words_.push_back(word);
    }
  }

  const std::vector<Word>& words() const { return words_; }

  // Rules the value out if nvdisasm does so for some words. Returns the form for the others, if they need
  // one.
  std::optional<LearnedForm> judge(Explorer& explorer, std::span<const Reading> readings) {
    std::vector<Word> legal, illegal;
    bool unexplained = false;
    for (size_t i = 0; i < words_.size(); ++i) {
      if (!readings[i].valid) illegal.push_back(words_[i]);
      if (!readings[i].valid || !agrees(arch_, allowing_.form, words_[i], readings[i])) continue;
      legal.push_back(words_[i]);
      unexplained |= !explorer.explained(words_[i], readings[i]);
    }
    if (ruled_out_ ? !unexplained : illegal.empty()) return {};
    const std::optional<Word> pinned = deciding_bit(legal, illegal);
    if (!pinned || (legal.empty() && illegal.size() < words_.size())) {
      fmt::print(stderr, "    {:x}: no one bit says when this {} is legal\n", words_[0],
                 known_->form.mnemonic.view());
      return {};
    }
    if (!ruled_out_) field_of(known_->form).illegal.push_back(value_);
    if (legal.empty()) return {};
    allowing_.form.fixed_mask |= *pinned;
    allowing_.form.fixed_bits |= legal[0] & *pinned;
    allowing_.form.finish();
    allowing_.uses = 0;
    return allowing_;
  }

 private:
  Field& field_of(Form& form) const { return form.operands[site_.operand].terms[site_.term].field.value(); }

  // 0 if the words are all of one kind.
  std::optional<Word> deciding_bit(const std::vector<Word>& legal, const std::vector<Word>& illegal) const {
    if (legal.empty() || illegal.empty()) return 0;
    Word bits = allowing_.form.choice_mask;
    for (const Word word : legal) bits &= ~(word ^ legal[0]);
    for (const Word word : illegal) bits &= word ^ legal[0];
    return bits == 0 ? std::nullopt : std::optional(bits & -bits);
  }

  Arch arch_;
  LearnedForm* known_;
  LearnedForm allowing_;
  Site site_;
  uint64_t value_;
  bool ruled_out_ = false;
  std::vector<Word> words_;
};

void add_candidates(Arch arch, LearnedForm& known, Site site, std::vector<Candidate>& out) {
  const TermForm& term = known.form.operands[site.operand].terms[site.term];
  if (!term.field) return;
  for (const uint64_t value : term.field->illegal) out.emplace_back(arch, known, site, value);
  const bool in_address =
      term.type == ValueType::reg && term.file == RegisterFile::general && term.bracket != 0;
  if (in_address && term.field->illegal.empty()) out.emplace_back(arch, known, site, term.constant);
}

}  // namespace

std::list<LearnedForm> with_exceptions(Oracle& oracle, Explorer& explorer) {
  std::list<LearnedForm> forms = explorer.forms();
  std::vector<Candidate> candidates;
  for (LearnedForm& known : forms) {
    for (size_t operand = 0; operand < known.form.operands.size(); ++operand) {
      for (size_t term = 0; term < known.form.operands[operand].terms.size(); ++term) {
        const Site site{Site::Part::value, static_cast<uint8_t>(operand), static_cast<uint8_t>(term)};
        add_candidates(oracle.arch(), known, site, candidates);
      }
    }
  }
  std::vector<Word> words;
  for (const Candidate& candidate : candidates)
    words.insert(words.end(), candidate.words().begin(), candidate.words().end());
  const std::vector<Reading> readings = oracle.ask(words);

  std::span<const Reading> rest = readings;
  for (Candidate& candidate : candidates) {
    if (auto exception = candidate.judge(explorer, rest.first(candidate.words().size())))
      forms.push_back(std::move(*exception));
    rest = rest.subspan(candidate.words().size());
  }
  return forms;
}

}  // namespace warpsmith::learn
