// Cutting a text into kernels without parsing it, so that each can be parsed, checked and cached alone.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/range.hpp"
#include "core/isa/arch.hpp"
#include "core/program/control.hpp"

namespace warpsmith {

// Why control codes are read in a notation, weakest reason first.
enum class NotationReason : uint8_t { assumed, scoreboard_zero, function_line, directive };

// What a piece of text says about the whole file. An architecture may be one that we have no tables for.
struct Evidence {
  std::optional<Arch> first_arch;    // stated before the piece's first instruction
  std::optional<Arch> last_arch;     // the last one stated: it holds for the pieces that follow
  std::optional<Arch> default_arch;  // `# Arch:`
  Notation notation = Notation::maxas;
  NotationReason notation_reason = NotationReason::assumed;
  std::optional<bool> reuse_written;  // `.reuse_flags` outside any kernel
  bool listing = false;               // it has the headers or columns of cuobjdump or nvdisasm
  bool source = false;                // it starts with `.kernel`, so the file is no listing

  friend bool operator==(const Evidence&, const Evidence&) = default;
};

// Whole lines, from one that starts a kernel (`.kernel`, `Function :`, `.section .text.…`) up to the next
// such. Only the first piece of a text may start otherwise; it then holds a header, a kernel that needs no
// such line, or both.
struct Piece {
  Range range;
  uint32_t line_ends = 0;
  bool starts_kernel = false;
  Evidence evidence;
};

// `text` is any run of whole lines. The pieces cover it; an empty text has none.
std::vector<Piece> cut_pieces(std::string_view text);

// All that a piece needs to know of the rest of its file.
struct FileContext {
  std::optional<Arch> arch;  // `.arch`, or a listing's header: it binds
  std::optional<Arch> default_arch;
  Notation notation = Notation::maxas;  // of control codes that look like maxas's
  NotationReason notation_reason = NotationReason::assumed;
  bool reuse_written = false;
  bool listing = false;

  friend bool operator==(const FileContext&, const FileContext&) = default;
};

// One for each of a file's pieces.
std::vector<FileContext> file_contexts(std::span<const Piece> pieces);

// "Triton's notation, because the file uses scoreboard 0".
std::string describe_notation(const FileContext& context);

}  // namespace warpsmith
