// What is under the cursor, and what may be typed there.
#include <fmt/format.h>

#include <set>

#include "core/amd/writers.hpp"
#include "core/base/strings.hpp"
#include "server/ide/amd/analysis.hpp"
#include "server/ide/amd/features.hpp"
#include "server/ide/markdown.hpp"

namespace warpsmith::ide::amd {
namespace {

std::string instruction_list(const Module& module, const std::set<uint32_t>& indices) {
  constexpr size_t most_items = 12;
  std::string list;
  size_t count = 0;
  for (const uint32_t index : indices) {
    if (++count > most_items) return list + fmt::format("- and {} more\n", indices.size() - most_items);
    list += index == from_caller
                ? "- the caller's loads\n"
                : fmt::format("- {}: {}\n", as_prose(module.line_name(index)),
                              as_code(module.code().text(module.code().instructions[index].range)));
  }
  return list;
}

std::string wait_text(const Module& module, uint32_t index) {
  const Waits& waits = module.code().instructions[index].waits;
  const std::vector<Pending> pending = module.counters().pending_before(index);
  const auto disorder = find_disorder(pending);
  std::set<uint32_t> covered, left;
  std::set<std::string_view> out_of_order;
  for (const Pending& own : pending) {
    const Counter counter = own.event.counter;
    (waits[counter] <= done_at(own, disorder) ? covered : left).insert(own.index);
    if (waits[counter] != 0 && waits[counter] != Waits::none && disorder[static_cast<size_t>(counter)])
      out_of_order.insert(module.chip().counter_name(counter));
  }
  // A flat access is done only when both its counters say so.
  std::erase_if(covered, [&](uint32_t own) { return left.contains(own); });
  std::string text = covered.empty() ? "It covers nothing that is known to be pending.\n"
                                     : "**Covers**\n" + instruction_list(module, covered);
  if (!left.empty()) text += "\n**Still pending**\n" + instruction_list(module, left);
  for (const std::string_view name : out_of_order)
    text += fmt::format("\n{} is out of order here, so only a count of 0 covers anything.\n", name);
  return text;
}

std::string opcode_text(const Opcode& opcode) {
  return fmt::format("**{}**\n\n{}\n", as_code(opcode.name), as_prose(description(opcode.name)));
}

std::string instruction_text(const Module& module, uint32_t index) {
  const Instruction& own = module.code().instructions[index];
  std::string text = opcode_text(own.opcode) + '\n';
  if (own.is(Trait::wait)) return text + wait_text(module, index);
  if (own.is(Trait::nop)) return text + fmt::format("This one gives {}.", own.wait_states);
  if (own.opcode.passes != 0)
    return text + fmt::format("It takes {} passes on {}.", own.opcode.passes, module.chip().name);
  std::vector<std::string> counters;
  for (const Event event : module.counters().events(index))
    counters.emplace_back(module.chip().counter_name(event.counter));
  if (counters.empty()) return text;
  return text + fmt::format("It counts on {} until it is done.", join_words(counters, "and"));
}

std::string register_text(const Module& module, uint32_t index, const Access& access) {
  std::string text = fmt::format("**{}**\n\n", as_code(to_string(access.registers)));
  if (!access.reads) return text + "It is written here.";
  const Writers writers = find_writers(module.code(), module.flow(), index, access.registers);
  if (!writers.indices.empty()) text += "Written by\n" + instruction_list(module, writers.indices) + '\n';
  if (writers.from_entry) {
    text += writers.indices.empty() ? "It still has" : "On some path, or in part, it still has";
    text += " the value with which this code starts.\n\n";
  }
  if (writers.from_unknown) text += "A call, or a line that is not understood, may have written it.\n\n";
  for (const Pending& own : module.counters().pending_before(index)) {
    if (own.registers.overlaps(access.registers))
      return text + fmt::format("The load on {} is still pending.", as_prose(module.line_name(own.index)));
  }
  return text;
}

std::optional<Hover> symbol_hover(const Listing& listing, Range word) {
  const Definition* last = nullptr;
  for (const Definition& own : listing.definitions) {
    if (own.kind == Definition::Kind::symbol && own.name == listing.text(word) &&
        (last == nullptr || own.range.begin <= word.begin))
      last = &own;
  }
  if (last == nullptr || !last->value) return std::nullopt;
  return Hover{fmt::format("{} = {} ({:#x})", as_code(last->name), *last->value, *last->value), word};
}

}  // namespace

std::optional<Hover> hover(const Query& query, uint32_t offset) {
  const std::shared_ptr<const Analysis> analysis = quick_analysis_of(query);
  const Module& module = *analysis->module;
  const std::optional<Cursor> cursor = cursor_at(module, offset);
  if (cursor && cursor->access != nullptr)
    return Hover{register_text(module, cursor->index, *cursor->access), cursor->range};
  const Range word = word_at(module.written(), offset);
  if (std::optional<Hover> symbol = symbol_hover(module.written(), word)) return symbol;
  if (cursor) {
    const Instruction& own = module.code().instructions[cursor->index];
    if (!own.opcode.name.empty() && (!cursor->range.empty() || own.is(Trait::wait)))
      return Hover{instruction_text(module, cursor->index),
                   own.is(Trait::wait) ? module.origin(cursor->index).statement.range : cursor->range};
  }
  // In a macro that is never called, or the second half of a dual instruction.
  const Opcode opcode = find_opcode(module.chip(), module.written().text(word));
  return opcode.name.empty() ? std::nullopt : std::optional(Hover{opcode_text(opcode), word});
}

Completions complete(const Query& query, uint32_t offset) {
  const std::shared_ptr<const Analysis> analysis = quick_analysis_of(query);
  const Module& module = *analysis->module;
  const Listing& listing = module.written();
  Completions found{word_at(listing, offset)};
  const Range before{line_around(module.text(), offset).begin, found.replaced.begin};
  const std::string_view lead = trim(listing.text(before));
  if (trim(slice(module.text(), before)) != lead ||
      (listing.text(found.replaced).starts_with('.') && lead.empty()))
    return found;
  const bool is_first_word = lead.empty() || lead.ends_with(':');
  const bool is_target = lead.starts_with("s_branch") || lead.starts_with("s_cbranch");
  if (is_first_word) {
    for (const std::string_view name : mnemonics(module.chip())) found.items.push_back({std::string(name)});
  }
  const auto wanted = is_first_word ? Definition::Kind::macro
                      : is_target   ? Definition::Kind::label
                                    : Definition::Kind::symbol;
  std::set<std::string_view> offered;
  for (const Listing& file : module.listings()) {
    for (const Definition& own : file.definitions) {
      if (own.kind == wanted && offered.insert(own.name).second)
        found.items.push_back(
            {std::string(own.name), is_target ? CompletionKind::label : CompletionKind::constant});
    }
  }
  return found;
}

}  // namespace warpsmith::ide::amd
