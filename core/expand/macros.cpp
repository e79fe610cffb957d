// XMAD.LO, XMAD.LO2 and XMAD.LO2C: 32-bit products out of Maxwell's 16-bit multiplier.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"
#include "core/expand/steps.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view operand_names = "dabct";

struct Macro {
  std::string_view suffix;
  size_t operand_count = 0;
  // `%d` is an operand, `%y` the pair of types, `%;` the end of the macro's line, and `%^` a new line with
  // the same control code and guard.
  std::string_view body;
  // Pairs of operands of which the first is written while the second is still needed.
  std::string_view distinct;
};

constexpr std::array<Macro, 3> macros = {{
    {".LO", 5, "XMAD.MRG %t, %a, %b.H1, RZ%;%^XMAD %d, %a, %b, %c;%^XMAD.PSL.CBCC %d, %a.H1, %t.H1, %d;",
     "da dt ta tb tc"},
    {".LO2", 4, "XMAD%y %d, %a, %b, %c%;%^XMAD%y.PSL %d, %a.H1, %b, %d;", "da db"},
    {".LO2C", 4, "XMAD%y %d, %a, %b, %c%;%^XMAD%y.PSL %d, %a, %b.H1, %d;", "da db"},
}};

// Views into the text.
struct MacroCall {
  const Macro* macro = nullptr;
  std::string_view lead;  // control code and guard
  std::string_view statement;
  std::string_view types;
  std::vector<std::string_view> operands;
  std::string_view tail;  // from the `;` on

  std::string_view operand(char name) const { return operands[operand_names.find(name)]; }
};

std::optional<MacroCall> read_call(std::string_view line) {
  const size_t start = to_upper(line).find("XMAD");
  const size_t end = without_comment(line).find(';');
  if (end == std::string_view::npos || end < start) return std::nullopt;
  MacroCall call{.lead = line.substr(0, start), .statement = line.substr(start, end - start)};
  if (!call.lead.empty() && is_word_character(call.lead.back())) return std::nullopt;
  // A label stays with the first instruction.
  std::string_view after_label = trim(call.lead);
  if (!take_word(after_label).empty() && is_letter(trim(call.lead)[0]) && after_label.starts_with(':')) {
    call.lead.remove_prefix(range_of(call.lead, after_label).begin + 1);
  }
  const std::string_view opcode = call.statement.substr(0, call.statement.find_first_of(" \t"));
  call.macro = std::ranges::find_if(
      macros, [&](const Macro& macro) { return to_upper(opcode).ends_with(macro.suffix); });
  if (call.macro == macros.end()) return std::nullopt;
  call.types = opcode.substr(4, opcode.size() - 4 - call.macro->suffix.size());
  for (const std::string_view operand : split(call.statement.substr(opcode.size()), ',')) {
    call.operands.push_back(trim(operand));
  }
  call.tail = line.substr(end);
  return call;
}

// Reports what is wrong with the call, and says whether it can be expanded.
bool check_call(Workspace& workspace, const MacroCall& call) {
  const Macro& macro = *call.macro;
  const Range statement = range_of(workspace.text(), call.statement);
  const bool takes_types = macro.body.find("%y") != std::string_view::npos;
  if (call.operands.size() != macro.operand_count || std::ranges::count(call.operands, "") != 0 ||
      (!takes_types && !call.types.empty())) {
    workspace.give_up(
        "bad-macro", workspace.map().origin(statement).location,
        fmt::format("the macro reads XMAD{} d, a, b, c{}", macro.suffix, takes_types ? "" : ", t"));
    return false;
  }
  for (const std::string_view pair : split(macro.distinct, ' ')) {
    const std::string_view written = call.operand(pair[0]);
    const std::string_view needed = call.operand(pair[1]);
    const auto reg = parse_register(written);
    if (reg ? reg != parse_register(needed) || reg->is_constant() : written != needed) continue;
    workspace
        .report(Severity::error, "bad-macro", statement,
                fmt::format("XMAD{} overwrites '{}' as its operand {} while it still needs it as {}",
                            macro.suffix, written, pair[0], pair[1]))
        .hazard = true;
  }
  return true;
}

void write_call(Rewriter& rewriter, std::string_view text, const MacroCall& call) {
  const Range statement = range_of(text, call.statement);
  const auto copy = [&](std::string_view part) { rewriter.copy(range_of(text, part), true); };
  const auto write = [&](std::string_view part) { rewriter.substitute(statement, part, true); };
  std::string_view body = call.macro->body;
  for (write(take_until(body, '%')); !body.empty(); write(take_until(body, '%'))) {
    const char letter = body[0];
    body.remove_prefix(1);
    if (letter == '^') write("\n");
    copy(letter == '^'   ? call.lead
         : letter == ';' ? call.tail
         : letter == 'y' ? call.types
                         : call.operand(letter));
  }
}

}  // namespace

size_t find_macro_suffix(std::string_view text, size_t from) {
  size_t dot = text.find('.', from);
  while (dot != std::string_view::npos && !equal_ignoring_case(text.substr(dot + 1, 2), "LO"))
    dot = text.find('.', dot + 1);
  return dot;
}

void expand_macros(Workspace& workspace) {
  const std::string_view text = workspace.text();
  std::optional<Rewriter> rewriter;
  for (size_t at = 0; (at = find_macro_suffix(text, at)) != std::string_view::npos;) {
    const Range line = line_around(text, at);
    at = line.end;
    const auto call = read_call(slice(text, line));
    if (!call) continue;
    if (!rewriter) rewriter.emplace(workspace);
    const uint32_t lead = range_of(text, call->lead).begin;
    rewriter->remove({lead, line.end});
    if (!check_call(workspace, *call)) continue;
    rewriter->copy(range_of(text, call->lead), true);
    write_call(*rewriter, text, *call);
  }
  if (rewriter) rewriter->finish();
}

}  // namespace warpsmith
