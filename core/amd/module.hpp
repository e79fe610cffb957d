// A file of AMD GPU assembly, read, expanded if need be, and analysed. Immutable, so threads may share it.
#pragma once

#include <functional>

#include "core/amd/counters.hpp"
#include "core/base/line_index.hpp"
#include "core/expand/perl.hpp"
#include "core/expand/source_map.hpp"

namespace warpsmith::amd {

// What LLVM's assembler is given. The first file is the one to assemble, and includes the others by their
// paths.
struct AssemblerInput {
  std::vector<SourceFile> files;
  std::string folder;  // for the includes that are not among them
  std::string target;  // as in gfx90a:xnack-
  bool wave64 = true;
  std::vector<Define> defines;
};

struct AssemblerOutput {
  bool succeeded = false;
  std::string product;
  std::string messages;
};

struct ModuleOptions {
  std::string target;          // --arch
  std::string default_target;  // of the project or the settings
  std::vector<Define> defines;
  // Empty if there is no such file. Without this, includes are not read.
  std::function<std::optional<std::string>(const std::string& path)> read_include;
  // Gives the assembler's text of its input. It may throw Error, whose message then says why macros are not
  // expanded.
  std::function<AssemblerOutput(const AssemblerInput&)> expand;
};

enum class ChipOrigin { file, setting, inferred };

// Where an instruction was written.
struct Origin {
  FileRange statement;
  Range shown;           // in the top file: the statement, or else the macro call or include that led to it
  bool is_first = true;  // of those that `shown` makes
};

struct AssemblerError {
  FileRange place;
  Range shown;
  std::string message;
};

class Module {
 public:
  Module(SourceFile file, const ModuleOptions& options);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // The top file, then its includes.
  const std::vector<SourceFile>& files() const { return files_; }
  std::string_view text() const { return files_[0].text; }
  // The top file as it stands, and what is analysed: the same, or its expansion.
  const Listing& written() const { return listings_[0]; }
  const Listing& code() const { return expanded_ ? *expanded_ : written(); }
  bool is_expanded() const { return expanded_.has_value(); }
  // Of each file.
  const std::vector<Listing>& listings() const { return listings_; }

  // The file that `.include` reads by that name.
  std::optional<uint32_t> included_file(std::string_view name) const;

  const Chip& chip() const { return *chip_; }
  ChipOrigin chip_origin() const { return chip_origin_; }
  const std::string& target() const { return target_; }
  // Whether it runs in waves of 64 lanes, as far as the text shows.
  bool is_wave64(const Function& function) const;
  const Flow& flow() const { return flow_; }
  const CounterAnalysis& counters() const { return *counters_; }

  Origin origin(uint32_t index) const;
  // The first instruction of code() that was written at that offset of the top file.
  std::optional<uint32_t> instruction_at(uint32_t offset) const;
  // "line 12", or "line 12 of a.inc".
  std::string line_name(uint32_t index) const;

  // Why what needs the assembler is not expanded.
  const std::string& obstacle() const { return obstacle_; }
  const std::vector<AssemblerError>& assembler_errors() const { return assembler_errors_; }
  // With marks, the assembler's text shows which statement made each instruction.
  AssemblerInput assembler_input(bool with_marks) const;
  std::vector<AssemblerError> errors_in(std::string_view messages) const;

 private:
  void read_includes(const ModuleOptions& options);
  void choose_chip(const ModuleOptions& options);
  void expand(const ModuleOptions& options);
  void find_origins();

  std::vector<SourceFile> files_;
  std::vector<LineIndex> lines_;
  std::vector<Define> defines_;
  std::vector<Listing> listings_;
  std::map<std::string, uint32_t, std::less<>>
      included_;  // the files, by the names that `.include` gives them
  std::optional<Listing> expanded_;
  std::vector<Origin> origins_;  // of the expansion's instructions
  const Chip* chip_ = nullptr;
  ChipOrigin chip_origin_ = ChipOrigin::file;
  std::string target_;
  bool is_wave64_ = true;  // unless a kernel says otherwise
  std::string obstacle_;
  std::vector<AssemblerError> assembler_errors_;
  Flow flow_;
  std::optional<CounterAnalysis> counters_;
};

// The functions that a host can launch, or all if the text does not tell.
std::vector<std::string> kernel_names(const Module& module);
// The one kernel's name, or their count.
std::string contents(const Module& module);

}  // namespace warpsmith::amd
