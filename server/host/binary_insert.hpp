// Putting kernels into a binary of any kind, for the command line and the language server alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pipeline/check_written.hpp"
#include "server/host/binary_file.hpp"

namespace warpsmith {

// The architecture that a source without a binding `.arch` is compiled for, to go into this binary: that of
// its cubins; if they differ, the chip `preferred`, or else the only one of its family. Throws Error
// otherwise.
Arch target_arch(const BinaryFile& binary, std::optional<Arch> preferred);

// Writes the binary, with the patches, to `output`, which may be the binary itself.
void write_patched(const BinaryFile& binary, const std::vector<Patch>& patches, const std::string& output);

// Which kernel goes in. A source's only kernel goes to that name, whatever its own.
struct KernelChoice {
  std::string name;  // as from `-k`; empty for all
  bool is_default =
      false;  // for a whole project, so it counts only for kernels that it fits or that have no name
};

struct Insertion {
  std::vector<std::string> kernels;  // the names that they have in the binary
  std::vector<std::string> notes;    // for the user: other images that the driver could choose instead
  bool changed = false;
};

// Puts the program's kernels, which are ready for insert_kernels(), into the binary's cubins for their chip,
// and writes the result to `output`. A kernel with no name takes the place of the binary's only one.
// Nothing is written once an error is reported or thrown.
Insertion insert_into_binary(const BinaryFile& binary, Program program, const KernelChoice& choice,
                             const WrittenCheck& check, const std::string& output, Diagnostics& out);

}  // namespace warpsmith
