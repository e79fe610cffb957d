#include "tools/tables/groups.hpp"

#include "core/codec/sites.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {
namespace {

using Modifiers = decltype(Instruction::modifiers);

uint64_t unordered_hash(const Modifiers& modifiers) {
  uint64_t sum = 0;
  for (const Symbol modifier : modifiers) sum += WordHash{}(modifier.id());
  return sum;
}

// Whether flipping two bits does just what each does alone.
bool independent(const Flips& flips, const Reading& a, const Reading& b, const Reading& both) {
  if (both.shape != flips.reading.shape) return false;
  if (unordered_hash(both.text.modifiers) + unordered_hash(flips.reading.text.modifiers) !=
      unordered_hash(a.text.modifiers) + unordered_hash(b.text.modifiers)) {
    return false;
  }
  return std::ranges::all_of(flips.cells, [&](const Cell& cell) {
    return flips.value(both, cell) == flips.value(flips.differs(a, cell) ? a : b, cell);
  });
}

// One group with each of its values, and the rest of the word as in the seed.
struct Table {
  Word mask = 0;
  std::vector<int> bits;
  std::vector<std::optional<Reading>> readings;  // by value; none where the word belongs to another form
  std::vector<const Cell*> cells;                // that it changes
  bool modifies = false;
  size_t begin = 0;  // its span among the seed's modifiers
  size_t end = 0;
  size_t after = 0;  // how many modifiers follow the span
  int rank = 0;      // among the empty spans at one place

  Word word(const Flips& flips, size_t value) const { return replace(flips.seed, mask, spread(value, bits)); }
  std::optional<Tokens> modifiers(size_t value) const;
  std::optional<Tokens> tokens(size_t value, Site site) const;
  bool valid(size_t value) const;
};

std::optional<Tokens> Table::modifiers(size_t value) const {
  Tokens tokens;
  const Modifiers& all = readings[value]->text.modifiers;
  for (size_t i = begin; modifies && i + after < all.size(); ++i) {
    if (tokens.full()) return {};
    tokens.push_back(all[i]);
  }
  return tokens;
}

bool Table::valid(size_t value) const {
  if (!readings[value]) return false;
  const std::optional<Tokens> own = modifiers(value);
  return own && std::ranges::none_of(*own, is_placeholder) &&
         std::ranges::none_of(cells, [&](const Cell* cell) {
           return is_placeholder(token_at(readings[value]->text, cell->site));
         });
}

std::optional<Tokens> Table::tokens(size_t value, Site site) const {
  if (!valid(value)) return {};
  if (site.part == Site::Part::modifiers) return modifiers(value);
  Tokens tokens;
  if (const Symbol token = token_at(readings[value]->text, site); !token.empty()) tokens.push_back(token);
  return tokens;
}

bool is_field(const Cell& cell, const Structure& structure) {
  return cell.numeric && !structure.tabulated.contains(cell.site);
}

void find_span(Table& table, const Modifiers& seed) {
  size_t shortest = table.begin = table.after = seed.size();
  for (const std::optional<Reading>& reading : table.readings) {
    if (!reading || reading->text.modifiers == seed) continue;
    const Modifiers& own = reading->text.modifiers;
    table.modifies = true;
    shortest = std::min(shortest, own.size());
    size_t head = 0;
    size_t tail = 0;
    const size_t common = std::min(own.size(), seed.size());
    while (head < common && own[head] == seed[head]) ++head;
    while (tail < common && own[own.size() - 1 - tail] == seed[seed.size() - 1 - tail]) ++tail;
    table.begin = std::min(table.begin, head);
    table.after = std::min(table.after, tail);
  }
  table.after = std::min(table.after, shortest - table.begin);
  table.end = seed.size() - table.after;
}

std::vector<Table> ask_tables(Oracle& oracle, const Flips& flips, const Structure& structure,
                              const Offer& offer) {
  std::vector<Table> tables;
  std::vector<Word> words;
  for (const Word group : structure.groups) {
    const Table& table = tables.emplace_back(Table{group, bits_of(group)});
    for (size_t value = 0; value < size_t{1} << table.bits.size(); ++value)
      words.push_back(table.word(flips, value));
  }
  std::vector<Reading> readings = oracle.ask(words);
  size_t next = 0;
  for (Table& table : tables) {
    for (size_t value = 0; value < size_t{1} << table.bits.size(); ++value, ++next) {
      Reading& reading = readings[next];
      const bool own =
          reading.shape == flips.reading.shape && std::ranges::none_of(flips.cells, [&](const Cell& cell) {
            return is_field(cell, structure) && (cell_bits(cell) & table.mask) == 0 &&
                   flips.differs(reading, cell);
          });
      if (!own) offer(words[next], reading);
      table.readings.push_back(own ? std::optional(std::move(reading)) : std::nullopt);
    }
    for (const Cell& cell : flips.cells) {
      const auto changes = [&](const std::optional<Reading>& other) {
        return other && flips.differs(*other, cell);
      };
      if (!is_field(cell, structure) && std::ranges::any_of(table.readings, changes))
        table.cells.push_back(&cell);
    }
    find_span(table, flips.reading.text.modifiers);
  }
  return tables;
}

bool collide(const Table& a, const Table& b) {
  if (a.modifies && b.modifies && a.begin < b.end && b.begin < a.end) return true;
  return std::ranges::find_first_of(a.cells, b.cells) != a.cells.end();
}

// Groups that print nothing in the seed show their order only when two of them print.
void order_modifiers(Oracle& oracle, const Flips& flips, std::vector<Table>& tables) {
  const auto printing = [](const Table& table) {
    size_t value = 0;
    while (value + 1 < table.readings.size() &&
           (!table.readings[value] || table.modifiers(value) == Tokens{}))
      ++value;
    return value;
  };
  std::vector<std::pair<Table*, Table*>> pairs;
  std::vector<Word> words;
  for (Table& a : tables) {
    for (Table* b = tables.data(); b != &a; ++b) {
      if (!a.modifies || !b->modifies || a.begin != a.end || b->begin != b->end || a.begin != b->begin)
        continue;
      pairs.emplace_back(&a, b);
      words.push_back(replace(a.word(flips, printing(a)), b->mask, b->word(flips, printing(*b))));
    }
  }
  const std::vector<Reading> readings = words.empty() ? std::vector<Reading>() : oracle.ask(words);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto [a, b] = pairs[i];
    const Modifiers& both = readings[i].text.modifiers;
    const bool a_first =
        a->begin < both.size() && both[a->begin] == a->readings[printing(*a)]->text.modifiers[a->begin];
    ++(a_first ? b : a)->rank;
  }
  std::ranges::stable_sort(tables, {},
                           [](const Table& table) { return std::tuple(table.begin, table.end, table.rank); });
}

Choice choice_from(const Table& table, Site site, bool exact) {
  std::vector<std::optional<Tokens>> entries;
  entries.reserve(table.readings.size());
  for (size_t value = 0; value < table.readings.size(); ++value) entries.push_back(table.tokens(value, site));
  return make_choice(site, table.bits, std::move(entries), exact);
}

std::vector<Choice> make_choices(const Flips& flips, const Structure& structure,
                                 const std::vector<Table>& tables) {
  std::vector<Choice> choices;
  const Modifiers& seed = flips.reading.text.modifiers;
  size_t done = 0;
  for (const Table& table : tables) {
    // A group that prints nothing may still have illegal values.
    if (!table.modifies && !table.cells.empty()) continue;
    while (done < table.begin) choices.push_back(constant_choice({}, seed[done++]));
    choices.push_back(choice_from(table, {}, true));
    if (table.modifies) done = table.end;
    if (choices.back().bits.empty() && choices.back().alternatives->legal == std::vector<Alternative>(1))
      choices.pop_back();
  }
  while (done < seed.size()) choices.push_back(constant_choice({}, seed[done++]));
  for (const Cell& cell : flips.cells) {
    if (is_field(cell, structure)) continue;
    const auto owner = std::ranges::find_if(tables, [&](const Table& table) {
      return std::ranges::find(table.cells, &cell) != table.cells.end();
    });
    if (owner != tables.end()) {
      choices.push_back(choice_from(*owner, cell.site, !owner->modifies && owner->cells[0] == &cell));
    } else if (const Symbol token = token_at(flips.reading.text, cell.site); !token.empty()) {
      choices.push_back(constant_choice(cell.site, token));
    }
  }
  return choices;
}

Word plainest_word(const Flips& flips, const std::vector<Table>& tables) {
  Word word = flips.seed;
  for (const Table& table : tables) {
    size_t fewest = SIZE_MAX;
    for (size_t value = 0; value < table.readings.size(); ++value) {
      if (!table.valid(value)) continue;
      size_t count = table.modifiers(value)->size();
      for (const Cell* cell : table.cells) count += table.tokens(value, cell->site)->size();
      if (count < fewest) word = replace(word, table.mask, table.word(flips, value));
      fewest = std::min(fewest, count);
    }
  }
  return word;
}

}  // namespace

bool Structure::link(Word bits) {
  bits &= ~pinned;
  if (bits == 0 || std::ranges::any_of(groups, [&](Word group) { return (bits & ~group) == 0; }))
    return false;
  Word merged = bits;
  std::erase_if(groups, [&](Word group) { return (group & bits) != 0 && (merged |= group) != 0; });
  groups.push_back(merged);
  std::ranges::sort(groups);
  const std::vector<int> positions = bits_of(merged);
  for (size_t i = max_group_bits; i < positions.size(); ++i) pin(bit(positions[i]));
  return true;
}

void Structure::pin(Word bits) {
  pinned |= bits;
  for (Word& group : groups) group &= ~bits;
  std::erase(groups, 0);
}

Word Structure::grouped() const {
  Word all = 0;
  for (const Word group : groups) all |= group;
  return all;
}

Structure find_groups(Oracle& oracle, const Flips& flips) {
  Structure structure;
  Word modifying = 0;
  for (const int position : bits_of(flips.selecting)) {
    structure.link(bit(position));
    if (flips.readings.at(position).text.modifiers != flips.reading.text.modifiers)
      modifying |= bit(position);
  }
  for (const Cell& cell : flips.cells) {
    Word bits = 0;
    for (const int position : bits_of(flips.selecting))
      bits |= flips.differs(flips.readings.at(position), cell) ? bit(position) : 0;
    structure.link(bits);
  }
  // Whole fields that must hold RZ are no holes, and would cost many pairs.
  const Word holes = count_bits(flips.holes) <= 10 ? flips.holes : 0;
  std::vector<std::pair<int, int>> pairs;
  std::vector<Word> words;
  for (const int a : bits_of(flips.selecting | holes)) {
    for (const int b : bits_of((flips.selecting | holes) & bit_span(0, a))) {
      const Word both = bit(a) | bit(b);
      const bool near = a - b <= 4;
      if ((both & holes) != 0 ? !near : (both & modifying) == 0 || (both & reuse_bits & ~modifying) != 0)
        continue;
      pairs.emplace_back(a, b);
      words.push_back(flips.seed ^ both);
    }
  }
  const std::vector<Reading> readings = oracle.ask(words);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const auto [a, b] = pairs[i];
    const Word both = bit(a) | bit(b);
    const bool together = (both & holes) != 0
                              ? readings[i].shape == flips.reading.shape
                              : !independent(flips, flips.readings.at(a), flips.readings.at(b), readings[i]);
    if (together) structure.link(both);
  }
  return structure;
}

std::optional<Enumeration> enumerate_groups(Oracle& oracle, const Flips& flips, Structure& structure,
                                            const Offer& offer) {
  std::vector<Table> tables;
  for (bool merged = true; merged;) {
    tables = ask_tables(oracle, flips, structure, offer);
    merged = false;
    for (const Table& a : tables) {
      for (const Table* b = tables.data(); b != &a; ++b)
        merged |= collide(a, *b) && structure.link(a.mask | b->mask);
    }
  }
  order_modifiers(oracle, flips, tables);
  Enumeration result{make_choices(flips, structure, tables), plainest_word(flips, tables)};
  const auto impossible = [](const Choice& choice) { return choice.alternatives->legal.empty(); };
  return std::ranges::any_of(result.choices, impossible) ? std::nullopt : std::optional(result);
}

Choice constant_choice(Site site, Symbol token) {
  Tokens tokens;
  tokens.push_back(token);
  return make_choice(site, {}, {is_placeholder(token) ? std::nullopt : std::optional(tokens)}, true);
}

Choice make_choice(Site site, std::vector<int> bits, std::vector<std::optional<Tokens>> entries, bool exact) {
  for (size_t i = bits.size(); i-- > 0;) {
    std::vector<std::optional<Tokens>> fewer;
    for (size_t value = 0; value < entries.size(); ++value) {
      if (has_bit(value, static_cast<int>(i))) continue;
      const std::optional<Tokens>& clear = entries[value];
      const std::optional<Tokens>& set = entries[value | size_t{1} << i];
      if (clear != set && (exact || (clear && set))) break;
      fewer.push_back(clear ? clear : set);
    }
    if (fewer.size() * 2 != entries.size()) continue;
    entries = std::move(fewer);
    bits.erase(bits.begin() + static_cast<ptrdiff_t>(i));
  }
  Choice choice{.site = site};
  for (const int position : bits) choice.bits.push_back(static_cast<uint8_t>(position));
  std::vector<Alternative> legal;
  for (size_t value = 0; value < entries.size(); ++value) {
    if (entries[value]) legal.push_back({*entries[value], static_cast<uint16_t>(value)});
  }
  choice.alternatives = std::make_shared<Alternatives>(std::move(legal), bits.size());
  return choice;
}

}  // namespace warpsmith::learn
