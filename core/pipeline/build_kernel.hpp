// The one path from the text of a kernel to checked, encoded instructions. Thread-safe.
//
//   parse -> bind names -> choose the architecture -> schedule -> encode -> check -> silence
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/analysis/kernel_analysis.hpp"
#include "core/syntax/parse.hpp"

namespace warpsmith {

struct Expansion;
class KernelHistory;
class LineIndex;

enum class Purpose {
  check,     // infers a missing architecture, and tolerates text that hides bits
  assemble,  // the bits must be exact: nothing is guessed
  expand,    // for `pre`: as `check`, but without the checks
};

struct BuildOptions {
  Purpose purpose = Purpose::check;
  std::optional<Arch> arch;          // --arch: overrides a source's own
  std::optional<Arch> target_arch;   // of the cubin that the code goes into
  std::optional<Arch> default_arch;  // an editor or project setting: counts if nothing else says
  bool automatic_reuse = true;
  bool bank_aware = true;
  bool trace = false;     // fill BuiltKernel::trace
  bool force = false;     // hazard errors become warnings
  bool compiled = false;  // the text only shows what a compiler made, and is checked as a binary is
  Severity least = Severity::hint;

  friend bool operator==(const BuildOptions&, const BuildOptions&) = default;
};

enum class ArchOrigin { option, file, target, setting, inferred };

// It stays where it is, because the analysis refers to the kernel, and to the text that it was built from.
struct BuiltKernel {
  Kernel kernel;
  std::shared_ptr<void> loan;         // gives the kernel back to its history
  bool has_kernel = false;            // false for a piece that holds only a header
  std::vector<Directive> directives;  // for Program::directives
  ArchOrigin arch_origin = ArchOrigin::file;
  std::unique_ptr<KernelAnalysis> analysis;  // never null
  Diagnostics diagnostics;                   // in the order of the text
  std::string trace;                         // the scheduler's reasons, as comment lines
  bool vouched_for = false;                  // its doubtful hazards are not an author's slips
  std::vector<Allowance> allowances;         // for checks that come later
};

struct PieceText {
  std::string_view text;    // what the result's ranges lie in: the piece alone, or its whole file
  Range range;              // of the piece in `text`
  uint32_t first_line = 1;  // of the piece in its file
  FileContext context;
  const Expansion* expansion = nullptr;   // if `text` is its text
  const LineIndex* file_lines = nullptr;  // with an expansion, one for each of its files
};

// Faults in the text become diagnostics, and the rest of the kernel is still built.
std::unique_ptr<BuiltKernel> build_kernel(const PieceText& piece, const BuildOptions& options,
                                          KernelHistory* history = nullptr);

}  // namespace warpsmith
