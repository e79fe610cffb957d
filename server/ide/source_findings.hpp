// What the compilations show on the lines of .cu and .ptx files and their headers, and in their views.
#pragma once

#include "server/ide/code_lenses.hpp"
#include "server/ide/compilation.hpp"
#include "server/ide/diagnostics.hpp"

namespace warpsmith::ide {

struct FileProblems {
  DocumentPtr document;
  std::vector<Problem> problems;
};
// Of all the compilations, since several may share a header.
std::vector<FileProblems> source_problems(const Snapshot& snapshot);

struct FileLenses {
  DocumentPtr document;  // null if no compilation has code from the file
  std::vector<CodeLens> lenses;
};
FileLenses source_lenses(const Snapshot& snapshot, const std::string& path);

// For the document that viewed_compilation() knows as that one's view.
std::vector<Problem> view_problems(const Compilation& compilation, const Document& view);
std::vector<CodeLens> view_lenses(const Compilation& compilation, const DocumentPtr& view);

// The text of that file in the code, under whichever path leads to it, or null.
DocumentPtr compiled_text(const CompiledCode& code, const std::string& path);

}  // namespace warpsmith::ide
