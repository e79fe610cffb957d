#include "core/program/terms.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace warpsmith::test {
namespace {

using Values = std::vector<int64_t>;

Values values_of(const Terms& terms) {
  Values values;
  for (const Term& term : terms) values.push_back(term.value);
  return values;
}

TEST_CASE("an operand keeps its terms as they grow and shrink, and a copy has its own") {
  Terms terms;
  Values expected;
  while (!terms.full()) {
    Terms copy = terms;
    copy.insert(0, Term::of_integer(std::ssize(expected) + 1));
    CHECK(values_of(terms) == expected);
    expected.insert(expected.begin(), std::ssize(expected) + 1);
    terms = std::move(copy);
  }
  CHECK(values_of(terms) == Values{4, 3, 2, 1});
  terms.erase(1);
  CHECK(values_of(terms) == Values{4, 2, 1});
  terms.clear();
  terms.push_back(Term::of_integer(5));
  terms.push_back(terms[0]);
  CHECK(values_of(terms) == Values{5, 5});
}

}  // namespace
}  // namespace warpsmith::test
