// Learns the form of one word: flips, then groups, then random trials. Each trial that nvdisasm prints
// otherwise than predicted is cut down to the bits at fault, and the form is made again.
#pragma once

#include "tools/tables/flips.hpp"

namespace warpsmith::learn {

// What a form is learned from.
struct Lesson {
  Word seed = 0;
  Word pinned = 0;  // bits that it must fix
  std::vector<Word> counterexamples;
};

struct LearnedForm : Lesson {
  Form form;
  uint64_t shape = 0;           // as in Reading
  size_t uses = 0;              // in compiled code
  std::vector<Word> examples;   // from compiled code, each with other modifiers
  bool idle_bits_seen = false;  // in compiled code, for this or an earlier architecture
};

// Must run as a task of the oracle. Nothing if the seed is not valid or fits no form.
std::optional<LearnedForm> learn_form(Oracle& oracle, const Lesson& lesson, const Offer& offer);

}  // namespace warpsmith::learn
