// Includes, comments, Perl, mappings, `Nx<…>` and the XMAD macros: steps that turn text into text.
//
//   expand() -> parse Expansion::text() -> NameBinder -> respell() -> encode -> check_vectors()
//
// SCHEDULE_BLOCK and ORDERED tags stay in the text. Faults leave out as little as they can.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/diagnostic.hpp"
#include "core/expand/mappings.hpp"
#include "core/expand/perl.hpp"
#include "core/expand/source_map.hpp"

namespace warpsmith {

// Empty if there is no such file. Throws Error if there is one that cannot or may not be read.
using ReadFile = std::function<std::optional<std::string>(const std::string& path)>;

struct ExpandOptions {
  std::vector<Define> defines;
  ReadFile read_file;
  // If unset, the first snippet gets the error `perl-not-run`, and all of them count as empty.
  RunPerl run_perl;
};

// A fault of the expansion itself. Its range, and those of its notes and fixes, lie in that file.
struct ExpandDiagnostic {
  uint32_t file = 0;
  Diagnostic diagnostic;
  std::string generated;  // as in SourceOrigin
};

struct Include {
  FileRange tag;
  uint32_t file = 0;
};

struct Expansion {
  SourceMap map;
  std::vector<ExpandDiagnostic> diagnostics;
  // False if an include or a script gave no text. What then seems undefined or hazardous may well not be.
  bool complete = true;
  bool pasted = false;  // Markdown, colours or odd spaces were taken out

  Mappings mappings;
  std::vector<Include> includes;
  std::vector<FileRange> scripts;   // the Perl of the author's files, without tags
  std::vector<FileRange> comments;  // the COMMENT blocks

  const std::string& text() const { return map.text(); }
};

// A quick scan. If false, expand() would change nothing and need not be called.
bool needs_expansion(std::string_view text);
// Whether it needs that for Markdown, colours or odd spaces, which may hide where its kernels start.
bool has_pasted_matter(std::string_view text);

// `earlier` is of another version of the source, with the same options. It only saves time.
Expansion expand(SourceFile source, const ExpandOptions& options, const Expansion* earlier = nullptr);

}  // namespace warpsmith
