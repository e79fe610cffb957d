// The forms of one architecture. Those of a mnemonic are read from the compiled-in table only as far as they
// are needed, so that start-up costs next to nothing. Thread-safe.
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

class InstructionSet {
 public:
  static const InstructionSet& of(Arch arch);
  // `table` must outlive the set.
  InstructionSet(Arch arch, std::string_view table);

  // The form that decodes the word, or null.
  const Form* find(Word word) const;
  // Quicker. It is the form that decodes the word if it has the word's choices. Null if only find() can tell.
  const Form* guess(Word word) const {
    const Bucket* bucket = buckets_[opcode_key(arch_, word)].load(std::memory_order_acquire);
    if (bucket == nullptr) return nullptr;
    for (const auto& [fixed, line] : *bucket) {
      if ((word & fixed.mask) != fixed.bits) continue;
      const Form* form = line->form.load(std::memory_order_acquire);
      return form == nullptr || line->has_illegal_values ? nullptr : form;
    }
    return nullptr;
  }
  // The compiler's commonest first. Empty if the architecture lacks the mnemonic.
  std::span<const Form> forms(Symbol mnemonic) const;
  // Those that end with this form, which came from find().
  std::span<const Form> forms_up_to(const Form& form) const;
  bool has(Symbol mnemonic) const;
  std::vector<Symbol> mnemonics() const;  // sorted

 protected:
  // Those of mnemonics that have no section yet.
  void add_sections(std::string_view table);

 private:
  struct Section;
  // A form's line in the table.
  struct Line {
    // The part of Form::matches() that the fixed bits leave open.
    bool allows(Word word) const;

    std::string_view text;
    FixedBits fixed;
    Section* section = nullptr;
    std::atomic<const Form*> form = nullptr;  // set after the next two
    bool has_illegal_values = false;
    std::vector<const Choice*> partial_choices;
  };
  struct Section {
    Symbol mnemonic;
    std::string_view text;
    std::optional<std::vector<Line>> lines;  // those for this architecture
    std::vector<Form> forms;                 // of the first lines; they never move
    std::atomic<bool> complete;
    std::mutex mutex;  // threads that meet different mnemonics need not wait for each other
  };
  struct Candidate {
    FixedBits fixed;
    Line* line;
  };
  using Bucket = std::vector<Candidate>;
  // Those of a section cover the keys of its forms.
  struct KeyPattern {
    uint16_t value, mask, section;
  };

  // These two need the section's lock.
  std::vector<Line>& lines_of(Section& section) const;
  void read_next(Section& section) const;
  void read_up_to(const Line& line) const;
  const Bucket& fill(uint32_t key) const;

  Arch arch_;
  mutable FormReader reader_;
  mutable std::deque<Section> sections_;
  std::unordered_map<Symbol, Section*> by_mnemonic_;
  std::vector<KeyPattern> patterns_;
  mutable std::mutex mutex_;  // for the next
  mutable std::deque<Bucket> filled_;
  mutable std::vector<std::atomic<const Bucket*>> buckets_;  // by key
};

}  // namespace warpsmith
