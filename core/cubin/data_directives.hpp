// Constants and variables as `.data`, `.words`, `.object` and `.pointer`, in both directions.
#pragma once

#include <functional>

#include "core/cubin/arguments.hpp"
#include "core/cubin/record.hpp"

namespace warpsmith {

// A source quotes no more of a block than a constant bank holds.
constexpr size_t max_quoted_bytes = 65536;
// The most data that a source may declare with content.
constexpr uint64_t max_data_bytes = uint64_t{1} << 28;

struct DataLabels {
  // The label that a word of the block, or the addend of one of its pointers, stands for; else empty.
  std::function<std::string(size_t word)> word;
  std::function<std::string(const Pointer& pointer)> addend;
};

void describe_block(const DataBlock& block, const DataLabels& labels, std::vector<Directive>& out);
// The arguments that follow a relocation's place: type, symbol and addend.
std::vector<std::string> pointer_arguments(const Pointer& pointer, std::string label);
std::vector<Directive> describe_module(const ModuleRecord& module, Arch arch);
// What an assembled cubin has even if its source says nothing.
ModuleRecord default_module(Arch arch);

// Applies one of the four directives. False if `name` is none of them.
bool read_data_directive(std::string_view name, Arguments& arguments, std::vector<DataBlock>& blocks);
void read_pointer(Arguments& arguments, Pointer& pointer);
// Checks that each block holds its content, and puts it in the form that the ELF reader gives.
void finish_blocks(std::vector<DataBlock>& blocks, Diagnostics& out);
// False for memory that has a size but no content.
bool block_has_bytes(std::string_view name);

}  // namespace warpsmith
