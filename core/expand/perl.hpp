// What the expander asks of Perl. server/host/perl.hpp answers.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace warpsmith {

struct Define {
  std::string name;
  std::string value;

  friend bool operator==(const Define&, const Define&) = default;
};

// One run of a fresh interpreter. It holds no positions, so edits outside the snippets leave it equal.
struct PerlRequest {
  std::vector<Define> defines;
  std::vector<std::string> snippets;

  friend bool operator==(const PerlRequest&, const PerlRequest&) = default;
};

struct PerlResult {
  bool failed = false;
  std::string text;     // the value, or the message; that says "at snippet 2 line 5" if it has a place
  std::string printed;  // by print and warn
};

struct PerlReply {
  std::vector<PerlResult> results;  // one for each snippet, up to the first that failed
  std::vector<Define> numbers;      // the package variables that hold a number at the end, or else "true"
};

// Throws Error if Perl cannot be started.
using RunPerl = std::function<PerlReply(const PerlRequest&)>;

}  // namespace warpsmith
