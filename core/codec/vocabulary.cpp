#include "core/codec/vocabulary.hpp"

#include <set>

#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

class WordCollector {
 public:
  void add(const Choice& choice) {
    if (!seen_.insert(choice.alternatives.get()).second) return;
    for (const Alternative& alternative : choice.alternatives->legal) {
      for (const Symbol token : alternative.tokens) words_.insert(token.view());
    }
  }
  std::vector<std::string_view> words() const { return {words_.begin(), words_.end()}; }

 private:
  std::set<const Alternatives*> seen_;
  std::set<std::string_view> words_;
};

void respell(Symbol& word, std::span<const Form> forms, Site::Part part) {
  if (word.empty()) return;
  const std::vector<std::string_view> known = words_of(forms, part);
  if (std::ranges::binary_search(known, word.view())) return;
  const auto found = std::ranges::find_if(
      known, [&](std::string_view other) { return equal_ignoring_case(other, word.view()); });
  if (found != known.end()) word = Symbol(*found);
}

}  // namespace

std::vector<std::string_view> words_at(std::span<const Form* const> forms, Site site) {
  WordCollector collector;
  for (const Form* form : forms) {
    for (const Choice& choice : form->choices) {
      if (choice.site == site) collector.add(choice);
    }
  }
  return collector.words();
}

std::vector<std::string_view> words_of(std::span<const Form> forms, Site::Part part) {
  WordCollector collector;
  for (const Form& form : forms) {
    for (const Choice& choice : form.choices) {
      const Site site = choice.site;
      if (site.part == part && (part != Site::Part::value ||
                                form.operands[site.operand].terms[site.term].type == ValueType::name)) {
        collector.add(choice);
      }
    }
  }
  return collector.words();
}

void adopt_table_spelling(std::span<const Form> forms, Instruction& instruction) {
  for (Symbol& modifier : instruction.modifiers) respell(modifier, forms, Site::Part::modifiers);
  for (Operand& operand : instruction.operands) {
    respell(operand.suffix, forms, Site::Part::suffix);
    for (Term& term : operand.terms) {
      respell(term.suffix, forms, Site::Part::term_suffix);
      if (term.kind == TermKind::name) respell(term.name, forms, Site::Part::value);
    }
    for (const Form& form : operand.space.empty() ? std::span<const Form>() : forms) {
      for (const OperandForm& known : form.operands) {
        if (equal_ignoring_case(known.space.view(), operand.space.view())) operand.space = known.space;
      }
    }
  }
}

std::string term_pattern(const Form& form, Site site) {
  const TermForm& term = form.operands[site.operand].terms[site.term];
  if (term.type == ValueType::reg) return std::string(register_prefix(term.file));
  if (term.type == ValueType::relative) return "label";
  if (term.type != ValueType::name) return is_float(term.type) ? "float" : "imm";
  const Form* const only[] = {&form};
  const std::vector<std::string_view> names = words_at(only, site);
  if (names.size() == 1) return std::string(names[0]);
  return std::string(names.at(0)) + "…";
}

std::string join_terms(const OperandForm& operand, std::span<const std::string> terms) {
  std::string text(operand.space.view());
  int bracket = 0;
  for (size_t t = 0; t < terms.size(); ++t) {
    if (operand.terms[t].bracket != 0)
      text += bracket == operand.terms[t].bracket ? "+" : bracket == 0 ? "[" : "][";
    bracket = operand.terms[t].bracket;
    text += terms[t];
  }
  return bracket != 0 ? text + "]" : text;
}

std::string pattern_text(const Form& form, size_t operand) {
  std::vector<std::string> terms(form.operands[operand].terms.size());
  for (size_t t = 0; t < terms.size(); ++t) {
    const auto site = [&](Site::Part part) {
      return Site{part, static_cast<uint8_t>(operand), static_cast<uint8_t>(t)};
    };
    terms[t] = term_pattern(form, site(Site::Part::value));
    const Choice* suffix = form.choice_at(site(Site::Part::term_suffix));
    if (suffix != nullptr && suffix->bits.empty())
      terms[t] += "." + std::string(suffix->read(0)->back().view());
  }
  return join_terms(form.operands[operand], terms);
}

}  // namespace warpsmith
