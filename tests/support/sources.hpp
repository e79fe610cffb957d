// From the text that a user would write to kernels and diagnostics.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/pipeline/build.hpp"

namespace warpsmith::test {

// The text's one kernel, parsed and encoded but neither scheduled nor checked. Throws if it has errors.
// `arch` counts if the text names none. Ranges lie in `text`, which must have no macros.
Kernel parse_kernel(Arch arch, std::string_view text);

struct Built {
  std::unique_ptr<const Source> source;
  Build build;

  const Kernel& kernel() const { return build.kernels.at(0)->kernel; }
  const KernelAnalysis& analysis() const { return *build.kernels.at(0)->analysis; }
  std::vector<std::string> codes(Severity least = Severity::hint) const;
  // All findings as the command line prints them, for a failure's message.
  std::string report() const;
};

// The whole pipeline, with Perl. Includes are read from the checkout.
Built build_text(std::string_view text, const BuildOptions& options = {});
inline Built build_text(Arch arch, std::string_view text) { return build_text(text, {.default_arch = arch}); }

// Compares the diagnostics with the marks in the text. A mark is a comment under the line that it means:
//
//   --:-:-:-:4  IADD3 R4, R2, 0x1, RZ;
//   //                    ^^ error: missing-wait optional part of the message
//
// The carets cover the range exactly; `//^ error: code` matches any range on the line. An unmarked
// diagnostic fails the test if it is at least as severe as `least`, or has a code that some mark has.
void check_diagnostics(Arch arch, std::string_view text, Severity least = Severity::warning);

// The text after fix number `fix` of the first diagnostic with that code. Throws if there is none.
std::string apply_fix(Arch arch, std::string_view text, std::string_view code, size_t fix = 0);

// The cubin. Throws, with the report, if there are errors.
std::string assemble_text(std::string_view text, const BuildOptions& options = {});

}  // namespace warpsmith::test
