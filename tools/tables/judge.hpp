// Tests the compiled-in tables, with the parser and the printer, against nvdisasm in both directions.
#pragma once

#include <map>

#include "tools/tables/nvdisasm.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {

// Words with plain control codes, and how often each occurs.
using WordCounts = std::map<Word, size_t>;

struct Verdict {
  size_t words = 0;          // that nvdisasm prints with no placeholder, repeats included
  size_t printed_alike = 0;  // by our decoder
  size_t unknown = 0;        // to our decoder
  size_t texts = 0;          // of distinct words, leaving out those that hide a descriptor or a NaN
  size_t same_bits = 0;      // encoded to the word that they came from, apart from its control code
  size_t same_text = 0;      // encoded to another word, which nvdisasm prints alike
  size_t refused = 0;
  size_t misencoded = 0;
  std::map<std::string, std::string> faults;  // one of each kind
  std::vector<std::pair<Word, Printed>> cases;
};

// With `compiled`, encoding to other bits than the word's is listed as a fault.
Verdict judge(Nvdisasm& nvdisasm, const WordCounts& words, bool compiled);

// Random bits under a random known opcode. Some of them are no valid instruction.
WordCounts blind_words(Arch arch, size_t count, Random& random);
// Our own forms, filled with random values.
WordCounts form_words(Arch arch, size_t count, Random& random);
// Kernels in random order, up to `count` instructions from each corpus.
WordCounts library_words(const std::vector<std::string>& corpora, Arch arch, size_t count, Random& random);

}  // namespace warpsmith::learn
