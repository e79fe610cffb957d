#include "server/ide/hover.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>

#include "core/base/demangle.hpp"
#include "core/cost/cost.hpp"
#include "core/program/directives.hpp"
#include "core/program/labels.hpp"
#include "core/program/parameters.hpp"
#include "server/ide/hover_text.hpp"
#include "server/ide/markdown.hpp"

namespace warpsmith::ide {
namespace {

// The `4x<…>` of the author's text that holds the offset.
std::optional<Range> expression_around(const Document& document, uint32_t offset) {
  const Range line = document.line_range(offset);
  const std::string text = document.text(line);
  const size_t close = text.find('>', offset - line.begin);
  const size_t open = close == std::string::npos ? close : text.rfind('<', close);
  if (open == std::string::npos || open < 2 ||
      std::tolower(static_cast<unsigned char>(text[open - 1])) != 'x')
    return std::nullopt;
  const size_t begin = text.find_last_not_of("0123456789", open - 2) + 1;
  if (begin == open - 1 || line.begin + begin > offset) return std::nullopt;
  return Range{static_cast<uint32_t>(line.begin + begin), static_cast<uint32_t>(line.begin + close + 1)};
}

std::optional<Hover> expression_hover(const Query& query, const PieceView& view, uint32_t offset) {
  const std::optional<Range> range = expression_around(*query.document, offset);
  const std::optional<uint32_t> built = range ? view.built_offset(range->begin) : std::nullopt;
  if (!built || view.expansion() == nullptr) return std::nullopt;
  const std::string_view digits = view.text().substr(*built);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc{} || (end != digits.end() && std::tolower(static_cast<unsigned char>(*end)) == 'x'))
    return std::nullopt;
  return Hover{fmt::format("{} = **{}** = {:#x}", as_code(query.document->text(*range)), value, value),
               *range};
}

// On an operand, the text about its register follows and gives the number.
std::string mapped_name_text(const MappedName& name, bool on_operand) {
  if (name.kind == MappedName::Kind::constant)
    return fmt::format("Constant {} = {}", as_code(name.name), as_code(name.value));
  const bool vector = name.kind == MappedName::Kind::vector;
  const std::string title = (vector ? "Vector " : "Register name ") + as_code(name.name);
  if (name.value.empty()) return title + ", placed by the allocator";
  return on_operand && !vector ? title : title + ": " + as_prose(name.value);
}

std::string label_text(const Cursor& cursor, const Label& label) {
  const bool is_address = is_address_label(label.name);
  std::string text =
      is_address ? "Code address " + as_code(cursor.word()) : "Label " + as_code(label.name.view());
  if (cursor.view.built().partial) return text;
  text += is_address
              ? ": "
              : fmt::format(", at offset {:#x}: ", instruction_offset(cursor.kernel().arch, label.index));
  return text + (label.index < cursor.kernel().instructions.size() ? cite(cursor, {label.index})
                                                                   : "the end of the kernel");
}

std::string token_text(const Cursor& cursor, const FileContext& context) {
  if (cursor.control_field()) return control_text(cursor, context);
  if (cursor.on(TokenKind::mnemonic) || cursor.on(TokenKind::modifier)) return opcode_hover_text(cursor);
  if (const Label* label = cursor.label()) return label_text(cursor, *label);
  if (cursor.on(TokenKind::kernel_name) && cursor.built->has_kernel) {
    const std::string title =
        fmt::format("Kernel {} for {}", as_code(demangle(cursor.word())), cursor.kernel().arch.name());
    return cursor.view.built().partial ? title
                                       : title + "\n\n" + as_prose(summary(cost_of(cursor.analysis())));
  }
  if (cursor.on(TokenKind::directive)) {
    const DirectiveKind* found = find_directive(cursor.word().substr(1));
    if (found == nullptr) return {};
    return as_code(fmt::format(".{} {}", found->name, found->usage)) + "\n\n" + as_prose(found->summary);
  }
  if (!cursor.indexes.empty()) return operand_text(cursor);
  if (const Parameter* parameter = cursor.parameter()) {
    return fmt::format("Parameter {}: {} bytes at `c[0x0][{:#x}]`", as_code(parameter->name), parameter->size,
                       parameter_base(cursor.kernel()) + parameter->offset);
  }
  return {};
}

}  // namespace

std::optional<Hover> hidden_control_hover(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return std::nullopt;
  const PieceView view = piece->interactive_view(offset);
  const std::optional<uint32_t> at = view.built_offset(offset);
  const BuiltKernel* built = at ? view.kernel_at(*at) : nullptr;
  if (built == nullptr) return std::nullopt;
  const Range rest{*at, line_around(view.text(), *at).end};
  const InstructionSpan span = instructions_near(built->kernel, rest);
  for (uint32_t index = span.begin; index < span.end; ++index) {
    const Instruction& instruction = built->kernel.instructions[index];
    const InstructionSource& source = instruction.source;
    if (source.opcode.empty() || !rest.contains(source.opcode.begin)) continue;
    if (source.hex.empty() && instruction.control_origin != ControlOrigin::worked_out) break;
    const Cursor cursor = cursor_in_built_text(view, source.opcode.begin);
    const std::string text = control_text(cursor, piece->context());
    if (!text.empty()) return Hover{text, {offset, offset}};
  }
  return std::nullopt;
}

std::optional<Hover> hover(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return std::nullopt;
  const Cursor cursor = cursor_in(piece->interactive_view(offset), offset);
  std::optional<Hover> expression = expression_hover(query, cursor.view, offset);
  if (expression && !cursor.name) return expression;

  Hover result{cursor.token && !expression ? token_text(cursor, piece->context()) : ""};
  if (cursor.name) {
    if (expression) result.markdown = expression->markdown;
    result.markdown = mapped_name_text(*cursor.name, cursor.term != nullptr) +
                      (result.markdown.empty() ? "" : "\n\n") + result.markdown;
    result.range = word_around(*query.document, offset);
  } else if (cursor.token) {
    const Site site = cursor.view.site(cursor.token->range);
    result.range = site.document == query.document ? site.range : word_around(*query.document, offset);
  }
  return result.markdown.empty() ? hidden_control_hover(query, offset) : result;
}

}  // namespace warpsmith::ide
