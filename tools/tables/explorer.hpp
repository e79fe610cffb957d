// Finds all the forms of an architecture: every word that the known forms do not print as nvdisasm does
// becomes the seed of a new form, or a counterexample to an old one.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>

#include "tools/tables/form_learner.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {

class Explorer {
 public:
  // `inherited` are the forms of a sibling architecture. Those that hold here too need not be learned again.
  Explorer(Oracle& oracle, const std::vector<LearnedForm>& inherited);

  // `compiled` are distinct words of compiled code, with plain control codes.
  void explore(const std::vector<Word>& compiled);
  // The form that decodes the word, or null.
  LearnedForm* find(Word word, const LearnedForm* ignored = nullptr);
  // Whether that form prints the word as it was read.
  bool explained(Word word, const Reading& reading);
  std::list<LearnedForm>& forms() { return forms_; }

 private:
  struct Seed {
    Word word = 0;
    Reading reading;
    bool only_counterexample = false;  // to a form of the line, whose shape it may not have
  };
  // Seeds of one shape and opcode wait in line, since the form of the first is likely to cover the rest.
  struct Line {
    std::deque<Seed> seeds;
    bool busy = false;
    int learned = 0;
    int failed = 0;
    int invalid_seeds = 0;
  };

  uint32_t bucket_of(Word word) const;
  void add(LearnedForm form);
  void remove(const LearnedForm& form);
  void offer(Word word, const Reading& reading);
  bool covered(Word word, const Reading& reading);
  Line& line_of(const LearnedForm& known);
  void wake(Line& line);
  void serve(Line& line);
  void correct(Line& line, Word word, const Reading& reading);
  bool learn(Word word, const Reading& reading);
  size_t audit(const std::vector<Word>& words);
  std::vector<Word> opcode_sweep(int fillings);
  std::vector<Word> variants_of(const std::set<Word>& seeds) const;
  std::vector<Word> form_trials(bool thorough);
  std::vector<Word> telling_words(const std::vector<Word>& compiled);
  void drop_redundant_forms();

  Oracle& oracle_;
  Arch arch_;
  Random random_;
  Offer offer_;
  std::list<LearnedForm> forms_;
  std::map<uint32_t, std::vector<LearnedForm*>> buckets_;  // each in decoding order
  std::map<std::pair<uint64_t, uint32_t>, Line> lines_;
};

}  // namespace warpsmith::learn
