// Changes to the text that spells a web's registers.
#pragma once

#include "core/pipeline/name_values.hpp"
#include "core/schedule/webs.hpp"

namespace warpsmith {

// The name that the text has in that place, or an empty one. The access is no implicit one.
Symbol& register_name(Instruction& instruction, const Access& access);
Symbol register_name(const Instruction& instruction, const Access& access);
// Whether any mention is by a name.
bool has_name(const Kernel& kernel, const Web& web);

// Where the analysed text spells the mention's register or its name. Throws Error if it does not.
Range spelling_of(const KernelAnalysis& analysis, const Mention& mention);

// Edits of the analysed text, with the lines that a mapping must gain for them.
struct RegisterEdits {
  std::vector<TextEdit> edits;
  std::string mapping;
  std::string directives;  // lines to add to the kernel's own

  // Of an operand that is both read and written, the second mention adds nothing.
  void respell(const KernelAnalysis& analysis, const Mention& mention, std::string word);
};

// What makes the analysed text say what `named` says.
RegisterEdits naming_edits(const KernelAnalysis& analysis, const NamedKernel& named);

}  // namespace warpsmith
