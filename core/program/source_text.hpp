// Programs as source text that reads back to the same program.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/program/kernel.hpp"
#include "core/program/print.hpp"

namespace warpsmith {

struct SourceOptions {
  bool plain = false;           // operands as nvdisasm spells them: no names for parameters
  bool register_names = false;  // the author's names in place of numbers; the text then needs their mapping
  // May return text for a comment above the kernel, above an instruction, or at the end of its line.
  std::function<std::string(const Kernel&)> kernel_comment;
  std::function<std::string(const Kernel&, size_t index)> comment_above;
  std::function<std::string(const Kernel&, size_t index)> comment_after;
  // None, or one for each instruction. If not empty, it is what print_statement() gives before the
  // annotations.
  std::span<const std::string_view> statements;
  std::string_view preamble;  // whole lines to follow the kernel's directives, such as its mapping
};

// How print_kernel() prints the kernel's instructions. It refers to the kernel.
PrintOptions print_options(const Kernel& kernel, const SourceOptions& options);

// `.arch`, `.reuse_flags written` and the program's own directives: what comes before its first kernel.
void print_source_header(std::string& out, Arch arch, const std::vector<Directive>& directives);
// From `.kernel` to the last label. Control codes are in maxas's notation; one that is missing or unknown is
// left out.
void print_kernel(std::string& out, const Kernel& kernel, const SourceOptions& options = {});
std::string source_text(const Program& program, const SourceOptions& options = {});

}  // namespace warpsmith
