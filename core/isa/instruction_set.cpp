#include "core/isa/instruction_set.hpp"

#include <utility>

#include "core/base/brief_lock.hpp"
#include "core/base/strings.hpp"
#include "core/isa/per_chip.hpp"

namespace warpsmith {

namespace isa_data {
std::string_view embedded_file(std::string_view name);
}

std::string_view table_name(Arch arch) {
  if (arch.sm < 70) return "maxwell.forms";
  if (arch.sm < 80) return "volta.forms";
  if (arch.sm < 90) return "ampere.forms";
  return arch.sm < 100 ? "hopper.forms" : "blackwell.forms";
}

const InstructionSet& InstructionSet::of(Arch arch) {
  struct CompiledIn : InstructionSet {
    explicit CompiledIn(Arch arch) : InstructionSet(arch, isa_data::embedded_file(table_name(arch))) {
      add_sections(isa_data::embedded_file("unprinted.forms"));
    }
  };
  return per_chip<CompiledIn>(arch);
}

InstructionSet::InstructionSet(Arch arch, std::string_view table)
    : arch_(arch), reader_(arch), buckets_(4096) {
  add_sections(table);
}

void InstructionSet::add_sections(std::string_view table) {
  // The table is not in any cache yet, and the processor does not fetch beyond a page by itself.
  const char* fetched = table.data();
  const auto fetch_ahead = [&fetched, end = table.data() + table.size()](const char* from) {
    constexpr ptrdiff_t distance = 4096, cache_line = 64;
    for (; fetched - from < distance && end - fetched > cache_line; fetched += cache_line)
      __builtin_prefetch(fetched);
  };
  while (!table.empty()) {
    fetch_ahead(table.data());
    std::string_view line = take_until(table, '\n');
    if (line.starts_with('$')) reader_.define(line);
    if (!line.starts_with("= ")) continue;
    line.remove_prefix(2);
    const Symbol mnemonic(take_until(line, ' '));
    if (by_mnemonic_.contains(mnemonic)) continue;
    Section& section = sections_.emplace_back();
    section.mnemonic = mnemonic;
    while (!line.empty()) {
      std::string_view key = take_until(line, ' ');
      const auto value = static_cast<uint16_t>(parse_hex(take_until(key, '/')).value());
      patterns_.push_back({value, static_cast<uint16_t>(parse_hex(key).value_or(0xfff)),
                           static_cast<uint16_t>(sections_.size() - 1)});
    }
    size_t size = 0;
    while (size < table.size() && table[size] != '\n') {
      size = table.find('\n', size) + 1;
      fetch_ahead(table.data() + size);
    }
    section.text = table.substr(0, size);
    table.remove_prefix(size);
    by_mnemonic_[section.mnemonic] = &section;
  }
}

std::vector<InstructionSet::Line>& InstructionSet::lines_of(Section& section) const {
  if (section.lines) return *section.lines;
  std::vector<std::string_view> texts = split(section.text, '\n');
  std::erase_if(texts, [&](std::string_view text) { return !reader_.applies(text); });
  std::vector<Line>& lines = section.lines.emplace(texts.size());
  for (size_t at = 0; at < lines.size(); ++at) {
    lines[at].text = texts[at];
    lines[at].fixed = FormReader::read_fixed(texts[at]);
    lines[at].section = &section;
  }
  section.forms.reserve(lines.size());
  return lines;
}

void InstructionSet::read_next(Section& section) const {
  Line& line = lines_of(section)[section.forms.size()];
  const Form& form = section.forms.emplace_back(reader_.read(section.mnemonic, line.text).value());
  for (const OperandForm& operand : form.operands) {
    for (const TermForm& term : operand.terms)
      line.has_illegal_values |= term.field && !term.field->illegal.empty();
  }
  for (const Choice& choice : form.choices) {
    if (choice.alternatives->legal.size() < choice.alternatives->by_value.size())
      line.partial_choices.push_back(&choice);
  }
  line.form = &form;
}

void InstructionSet::read_up_to(const Line& line) const {
  const auto lock = lock_briefly(line.section->mutex);
  while (line.form == nullptr) read_next(*line.section);
}

bool InstructionSet::Line::allows(Word word) const {
  if (has_illegal_values) return form.load()->matches(word);
  return std::ranges::all_of(partial_choices,
                             [&](const Choice* choice) { return choice->read(word) != nullptr; });
}

const InstructionSet::Bucket& InstructionSet::fill(uint32_t key) const {
  Bucket bucket;
  int last = -1;
  for (const KeyPattern& pattern : patterns_) {
    if ((key & pattern.mask) != pattern.value || std::exchange(last, pattern.section) == pattern.section)
      continue;
    Section& section = sections_[pattern.section];
    const auto lock = lock_briefly(section.mutex);
    for (Line& line : lines_of(section)) {
      if ((key & opcode_key(arch_, line.fixed.mask)) == opcode_key(arch_, line.fixed.bits))
        bucket.push_back({line.fixed, &line});
    }
  }
  // The form with the most fixed bits decodes a word.
  std::ranges::stable_sort(bucket, std::greater{},
                           [](const Candidate& candidate) { return count_bits(candidate.fixed.mask); });
  const auto lock = lock_briefly(mutex_);
  if (buckets_[key] == nullptr) buckets_[key] = &filled_.emplace_back(std::move(bucket));
  return *buckets_[key];
}

const Form* InstructionSet::find(Word word) const {
  const uint32_t key = opcode_key(arch_, word);
  const Bucket* bucket = buckets_[key];
  for (const auto& [fixed, line] : bucket != nullptr ? *bucket : fill(key)) {
    if ((word & fixed.mask) != fixed.bits) continue;
    if (line->form == nullptr) read_up_to(*line);
    if (line->allows(word)) return line->form;
  }
  return nullptr;
}

std::span<const Form> InstructionSet::forms(Symbol mnemonic) const {
  const auto found = by_mnemonic_.find(mnemonic);
  if (found == by_mnemonic_.end()) return {};
  Section& section = *found->second;
  if (!section.complete) {
    const auto lock = lock_briefly(section.mutex);
    while (section.forms.size() < lines_of(section).size()) read_next(section);
    section.complete = true;
  }
  return section.forms;
}

std::span<const Form> InstructionSet::forms_up_to(const Form& form) const {
  return {by_mnemonic_.at(form.mnemonic)->lines->front().form.load(), &form + 1};
}

bool InstructionSet::has(Symbol mnemonic) const {
  const auto found = by_mnemonic_.find(mnemonic);
  for (std::string_view lines = found == by_mnemonic_.end() ? "" : found->second->text; !lines.empty();) {
    if (reader_.applies(take_until(lines, '\n'))) return true;
  }
  return false;
}

std::vector<Symbol> InstructionSet::mnemonics() const {
  std::vector<Symbol> names;
  for (const Section& section : sections_) {
    if (has(section.mnemonic)) names.push_back(section.mnemonic);
  }
  return names;
}

}  // namespace warpsmith
