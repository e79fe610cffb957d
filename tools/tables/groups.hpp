// The second step in learning a form: sort the bits that select words into groups that act independently,
// try every value of each group, and make choices of what nvdisasm printed.
#pragma once

#include <set>

#include "tools/tables/flips.hpp"

namespace warpsmith::learn {

// Groups of more bits than this are split into several forms.
constexpr int max_group_bits = 10;

// What has been found out about how a seed's bits work together.
struct Structure {
  std::vector<Word> groups;  // disjoint
  Word pinned = 0;           // treated as fixed; other forms cover their other values
  std::set<Site> tabulated;  // numeric cells that no field gives

  // Puts the bits, and the groups that they touch, into one group. Whether anything changed.
  bool link(Word bits);
  void pin(Word bits);
  Word grouped() const;
};

// Tries the selecting bits in pairs.
Structure find_groups(Oracle& oracle, const Flips& flips);

struct Enumeration {
  std::vector<Choice> choices;  // modifiers first, in written order
  Word plainest = 0;            // the seed, with the valid value of each group that prints least
};

// Merges groups that turn out to share a site. Nothing if no value of some group is valid.
std::optional<Enumeration> enumerate_groups(Oracle& oracle, const Flips& flips, Structure& structure,
                                            const Offer& offer);

Choice constant_choice(Site site, Symbol token);
// Drops the bits that make no difference. An entry with no tokens is illegal; unless `exact`, it counts as
// equal to any other.
Choice make_choice(Site site, std::vector<int> bits, std::vector<std::optional<Tokens>> entries, bool exact);

}  // namespace warpsmith::learn
