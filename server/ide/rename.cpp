#include "server/ide/rename.hpp"

#include <fmt/format.h>

#include <cctype>

#include "core/base/error.hpp"
#include "core/program/parameters.hpp"
#include "server/ide/cursor.hpp"

namespace warpsmith::ide {
namespace {

bool is_identifier(std::string_view name) {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

// Any word that an operand already holds would change its meaning, or take ours.
bool is_taken(const PieceView& view, std::string_view name) {
  for (const BuiltKernel* built : view.kernels()) {
    const Kernel& kernel = built->kernel;
    if (constant_offset(kernel, name)) return true;
    if (std::ranges::any_of(kernel.labels, [&](const Label& label) { return label.name == name; }))
      return true;
    for (const Instruction& instruction : kernel.instructions) {
      for (const Operand& operand : instruction.operands) {
        if (operand.is(TermKind::name) && operand.terms[0].name == name) return true;
      }
    }
  }
  return parse_register(name).has_value();
}

}  // namespace

std::optional<Range> rename_range(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return std::nullopt;
  const Cursor cursor = cursor_in(piece->view(), offset);
  if (cursor.name != nullptr) return word_around(*query.document, offset);
  if (cursor.on(TokenKind::number) || name_occurrences(cursor).empty()) return std::nullopt;
  return cursor.view.site(cursor.token->range).range;
}

std::vector<SiteEdit> rename(const Query& query, uint32_t offset, std::string_view new_name) {
  if (!rename_range(query, offset))
    throw Error("only a label, a parameter, a constant or a register's name can be renamed");
  const PieceView view = piece_at(query, offset)->view();
  const Cursor cursor = cursor_in(view, offset);
  if (view.expansion() != nullptr && !view.expansion()->complete) {
    throw Error("some Perl or include gave no text, so not every use of the name is known");
  }
  if (new_name == cursor.word()) return {};
  if (is_taken(view, new_name)) throw Error(fmt::format("'{}' already means something else", new_name));

  std::vector<SiteEdit> edits;
  if (cursor.name != nullptr) {
    for (FileEdit& edit : rename_name(*view.expansion(), view.names(), *cursor.name, new_name)) {
      edits.push_back({view.site(FileRange{edit.file, edit.edit.range}), std::move(edit.edit.text)});
    }
    return edits;
  }
  if (!is_identifier(new_name))
    throw Error(fmt::format("'{}' is no name: use letters, digits and _, and no digit first", new_name));
  if (std::ranges::count(view.names(), new_name, &MappedName::name) != 0) {
    throw Error(fmt::format("'{}' is already defined in a mapping", new_name));
  }
  for (const Occurrence& occurrence : name_occurrences(cursor)) {
    const Site site = view.site(occurrence.range);
    if (site.document->text(site.range) != cursor.word()) {
      throw Error(fmt::format("'{}' is not spelt out on line {} of {}, so it cannot be renamed there",
                              cursor.word(), site.line() + 1, file_name(*site.document)));
    }
    if (std::ranges::count(edits, site, &SiteEdit::site) == 0) edits.push_back({site, std::string(new_name)});
  }
  return edits;
}

}  // namespace warpsmith::ide
