#include "core/isa/form_reader.hpp"

#include <charconv>

#include "core/base/brief_lock.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

bool starts_with_digit(std::string_view text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; }

uint64_t take_number(std::string_view& text) {
  uint64_t value = 0;
  for (; starts_with_digit(text); text.remove_prefix(1)) value = 10 * value + text[0] - '0';
  return value;
}

uint64_t take_hex(std::string_view& text) {
  uint64_t value = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), value, 16).ptr - text.data());
  return value;
}

bool take(std::string_view& text, char wanted) {
  const bool found = text.starts_with(wanted);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

// "40-53<2": bits 40 to 53, which are the value's bits from 2 on.
Field::Run take_run(std::string_view& text, int next_value_bit) {
  const uint64_t first = take_number(text);
  const uint64_t last = take(text, '-') ? take_number(text) : first;
  const uint64_t value_bit = take(text, '<') ? take_number(text) : next_value_bit;
  take(text, '+');
  return {static_cast<uint8_t>(first), static_cast<uint8_t>(last - first + 1),
          static_cast<uint8_t>(value_bit)};
}

Field read_field(std::string_view text) {
  Field field;
  for (int next = 0; starts_with_digit(text);) {
    const Field::Run run = field.runs.push_back(take_run(text, next));
    next = run.value_bit + run.width;
  }
  if (take(text, 's')) field.sign_extends = static_cast<uint8_t>(take_number(text));
  field.negated = take(text, 'n');
  if (take(text, '^')) field.base = take_hex(text);
  while (take(text, '!')) field.illegal.push_back(take_hex(text));
  return field;
}

std::vector<Alternative> read_alternatives(std::string_view text, size_t bit_count, bool dotted_lists) {
  std::vector<Alternative> legal;
  legal.reserve(std::min(size_t{1} << bit_count, text.size() / 8 + 2));
  // A long list has few tokens, over and over.
  std::array<Symbol, 64> recent;
  const auto symbol_of = [&recent](std::string_view token) {
    if (token.empty()) return Symbol();
    Symbol& known = recent[(token.front() + 5 * token.back() + 19 * token[token.size() / 2] + token.size()) %
                           recent.size()];
    if (!std::ranges::equal(known.view(), token, [](char a, char b) { return a == b; }))
      known = Symbol(token);
    return known;
  };
  for (size_t value = 0; value < (size_t{1} << bit_count); ++value) {
    if (take(text, '?')) {
      take(text, '/');
      continue;
    }
    std::string_view entry = take_until(text, '/');
    const bool preferred = take(entry, '*');
    Alternative& alternative = legal.emplace_back(Alternative{.value = static_cast<uint16_t>(value)});
    while (!entry.empty())
      alternative.tokens.push_back(symbol_of(take_until(entry, dotted_lists ? '.' : ' ')));
    if (preferred) std::rotate(legal.begin(), legal.end() - 1, legal.end());
  }
  return legal;
}

std::optional<RegisterFile> file_named(std::string_view key) {
  for (const RegisterFile file : {RegisterFile::general, RegisterFile::uniform, RegisterFile::predicate,
                                  RegisterFile::uniform_predicate}) {
    if (key == register_prefix(file)) return file;
  }
  return {};
}

}  // namespace

uint8_t constant_number(Arch arch, RegisterFile file) {
  if (file >= RegisterFile::predicate) return 7;
  return file == RegisterFile::uniform && arch.sm < 100 ? 63 : 255;
}

void FormReader::define(std::string_view line) {
  const std::string_view name = take_until(line, ' ');
  definitions_[name] = line;
}

Choice FormReader::read_choice(Site site, std::string_view text) {
  Choice choice{.site = site};
  while (starts_with_digit(text)) {
    const Field::Run run = take_run(text, 0);
    for (int i = 0; i < run.width; ++i) choice.bits.push_back(static_cast<uint8_t>(run.word_bit + i));
  }
  // The key keeps the '=' for modifiers, whose entries alone are lists.
  const bool lists = site.part == Site::Part::modifiers;
  auto lock = lock_briefly(mutex_);
  std::shared_ptr<const Alternatives>& shared = alternatives_[text.substr(lists ? 0 : 1)];
  if (!shared) {
    lock.unlock();
    text.remove_prefix(1);
    if (text.starts_with('$')) text = definitions_.at(text);
    auto read = std::make_shared<Alternatives>(read_alternatives(text, choice.bits.size(), lists),
                                               choice.bits.size());
    lock = lock_briefly(mutex_);
    if (!shared) shared = std::move(read);
  }
  choice.alternatives = shared;
  return choice;
}

void FormReader::read_item(Form& form, std::string_view item) {
  if (item == "|") {
    form.operands.emplace_back();
    return;
  }
  const size_t size = item.size();
  std::string_view key = take_until(item, ':');
  const bool has_field = key.size() < size;
  if (const auto* part = std::ranges::find(site_keys, key); part != site_keys.end()) {
    Site site{static_cast<Site::Part>(part - site_keys.begin())};
    if (site.part != Site::Part::modifiers) site.operand = static_cast<uint8_t>(form.operands.size() - 1);
    if (site.part != Site::Part::modifiers && site.part >= Site::Part::term_suffix) {
      site.term = static_cast<uint8_t>(form.operands.back().terms.size() - 1);
    }
    (site.part == Site::Part::role ? form.roles : form.choices).push_back(read_choice(site, item));
  } else if (key == "guard") {
    form.guard_file = file_named(item);
  } else if (key == "idle") {
    form.idle_bits = parse_hex(item).value();
  } else if (key == "space") {
    form.operands.back().space = Symbol(item);
  } else if (key == "style") {
    form.operands.back().style = static_cast<uint8_t>(take_number(item));
  } else {
    TermForm term;
    while (take(key, '[')) ++term.bracket;
    if (const std::optional<RegisterFile> file = file_named(key)) {
      term = {ValueType::reg, *file, term.bracket, constant_number(arch_, *file)};
    } else {
      term.type = static_cast<ValueType>(std::ranges::find(type_keys, key) - type_keys.begin());
    }
    if (has_field) term.field = read_field(item);
    form.operands.back().terms.push_back(term);
  }
}

bool FormReader::applies(std::string_view line) const {
  do {
    if (take_number(line) == static_cast<uint64_t>(arch_.sm)) return true;
  } while (take(line, ','));
  return false;
}

FixedBits FormReader::read_fixed(std::string_view& line) {
  take_until(line, ' ');
  return {parse_hex(take_until(line, '/')).value(), parse_hex(take_until(line, ' ')).value()};
}

std::optional<Form> FormReader::read(Symbol mnemonic, std::string_view line) {
  if (!applies(line)) return {};
  const FixedBits fixed = read_fixed(line);
  Form form{.mnemonic = mnemonic,
            .fixed_mask = fixed.mask,
            .fixed_bits = fixed.bits,
            .guard_bit = guard_position(arch_)};
  const size_t operands = std::ranges::count(line, '|');
  form.operands.reserve(operands);
  form.roles.reserve(operands);
  form.choices.reserve(2 * operands);
  while (!line.empty()) read_item(form, take_until(line, ' '));
  form.finish();
  return form;
}

}  // namespace warpsmith
