// Shorthands for the hazard tests, whose snippets read registers that nothing has written.
#pragma once

#include <doctest/doctest.h>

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
  return errors(sm, text) == Codes{code} && certain_errors(sm, text).empty();
}

inline void check_hazards(int sm, std::string_view text) { check_diagnostics({sm}, text, Severity::error); }

// The text has that one error, and its fix leaves none.
inline void check_mends(int sm, std::string_view text, const std::string& code) {
  INFO(std::string(text));
  REQUIRE(errors(sm, text) == Codes{code});
  CHECK(errors(sm, apply_fix({sm}, text, code)).empty());
}

}  // namespace warpsmith::test
