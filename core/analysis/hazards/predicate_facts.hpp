// Follows what the predicates imply about one another, which proves that some paths cannot be taken.
#pragma once

#include <array>

#include "core/analysis/hazards/conditions.hpp"

namespace warpsmith {

class Steps;

class PredicateFacts {
 public:
  // All that holds in the threads where `condition` does.
  Conditions given(Condition condition) const {
    Conditions all = holding_;
    all.add(following(condition));
    return all;
  }
  void assume(Condition condition) { holding_ = given(condition); }
  // Runs an instruction that writes predicates.
  void run(const Steps& steps, uint32_t index);
  // For where two paths meet. Returns whether a fact was lost.
  bool keep_only(const PredicateFacts& other);

 private:
  class Results;

  Conditions following(Condition condition) const {
    Conditions all(condition);
    if (condition.exists()) all.add(implied_[condition.literal()]);
    return all;
  }

  Conditions holding_;                  // in every thread that is here
  std::array<Conditions, 32> implied_;  // by each value of each predicate
};

}  // namespace warpsmith
