// The forms of one architecture. They are read from the compiled-in table one mnemonic at a time, on first
// use, so that start-up costs next to nothing. Thread-safe.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <span>

#include "core/isa/form_reader.hpp"

namespace warpsmith {

// Sorts words into the buckets that decoding searches: the opcode field, or before sm_70 the top bits.
inline uint32_t opcode_key(Arch arch, Word word) {
  return (low_half(word) >> (arch.inline_control() ? 0 : 52)) & 0xfff;
}
// The file under core/isa/data that holds the architecture's forms.
std::string_view table_name(Arch arch);
// Orders forms as decoding tries them: most fixed bits first.
void sort_for_decoding(std::vector<const Form*>& forms);

class InstructionSet {
 public:
  static const InstructionSet& of(Arch arch);
  // `table` must outlive the set.
  InstructionSet(Arch arch, std::string_view table);

  // The form that decodes the word, or null.
  const Form* find(Word word) const;
  // The compiler's commonest first. Empty if the architecture lacks the mnemonic.
  std::span<const Form> forms(Symbol mnemonic) const;
  bool has(Symbol mnemonic) const;
  std::vector<Symbol> mnemonics() const;  // sorted

 protected:
  // Those of mnemonics that have no section yet.
  void add_sections(std::string_view table);

 private:
  struct Section {
    Symbol mnemonic;
    std::vector<std::pair<uint16_t, uint16_t>> keys;  // value and mask, which cover the keys of its forms
    std::string_view lines;
    std::once_flag read;
    std::vector<Form> forms;
  };
  // The part of Form::matches() that can fail.
  struct Candidate {
    explicit Candidate(const Form& form);
    bool matches(Word word) const;

    Word fixed_mask;
    Word fixed_bits;
    const Form* form;
    bool has_illegal_values = false;
    std::vector<const Choice*> partial_choices;
  };
  struct Bucket {
    std::atomic<bool> ready;
    std::vector<Candidate> candidates;
  };

  const std::vector<Form>& forms_of(Section& section) const;
  void fill(Bucket& bucket, uint32_t key) const;

  Arch arch_;
  mutable std::mutex reader_mutex_;
  mutable FormReader reader_;
  mutable std::deque<Section> sections_;
  std::unordered_map<Symbol, Section*> by_mnemonic_;
  mutable std::mutex bucket_mutex_;
  mutable std::vector<Bucket> buckets_;
};

}  // namespace warpsmith
