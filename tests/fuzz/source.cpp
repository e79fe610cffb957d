// Any text is checked and assembled without a fault, and formatting never changes its bytes.
#include "core/base/line_index.hpp"
#include "core/cubin/cubin.hpp"
#include "core/pipeline/build.hpp"
#include "core/syntax/format.hpp"
#include "core/syntax/tokens.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

namespace {

std::string cubin_of(std::string text) {
  const Source source({.path = "fuzz.sass", .text = std::move(text)}, {});
  for (const Finding& finding : check_source(source, {}).findings) {
    const Range range = finding.diagnostic.place.range;
    require(range.begin <= range.end && range.end <= source.files().at(finding.file).text.size(),
            "a finding lies in its file");
  }
  return assemble_source(source, {}).cubin;
}

}  // namespace

void fuzz(std::string_view input) {
  const std::string cubin = cubin_of(std::string(input));
  tokenize(input);
  const std::string formatted = apply_edits(input, format_edits(input));
  if (cubin.empty()) return;
  require(cubin_arch(cubin).has_value(), "the output is a cubin");
  require(cubin_of(formatted) == cubin, "formatting keeps the bytes");
}

}  // namespace warpsmith::test
