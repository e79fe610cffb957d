// Compiled code: what it shows about the bits that nvdisasm's text leaves open.
#pragma once

#include "tools/tables/explorer.hpp"

namespace warpsmith::learn {

// The paths of the architecture's cubins in the subfolders of the corpora, sorted.
std::vector<std::string> cubin_paths(const std::vector<std::string>& corpora, Arch arch);
// Their distinct words, with plain control codes.
std::vector<Word> compiled_words(const std::vector<std::string>& corpora, Arch arch);

// Counts each form's uses, and gives it the compiler's idle bits and its pick among alternatives that read
// alike. A form that the compiler does not use takes them from its nearest relative.
void adopt_compiler_habits(Explorer& explorer, Arch arch, const std::vector<Word>& compiled);

}  // namespace warpsmith::learn
