#include "tools/tables/role_rules.hpp"

#include <fmt/format.h>

#include "tools/tables/groups.hpp"
#include "tools/tables/life_ranges.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {
namespace {

// The modifiers of a form that are among some names.
class Modifiers {
 public:
  Modifiers(const Form& form, std::string_view names) : names_(names) {
    for (const Choice& choice : form.choices) {
      const auto counts = [&](const Alternative& own) { return count_in(own.tokens) > 0; };
      if (choice.site.part == Site::Part::modifiers &&
          std::ranges::any_of(choice.alternatives->legal, counts))
        choices_.push_back(&choice);
    }
  }

  bool any() const { return !choices_.empty(); }
  Word mask() const {
    Word mask = 0;
    for (const Choice* choice : choices_) mask |= choice->mask();
    return mask;
  }
  // How many of them the word has. Nothing if it is illegal.
  std::optional<int> count(Word word) const {
    int count = 0;
    for (const Choice* choice : choices_) {
      const Tokens* tokens = choice->read(word);
      if (tokens == nullptr) return {};
      count += count_in(*tokens);
    }
    return count;
  }

 private:
  int count_in(const Tokens& tokens) const {
    return static_cast<int>(
        std::ranges::count_if(tokens, [&](Symbol token) { return is_one_of(token, names_); }));
  }

  std::string_view names_;
  std::vector<const Choice*> choices_;
};

// `role_of` gives nothing for an illegal word.
Choice tabulate(Site site, Word mask, const auto& role_of) {
  const std::vector<int> bits = bits_of(mask);
  std::vector<std::optional<Tokens>> entries(size_t{1} << bits.size());
  for (size_t value = 0; value < entries.size(); ++value) {
    if (const std::optional<std::string> role = role_of(spread(value, bits)))
      entries[value].emplace().push_back(Symbol(*role));
  }
  return make_choice(site, bits, std::move(entries), false);
}

// A fetch puts its first two components in one pair of registers, and the others in a second. From sm_100
// nvdisasm marks only one register of that.
Choice second_result(const Form& form, Site site) {
  const Modifiers halves(form, "F16");
  const TermForm& last = form.operands.back().terms[0];
  const Word components = last.type == ValueType::integer ? last.field.value().mask() : 0;
  return tabulate(site, halves.mask() | components, [&](Word word) -> std::optional<std::string> {
    const std::optional<int> packed = halves.count(word);
    if (!packed) return {};
    return *packed == 0 && (word & components) == components ? "w2" : "w1";
  });
}

// The second source has a register for each of the level, the offsets, the depth and the sample. From sm_100
// nvdisasm leaves some out. `.SCR` shares all sources out between the two operands in another way.
Choice second_source(const Form& form, Site site) {
  const Modifiers extras(form, "LB LL AOFFI DC MS"), shared_out(form, "SCR");
  const Choice& learned = *std::ranges::find(form.roles, site, &Choice::site);
  return tabulate(
      site, extras.mask() | shared_out.mask() | learned.mask(), [&](Word word) -> std::optional<std::string> {
        const Tokens* role = learned.read(word);
        const std::optional<int> count = extras.count(word);
        if (role == nullptr || role->empty() || !count) return {};
        const int marked = role->back().view().back() - '0';
        return fmt::format("r{}", shared_out.count(word) == 0 ? std::max(marked, *count) : marked);
      });
}

// A warpgroup MMA's descriptor is a pair of registers for A and a pair for B. With A in registers, compilers
// use the first pair for other things.
Choice descriptor_of_b(const Form& /*form*/, Site site) { return constant_choice(site, Symbol("r2+2")); }

// No Maxwell chip has atomics of 128 bits. What nvdisasm calls so for sm_50 is F16x2 on the sm_52 chips that
// run the same cubin, and maxas's kernels rely on that.
Choice atomic_data(const Form& form, Site site) {
  const Choice& learned = *std::ranges::find(form.roles, site, &Choice::site);
  return tabulate(site, learned.mask(), [&](Word word) -> std::optional<std::string> {
    const Tokens* role = learned.read(word);
    if (role == nullptr || role->empty()) return {};
    const std::string_view marked = role->back().view();
    return marked.ends_with('4') ? fmt::format("{}1", marked[0]) : std::string(marked);
  });
}

struct Rule {
  Site site;
  Choice (*role)(const Form&, Site);
};

std::vector<Rule> rules_for(Arch arch, const Form& form) {
  std::vector<Rule> rules;
  std::vector<Site> registers;
  for (size_t index = 0; index < form.operands.size(); ++index) {
    const Site site{Site::Part::role, static_cast<uint8_t>(index)};
    const TermForm& term = form.operands[index].terms[0];
    if (term.type == ValueType::reg && term.file == RegisterFile::general) registers.push_back(site);
    if (form.mnemonic.view().ends_with("GMMA") && form.operands[index].space == "gdesc" &&
        registers.size() == 2)
      rules.push_back({site, descriptor_of_b});
  }
  if (arch.sm >= 100 && is_one_of(form.mnemonic, "TEX TLD TLD4 TXD"))
    rules.push_back({registers.at(0), second_result});
  if (arch.sm >= 100 && is_one_of(form.mnemonic, "TEX TLD") && registers.size() == 4 &&
      !Modifiers(form, "B").any())
    rules.push_back({registers[3], second_source});
  if (arch.sm == 50 && is_one_of(form.mnemonic, "ATOM RED") && Modifiers(form, "U128").any()) {
    rules.push_back({registers.back(), atomic_data});
    if (form.mnemonic == "ATOM") rules.push_back({registers.front(), atomic_data});
  }
  // RZ has no role.
  std::erase_if(
      rules, [&](const Rule& rule) { return std::ranges::count(form.roles, rule.site, &Choice::site) == 0; });
  return rules;
}

}  // namespace

std::vector<Site> ruled_sites(Arch arch, const Form& form) {
  std::vector<Site> sites;
  for (const Rule& rule : rules_for(arch, form)) sites.push_back(rule.site);
  return sites;
}

void apply_role_rules(Arch arch, Form& form) {
  for (const auto& [site, role] : rules_for(arch, form)) {
    Choice ruled = role(form, site);
    *std::ranges::find(form.roles, site, &Choice::site) = std::move(ruled);
  }
}

}  // namespace warpsmith::learn
