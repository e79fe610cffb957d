#include "core/isa/instruction_set.hpp"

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

void sort_for_decoding(std::vector<const Form*>& forms) {
  std::ranges::stable_sort(forms, std::greater{},
                           [](const Form* form) { return count_bits(form->fixed_mask); });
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
  while (!table.empty()) {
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
      const Word value = parse_hex(take_until(key, '/')).value();
      section.keys.emplace_back(value, parse_hex(key).value_or(0xfff));
    }
    size_t size = 0;
    while (size < table.size() && table[size] != '\n') size = table.find('\n', size) + 1;
    section.lines = table.substr(0, size);
    table.remove_prefix(size);
    by_mnemonic_[section.mnemonic] = &section;
  }
}

const std::vector<Form>& InstructionSet::forms_of(Section& section) const {
  std::call_once(section.read, [&] {
    const std::lock_guard lock(reader_mutex_);
    for (std::string_view lines = section.lines; !lines.empty();) {
      if (std::optional<Form> form = reader_.read(section.mnemonic, take_until(lines, '\n'))) {
        section.forms.push_back(std::move(*form));
      }
    }
  });
  return section.forms;
}

InstructionSet::Candidate::Candidate(const Form& form)
    : fixed_mask(form.fixed_mask), fixed_bits(form.fixed_bits), form(&form) {
  for (const OperandForm& operand : form.operands) {
    for (const TermForm& term : operand.terms)
      has_illegal_values |= term.field && !term.field->illegal.empty();
  }
  for (const Choice& choice : form.choices) {
    if (choice.alternatives->legal.size() < choice.alternatives->by_value.size())
      partial_choices.push_back(&choice);
  }
}

bool InstructionSet::Candidate::matches(Word word) const {
  if ((word & fixed_mask) != fixed_bits) return false;
  if (has_illegal_values) return form->matches(word);
  return std::ranges::all_of(partial_choices,
                             [&](const Choice* choice) { return choice->read(word) != nullptr; });
}

void InstructionSet::fill(Bucket& bucket, uint32_t key) const {
  const std::lock_guard lock(bucket_mutex_);
  if (bucket.ready) return;
  std::vector<const Form*> forms;
  for (Section& section : sections_) {
    if (std::ranges::none_of(section.keys, [&](auto cube) { return (key & cube.second) == cube.first; }))
      continue;
    for (const Form& form : forms_of(section)) {
      if ((key & opcode_key(arch_, form.fixed_mask)) == opcode_key(arch_, form.fixed_bits)) {
        forms.push_back(&form);
      }
    }
  }
  sort_for_decoding(forms);
  for (const Form* form : forms) bucket.candidates.emplace_back(*form);
  bucket.ready = true;
}

const Form* InstructionSet::find(Word word) const {
  const uint32_t key = opcode_key(arch_, word);
  Bucket& bucket = buckets_[key];
  if (!bucket.ready) fill(bucket, key);
  for (const Candidate& candidate : bucket.candidates) {
    if (candidate.matches(word)) return candidate.form;
  }
  return nullptr;
}

std::span<const Form> InstructionSet::forms(Symbol mnemonic) const {
  const auto found = by_mnemonic_.find(mnemonic);
  return found == by_mnemonic_.end() ? std::span<const Form>() : forms_of(*found->second);
}

bool InstructionSet::has(Symbol mnemonic) const {
  const auto found = by_mnemonic_.find(mnemonic);
  for (std::string_view lines = found == by_mnemonic_.end() ? "" : found->second->lines; !lines.empty();) {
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
