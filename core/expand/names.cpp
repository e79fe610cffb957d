#include "core/expand/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/base/cancellation.hpp"
#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;
using Kind = MappedName::Kind;

std::string_view text_at(const SourceMap& map, FileRange place) {
  return slice(map.files()[place.file].text, place.range);
}

auto order_of(FileRange place) { return std::tuple(place.file, place.range.begin); }

// Visits the words of `text` that may be names, each with the `[digits]` that follows it. Perl's variables
// and formats are none, and nor is a word that Perl glues something to.
void for_each_name(std::string_view text, auto visit) {
  std::string_view rest = text;
  for (std::string_view word; !(word = take_next_word(rest)).empty();) {
    const char before = word.data() == text.data() ? ' ' : word.data()[-1];
    const bool glued =
        std::string_view("$@%\\").find(before) != npos || rest.starts_with('%') || rest.starts_with('$');
    if (!glued) visit(with_index(word, rest), before == '.' || rest.starts_with('['));
  }
}

// Whether a line of a script looks like an instruction, rather than like Perl alone.
bool quotes_instruction(std::string_view line) {
  for (size_t at = line.find(':'); at != npos && at + 6 < line.size(); at = line.find(':', at + 1)) {
    if (line[at + 2] == ':' && line[at + 4] == ':' && line[at + 6] == ':') return true;
  }
  line = trim(line);
  if (line.starts_with('@')) take_until(line, ' ');
  const std::string_view mnemonic = take_word(line);
  return mnemonic.size() >= 3 && mnemonic == to_upper(mnemonic) && line.ends_with(';');
}

std::string register_value(const Variable& variable, int count) {
  if (!variable.number) return "";
  const int first = *variable.number;
  const std::string_view prefix = register_prefix(variable.file);
  return count == 1 ? fmt::format("{}{}", prefix, first)
                    : fmt::format("{0}{1} to {0}{2}", prefix, first, first + count - 1);
}

class Indexer {
 public:
  explicit Indexer(const Expansion& expansion) : expansion_(expansion), map_(expansion.map) {}

  // Keeps to the names that this line of the expanded text defines or uses, and to their uses there.
  void keep_to(Range line) {
    used_in_ = line;
    words_.emplace();
    for_each_name(slice(map_.text(), line), [&](std::string_view word, bool) { words_->emplace_back(word); });
    for (std::string_view rest = slice(map_.text(), line); !rest.empty();)
      words_->emplace_back(take_next_word(rest));
  }
  void skip_uses() { used_in_ = {}; }

  std::vector<MappedName> run() && {
    const Mappings& mappings = expansion_.mappings;
    for (const Constant& constant : mappings.constants) {
      const auto counts = [&](Range use) { return used_in_.contains(use.begin); };
      if (!is_wanted({}, constant.range) && std::ranges::none_of(constant.uses, counts)) continue;
      const size_t name = define(Kind::constant, constant.name, constant.value, constant.range);
      for (const Range use : constant.uses) {
        if (counts(use)) note_use(name, use);
      }
    }
    const Scope shared = define_registers(mappings.shared, {});
    uint32_t done = 0;
    for (const RegisterScope& scope : mappings.scopes) {
      if (words_ && !scope.kernel.contains(used_in_.begin)) continue;
      find_register_uses({done, scope.kernel.begin}, shared);
      find_register_uses(scope.kernel, define_registers(scope, shared));
      done = scope.kernel.end;
    }
    find_register_uses({done, static_cast<uint32_t>(map_.text().size())}, shared);
    if (used_in_.end == UINT32_MAX) find_idle_uses();
    for (MappedName& name : names_) {
      std::ranges::sort(name.uses, {}, order_of);
      name.uses.erase(std::ranges::unique(name.uses).begin(), name.uses.end());
    }
    return std::move(names_);
  }

 private:
  using Scope = std::unordered_map<std::string_view, size_t>;

  bool is_wanted(Symbol name, Range definition) const {
    return !words_ || used_in_.contains(definition.begin) ||
           (!name.empty() && std::ranges::count(*words_, name) != 0);
  }

  size_t define(Kind kind, std::string_view name, std::string value, Range range) {
    const SourceOrigin origin = map_.origin(range);
    // A line that Perl prints as it quotes it keeps its columns.
    const bool spelt_out = origin.editable || (origin.location.range.size() == range.size() &&
                                               text_at(map_, origin.location).starts_with(name[0]));
    names_.push_back(
        {kind, std::string(name), std::move(value), origin.location, {}, !spelt_out, !spelt_out});
    return names_.size() - 1;
  }

  size_t define_register(Kind kind, std::string_view name, const Variable& first, int count) {
    const size_t index = define(kind, name, register_value(first, count), first.range);
    names_[index].file = first.file;
    return index;
  }

  Scope define_registers(const RegisterScope& scope, Scope names) {
    for (const Variable& variable : scope.variables) {
      if (!is_wanted(variable.name, variable.range)) continue;
      const std::string_view name = variable.name.view();
      if (variable.file >= RegisterFile::predicate) predicates_.insert(name);
      if (!names.contains(name)) names[name] = define_register(Kind::reg, name, variable, 1);
    }
    for (const VectorAlias& alias : scope.aliases) {
      const Variable& first = scope.variables[alias.variable];
      if (!is_wanted(alias.name, first.range) || names.contains(alias.name.view())) continue;
      int count = 1;
      while (alias.variable + count < first.vector + first.vector_size &&
             scope.variables[alias.variable + count].range == first.range) {
        ++count;
      }
      names[alias.name.view()] = define_register(Kind::vector, alias.name.view(), first, count);
    }
    return names;
  }

  void find_register_uses(Range range, const Scope& scope) {
    range = {std::max(range.begin, used_in_.begin), std::min(range.end, used_in_.end)};
    if (scope.empty() || range.begin >= range.end) return;
    for (std::string_view rest = slice(map_.text(), range); !rest.empty();) {
      std::string_view line = without_comment(take_until(rest, '\n'));
      if (line.find(';') == npos) continue;
      throw_if_cancelled();
      const auto note = [&](std::string_view word, bool is_syntax) {
        const auto found = is_syntax ? scope.end() : scope.find(word);
        if (found != scope.end()) note_use(found->second, range_of(map_.text(), word));
      };
      if (const size_t descriptor = line.find(".desc ", line.find(';')); descriptor != npos) {
        std::string_view argument = line.substr(descriptor + 5);
        note(take_next_word(argument), false);
      }
      line = line.substr(0, line.find(';'));
      // Operands follow the mnemonic, which follows the control code.
      if (const size_t colon = line.rfind(':'); colon != npos) {
        line.remove_prefix(std::min(line.find_first_of(" \t", colon), line.size()));
      }
      line = trim(line);
      if (line.starts_with('@')) {
        const std::string_view guard = take_next_word(line);
        note(guard, !predicates_.contains(guard));
      }
      take_next_word(line);
      for_each_name(line, note);
    }
  }

  // The author's text there may be the name, an expression that holds it, or a template.
  void note_use(size_t index, Range expanded) {
    MappedName& name = names_[index];
    const FileRange place = map_.origin(expanded).location;
    const std::string_view file = map_.files()[place.file].text;
    const size_t count = name.uses.size();
    for_each_name(slice(file, place.range), [&](std::string_view word, bool is_syntax) {
      if (word != name.name || (is_syntax && name.kind != Kind::constant)) return;
      name.uses.push_back({place.file, range_of(file, word)});
      claimed_.insert(order_of(name.uses.back()));
    });
    name.computed |= name.uses.size() == count;
  }

  // Those in the parts of scripts that made no text with the present defines.
  void find_idle_uses() {
    Scope by_name;
    for (size_t index = 0; index < names_.size(); ++index) by_name[names_[index].name] = index;
    for (const FileRange script : expansion_.scripts) {
      const std::string_view file = map_.files()[script.file].text;
      for (std::string_view rest = slice(file, script.range); !rest.empty();) {
        std::string_view line = without_comment(take_until(rest, '\n'));
        if (!quotes_instruction(line)) continue;
        line = line.substr(0, line.find(';'));
        if (const size_t colon = line.rfind(':'); colon != npos)
          line.remove_prefix(std::min(colon + 2, line.size()));
        for_each_name(line, [&](std::string_view word, bool is_syntax) {
          const auto found = by_name.find(word);
          const FileRange place{script.file, range_of(file, word)};
          if (found == by_name.end() || claimed_.contains(order_of(place))) return;
          MappedName& name = names_[found->second];
          if (!is_syntax || name.kind == Kind::constant) name.uses.push_back(place);
        });
      }
    }
  }

  const Expansion& expansion_;
  const SourceMap& map_;
  Range used_in_{0, UINT32_MAX};
  std::optional<std::vector<Symbol>> words_;  // of the one line that it keeps to
  std::set<std::string_view> predicates_;     // the names that can be guards
  std::vector<MappedName> names_;
  std::set<std::tuple<uint32_t, uint32_t>> claimed_;
};

// What stands around the numbers of `v<0-3>b`, before the index of `dst[0]`, or makes up a plain name.
struct Affixes {
  std::string_view prefix;
  std::string_view suffix;

  friend bool operator==(Affixes, Affixes) = default;
};

Affixes affixes_of(std::string_view written) {
  const size_t close = written.find('>');
  return {written.substr(0, written.find_first_of("<[")), close == npos ? "" : written.substr(close + 1)};
}

// The part of a member's name or definition that a new name leaves alone.
std::string_view core_of(std::string_view text, Affixes affixes) {
  return text.substr(affixes.prefix.size(), text.size() - affixes.prefix.size() - affixes.suffix.size());
}

Affixes new_affixes(std::string_view new_name, std::string_view core, Affixes old) {
  std::string_view rest = new_name;
  const std::string_view word = take_word(rest);
  if (word.empty() || is_digit(word[0]) || (!rest.empty() && rest != core)) {
    throw Error(fmt::format("'{}' is no name: use letters, digits and _", new_name));
  }
  const size_t at = core.empty() ? npos : old.suffix.empty() ? word.rfind(core) : word.find(core, 1);
  if (at != npos) return {word.substr(0, at), word.substr(at + core.size())};
  const bool keeps_suffix = word.size() > old.suffix.size() && word.ends_with(old.suffix);
  return keeps_suffix ? Affixes{word.substr(0, word.size() - old.suffix.size()), old.suffix} : Affixes{word};
}

// A mapping that a script makes only with other defines would keep the old name.
void refuse_idle_definitions(const Expansion& expansion, Affixes affixes,
                             const std::vector<FileEdit>& edits) {
  for (const FileRange script : expansion.scripts) {
    const std::string_view file = expansion.map.files()[script.file].text;
    for (std::string_view rest = slice(file, script.range); !rest.empty();) {
      const std::string_view line = trim(without_comment(take_until(rest, '\n')));
      if (line.find_first_of(":=~") == npos || line.find_first_of("$;") != npos) continue;
      for_each_name(line, [&](std::string_view word, bool) {
        const uint32_t begin = range_of(file, word).begin;
        const auto is_edited = [&](const FileEdit& edit) {
          return edit.file == script.file && edit.edit.range.begin == begin;
        };
        if (affixes_of(word).prefix == affixes.prefix && std::ranges::none_of(edits, is_edited)) {
          throw Error(fmt::format("a script defines '{}' again for other defines: {}", affixes.prefix, line));
        }
      });
    }
  }
}

}  // namespace

std::vector<MappedName> index_names(const Expansion& expansion) { return Indexer(expansion).run(); }

std::vector<MappedName> defined_names(const Expansion& expansion) {
  Indexer indexer(expansion);
  indexer.skip_uses();
  return std::move(indexer).run();
}

std::optional<MappedName> look_up_name(const Expansion& expansion, uint32_t file, uint32_t offset) {
  const auto find = [&](Indexer indexer) -> std::optional<MappedName> {
    const std::vector<MappedName> names = std::move(indexer).run();
    const MappedName* found = name_at(names, file, offset);
    if (found == nullptr) return {};
    return MappedName{
        found->kind, found->name, found->value, found->definition, {}, false, found->computed_definition,
        found->file};
  };
  // A place just past a word counts as in it, and may be the start of something else.
  std::vector<uint32_t> places = expansion.map.expanded_offsets(file, offset);
  if (places.empty() && offset > 0) places = expansion.map.expanded_offsets(file, offset - 1);
  if (!places.empty()) {
    Indexer indexer(expansion);
    indexer.keep_to(line_around(expansion.text(), places[0]));
    if (std::optional<MappedName> found = find(std::move(indexer))) return found;
  }
  // A line of Perl may make any text, or none.
  const auto holds = [&](FileRange script) { return script.file == file && script.range.contains(offset); };
  return std::ranges::any_of(expansion.scripts, holds) ? find(Indexer(expansion)) : std::nullopt;
}

const MappedName* name_at(const std::vector<MappedName>& names, uint32_t file, uint32_t offset) {
  const auto holds = [&](FileRange place) {
    return place.file == file && place.range.begin <= offset && offset <= place.range.end;
  };
  const auto found = std::ranges::find_if(names, [&](const MappedName& name) {
    return holds(name.definition) || std::ranges::any_of(name.uses, holds);
  });
  return found == names.end() ? nullptr : &*found;
}

std::vector<FileRange> spellings(const Expansion& expansion, FileRange perl, std::string_view word,
                                 PerlReach reach) {
  const std::string_view file = expansion.map.files()[perl.file].text;
  std::vector<FileRange> found;
  for (std::string_view rest = slice(file, perl.range); !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (trim(line).starts_with('#') || trim(line).starts_with("//")) continue;
    if (reach == PerlReach::instructions && !quotes_instruction(without_comment(line))) continue;
    if (reach == PerlReach::instructions) line = without_comment(line);
    for (size_t at = line.find(word); at != npos; at = line.find(word, at + 1)) {
      const std::string_view before = line.substr(0, at);
      const std::string_view after = line.substr(at + word.size());
      const bool after_escape = before.ends_with("\\n") || before.ends_with("\\t");
      const bool joins_before =
          !before.empty() && !after_escape &&
          (is_word_character(before.back()) || std::string_view("$@%\\").find(before.back()) != npos);
      if (joins_before ||
          (!after.empty() && (is_word_character(after[0]) || after[0] == '$' || after[0] == '%')))
        continue;
      found.push_back({perl.file, range_of(file, line.substr(at, word.size()))});
    }
  }
  return found;
}

std::string name_under(const Expansion& expansion, const MappedName& name, std::string_view definition) {
  const Affixes wanted = affixes_of(definition);
  const Affixes old = affixes_of(text_at(expansion.map, name.definition));
  return fmt::format("{}{}{}", wanted.prefix, core_of(name.name, old), wanted.suffix);
}

std::vector<FileEdit> rename_name(const Expansion& expansion, const std::vector<MappedName>& names,
                                  const MappedName& name, std::string_view new_name, PerlReach reach) {
  const auto words_of = [&](const MappedName& member) {
    std::vector<FileRange> places;
    for (const FileRange script : expansion.scripts) {
      if (reach == PerlReach::words)
        std::ranges::copy(spellings(expansion, script, member.name, reach), std::back_inserter(places));
    }
    return places;
  };
  const auto refuse_computed = [&](const MappedName& member) {
    if (member.computed_definition || (member.computed && words_of(member).empty())) {
      throw Error(
          fmt::format("Perl or a constant puts '{}' together, so it must be renamed by hand", member.name));
    }
  };
  refuse_computed(name);
  const auto written = [&](const MappedName& own) { return text_at(expansion.map, own.definition); };
  const Affixes old = affixes_of(written(name));
  const Affixes wanted = new_affixes(new_name, core_of(name.name, old), old);
  const auto is_member = [&](const MappedName& other) {
    if (name.kind != Kind::constant) return other.definition == name.definition;
    return other.kind == Kind::constant && affixes_of(other.name) == old;
  };
  const auto renamed = [&](std::string_view text) {
    return fmt::format("{}{}{}", wanted.prefix, core_of(text, old), wanted.suffix);
  };
  std::set<std::string_view> taken;
  for (const MappedName& other : names) {
    if (!is_member(other)) taken.insert(other.name);
  }

  std::vector<FileEdit> edits;
  for (const MappedName& member : names) {
    if (!is_member(member)) continue;
    refuse_computed(member);
    const std::string text = renamed(member.name);
    if (taken.contains(text) || parse_register(text)) throw Error(fmt::format("'{}' is taken", text));
    if (edits.empty() || member.kind == Kind::constant) {
      edits.push_back({member.definition.file, {member.definition.range, renamed(written(member))}});
    }
    for (const FileRange use : member.uses) edits.push_back({use.file, {use.range, text}});
    for (const FileRange word : words_of(member)) {
      const auto covers = [&](const FileEdit& own) {
        return own.file == word.file && own.edit.range.contains(word.range.begin);
      };
      if (std::ranges::none_of(edits, covers)) edits.push_back({word.file, {word.range, text}});
    }
  }
  refuse_idle_definitions(expansion, old, edits);
  return edits;
}

}  // namespace warpsmith
