#include "server/ide/completion.hpp"

#include <fmt/format.h>

#include <set>

#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/program/directives.hpp"
#include "server/ide/completion_items.hpp"

namespace warpsmith::ide {
namespace {

// With the examples that suit the opcode.
std::string documentation(std::string_view text, Arch arch, Opcode opcode) {
  std::string all(text);
  for (const Example& example : examples(arch, opcode))
    all += (all.empty() ? "" : all.size() == text.size() ? "\n\n" : "\n") + example.line();
  return all;
}

void add_mnemonics(Items& items, Arch arch) {
  for (const std::string_view mnemonic : mnemonics(arch)) {
    const MnemonicReference reference = mnemonic_reference(mnemonic).value_or(MnemonicReference());
    items.push_back({std::string(mnemonic), CompletionKind::mnemonic, std::string(reference.title),
                     documentation(reference.description, arch, {Symbol(mnemonic)})});
  }
}

// Inside the quotes of an <INCLUDE>. `before` is the line up to the cursor.
std::optional<Completions> complete_path(const Query& query, std::string_view before, uint32_t offset) {
  const size_t tag = before.rfind("<INCLUDE");
  if (tag == std::string_view::npos || std::ranges::count(before.substr(tag), '"') != 1) return {};
  const std::string_view path = before.substr(before.rfind('"') + 1);
  const std::string folder(path.substr(0, path.rfind('/') + 1));
  Completions result{{offset - static_cast<uint32_t>(path.size() - folder.size()), offset}};
  for (std::string& name : includable_names(query.snapshot, *query.document, folder)) {
    const CompletionKind kind = name.ends_with('/') ? CompletionKind::folder : CompletionKind::file;
    result.items.push_back({std::move(name), kind});
  }
  return result;
}

// Within Perl, a control code or a mnemonic in upper case gives an instruction away.
bool is_quoted_instruction(const Typing& typing, std::string_view before, std::string_view word) {
  if (std::ranges::count(before, ':') >= 4) return true;
  if (typing.kind == TokenKind::mnemonic) return typing.quoted && !word.empty() && word == to_upper(word);
  const std::string_view mnemonic = typing.written.mnemonic.view();
  return mnemonic_reference(mnemonic) && before.find(mnemonic) != std::string_view::npos;
}

}  // namespace

void add_modifier(Items& items, const Instruction& written, std::string_view modifier) {
  items.push_back({std::string(modifier), CompletionKind::modifier, "",
                   std::string(modifier_reference(written.mnemonic.view(), modifier))});
}

Completions complete(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return {};
  const Range line = query.document->line_range(offset);
  const std::string start = query.document->text({line.begin, offset});
  if (auto paths = complete_path(query, start, offset)) return *paths;
  // These open the list for the sake of paths. Elsewhere they start a comment or a string.
  if (start.ends_with('/') || start.ends_with('"')) return {};
  const Arch arch = arch_while_typing(*piece, offset);
  const Typing typing = typing_at(*piece, offset, arch);
  Completions result{typing.typed};
  Items& items = result.items;
  const std::string before = query.document->text({line.begin, typing.typed.begin});
  const OpenBlock block = typing.block;
  if (block == OpenBlock::mapping || block == OpenBlock::comment ||
      (block == OpenBlock::perl &&
       !is_quoted_instruction(typing, before, query.document->text(typing.typed)))) {
    return result;
  }
  if (typing.kind == TokenKind::mnemonic && trim(before).empty() && !piece->context().listing &&
      trim(query.document->text({offset, line.end})).empty()) {
    result.place = block == OpenBlock::schedule ? LinePlace::in_schedule_block : LinePlace::anywhere;
  }
  switch (typing.kind) {
    case TokenKind::mnemonic:
      add_mnemonics(items, arch);
      break;
    case TokenKind::modifier:
      for (const std::string_view modifier : next_modifiers(arch, typing.written))
        add_modifier(items, typing.written, modifier);
      break;
    case TokenKind::guard:
      add_registers(items, arch, RegisterFile::predicate);
      add_registers(items, arch, RegisterFile::uniform_predicate);
      break;
    case TokenKind::directive:
      for (const DirectiveKind& directive : all_directives()) {
        if ((directive.place == DirectivePlace::instruction) !=
            (typing.line.find(';') < typing.line.rfind('.')))
          continue;
        items.push_back({fmt::format(".{}", directive.name), CompletionKind::directive,
                         std::string(directive.usage), std::string(directive.summary)});
      }
      break;
    case TokenKind::argument:
      if (typing.directive != ".arch") break;
      for (const Arch chip : all_archs())
        items.push_back({chip.name(), CompletionKind::constant, std::string(family_name(chip.family()))});
      break;
    case TokenKind::suffix:
      if (!typing.written.operands.empty()) result = complete_suffix(*query.document, typing, arch);
      break;
    case TokenKind::name:
    case TokenKind::reg:
    case TokenKind::label_reference:
      if (!typing.written.operands.empty()) result = complete_operand(*piece, typing, arch);
      break;
    default:
      break;
  }
  std::set<std::string> seen;
  std::erase_if(items, [&](const Completion& item) { return !seen.insert(item.label).second; });
  return result;
}

}  // namespace warpsmith::ide
