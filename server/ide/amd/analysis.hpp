// A document of AMD GPU assembly, analysed under the snapshot's settings and trust.
#pragma once

#include "core/amd/check.hpp"
#include "server/ide/language.hpp"

namespace warpsmith::ide::amd {

using namespace warpsmith::amd;
using warpsmith::amd::Instruction;

struct Analysis {
  std::unique_ptr<const Module> module;
  Verdict verdict;
  std::vector<DocumentPtr> files;  // as in Module::files()
  std::vector<std::string> paths;  // all that it tried to read
  std::string project_fault;
  bool held_back = false;  // by lack of trust

  Site site(FileRange place) const { return {files[place.file], place.range}; }
};

// Made anew, from the files as they are now. `target` overrides the settings.
Analysis analyse(const Query& query, const std::string& target);
// Remembered. It may run LLVM.
std::shared_ptr<const Analysis> analysis_of(const Query& query);
// The same if that is ready, and else one that leaves macros as they are.
std::shared_ptr<const Analysis> quick_analysis_of(const Query& query);

// An instruction of Module::code(), and the operand under the cursor, if any.
struct Cursor {
  uint32_t index = 0;
  const Access* access = nullptr;
  Range range;  // of that operand, or of the mnemonic if the cursor is there
};
std::optional<Cursor> cursor_at(const Module& module, uint32_t offset);
// The word around the offset, outside comments.
Range word_at(const Listing& listing, uint32_t offset);

}  // namespace warpsmith::ide::amd
