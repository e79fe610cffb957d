// Each register operand is put well apart from the others, so that nvdisasm's marks show whose they are.
// Random words of a form show which operands vary, single changes show with what, and then every combination
// of those bits is asked.
#include "tools/tables/roles.hpp"

#include <fmt/format.h>

#include <climits>
#include <cstring>
#include <utility>

#include "core/base/strings.hpp"
#include "core/codec/sites.hpp"
#include "server/host/files.hpp"
#include "tools/tables/groups.hpp"
#include "tools/tables/life_ranges.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {
namespace {

using Roles = std::vector<Symbol>;  // of each register term in turn: "r2", "w1", "x4", or empty if unused

std::vector<Site> register_sites(const Form& form) {
  std::vector<Site> sites;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    for (size_t t = 0; t < form.operands[i].terms.size(); ++t) {
      if (form.operands[i].terms[t].type != ValueType::reg) continue;
      sites.push_back({Site::Part::role, static_cast<uint8_t>(i), static_cast<uint8_t>(t)});
    }
  }
  return sites;
}

const TermForm& term_at(const Form& form, Site site) { return form.operands[site.operand].terms[site.term]; }

Symbol transfer_role(Arch arch, const Form& form, Site site) {
  const bool holds_address =
      arch.inline_control() && is_one_of(form.mnemonic, "BRX BRXU JMX JMXU CALL RET LEPC") &&
      term_at(form, site).file <= RegisterFile::uniform && term_at(form, site).bracket == 0;
  return Symbol(fmt::format("{}{}", form.mnemonic == "LEPC" ? 'w' : 'r', holds_address ? 2 : 1));
}

Word with_spread_registers(const Form& form, Word word) {
  std::array<int, 4> placed{};
  std::array<int, 4> total{};
  const std::vector<Site> sites = register_sites(form);
  for (const Site site : sites) ++total[static_cast<size_t>(term_at(form, site).file)];
  // Warpgroup accumulators are too wide to keep apart, so the one that is read shares the result's registers.
  const bool warpgroup = form.mnemonic.view().ends_with("GMMA");
  bool after_descriptor = false;
  for (const Site site : sites) {
    const TermForm& term = term_at(form, site);
    const auto file = static_cast<size_t>(term.file);
    int number = placed[file]++;
    if (term.file == RegisterFile::general)
      number = number == 0 || (warpgroup && std::exchange(after_descriptor, false)) ? 16 * total[file] - 16
                                                                                    : 16 * number - 16;
    // nvdisasm does not follow UR0 to UR3.
    if (term.file == RegisterFile::uniform) number = 4 + number * (total[file] > 5 ? 8 : 12);
    after_descriptor |= form.operands[site.operand].space == "gdesc";
    if (const std::optional<Word> bits = term.field ? term.field->write(number) : std::nullopt)
      word = replace(word, term.field->mask(), *bits);
  }
  return unguarded(form, word);
}

// A register that a choice names cannot be placed, and shows nothing if it is RZ or falls among the others.
int unclear_registers(Arch arch, const Form& form, Word word) {
  const Instruction text = decode_as(arch, form, word, 0);
  return static_cast<int>(std::ranges::count_if(register_sites(form), [&](Site site) {
    const Register reg = text.operands[site.operand].terms[site.term].reg;
    const int first_clear = reg.file == RegisterFile::general ? 64 : 48;
    return !term_at(form, site).field && (reg.is_constant() || reg.number < first_clear);
  }));
}

Word clearest_word(Arch arch, const LearnedForm& known, Random& random) {
  const Form& form = known.form;
  Word best = known.seed;
  int fewest = INT_MAX;
  for (int attempt = 0; attempt < 100 && fewest > 0; ++attempt) {
    const Word word =
        with_spread_registers(form, sample(arch, form, random).value_or(known.seed) & ~reuse_bits);
    const int unclear = form.matches(word) ? unclear_registers(arch, form, word) : INT_MAX;
    if (unclear < fewest) best = word;
    fewest = std::min(fewest, unclear);
  }
  return best;
}

int run_length(const std::bitset<256>& marks, int first) {
  int count = 0;
  while (first + count < 255 && marks[first + count]) ++count;
  return count;
}

Roles attribute(Arch arch, const Form& form, Word word, const Usage& usage) {
  const Instruction text = decode_as(arch, form, word, 0);
  std::vector<Register> registers;
  const std::vector<Site> sites = register_sites(form);
  registers.reserve(sites.size());
  for (const Site site : sites) registers.push_back(text.operands[site.operand].terms[site.term].reg);
  Roles roles;
  for (auto reg = registers.begin(); reg != registers.end(); ++reg) {
    const auto file = static_cast<size_t>(reg->file);
    // Of two operands with one register, the first is the result.
    int reads = std::find(reg + 1, registers.end(), *reg) != registers.end()
                    ? 0
                    : run_length(usage.reads[file], reg->number);
    int writes =
        std::find(registers.begin(), reg, *reg) != reg ? 0 : run_length(usage.writes[file], reg->number);
    for (const Register other : registers) {
      if (other.file != reg->file || other.number <= reg->number) continue;
      reads = std::min(reads, other.number - reg->number);
      writes = std::min(writes, other.number - reg->number);
    }
    // nvdisasm marks the predicate of LDGSTS as written too, but what can be negated is a source.
    const Site site = sites[reg - registers.begin()];
    if (form.choice_at({Site::Part::sign, site.operand}) != nullptr && reads != 0) writes = 0;
    const int count = std::max(reads, writes);
    roles.emplace_back(count == 0 ? ""
                                  : fmt::format("{}{}",
                                                writes == 0  ? 'r'
                                                : reads == 0 ? 'w'
                                                             : 'x',
                                                count));
  }
  return roles;
}

// A choice, or a short number such as a texture's mask: something that roles may depend on.
struct Knob {
  Word mask = 0;
  std::vector<Word> settings;
};

std::vector<Knob> knobs_of(const Form& form) {
  std::vector<Knob> knobs;
  for (const Choice& choice : form.choices) {
    const Site site = choice.site;
    const bool is_register = site.part == Site::Part::value && term_at(form, site).type == ValueType::reg;
    if (site.part <= Site::Part::reuse || choice.bits.empty() || is_register) continue;
    Knob& knob = knobs.emplace_back(Knob{choice.mask()});
    for (const Alternative& alternative : choice.alternatives->legal)
      knob.settings.push_back(choice.place(alternative.value));
  }
  for (const OperandForm& operand : form.operands) {
    for (const TermForm& term : operand.terms) {
      if (term.type != ValueType::integer || term.bracket != 0 || !term.field) continue;
      // A 256-bit access has a mask of 4 bits for each of its two register operands.
      const std::vector<int> bits = bits_of(term.field->mask());
      if (bits.size() != 4 && (bits.size() != 8 || !is_one_of(form.mnemonic, "LDG STG"))) continue;
      for (auto first = bits.begin(); first != bits.end(); first += 4) {
        const std::vector<int> nibble(first, first + 4);
        Knob& knob = knobs.emplace_back(Knob{spread(15, nibble)});
        for (uint64_t value = 0; value < 16; ++value) knob.settings.push_back(spread(value, nibble));
      }
    }
  }
  std::erase_if(knobs, [](const Knob& knob) { return knob.settings.size() < 2; });
  return knobs;
}

// Some settings are legal only beside certain others.
Word first_legal(const Form& form, std::span<const Word> trials, Word mask, Word bits) {
  const auto found =
      std::ranges::find_if(trials, [&](Word trial) { return form.matches(replace(trial, mask, bits)); });
  return replace(found == trials.end() ? trials[0] : *found, mask, bits);
}

class RoleLearner {
 public:
  RoleLearner(const Nvdisasm& nvdisasm, std::string cache_path)
      : nvdisasm_(nvdisasm), arch_(nvdisasm.arch()), cache_path_(std::move(cache_path)) {
    load();
  }

  // Learns the form's roles if all that it needs has been answered; else notes the questions.
  bool try_learn(LearnedForm& known);
  void answer();

 private:
  std::optional<Roles> roles_of(const Form& form, Word word);
  std::vector<Word> deciding_bits(const Form& form, const std::vector<Knob>& knobs,
                                  std::span<const Word> trials);
  std::optional<Choice> tabulate(const Form& form, std::span<const Word> trials, size_t term, Word mask);
  void load();

  const Nvdisasm& nvdisasm_;
  Arch arch_;
  std::string cache_path_;
  std::unordered_map<Word, Usage, WordHash> answers_;
  std::set<Word> wanted_;
  bool waiting_ = false;
};

// Nothing if the word is not of this form, or has yet to be asked about.
std::optional<Roles> RoleLearner::roles_of(const Form& form, Word word) {
  if (!form.matches(word)) return {};
  const auto found = answers_.find(word);
  if (found != answers_.end()) return attribute(arch_, form, word, found->second);
  wanted_.insert(word);
  waiting_ = true;
  return {};
}

// For each term. A trial that the bits found so far do not account for is taken back to the first, one knob
// at a time.
std::vector<Word> RoleLearner::deciding_bits(const Form& form, const std::vector<Knob>& knobs,
                                             std::span<const Word> trials) {
  std::vector<Word> masks(register_sites(form).size());
  for (const Word trial : trials) roles_of(form, trial);
  if (waiting_) return masks;
  for (size_t term = 0; term < masks.size(); ++term) {
    for (const Word trial : trials) {
      const std::optional<Roles> roles = roles_of(form, trial);
      const std::optional<Roles> expected = roles_of(form, first_legal(form, trials, masks[term], trial));
      if (!roles || !expected || (*expected)[term] == (*roles)[term]) continue;
      const Word goal = first_legal(form, trials, masks[term], trial);
      Word word = trial, turned = 0;
      Roles before = *roles;
      for (const Knob& knob : knobs) {
        if ((knob.mask & ~masks[term] & (word ^ goal)) == 0) continue;
        word = replace(word, knob.mask, goal);
        turned |= knob.mask;
        const std::optional<Roles> after = roles_of(form, word);
        if (!after) continue;
        if (before[term] != (*after)[term]) masks[term] |= turned;
        before = *after;
        turned = 0;
      }
      if (waiting_) break;
    }
  }
  return masks;
}

std::optional<Choice> RoleLearner::tabulate(const Form& form, std::span<const Word> trials, size_t term,
                                            Word mask) {
  const std::vector<int> bits = bits_of(mask);
  if (bits.size() > Choice::max_bits) {
    fmt::print(stderr, "    a role of {} depends on {} bits\n", form.mnemonic.view(), bits.size());
    return tabulate(form, trials, term, mask & (mask - 1));
  }
  std::vector<std::optional<Tokens>> entries(size_t{1} << bits.size());
  for (size_t value = 0; value < entries.size(); ++value) {
    if (const std::optional<Roles> roles =
            roles_of(form, first_legal(form, trials, mask, spread(value, bits)))) {
      entries[value].emplace();
      if (!(*roles)[term].empty()) entries[value]->push_back((*roles)[term]);
    }
  }
  Choice choice = make_choice(register_sites(form)[term], bits, std::move(entries), false);
  const std::vector<Alternative>& legal = choice.alternatives->legal;
  const bool unused = std::ranges::all_of(legal, [](const Alternative& role) { return role.tokens.empty(); });
  return unused ? std::nullopt : std::optional(choice);
}

bool RoleLearner::try_learn(LearnedForm& known) {
  Form& form = known.form;
  const std::vector<Site> sites = register_sites(form);
  form.roles.clear();
  if (sites.empty() || transfers_control(form.mnemonic)) {
    for (const Site site : sites)
      form.roles.push_back(constant_choice(site, transfer_role(arch_, form, site)));
    return true;
  }
  waiting_ = false;
  Random random(WordHash{}(known.seed));
  const Word base = clearest_word(arch_, known, random);
  if (!form.matches(base)) return true;
  const std::vector<Knob> knobs = knobs_of(form);
  const size_t turns = knobs.empty() ? 0 : 32;
  Word knob_bits = 0;
  for (const Knob& knob : knobs) knob_bits |= knob.mask;
  std::vector<Word> trials{base};
  for (const Word example : known.examples) trials.push_back(replace(base, knob_bits, example));
  std::vector<Word> masks;
  // A knob may matter only at one setting of the others, so the more bits matter, the more trials are made.
  for (size_t turn = 0, wanted = turns; masks.empty() || turn < wanted;) {
    for (; turn < wanted; ++turn) {
      Word& word = trials.emplace_back(base);
      for (const Knob& knob : knobs) {
        const size_t count = knob.settings.size();
        word =
            replace(word, knob.mask,
                    knob.settings[(count > 2 && turn < count && count <= turns ? turn : random()) % count]);
      }
    }
    masks = deciding_bits(form, knobs, trials);
    if (waiting_) return false;
    for (const Word mask : masks) wanted = std::max(wanted, size_t{4} << std::min(count_bits(mask), 7));
    if (knobs.empty()) break;
  }
  for (size_t term = 0; term < sites.size(); ++term) {
    if (const std::optional<Choice> choice = tabulate(form, trials, term, masks[term]))
      form.roles.push_back(*choice);
  }
  return !waiting_;
}

static_assert(std::is_trivially_copyable_v<Usage>);
struct CacheEntry {
  Word word;
  Usage usage;
};

void RoleLearner::load() {
  if (!file_exists(cache_path_)) return;
  const std::string bytes = read_file(cache_path_);
  std::vector<CacheEntry> entries(bytes.size() / sizeof(CacheEntry));
  std::memcpy(entries.data(), bytes.data(), entries.size() * sizeof(CacheEntry));
  for (const CacheEntry& entry : entries) answers_[entry.word] = entry.usage;
}

void RoleLearner::answer() {
  const std::vector<Word> words(wanted_.begin(), wanted_.end());
  if (words.empty()) return;
  fmt::print(stderr, "  {}: life ranges of {} words\n", arch_.name(), words.size());
  const std::vector<Usage> usages = print_usage(nvdisasm_, words);
  for (size_t i = 0; i < words.size(); ++i) answers_[words[i]] = usages[i];
  wanted_.clear();
  if (cache_path_.empty()) return;
  std::vector<CacheEntry> entries;
  entries.reserve(answers_.size());
  for (const auto& [word, usage] : answers_) entries.push_back({word, usage});
  write_file(cache_path_,
             {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(CacheEntry)});
}

}  // namespace

void learn_roles(const Nvdisasm& nvdisasm, std::list<LearnedForm>& forms, const std::string& cache_path) {
  RoleLearner learner(nvdisasm, cache_path);
  std::vector<LearnedForm*> open;
  for (LearnedForm& known : forms) {
    if (known.form.roles.empty()) open.push_back(&known);
  }
  while (!open.empty()) {
    std::erase_if(open, [&](LearnedForm* known) { return learner.try_learn(*known); });
    learner.answer();
  }
}

}  // namespace warpsmith::learn
