#include "tools/tables/table_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/isa/instruction_set.hpp"
#include "core/program/operand.hpp"

namespace warpsmith::learn {
namespace {

constexpr size_t longest_inline = 24;

std::string run_text(int first, int width) {
  return width == 1 ? std::to_string(first) : fmt::format("{}-{}", first, first + width - 1);
}

std::string field_text(const Field& field) {
  std::string text;
  int next = 0;
  for (const Field::Run run : field.runs) {
    text += (text.empty() ? "" : "+") + run_text(run.word_bit, run.width);
    if (run.value_bit != next) text += fmt::format("<{}", run.value_bit);
    next = run.value_bit + run.width;
  }
  if (field.sign_extends != 0) text += fmt::format("s{}", field.sign_extends);
  if (field.negated) text += 'n';
  if (field.base != 0) text += fmt::format("^{:x}", field.base);
  for (const uint64_t value : field.illegal) text += fmt::format("!{:x}", value);
  return text;
}

std::string bits_text(const Choice& choice) {
  std::string text;
  for (size_t first = 0, end = 1; first < choice.bits.size(); first = end++) {
    while (end < choice.bits.size() && choice.bits[end] == choice.bits[end - 1] + 1) ++end;
    text += (text.empty() ? "" : "+") + run_text(choice.bits[first], static_cast<int>(end - first));
  }
  return text;
}

std::string entries_text(const Alternatives& alternatives) {
  std::string text;
  for (size_t value = 0; value < alternatives.by_value.size(); ++value) {
    if (value > 0) text += '/';
    const int index = alternatives.by_value[value];
    if (index < 0) {
      text += '?';
      continue;
    }
    const Tokens& tokens = alternatives.legal[index].tokens;
    const auto first = std::ranges::find(alternatives.legal, tokens, &Alternative::tokens);
    const auto lower_twin = [&](const Alternative& other) {
      return other.tokens == tokens && other.value < value;
    };
    if (first->value == value && std::ranges::any_of(alternatives.legal, lower_twin)) text += '*';
    for (const Symbol& token : tokens)
      text += (&token == tokens.begin() ? "" : ".") + std::string(token.view());
  }
  return text;
}

// From the content alone, so that a name stays the same when the tables are learned again.
std::string name_for(std::string_view entries) {
  uint32_t hash = 2166136261;
  for (const char letter : entries) hash = (hash ^ static_cast<uint8_t>(letter)) * 16777619;
  entries.remove_prefix(std::min(entries.find_first_not_of("/?*-"), entries.size()));
  return fmt::format("${}.{:06x}", entries.substr(0, entries.find_first_of("/.")), hash >> 8);
}

}  // namespace

std::string TableWriter::choice_text(const Choice& choice) {
  std::string entries = entries_text(*choice.alternatives);
  if (entries.size() > longest_inline) {
    std::string name = name_for(entries);
    while (definitions_.emplace(name, entries).first->second != entries) name += '0';
    entries = name;
  }
  return fmt::format(" {}:{}={}", site_keys[static_cast<size_t>(choice.site.part)], bits_text(choice),
                     entries);
}

std::string TableWriter::form_text(const Form& form) {
  std::string text = fmt::format("{:x}/{:x}", form.fixed_bits, form.fixed_mask);
  if (form.idle_bits != 0) text += fmt::format(" idle:{:x}", form.idle_bits);
  if (form.guard_file) text += fmt::format(" guard:{}", register_prefix(*form.guard_file));
  const auto add_choices = [&](Site site) {
    for (const Choice& choice : site.part == Site::Part::role ? form.roles : form.choices) {
      if (choice.site == site) text += choice_text(choice);
    }
  };
  add_choices({});
  for (size_t i = 0; i < form.operands.size(); ++i) {
    using Part = Site::Part;
    const OperandForm& operand = form.operands[i];
    const auto index = static_cast<uint8_t>(i);
    text += " |";
    if (!operand.space.empty()) text += fmt::format(" space:{}", operand.space.view());
    if (operand.style != 0) text += fmt::format(" style:{}", operand.style);
    for (size_t t = 0; t < operand.terms.size(); ++t) {
      const TermForm& term = operand.terms[t];
      text += ' ' + std::string(term.bracket, '[');
      text += term.type == ValueType::reg ? register_prefix(term.file)
                                          : type_keys[static_cast<size_t>(term.type)];
      if (term.field) text += ':' + field_text(*term.field);
      for (const Part part : {Part::value, Part::term_suffix, Part::role})
        add_choices({part, index, static_cast<uint8_t>(t)});
    }
    for (const Part part : {Part::sign, Part::absolute, Part::suffix, Part::reuse})
      add_choices({part, index});
  }
  return text;
}

void TableWriter::add(Arch arch, const std::list<LearnedForm>& forms) {
  for (const LearnedForm& known : forms) {
    const Form& form = known.form;
    Section& section = sections_[form.mnemonic.view()];
    const uint32_t mask = opcode_key(arch, form.fixed_mask);
    section.keys.insert(fmt::format("{:x}{}", opcode_key(arch, form.fixed_bits),
                                    mask == 0xfff ? "" : fmt::format("/{:x}", mask)));
    Line& line = section.lines[form_text(form)];
    if (line.archs.empty()) line.order = section.lines.size();
    line.archs += fmt::format("{}{}", line.archs.empty() ? "" : ",", arch.sm);
    line.uses += known.uses;
    line.shows_descriptor = std::ranges::any_of(form.operands, [](const OperandForm& operand) {
      return operand.space == "desc" && (operand.style & hidden_descriptor) == 0;
    });
  }
}

std::string TableWriter::text() const {
  std::string text =
      "# Generated by `./dev tables` from what nvdisasm prints. docs/tables.md describes the format.\n";
  for (const auto& [name, entries] : definitions_) text += fmt::format("{} {}\n", name, entries);
  for (const auto& [mnemonic, section] : sections_) {
    text += fmt::format("\n= {} {}\n", mnemonic, fmt::join(section.keys, " "));
    // The encoder takes the first form that fits, so the compiler's choice must come first.
    std::vector<std::pair<std::string, Line>> lines(section.lines.begin(), section.lines.end());
    std::ranges::sort(lines, {}, [](const auto& entry) {
      return std::tuple(SIZE_MAX - entry.second.uses, entry.second.shows_descriptor, entry.second.order);
    });
    for (const auto& [form, line] : lines) text += fmt::format("{} {}\n", line.archs, form);
  }
  return text;
}

}  // namespace warpsmith::learn
