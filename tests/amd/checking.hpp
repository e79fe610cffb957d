// Checking a text of AMD GPU assembly in memory.
#pragma once

#include <fmt/format.h>

#include "core/amd/check.hpp"

namespace warpsmith::test {

inline amd::Verdict verdict_on(const std::string& chip, const std::string& text) {
  return amd::check(amd::Module({"k.s", text}, {.target = chip}));
}

// "line:code" for each finding of that severity, with blanks between.
inline std::string found(const std::string& chip, const std::string& text,
                         Severity severity = Severity::error) {
  std::string list;
  for (const Finding& finding : verdict_on(chip, text).findings) {
    const Diagnostic& item = finding.diagnostic;
    if (item.severity == severity)
      list += fmt::format("{}{}:{}", list.empty() ? "" : " ",
                          LineIndex(text).line_of(item.place.range.begin) + 1, item.code);
  }
  return list;
}

inline std::string mended(const std::string& chip, const std::string& text) {
  return apply_edits(text, verdict_on(chip, text).repairs);
}

}  // namespace warpsmith::test
