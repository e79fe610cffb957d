// Embedded Perl: <CODE> blocks, `[+ +]` and `[- -]`.
//
// Perl is asked for whole runs, which a caller can cache. Where one snippet's output holds more snippets, the
// run is repeated with those added.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/expand/tracer.hpp"
#include "core/expand/workspace.hpp"

namespace warpsmith {

class Scripts {
 public:
  Scripts(Workspace& workspace, const ExpandOptions& options);

  // Replaces every snippet of the text by its value.
  void run();

  bool any() const { return !request_.snippets.empty(); }
  // The package variables that hold numbers or are true, once all snippets have run.
  std::span<const Define> numbers() const { return any() ? reply_.numbers : request_.defines; }

  struct Expression {
    std::string text;
    Range range;  // in the present text
  };
  // Evaluates them after all snippets. The result ends before the first that fails, which is reported.
  std::vector<std::string> evaluate(const std::vector<Expression>& expressions);

 private:
  struct Snippet {
    Range whole;
    Range tag;
    Range body;
    char sign = 0;  // of an inline form
  };

  void check_defines();
  std::vector<Snippet> find_inline_forms(bool report);
  std::string code_of(const Snippet& snippet) const;
  void replace(const std::vector<Snippet>& snippets, const std::vector<Snippet>& likely_next);
  void ask(std::vector<std::string> likely_next);
  const std::string* value_of(size_t snippet);
  void report_failure(size_t snippet, std::string_view message);

  Workspace& workspace_;
  const RunPerl& run_perl_;
  PerlRequest request_;          // the snippets so far
  std::vector<FileRange> tags_;  // of each of them
  size_t traced_ = 0;            // how many of them the tracer knows
  Tracer tracer_;
  std::vector<std::string> asked_;
  PerlReply reply_;  // to asked_
  bool stopped_ = false;
};

}  // namespace warpsmith
