// Shorthands for the hazard tests, whose snippets read registers that nothing has written.
#pragma once

#include <doctest/doctest.h>

#include "core/analysis/locations.hpp"
#include "core/checks/doubts.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {

using Codes = std::vector<std::string>;

inline Codes errors(int sm, std::string_view text) {
  return build_text(Arch{sm}, text).codes(Severity::error);
}

// Those that are errors in compiled code too.
inline Codes certain_errors(int sm, std::string_view text) {
  Codes codes;
  for (const Finding& finding : build_text(Arch{sm}, text).build.findings) {
    const Diagnostic& found = finding.diagnostic;
    if (found.severity == Severity::error && !found.doubtful) codes.emplace_back(found.code);
  }
  return codes;
}

inline bool is_only_doubted(int sm, std::string_view text, const std::string& code = "missing-wait") {
  if (errors(sm, text) != Codes{code} || !certain_errors(sm, text).empty()) return false;
  // The quick search of `extract` must find it too.
  const Built built = build_text(Arch{sm}, text);
  std::vector<std::span<const Access>> accesses(built.kernel().instructions.size());
  for (size_t index = 0; index < accesses.size(); ++index)
    accesses[index] = built.analysis().accesses()[index];
  CHECK(may_have_doubts(built.kernel(), accesses));
  return true;
}

inline void check_hazards(int sm, std::string_view text) { check_diagnostics({sm}, text, Severity::error); }

// The text has that one error, and its fix leaves none.
inline void check_mends(int sm, std::string_view text, const std::string& code) {
  INFO(std::string(text));
  REQUIRE(errors(sm, text) == Codes{code});
  CHECK(errors(sm, apply_fix({sm}, text, code)).empty());
}

}  // namespace warpsmith::test
