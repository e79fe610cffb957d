#include "server/ide/navigation.hpp"

#include <set>

#include "core/analysis/definitions.hpp"
#include "server/ide/cursor.hpp"
#include "server/ide/source_lines.hpp"

namespace warpsmith::ide {
namespace {

struct SiteUse {
  Site site;
  bool defines = false;
};

// Where the instruction reads, or writes, that location.
void add_accesses(std::vector<Occurrence>& out, const Cursor& cursor, uint32_t index, Location location,
                  bool write) {
  const Instruction& instruction = cursor.analysis()[index];
  for (const Access& access : cursor.analysis().accesses()[index]) {
    const Location first = location_of(cursor.kernel(), access);
    if (access.write != write || location < first || location >= first + access.count) continue;
    Range range = access.operand == Access::guard ? instruction.source.guard : instruction.source.opcode;
    std::string name = access.first.name();
    if (access.operand >= 0) {
      const Operand& operand = instruction.operands[access.operand];
      range = operand.range;
      if (!operand.terms[access.term].name.empty()) name = operand.terms[access.term].name.view();
    }
    const std::vector<Range> words = find_word(cursor.view.text(), range, name);
    out.push_back({words.empty() ? range : words[0], write});
  }
}

std::vector<Occurrence> value_occurrences(const Cursor& cursor, bool last_writers_only) {
  const Definitions definitions = cursor.analysis().definitions();
  const uint32_t index = cursor.indexes[0];
  std::vector<Occurrence> found;
  for (const Access& access : cursor.register_accesses()) {
    const Location first = location_of(cursor.kernel(), access);
    for (Location location = first; location < first + access.count; ++location) {
      ValueUses uses{.writers = {index}};
      if (!last_writers_only) {
        uses = definitions.value(index, location, access.write);
      } else if (!access.write) {
        uses.writers = definitions.writers(index, location);
      }
      for (const uint32_t writer : uses.writers) add_accesses(found, cursor, writer, location, true);
      for (const uint32_t reader : uses.readers) add_accesses(found, cursor, reader, location, false);
    }
  }
  return found;
}

std::vector<Occurrence> scoreboard_occurrences(const Cursor& cursor, ControlField field,
                                               bool other_ends_only) {
  std::vector<Occurrence> found;
  const std::string_view text = cursor.view.text();
  for (const uint32_t index : cursor.indexes) {
    for (const ScoreboardLink& link : links_of(cursor.analysis(), index, field)) {
      const Instruction& setter = cursor.analysis()[link.setter];
      const Instruction& waiter = cursor.analysis()[link.waiter];
      if (!other_ends_only || link.waiter == index) {
        const bool write = setter.control.write_scoreboard == link.scoreboard;
        found.push_back({field_range(text, setter, write ? ControlField::write : ControlField::read), true});
      }
      if (!other_ends_only || link.setter == index) {
        const bool by_mask = waiter.control.waits_for(link.scoreboard);
        found.push_back({by_mask ? field_range(text, waiter, ControlField::wait) : waiter.source.opcode});
      }
    }
  }
  return found;
}

// In the order of the text. What Perl repeats comes once.
std::vector<SiteUse> in_source(const PieceView& view, std::vector<Occurrence> occurrences) {
  std::ranges::stable_sort(occurrences, {}, [](const Occurrence& item) { return item.range.begin; });
  std::vector<SiteUse> uses;
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (const Occurrence& occurrence : occurrences) {
    const FileRange place = view.origin(occurrence.range).location;
    if (seen.emplace(place.file, place.range.begin).second)
      uses.push_back({view.site(place), occurrence.defines});
  }
  return uses;
}

std::vector<SiteUse> uses_of(const PieceView& view, const MappedName& name) {
  std::vector<SiteUse> uses{{view.site(name.definition), true}};
  for (const FileRange& use : name.uses) uses.push_back({view.site(use)});
  return uses;
}

std::vector<SiteUse> uses_at(const Cursor& cursor, bool by_name) {
  const bool on_register = !cursor.register_accesses().empty();
  if (cursor.name && (by_name || !on_register))
    return uses_of(cursor.view, cursor.view.with_uses(*cursor.name));
  if (on_register) return in_source(cursor.view, value_occurrences(cursor, false));
  if (const auto field = cursor.control_field())
    return in_source(cursor.view, scoreboard_occurrences(cursor, *field, false));
  return in_source(cursor.view, name_occurrences(cursor));
}

std::vector<Site> sites_of(const std::vector<SiteUse>& uses) {
  std::vector<Site> sites(uses.size());
  std::ranges::transform(uses, sites.begin(), &SiteUse::site);
  return sites;
}

std::vector<Site> compiled_from(const Query& query, uint32_t offset) {
  for (const SourceLine& line : source_lines_at(query, offset)) {
    const DocumentPtr source = load_document(query.snapshot, line.path);
    if (!source) continue;
    const uint32_t start = source->offset({line.source_line, 0});
    return {{source, {start, start}}};
  }
  return {};
}

}  // namespace

std::vector<Site> definitions(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return {};
  const PieceView view = piece->view();
  if (view.expansion() != nullptr) {
    for (const Include& include : view.expansion()->includes) {
      if (include.tag.file == view.own_file() && include.tag.range.contains(offset))
        return {view.site(FileRange{include.file})};
    }
  }
  const Cursor cursor = cursor_in(view, offset);
  if (cursor.name) return {view.site(cursor.name->definition)};
  if (const auto field = cursor.control_field())
    return sites_of(in_source(view, scoreboard_occurrences(cursor, *field, true)));
  if (cursor.on(TokenKind::mnemonic)) return compiled_from(query, offset);
  if (!cursor.register_accesses().empty()) return sites_of(in_source(view, value_occurrences(cursor, true)));
  std::vector<SiteUse> uses = in_source(view, name_occurrences(cursor));
  std::erase_if(uses, [](const SiteUse& use) { return !use.defines; });
  return sites_of(uses);
}

std::vector<Site> references(const Query& query, uint32_t offset, bool with_definitions) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return {};
  std::vector<SiteUse> uses = uses_at(cursor_in(piece->view(), offset), true);
  std::erase_if(uses, [&](const SiteUse& use) { return use.defines && !with_definitions; });
  return sites_of(uses);
}

std::vector<Highlight> highlights(const Query& query, uint32_t offset) {
  const std::optional<QueryPiece> piece = piece_at(query, offset);
  if (!piece) return {};
  std::vector<Highlight> found;
  for (const SiteUse& use : uses_at(cursor_in(piece->view(), offset), false)) {
    if (use.site.document == query.document) found.push_back({use.site.range, use.defines});
  }
  return found;
}

}  // namespace warpsmith::ide
