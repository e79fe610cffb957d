#include "server/ide/completion.hpp"

#include <fmt/format.h>

#include <set>

#include "core/base/strings.hpp"
#include "core/codec/catalog.hpp"
#include "core/isa/reference.hpp"
#include "core/machine/traits.hpp"
#include "core/program/directives.hpp"
#include "core/program/parameters.hpp"
#include "server/ide/cursor.hpp"
#include "server/ide/typing.hpp"

namespace warpsmith::ide {
namespace {

using Items = std::vector<Completion>;

void add_mnemonics(Items& items, Arch arch) {
  for (const std::string_view mnemonic : mnemonics(arch)) {
    const MnemonicReference reference = mnemonic_reference(mnemonic).value_or(MnemonicReference());
    items.push_back({std::string(mnemonic), CompletionKind::mnemonic, std::string(reference.title),
                     std::string(reference.description)});
  }
}

void add_registers(Items& items, Arch arch, RegisterFile file) {
  const bool uniform = file == RegisterFile::uniform || file == RegisterFile::uniform_predicate;
  if (uniform && arch.sm < 75) return;
  const int count = file == RegisterFile::general ? 255 : file == RegisterFile::uniform ? 63 : 7;
  items.push_back({Register{file}.name(), CompletionKind::reg});
  for (int number = 0; number < count; ++number) {
    items.push_back({Register{file, static_cast<uint8_t>(number)}.name(), CompletionKind::reg});
  }
}

void add_labels(Items& items, const Kernel& kernel) {
  for (const Label& label : kernel.labels) {
    if (!label.range.empty())
      items.push_back({std::string(label.name.view()), CompletionKind::label, "label"});
  }
}

void add_constants(Items& items, const Kernel& kernel) {
  for (const std::string& name : constant_names(kernel)) {
    const uint32_t first = constant_offset(kernel, name).value_or(0);
    // A large struct would drown everything else.
    for (uint32_t word = 0; word < 4 && constant_offset(kernel, name, word); ++word) {
      const uint32_t offset = first + 4 * word;
      const std::string spelt = constant_name(kernel, offset);
      items.push_back(
          {spelt.empty() ? name : spelt, CompletionKind::constant, fmt::format("c[0x0][{:#x}]", offset)});
    }
  }
}

void add_operands(Items& items, const QueryPiece& piece, const Typing& typing, Arch arch) {
  const PieceView view = piece.view();
  const uint32_t offset = view.built_offset(typing.typed.begin).value_or(0);
  const BuiltKernel* built = view.kernel_at(offset);
  const bool takes_label = opcode_traits(arch, typing.written.mnemonic).flow != FlowKind::next;
  if (built != nullptr && takes_label) add_labels(items, built->kernel);
  if (typing.kind == TokenKind::label_reference) return;
  for (const MappedName& name : view.names()) {
    const bool constant = name.kind == MappedName::Kind::constant;
    items.push_back({name.name, constant ? CompletionKind::constant : CompletionKind::reg, name.value});
  }
  for (const std::string_view name : operand_names(arch, typing.written.mnemonic.view())) {
    items.push_back(
        {std::string(name), CompletionKind::constant, "", std::string(special_register_reference(name))});
  }
  if (built != nullptr && built->has_kernel && !piece.context().listing) add_constants(items, built->kernel);
  for (const RegisterFile file : {RegisterFile::general, RegisterFile::predicate, RegisterFile::uniform,
                                  RegisterFile::uniform_predicate}) {
    add_registers(items, arch, file);
  }
}

}  // namespace

Completions complete(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return {};
  const Typing typing = typing_at(*query.document, offset);
  const Arch arch = arch_while_typing(*piece, offset);
  const std::string_view mnemonic = typing.written.mnemonic.view();
  Completions result{typing.typed};
  Items& items = result.items;
  const Range line = query.document->line_range(offset);
  const std::string before = query.document->text({line.begin, typing.typed.begin});
  const OpenBlock block = open_block_at(*piece, offset);
  // Perl may quote instructions, which their control codes give away.
  if (block == OpenBlock::mapping || block == OpenBlock::comment ||
      (block == OpenBlock::perl && std::ranges::count(before, ':') < 4)) {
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
      for (const std::string_view modifier : next_modifiers(arch, typing.written)) {
        items.push_back({std::string(modifier), CompletionKind::modifier, "",
                         std::string(modifier_reference(mnemonic, modifier))});
      }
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
    case TokenKind::suffix: {
      // The rest of a name such as SR_TID.X.
      result.replaced.begin = word_around(*query.document, typing.typed.begin - 1).begin;
      const std::string stem = query.document->text({result.replaced.begin, typing.typed.begin});
      for (const std::string_view name : operand_names(arch, mnemonic)) {
        if (name.starts_with(stem))
          items.push_back({std::string(name), CompletionKind::constant, "",
                           std::string(special_register_reference(name))});
      }
      if (items.empty()) result = {typing.typed, {{"reuse", CompletionKind::modifier}}};
      break;
    }
    case TokenKind::name:
    case TokenKind::reg:
    case TokenKind::label_reference:
      if (!mnemonic.empty()) add_operands(items, *piece, typing, arch);
      break;
    default:
      break;
  }
  std::set<std::string> seen;
  std::erase_if(items, [&](const Completion& item) { return !seen.insert(item.label).second; });
  return result;
}

}  // namespace warpsmith::ide
