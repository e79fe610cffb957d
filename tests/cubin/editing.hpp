// Extracting, editing and inserting, as a user would.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "core/cubin/cubin_index.hpp"
#include "core/cubin/write.hpp"
#include "server/host/binary_extract.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {

inline std::string fixture(const std::string& name) { return read_source("tests/fixtures/" + name); }

inline std::string extracted(std::string_view binary, const ExtractOptions& options = {}) {
  std::string text;
  extract_source(BinaryFile("binary", binary), options, [&](std::string_view part) { text += part; });
  return text;
}

struct Written {
  std::string cubin;
  std::string errors;  // "message [code]" lines
};

// Inserts into `target`, or assembles if that is empty.
inline Written write_text(const std::string& text, std::string_view target) {
  // Hazards are the matter of other tests.
  BuildOptions options{.purpose = Purpose::assemble, .force = true, .least = Severity::error};
  options.target_arch = cubin_arch(target);
  Built built = build_text(text, options);
  if (built.build.failed()) return {"", built.report()};
  Diagnostics out;
  const Program program = built.build.take_program();
  Written written{target.empty() ? assemble_cubin(program, out)
                                 : insert_kernels(Cubin(target), program, out)};
  for (const Diagnostic& item : out.items)
    written.errors += item.message + " [" + std::string(item.code) + "]\n";
  return written;
}

inline std::string inserted(const std::string& text, std::string_view target) {
  Written written = write_text(text, target);
  REQUIRE(written.errors == "");
  return std::move(written.cubin);
}

inline std::string replaced(std::string text, const std::string& old, const std::string& with) {
  const size_t at = text.find(old);
  REQUIRE(at != std::string::npos);
  return text.replace(at, old.size(), with);
}

// With `line` before the first line that has `part`.
inline std::string with_line(std::string text, const std::string& part, const std::string& line) {
  const size_t at = text.find(part);
  REQUIRE(at != std::string::npos);
  return text.insert(text.rfind('\n', at) + 1, line + '\n');
}

inline const std::string nop = "--:-:-:-:1  NOP;";

inline std::string nops(int count) { return count == 1 ? nop : nop + '\n' + nops(count - 1); }

}  // namespace warpsmith::test
