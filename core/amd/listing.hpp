// One text of AMD GPU assembly, read as it stands: compiler output, a disassembly, an excerpt or a source.
// Symbols are evaluated. Macros, conditions and includes are not, and each stands as an opaque instruction.
#pragma once

#include <map>
#include <memory>

#include "core/amd/instruction.hpp"

namespace warpsmith::amd {

constexpr size_t max_listing_size = size_t{1} << 28;

struct Definition {
  enum class Kind : uint8_t { label, symbol, macro, include };

  Kind kind = Kind::label;
  std::string_view name;
  Range range;                   // of the name
  uint32_t index = 0;            // of the next instruction
  Range body;                    // of a macro
  std::optional<int64_t> value;  // of a symbol
};

struct Setting {
  Range range;  // of its expression
  std::optional<int64_t> value;
};

// What `.amdhsa_kernel` declares, without the prefix of the names, and max_flat_workgroup_size of the
// metadata.
using Descriptor = std::map<std::string_view, Setting>;

// The instructions [begin, end). Code before any function's label makes one with no name.
struct Function {
  std::string_view name;
  Range name_range;
  uint32_t begin = 0;
  uint32_t end = 0;
  const Descriptor* descriptor = nullptr;
  bool is_callable = false;  // it returns as LLVM's calling convention says

  std::optional<int> declared(std::string_view setting) const;
};

// What an `.ident` that marks a statement says, and the instruction after it.
struct Mark {
  uint32_t file = 0;
  uint32_t statement = 0;
  uint32_t index = 0;
};
constexpr std::string_view mark_prefix = "\"warpsmith ";

struct Listing {
  std::unique_ptr<const std::string> code;  // the text with blanks for its comments, in which the views lie
  std::vector<Instruction> instructions;
  std::vector<Function> functions;
  std::vector<Definition> definitions;
  std::map<std::string_view, Descriptor> descriptors;
  std::vector<Range> statements;  // each line that may make code, without its labels
  std::vector<Range> blocks;      // of descriptors and metadata
  std::vector<Mark> marks;
  std::vector<Range> unreadable;  // lines that are no statement
  std::vector<Range> unexpanded;  // what needs the assembler
  std::vector<Range> foreign;     // the targets of parts for other chips, which are not read
  std::vector<Range> raw;         // data that runs as code
  std::vector<std::string_view> macro_mnemonics;
  std::string_view target;  // as in gfx90a:xnack-
  Range target_range;
  std::string_view object_name;  // of a disassembly
  bool is_compiled = false;      // it came from a compiler or a disassembler
  bool is_disassembly = false;
  bool has_includes = false;

  std::string_view text(Range range) const {
    return std::string_view(*code).substr(range.begin, range.size());
  }
  const Function& function_of(uint32_t index) const;
};

// A chip that the text names takes the place of `chip`. Throws Error past max_listing_size.
Listing read_listing(std::string_view text, const Chip& chip, const Symbols& predefined = {});

// Whether the start of the text shows it to be AMD GPU assembly.
bool looks_like_assembly(std::string_view text);

}  // namespace warpsmith::amd
