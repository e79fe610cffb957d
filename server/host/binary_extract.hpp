// A binary's kernels as source text, for the command line and the language server alike.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/host/binary_file.hpp"

namespace warpsmith {

struct ExtractOptions {
  std::string kernel;  // as from `-k`; empty for all
  std::optional<Arch> arch;
  std::optional<size_t> image;  // from 1, as `list` shows it
  bool plain = false;
  bool names = false;         // names for the values, and no control codes
  bool source_lines = false;  // quotes the lines that the cubin's line table names, from the files on disk
  std::string ptx_path;  // with `source_lines`: quotes this file, which the cubin was compiled from, instead
  Progress progress;
  std::function<void(const std::string& path)> on_quote;  // told of each file that is read for that
  // If set, `.loc` and its like are left out, and this gives the comment above each instruction of a cubin.
  std::function<std::string(size_t kernel, size_t instruction)> describe_line;
  // With `names`: told, one at a time, of each kernel that is left as it is.
  std::function<void(const std::string& message)> on_unnamed;
};

// Hands the text to `write` piece by piece.
void extract_source(const BinaryFile& binary, const ExtractOptions& options,
                    const std::function<void(std::string_view)>& write);

}  // namespace warpsmith
