#include "server/cli/forms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/codec/explain.hpp"
#include "core/codec/match.hpp"
#include "core/codec/vocabulary.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/isa/variants.hpp"
#include "core/program/print.hpp"
#include "server/cli/frame.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

constexpr Arch usual_arch{90};
constexpr size_t line_width = 100;
// A longer choice gets a letter, and a line of its own.
constexpr size_t longest_choice = 30;

using Texts = std::vector<std::string>;

size_t add_once(Texts& texts, const std::string& text) {
  const size_t index = std::ranges::find(texts, text) - texts.begin();
  if (index == texts.size()) texts.push_back(text);
  return index;
}

// Each line of the text, broken at blanks.
std::string wrapped(std::string_view text, size_t indent, size_t hanging) {
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    std::string row(line.starts_with("- ") ? hanging : indent, ' ');
    const size_t next_indent = line.starts_with("- ") ? hanging + 2 : hanging;
    for (const std::string_view word : split(line, ' ')) {
      if (row.size() + word.size() > line_width && row.size() > next_indent) {
        row.back() = '\n';
        out += std::exchange(row, std::string(next_indent, ' '));
      }
      row.append(word) += ' ';
    }
    row.back() = '\n';
    out += row;
  }
  return out;
}

// Forms with the same modifiers stand together, and each thing is said once.
class FormList {
 public:
  FormList(Arch arch, Symbol mnemonic) : arch_(arch), mnemonic_(mnemonic) {}

  void add(const Form& form, const ModifierChoices& choices) {
    std::string opcode(form.mnemonic.view());
    for (const auto& alternatives : choices) opcode += choice_text(alternatives, ".", true);
    const size_t group = add_once(opcodes_, opcode);
    operands_.resize(opcodes_.size());
    Texts operands;
    for (size_t i = 0; i < form.operands.size(); ++i)
      operands.push_back(operand_text(form, static_cast<uint8_t>(i)));
    add_once(operands_[group], fmt::format("{}", fmt::join(operands, ", ")));
    add_meanings(form, choices);
  }

  bool empty() const { return opcodes_.empty(); }

  std::string text() const {
    std::string text = "\nForms. Take one of (…), and one or none of {…}.\n";
    for (size_t group = 0; group < opcodes_.size(); ++group) {
      text += fmt::format("  {}\n", opcodes_[group]);
      for (const std::string& list : operands_[group])
        text += fmt::format("      {}\n", list.empty() ? "no operands" : list);
    }
    if (!long_choices_.empty()) text += "\nChoices\n";
    for (size_t i = 0; i < long_choices_.size(); ++i)
      text += wrapped(fmt::format("#{}: {}", i + 1, long_choices_[i]), 2, 6);
    if (!meanings_.empty()) text += "\nOperands\n" + meanings_;
    return text + words_text();
  }

 private:
  std::string choice_text(std::span<const std::span<const Symbol>> alternatives, std::string_view dot,
                          bool explained) {
    Texts texts;
    bool optional = false;
    for (const std::span<const Symbol> tokens : alternatives) {
      std::string text;
      for (const Symbol token : tokens) {
        text.append(dot).append(token.view());
        for (const std::string_view word : split(explained ? token.view() : "", '.'))
          add_once(words_, std::string(word));
      }
      optional |= text.empty();
      if (!text.empty()) add_once(texts, text);
    }
    if (texts.empty() || (texts.size() == 1 && !optional)) return texts.empty() ? "" : texts[0];
    std::string all = fmt::format("{}", fmt::join(texts, " "));
    if (all.size() > longest_choice) all = fmt::format("#{}", add_once(long_choices_, all) + 1);
    return optional ? '{' + all + '}' : '(' + all + ')';
  }

  std::string site_text(const Form& form, Site site) {
    const Choice* choice = form.choice_at(site);
    if (choice == nullptr) return {};
    std::vector<std::span<const Symbol>> alternatives;
    for (const Alternative& alternative : choice->alternatives->legal)
      alternatives.emplace_back(alternative.tokens);
    const bool dotted = site.part == Site::Part::suffix || site.part == Site::Part::term_suffix;
    return choice_text(alternatives, dotted ? "." : "", dotted);
  }

  std::string operand_text(const Form& form, uint8_t operand) {
    using enum Site::Part;
    const std::string text = site_text(form, {sign, operand});
    const std::string bar = form.choice_at({absolute, operand}) != nullptr ? "{|}" : "";
    Texts terms;
    for (const TermForm& term : form.operands[operand].terms) {
      const auto index = static_cast<uint8_t>(terms.size());
      terms.push_back(term.type == ValueType::name ? site_text(form, {value, operand, index})
                                                   : term_pattern(form, {value, operand, index}));
      terms.back() += site_text(form, {term_suffix, operand, index});
    }
    return text + bar + join_terms(form.operands[operand], terms) + bar + site_text(form, {suffix, operand});
  }

  // What an operand means may hang on one modifier, so each alternative has a turn.
  void add_meanings(const Form& form, const ModifierChoices& choices) {
    const Texts patterns = operand_patterns(form);
    const auto add_with = [&](size_t changed, std::span<const Symbol> alternative) {
      Instruction line{.mnemonic = form.mnemonic};
      for (size_t at = 0; at < choices.size(); ++at) {
        for (const Symbol token :
             at == changed ? alternative : std::ranges::min(choices[at], {}, std::ranges::size)) {
          if (!line.modifiers.full()) line.modifiers.push_back(token);
        }
      }
      for (size_t index = 0; index < patterns.size(); ++index) {
        const OperandReference* reference = operand_reference(arch_, opcode_of(line), patterns, index);
        if (reference == nullptr || !explained_.insert(reference).second) continue;
        meanings_ += fmt::format("  operand {} of {} {}\n{}", index + 1, opcode_text(line),
                                 fmt::join(patterns, ", "), wrapped(reference->text(), 6, 6));
      }
    };
    add_with(choices.size(), {});
    for (size_t at = 0; at < choices.size(); ++at) {
      for (const std::span<const Symbol> alternative : choices[at]) add_with(at, alternative);
    }
  }

  // Words that mean the same share a line.
  std::string words_text() const {
    Texts meanings, names;
    for (const std::string& word : words_) {
      const std::string_view meaning = modifier_reference(mnemonic_.view(), word);
      const size_t index = add_once(meanings, std::string(meaning.empty() ? "Not publicly known." : meaning));
      names.resize(meanings.size());
      names[index] += (names[index].empty() ? "." : " .") + word;
    }
    std::string text = meanings.empty() ? "" : "\nModifiers and suffixes\n";
    for (size_t i = 0; i < meanings.size(); ++i) text += wrapped(names[i] + ": " + meanings[i], 2, 6);
    return text;
  }

  Arch arch_;
  Symbol mnemonic_;
  Texts opcodes_;
  std::vector<Texts> operands_;  // of each of those
  Texts long_choices_;
  Texts words_;
  std::set<const OperandReference*> explained_;
  std::string meanings_;
};

std::string mnemonics_text(Arch arch) {
  std::string text = fmt::format("The instructions of {}:\n", arch.name());
  for (const std::string_view mnemonic : mnemonics(arch)) {
    text += fmt::format("  {:<15} {}\n", mnemonic,
                        mnemonic_reference(mnemonic).value_or(MnemonicReference()).title);
  }
  return text;
}

// Without --arch: the usual chip if it has the mnemonic, else the nearest that does.
Arch default_arch(const std::string& opcode) {
  const std::vector<Arch> archs = archs_with(read_opcode(usual_arch, opcode).mnemonic.view());
  if (archs.empty()) return usual_arch;
  return std::ranges::min(archs, {}, [](Arch arch) { return std::abs(arch.sm - usual_arch.sm); });
}

[[noreturn]] void refuse(Arch arch, const Instruction& written) {
  const std::span<const Form> forms = InstructionSet::of(arch).forms(written.mnemonic);
  const std::vector<std::string_view> known = words_of(forms, Site::Part::modifiers);
  const auto is_known = [&](Symbol modifier) { return std::ranges::binary_search(known, modifier.view()); };
  if (forms.empty() || !std::ranges::all_of(written.modifiers, is_known))
    throw Error(explain_failure(arch, written).message);
  throw Error(
      fmt::format("on {0} no form of {1} has these modifiers in this order; `warpsmith forms {1}` "
                  "lists all",
                  arch.name(), written.mnemonic.view()));
}

std::string instruction_text(Arch arch, const Instruction& written) {
  const std::vector<Example> lines = examples(arch, opcode_of(written));
  Forms forms;
  for (const Form& form : InstructionSet::of(arch).forms(written.mnemonic)) forms.push_back(&form);
  // The tables' first form can be a special one, such as a sparse MMA.
  if (!lines.empty()) {
    const Instruction usual = read_opcode(arch, lines[0].opcode);
    std::ranges::stable_partition(forms, [&](const Form* form) { return modifiers_fit(*form, usual); });
  }
  FormList list(arch, written.mnemonic);
  for (const Form* form : forms) {
    if (const std::optional<ModifierChoices> choices = modifier_choices(*form, written))
      list.add(*form, *choices);
  }
  if (list.empty()) refuse(arch, written);
  const char needed = variant_need(arch, written.mnemonic, written.modifiers).variant;
  if (!variant_covers(arch.variant, needed)) arch.variant = needed;
  const MnemonicReference reference =
      mnemonic_reference(written.mnemonic.view()).value_or(MnemonicReference());
  std::string text =
      fmt::format("{}{}{} on {}: {}\n", opcode_text(written), reference.operands.empty() ? "" : " ",
                  reference.operands, arch.name(), reference.title);
  text += wrapped(reference.description, 2, 2);
  if (!lines.empty()) text += "\nExamples\n";
  for (const Example& example : lines) text += fmt::format("  {}\n", example.line());
  return text + list.text();
}

}  // namespace

int run_forms(const FormsOptions& options) {
  const std::optional<Arch> wanted = arch_argument(options.arch);
  const Arch arch = wanted ? *wanted : default_arch(options.opcode);
  OutputFile("-").write(options.opcode.empty() ? mnemonics_text(arch)
                                               : instruction_text(arch, read_opcode(arch, options.opcode)));
  return 0;
}

}  // namespace warpsmith
