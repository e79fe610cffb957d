#include "tools/tables/flips.hpp"

#include <utility>

#include "core/codec/floats.hpp"
#include "core/codec/sites.hpp"
#include "core/isa/form_reader.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {
namespace {

using Part = Site::Part;

const Term& term_at(const Reading& reading, Site site) {
  return reading.text.operands[site.operand].terms[site.term];
}

size_t term_count(const Reading& reading) {
  size_t count = 0;
  for (const Operand& operand : reading.text.operands) count += operand.terms.size();
  return count;
}

// `elsewhere` is the same word at another address, which shows the terms that are code addresses.
std::vector<Cell> cells_of(const Reading& reading, const Reading& elsewhere) {
  std::vector<Cell> cells;
  for (size_t i = 0; i < reading.text.operands.size(); ++i) {
    const auto operand = static_cast<uint8_t>(i);
    for (const Part part : {Part::sign, Part::absolute, Part::reuse, Part::suffix})
      cells.push_back({{part, operand}});
    for (size_t t = 0; t < reading.text.operands[i].terms.size(); ++t) {
      const Site site{Part::value, operand, static_cast<uint8_t>(t)};
      const Term& term = term_at(reading, site);
      cells.push_back({{Part::term_suffix, operand, site.term}});
      Cell& cell = cells.emplace_back(Cell{site, term.kind != TermKind::name});
      if (term.kind == TermKind::reg) cell.type = ValueType::reg;
      if (term.kind == TermKind::real) cell.type = ValueType::f64;
      if (term.kind == TermKind::integer) {
        const bool moves = elsewhere.shape == reading.shape && term_at(elsewhere, site).value != term.value;
        cell.type = moves ? ValueType::relative : ValueType::integer;
      }
    }
  }
  return cells;
}

void classify(Flips& flips, int position, const Reading& reading, const Offer& offer) {
  const Word flipped = bit(position);
  if (reading.shape != flips.reading.shape) {
    offer(flips.seed ^ flipped, reading);
    if ((flipped & reuse_bits) != 0) return;
    flips.fixed |= flipped;
    const bool sibling = reading.text.mnemonic == flips.reading.text.mnemonic &&
                         term_count(reading) <= term_count(flips.reading);
    if (reading.shape == 0 || sibling) flips.holes |= flipped;
    return;
  }
  bool selects = reading.text.modifiers != flips.reading.text.modifiers;
  std::vector<Cell*> numbers;
  for (Cell& cell : flips.cells) {
    if (!flips.differs(reading, cell)) continue;
    if (cell.numeric) numbers.push_back(&cell);
    selects |= !cell.numeric;
  }
  if (selects && !numbers.empty()) {
    offer(flips.seed ^ flipped, reading);
    flips.fixed |= flipped;
  } else if (selects) {
    flips.selecting |= flipped;
    flips.readings[position] = reading;
  } else {
    for (Cell* cell : numbers)
      cell->deltas[position] = flips.value(reading, *cell) ^ flips.value(flips.reading, *cell);
  }
}

// A value one flip away from RZ, PT or zero hides a bit of its field, and a float is best seen from zero.
Word settled_seed(const Flips& flips) {
  Word seed = flips.seed;
  for (const Cell& cell : flips.cells) {
    const uint64_t value = flips.value(flips.reading, cell);
    std::vector<int> set;
    std::vector<int> clear;
    for (const auto& [position, delta] : cell.deltas)
      ((value & delta & -delta) != 0 ? set : clear).push_back(position);
    if (is_float(cell.type)) {
      seed &= ~cell_bits(cell);
    } else if (cell.type == ValueType::reg && clear.size() < 2) {
      for (const int position : set) seed = replace(seed, bit(position), ~flips.seed);
    } else if (cell.type == ValueType::integer && set.size() < 2 && clear.size() > 2) {
      for (size_t i = 0; i < 2 - set.size(); ++i) seed ^= bit(clear[i]);
    } else if (cell.type == ValueType::integer && clear.empty() && set.size() > 2) {
      seed ^= bit(set[0]);
    }
  }
  return seed;
}

// Until now a float's deltas were those of a double. Its real format is the one where each is a single bit.
void choose_float_type(Cell& cell) {
  const Cell as_double = cell;
  int best = -1;
  for (const ValueType type : {ValueType::f32, ValueType::f16, ValueType::f64}) {
    const auto bits = [&](uint64_t double_bits) -> uint64_t {
      const auto value = std::bit_cast<double>(double_bits);
      const std::optional<uint64_t> narrow = float_bits(type, value);
      return narrow && std::bit_cast<uint64_t>(float_value(type, *narrow)) == double_bits ? *narrow : 0x5555;
    };
    Cell candidate{cell.site, true, type, {}, bits(as_double.seed_value)};
    int singles = 0;
    for (const auto& [position, delta] : as_double.deltas) {
      candidate.deltas[position] = bits(as_double.seed_value ^ delta) ^ candidate.seed_value;
      singles += std::has_single_bit(candidate.deltas[position]) ? 1 : 0;
    }
    if (singles > best) cell = candidate;
    best = std::max(best, singles);
  }
}

std::vector<Word> flipped_words(Word seed, const std::vector<int>& positions) {
  std::vector<Word> words;
  words.reserve(positions.size() + 3);
  for (const int position : positions) words.push_back(seed ^ bit(position));
  return words;
}

// Moves the seed, and flips again what might look different from there.
bool settle(Oracle& oracle, Flips& flips, Word learnable, const Offer& offer) {
  const Word seed = settled_seed(flips);
  if (seed == flips.seed) return false;
  for (const Cell& cell : flips.cells) learnable &= is_float(cell.type) ? ~Word{0} : ~cell_bits(cell);
  const std::vector<int> positions = bits_of(learnable);
  std::vector<Word> words = flipped_words(seed, positions);
  words.push_back(seed);
  const std::vector<Reading> readings = oracle.ask(words);
  if (readings.back().shape != flips.reading.shape) return false;
  const Word was_fixed = flips.fixed & ~flips.holes;
  flips.seed = seed;
  flips.reading = readings.back();
  flips.fixed &= ~learnable;
  flips.holes = flips.selecting = 0;
  for (Cell& cell : flips.cells) {
    if (is_float(cell.type)) cell.deltas.clear();
  }
  for (size_t i = 0; i < positions.size(); ++i) classify(flips, positions[i], readings[i], offer);
  // A modifier that changes how a number is read shows no such effect on a zero.
  flips.fixed |= was_fixed & flips.selecting;
  flips.selecting &= ~was_fixed;
  return true;
}

}  // namespace

uint64_t Flips::value(const Reading& other, const Cell& cell) const {
  if (!cell.numeric) return token_at(other.text, cell.site).id();
  const Term& term = term_at(other, cell.site);
  if (cell.type == ValueType::reg)
    return term.reg.is_constant() ? constant_number(arch, term.reg.file) : term.reg.number;
  return term.value - (cell.type == ValueType::relative ? relative_base(arch, other.text.offset) : 0);
}

Word cell_bits(const Cell& cell) {
  Word mask = 0;
  for (const auto& [position, delta] : cell.deltas) mask |= bit(position);
  return mask;
}

std::optional<Flips> flip_bits(Oracle& oracle, Word seed, Word pinned, const Offer& offer) {
  const Arch arch = oracle.arch();
  const Word guard_bits = bit_span(guard_position(arch), 4);
  Flips flips{.arch = arch, .seed = seed, .fixed = pinned | (arch.inline_control() ? bit_span(0, 12) : 0)};
  Word learnable = (body_bits(arch) | reuse_bits) & ~flips.fixed;
  const std::vector<int> positions = bits_of(learnable & ~(arch.inline_control() ? guard_bits : 0));
  std::vector<Word> words = flipped_words(seed, positions);
  const Word longer_stall = bit(control_shift + 1);
  words.insert(words.end(),
               {replace(seed, guard_bits, 0), seed ^ longer_stall, seed ^ longer_stall << 1, seed});
  const std::vector<Reading> readings = oracle.ask(words);
  flips.reading = readings.back();
  if (flips.reading.shape == 0) return {};
  const Reading* extra = &readings[positions.size()];
  if (extra[0].shape == flips.reading.shape && !extra[0].text.guard.always())
    flips.guard_file = extra[0].text.guard.reg.file;
  if (flips.guard_file || arch.inline_control()) learnable &= ~guard_bits;
  if (!flips.guard_file && arch.inline_control()) flips.fixed |= guard_bits;
  flips.cells = cells_of(flips.reading, extra[extra[1].text.offset != flips.reading.text.offset ? 1 : 2]);
  for (size_t i = 0; i < positions.size(); ++i) {
    if (has_bit(learnable, positions[i])) classify(flips, positions[i], readings[i], offer);
  }
  if (settle(oracle, flips, learnable, offer)) settle(oracle, flips, learnable, offer);
  for (Cell& cell : flips.cells) {
    cell.seed_value = flips.value(flips.reading, cell);
    if (is_float(cell.type)) choose_float_type(cell);
  }
  return flips;
}

Field fit_field(const Flips& flips, const Cell& cell, Word excluded, Word& misfits) {
  Field field;
  std::map<int, int> positions;  // by bit of the value
  const Word own = cell_bits(cell);
  const auto neighbours = [&](int position) {
    return count_bits(own & (bit(position) << 1 | bit(position) >> 1));
  };
  for (const auto& [position, delta] : cell.deltas) {
    if (has_bit(excluded, position)) continue;
    const int lowest = std::countr_zero(delta);
    const int end = 64 - std::countl_zero(delta);
    const bool extends =
        std::popcount(delta) > 1 && std::popcount(delta) == end - lowest && (end == 32 || end == 64);
    if (!std::has_single_bit(delta) && (!extends || is_float(cell.type))) {
      misfits |= bit(position);
      continue;
    }
    // Of two bits with one effect, the stray one is a negation that the text folds into the number.
    const auto [taken, added] = positions.emplace(lowest, position);
    if (added) continue;
    misfits |= bit(neighbours(position) > neighbours(taken->second) ? std::exchange(taken->second, position)
                                                                    : position);
  }
  for (const auto& [value_bit, position] : positions) {
    const Field::Run last = field.runs.empty() ? Field::Run{} : field.runs.back();
    if (last.width != 0 && last.word_bit + last.width == position &&
        last.value_bit + last.width == value_bit) {
      ++field.runs.back().width;
    } else if (field.runs.full()) {
      misfits |= bit(position);
    } else {
      field.runs.push_back({static_cast<uint8_t>(position), 1, static_cast<uint8_t>(value_bit)});
    }
  }
  for (const auto& [value_bit, position] : positions) {
    const uint64_t delta = cell.deltas.at(position);
    if (std::has_single_bit(delta)) continue;
    field.sign_extends = static_cast<uint8_t>(std::bit_width(delta));
    if (value_bit != positions.rbegin()->first) misfits |= bit(position);
  }
  field.base = cell.seed_value ^ field.read(flips.seed);
  return field;
}

}  // namespace warpsmith::learn
