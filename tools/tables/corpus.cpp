#include "tools/tables/corpus.hpp"

#include <filesystem>
#include <set>

#include "core/codec/codec.hpp"
#include "core/codec/match.hpp"
#include "core/cubin/cubin.hpp"
#include "core/isa/instruction_set.hpp"
#include "server/host/files.hpp"

namespace warpsmith::learn {
namespace {

struct Habits {
  std::map<Word, size_t> idle_bits;
  std::set<Word> modifiers;
  std::map<std::pair<size_t, uint16_t>, size_t> values;  // by choice and value
};

void prefer(Choice& choice, const std::function<size_t(uint16_t)>& uses) {
  std::vector<Alternative> legal = choice.alternatives->legal;
  for (auto first = legal.begin(); first != legal.end(); ++first) {
    for (auto twin = first + 1; twin != legal.end(); ++twin) {
      if (twin->tokens == first->tokens && uses(twin->value) > uses(first->value))
        std::iter_swap(first, twin);
    }
  }
  choice.alternatives = std::make_shared<Alternatives>(std::move(legal), choice.bits.size());
}

void borrow(LearnedForm& unseen, std::vector<LearnedForm*> relatives, Arch arch) {
  Form& form = unseen.form;
  std::ranges::stable_sort(relatives, {}, [&](const LearnedForm* other) {
    const Word differing =
        (other->form.fixed_bits ^ form.fixed_bits) & form.fixed_mask & other->form.fixed_mask;
    return std::pair(opcode_key(arch, differing) != 0, count_bits(differing));
  });
  form.idle_bits = 0;
  Word open = ~form.shown_mask;
  for (const LearnedForm* other : relatives) {
    form.idle_bits |= other->form.idle_bits & open;
    open &= other->form.shown_mask;
  }
  for (Choice& choice : form.choices) {
    for (const LearnedForm* other : relatives) {
      const auto same = std::ranges::find_if(other->form.choices, [&](const Choice& theirs) {
        return theirs.bits == choice.bits &&
               std::ranges::is_permutation(theirs.alternatives->legal, choice.alternatives->legal);
      });
      if (same == other->form.choices.end()) continue;
      choice.alternatives = same->alternatives;
      break;
    }
  }
}

bool encodes_an_example(Arch arch, const LearnedForm& encoder, const LearnedForm& owner) {
  return std::ranges::any_of(owner.examples, [&](Word word) {
    return bool(match(arch, {&encoder.form, 1}, decode_as(arch, owner.form, word, 0)));
  });
}

// Forms are tried by their uses. One that is used for other modifiers must not take the text of a rarer one.
void rank_special_cases(Arch arch, const std::vector<LearnedForm*>& used) {
  for (LearnedForm* narrow : used) {
    for (const LearnedForm* wide : used) {
      if (wide->shape == narrow->shape && wide->uses >= narrow->uses &&
          encodes_an_example(arch, *wide, *narrow) && !encodes_an_example(arch, *narrow, *wide))
        narrow->uses = wide->uses + 1;
    }
  }
}

}  // namespace

std::vector<std::string> cubin_paths(const std::vector<std::string>& corpora, Arch arch) {
  std::vector<std::string> paths;
  const std::string name = "." + Arch{arch.sm}.name();
  for (const std::string& corpus : corpora) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(corpus)) {
      const std::string path = entry.path();
      if (path.ends_with(name + ".cubin") || path.ends_with(name + "a.cubin")) paths.push_back(path);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<Word> compiled_words(const std::vector<std::string>& corpora, Arch arch) {
  // Register numbers say nothing new, and without them most words repeat.
  const Word registers = arch.inline_control()
                             ? bit_span(17, 6) | bit_span(25, 6) | bit_span(33, 6) | bit_span(65, 6)
                             : bit_span(1, 6) | bit_span(9, 6);
  std::unordered_set<Word, WordHash> seen;
  std::vector<Word> words;
  for (const std::string& path : cubin_paths(corpora, arch)) {
    const MappedFile file(path);
    const Cubin cubin(file.bytes());
    for (const KernelInfo& kernel : cubin.kernels()) {
      for (const Word word : unpack_words(arch, kernel.code)) {
        const Word plain = with_plain_control(word & (body_bits(arch) | reuse_bits));
        if (seen.insert(plain & ~registers).second) words.push_back(plain);
      }
    }
  }
  return words;
}

void adopt_compiler_habits(Explorer& explorer, Arch arch, const std::vector<Word>& compiled) {
  std::unordered_map<LearnedForm*, Habits> habits;
  for (const Word word : compiled) {
    LearnedForm* known = explorer.find(word);
    if (known == nullptr) continue;
    ++known->uses;
    Habits& own = habits[known];
    Word modifiers = 0;
    for (const Choice& choice : known->form.choices)
      modifiers |= choice.site.part == Site::Part::modifiers ? choice.mask() & word : 0;
    if (own.modifiers.insert(modifiers).second) known->examples.push_back(word);
    ++own.idle_bits[word & body_bits(arch) & ~known->form.shown_mask];
    for (size_t i = 0; i < known->form.choices.size(); ++i)
      ++own.values[{i, known->form.choices[i].value(word)}];
  }
  for (LearnedForm& form : explorer.forms()) {
    LearnedForm* known = &form;
    if (!habits.contains(known)) continue;
    Habits& own = habits.at(known);
    known->idle_bits_seen = true;
    known->form.idle_bits =
        std::ranges::max_element(own.idle_bits, {}, [](auto entry) { return entry.second; })->first;
    for (size_t i = 0; i < known->form.choices.size(); ++i) {
      prefer(known->form.choices[i], [&](uint16_t value) { return own.values[{i, value}]; });
    }
  }
  std::unordered_map<Symbol, std::vector<LearnedForm*>> seen;
  for (LearnedForm& known : explorer.forms()) {
    if (known.idle_bits_seen) seen[known.form.mnemonic].push_back(&known);
  }
  for (const auto& [mnemonic, used] : seen) rank_special_cases(arch, used);
  for (LearnedForm& known : explorer.forms()) {
    if (!known.idle_bits_seen && seen.contains(known.form.mnemonic))
      borrow(known, seen[known.form.mnemonic], arch);
  }
}

}  // namespace warpsmith::learn
