// Telling what warpsmith wrote from what a compiler did.
#pragma once

#include "core/container/elf_editor.hpp"
#include "core/cubin/cubin.hpp"

namespace warpsmith {

// Whether assemble_cubin() of any release laid the cubin out.
bool is_assembled(const Cubin& cubin);

// A stamp records an edit, so that a later one can tell it from a recompilation. It is a string in the table
// of symbol names that no symbol uses, and so means nothing to the driver and other tools.
void add_stamp(ElfEditor& editor, std::string_view stamp);
bool has_stamp(const CubinIndex& index, std::string_view stamp);
std::string with_stamps(std::string_view cubin, const std::vector<std::string>& stamps);

}  // namespace warpsmith
