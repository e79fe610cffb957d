#include "server/ide/cursor.hpp"

#include <cctype>

#include "core/base/strings.hpp"
#include "core/program/directives.hpp"
#include "server/ide/wait_history.hpp"

namespace warpsmith::ide {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

bool overlaps(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }

std::optional<Token> token_at(std::string_view text, uint32_t offset) {
  const Range line = line_around(text, offset);
  std::optional<Token> found;
  for (Token token : tokenize(slice(text, line))) {
    token.range = {token.range.begin + line.begin, token.range.end + line.begin};
    if (token.kind == TokenKind::punctuation || token.kind == TokenKind::comment) continue;
    if (token.range.begin <= offset && offset <= token.range.end) found = token;
  }
  return found;
}

const Term* term_named(const Operand& operand, TokenKind kind, std::string_view word) {
  for (const Term& term : operand.terms) {
    if (term.kind == TermKind::label || (term.kind == TermKind::name && !operand.is_address())) return &term;
    if (term.kind == TermKind::reg && (term.name == word || parse_register(word) == term.reg)) return &term;
  }
  // The offset of an address comes last. A lone name is the alias of a vector, or a word such as INF.
  if (kind == TokenKind::number || (kind == TokenKind::name && operand.terms.size() == 1))
    return &operand.terms.back();
  return nullptr;
}

void find_operand(Cursor& cursor) {
  const Instruction& instruction = cursor.instruction();
  const Range range = cursor.token->range;
  if (overlaps(instruction.source.guard, range)) cursor.operand = Access::guard;
  for (const Operand& operand : instruction.operands) {
    if (!overlaps(operand.range, range)) continue;
    cursor.operand = static_cast<int8_t>(&operand - instruction.operands.data());
    cursor.term = term_named(operand, cursor.token->kind, cursor.word());
  }
}

void add_word(std::vector<Occurrence>& out, std::string_view text, Range range, std::string_view word,
              bool defines) {
  for (const Range found : find_word(text, range, word)) out.push_back({found, defines});
}

// Other arguments, such as a file or a symbol, may be spelt like the label.
void add_label_arguments(std::vector<Occurrence>& out, std::string_view text, const Directive& directive,
                         std::string_view label) {
  const DirectiveKind* kind = find_directive(directive.name.view());
  if (kind == nullptr || kind->usage.find("LABEL") == std::string_view::npos) return;
  std::vector<Range> words = find_word(text, directive.range, label);
  if (kind->usage.starts_with("LABEL, NAME") && !words.empty())
    words.resize(directive.arguments.at(0) == label ? 1 : 0);
  for (const Range word : words) out.push_back({word});
}

std::vector<Occurrence> label_occurrences(const Cursor& cursor, const Label& label) {
  const std::string_view text = cursor.view.text();
  const std::string_view name = label.name.view();
  const std::vector<Instruction>& instructions = cursor.kernel().instructions;
  std::vector<Occurrence> found;
  add_word(found, text, label.range, name, true);
  // A listing's code address has a label that is not written.
  if (found.empty() && label.index < instructions.size())
    found.push_back({instructions[label.index].source.opcode, true});
  for (const Directive& directive : cursor.kernel().directives)
    add_label_arguments(found, text, directive, name);
  for (const Instruction& instruction : instructions) {
    for (const Operand& operand : instruction.operands) {
      const auto names_it = [&](const Term& term) {
        return term.kind == TermKind::label && term.name == label.name;
      };
      if (std::ranges::none_of(operand.terms, names_it)) continue;
      const std::vector<Range> words = find_word(text, operand.range, name);
      found.push_back({words.empty() ? operand.range : words[0]});
    }
    for (const Directive& annotation : instruction.annotations)
      add_label_arguments(found, text, annotation, name);
  }
  return found;
}

}  // namespace

std::vector<Range> find_word(std::string_view text, Range range, std::string_view word) {
  std::vector<Range> found;
  const std::string_view within = text.substr(0, range.end);
  for (size_t at = range.begin; !word.empty() && (at = within.find(word, at)) != std::string_view::npos;
       ++at) {
    const size_t end = at + word.size();
    const bool joins_before = at > 0 && (is_word_character(text[at - 1]) || text[at - 1] == '.');
    if (!joins_before && (end == text.size() || !is_word_character(text[end]))) {
      found.push_back({static_cast<uint32_t>(at), static_cast<uint32_t>(end)});
    }
  }
  return found;
}

Range word_around(const Document& document, uint32_t offset) {
  const Range line = document.line_range(offset);
  const std::string text = document.text(line);
  Range word{offset, offset};
  while (word.begin > line.begin && is_word_character(text[word.begin - line.begin - 1])) --word.begin;
  while (word.end < line.end && is_word_character(text[word.end - line.begin])) ++word.end;
  return word;
}

Cursor cursor_in(const PieceView& view, uint32_t offset) {
  std::optional<uint32_t> built = view.built_offset(offset);
  if (built && !view.origin({*built, *built}).generated.empty()) {
    // A line that Perl quotes leads only to the start of what it made.
    const Range line = line_around(view.text(), *built);
    const std::string word = view.document()->text(word_around(*view.document(), offset));
    const std::vector<Range> places = find_word(view.text(), line, word);
    if (!places.empty() && trim(slice(view.text(), {line.begin, *built})).empty() &&
        view.site(Range{*built, *built + 1}).range.size() > 1) {
      built = places[0].begin;
    }
  }
  Cursor cursor = built ? cursor_in_built_text(view, *built) : Cursor{view};
  cursor.name = view.name_at(offset);
  return cursor;
}

Cursor cursor_in_built_text(const PieceView& view, uint32_t offset) {
  Cursor cursor{.view = view, .offset = offset};
  cursor.built = view.kernel_at(cursor.offset);
  if (cursor.built != nullptr) cursor.token = token_at(view.text(), cursor.offset);
  if (!cursor.token) return cursor;

  const std::vector<Instruction>& instructions = cursor.kernel().instructions;
  const InstructionSpan span = instructions_near(cursor.kernel(), cursor.token->range);
  for (uint32_t index = span.begin; index < span.end; ++index) {
    const InstructionSource& source = instructions[index].source;
    const Range range = cursor.token->range;
    if (!source.opcode.empty() &&
        (overlaps(source.whole, range) || overlaps(source.control, range) || overlaps(source.hex, range))) {
      cursor.indexes.push_back(index);
    }
  }
  if (!cursor.indexes.empty()) find_operand(cursor);
  return cursor;
}

const Label* Cursor::label() const {
  if (!token) return nullptr;
  const bool refers = term != nullptr && term->kind == TermKind::label;
  if (!refers && !on(TokenKind::label) && !on(TokenKind::label_reference) && !on(TokenKind::argument))
    return nullptr;
  const std::string_view wanted = refers ? term->name.view() : word();
  const auto found =
      std::ranges::find_if(kernel().labels, [&](const Label& label) { return label.name == wanted; });
  return found == kernel().labels.end() ? nullptr : &*found;
}

const Parameter* Cursor::parameter() const {
  if (!token || !kernel().parameters || (!on(TokenKind::name) && !on(TokenKind::argument))) return nullptr;
  const auto found = std::ranges::find(*kernel().parameters, word(), &Parameter::name);
  return found == kernel().parameters->end() ? nullptr : &*found;
}

std::vector<Access> Cursor::register_accesses() const {
  std::vector<Access> found;
  if (operand != Access::guard && (term == nullptr || term->kind != TermKind::reg)) return found;
  for (const Access& access : analysis().accesses()[indexes[0]]) {
    if (access.operand != operand) continue;
    if (operand == Access::guard || &instruction().operands[operand].terms[access.term] == term)
      found.push_back(access);
  }
  return found;
}

std::optional<ControlField> Cursor::control_field() const {
  if (indexes.empty()) return std::nullopt;
  if (on(TokenKind::hex_word)) return ControlField::all;
  if (on(TokenKind::name) && to_upper(word()).starts_with("SB") && instruction().mnemonic == "DEPBAR")
    return ControlField::wait;
  if (!on(TokenKind::control)) return std::nullopt;
  const auto colons = std::ranges::count(slice(view.text(), {token->range.begin, offset}), ':');
  return colons <= static_cast<int>(ControlField::write) ? static_cast<ControlField>(colons)
                                                         : ControlField::all;
}

Range field_range(std::string_view text, const Instruction& instruction, ControlField field) {
  const Range control = instruction.source.control;
  if (control.empty()) return instruction.source.opcode;
  const std::vector<std::string_view> fields = split(slice(text, control), ':');
  if (fields.size() != static_cast<size_t>(ControlField::all) || field == ControlField::all) return control;
  const std::string_view wanted = fields[static_cast<size_t>(field)];
  const auto begin = static_cast<uint32_t>(wanted.data() - text.data());
  return {begin, begin + static_cast<uint32_t>(wanted.size())};
}

std::vector<ScoreboardLink> links_of(const KernelAnalysis& analysis, uint32_t index, ControlField field) {
  const Control control = analysis[index].control;
  const auto covers = [&](ControlField wanted) { return field == wanted || field == ControlField::all; };
  std::vector<ScoreboardLink> links;
  for (const ScoreboardLink& link : analysis.scoreboard_links()) {
    const bool sets = (covers(ControlField::read) && link.scoreboard == control.read_scoreboard) ||
                      (covers(ControlField::write) && link.scoreboard == control.write_scoreboard);
    if (!(link.setter == index && sets) && !(link.waiter == index && covers(ControlField::wait))) continue;
    if (is_awaited(analysis, link)) links.push_back(link);
  }
  return links;
}

std::vector<Occurrence> name_occurrences(const Cursor& cursor) {
  if (const Label* label = cursor.label()) return label_occurrences(cursor, *label);
  std::vector<Occurrence> found;
  if (const Parameter* parameter = cursor.parameter()) {
    add_word(found, cursor.view.text(), parameter->range, parameter->name, true);
    for (const Instruction& instruction : cursor.kernel().instructions) {
      for (const Operand& operand : instruction.operands) {
        // A parameter may be called `c`, like the space of every other constant.
        const bool spelt_out = slice(cursor.view.text(), operand.range).find("][") != std::string_view::npos;
        if (operand.space == "c" && !spelt_out)
          add_word(found, cursor.view.text(), operand.range, parameter->name, false);
      }
    }
  }
  return found;
}

}  // namespace warpsmith::ide
