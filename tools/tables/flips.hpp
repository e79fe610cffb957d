// The first step in learning a form: flip each bit of a seed, and see which part of the text moves.
#pragma once

#include <functional>
#include <map>

#include "tools/tables/oracle.hpp"

namespace warpsmith::learn {

// Takes a word that was asked about and may belong to a form not yet known.
using Offer = std::function<void(Word, const Reading&)>;

// One place in the operands of a shape.
struct Cell {
  Site site;
  bool numeric = false;
  ValueType type = ValueType::name;
  std::map<int, uint64_t>
      deltas;  // of a numeric cell: for each bit of the word, the bits of the value it flips
  uint64_t seed_value = 0;
};

struct Flips {
  Arch arch;
  Word seed = 0;  // moved away from values at which the text changes shape
  Reading reading;
  std::optional<RegisterFile> guard_file;
  std::vector<Cell> cells;
  std::map<int, Reading> readings;  // of the seed with one bit flipped, for the bits that select words

  Word fixed = 0;
  Word holes = 0;      // fixed bits that may belong to a choice, since only one of its values is illegal
  Word selecting = 0;  // bits that change modifiers, signs, suffixes or names

  // What a reading of the seed's shape has in a cell: a symbol's id, a number, or the bits of a double.
  uint64_t value(const Reading& other, const Cell& cell) const;
  bool differs(const Reading& other, const Cell& cell) const {
    return value(other, cell) != value(reading, cell);
  }
};

// Nothing if nvdisasm does not print the seed.
std::optional<Flips> flip_bits(Oracle& oracle, Word seed, Word pinned, const Offer& offer);

// The field that gives a numeric cell from the bits outside `excluded`. Bits that fit none go into `misfits`.
Field fit_field(const Flips& flips, const Cell& cell, Word excluded, Word& misfits);
Word cell_bits(const Cell& cell);

}  // namespace warpsmith::learn
