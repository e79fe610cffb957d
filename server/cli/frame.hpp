// What the subcommands share. Each returns 0 or 1, or throws: Error gives status 1, and UsageError 2.
// Results go to standard output, and messages to standard error. server/host/files.hpp knows the path "-".
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/pipeline/build.hpp"

namespace warpsmith {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The options of every subcommand that reads a source.
struct SourceArguments {
  std::string arch;                  // --arch
  std::vector<std::string> defines;  // -D NAME=VALUE
  bool noreuse = false;              // --noreuse
  bool no_bank_allocation = false;   // --no-bank-allocation
  bool force = false;                // --force
  bool json = false;                 // --json: the source's diagnostics also go to standard output
};

// The options of every subcommand that compiles a .cu or .ptx file.
struct CompilerArguments {
  std::string program;               // --compiler
  std::vector<std::string> options;  // -X
  bool trust = false;                // --trust
};

// The cubin of a .cu or .ptx file, compiled as its project does. The arguments come after the project's
// flags, and -D defines a macro. `default_arch` counts if neither names a chip.
std::string compile_input(const std::string& path, const SourceArguments& source,
                          const CompilerArguments& compiler, bool line_info,
                          std::optional<Arch> default_arch = {});

// Empty for an empty text. Throws UsageError, listing the architectures, for an unknown one.
std::optional<Arch> arch_argument(const std::string& text);

struct LoadedSource {
  std::unique_ptr<const Source> source;
  BuildOptions options;  // from the arguments and the project file; `purpose` is yours to set
  std::string cubin;     // the project file's target, if it names one
  std::string kernel;
  bool kernel_is_default = true;
};

// Those of the project file, with -D on top.
std::vector<Define> defines_with(std::vector<Define> defines, const SourceArguments& arguments);
// Wrong usage is reported before a missing file.
SourceFile read_source_file(const std::string& path, const SourceArguments& arguments);
// Reads and expands the file, with Perl and includes allowed.
LoadedSource load_source(const std::string& path, const SourceArguments& arguments);
// The same for a file that has been read.
LoadedSource load_source(SourceFile file, const SourceArguments& arguments);

// Prints the findings to standard error, each with its line and a caret. Returns whether one is an error.
// With `json`, standard output gets them too, as the array of `check --json`.
bool print_findings(const Source& source, const std::vector<Finding>& findings, bool json = false);
bool print_findings(const std::vector<SourceFile>& files, const std::vector<Finding>& findings,
                    bool json = false);
// The same for the diagnostics of a kernel that was decoded from the binary `name`.
bool print_diagnostics(const std::string& name, const Kernel& kernel, const Diagnostics& diagnostics);

// Prints a warning that has no place to standard error.
void print_warning(std::string_view message);

// build_source(), with warnings and errors printed. Empty after an error.
std::optional<Build> build_or_report(const LoadedSource& loaded, Purpose purpose);

}  // namespace warpsmith
