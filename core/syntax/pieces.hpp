// Cutting a text into kernels, so that each can be parsed, checked and cached alone. Only the few lines that
// may start a kernel or hold for the whole file are parsed here.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/line_change.hpp"
#include "core/base/range.hpp"
#include "core/isa/arch.hpp"
#include "core/program/control.hpp"

namespace warpsmith {

// Why control codes are read in a notation, weakest reason first.
enum class NotationReason : uint8_t { assumed, matching_waits, scoreboard_zero, function_line, directive };

// The barriers that control codes set and wait for, as they are written.
struct ScoreboardTally {
  uint8_t set = 0;  // bit n for the digit n
  uint8_t awaited_as_hex = 0;
  uint8_t awaited_as_decimal = 0;  // all ones if a mask is no decimal number

  friend bool operator==(ScoreboardTally, ScoreboardTally) = default;
};

// What a piece of text says about the whole file. An architecture may be one that we have no tables for.
struct Evidence {
  std::optional<Arch> first_arch;    // stated before the piece's first instruction
  std::optional<Arch> last_arch;     // the last one stated: it holds for the pieces that follow
  std::optional<Arch> default_arch;  // `# Arch:`
  Notation notation = Notation::maxas;
  NotationReason notation_reason = NotationReason::assumed;
  std::optional<bool> reuse_written;  // `.reuse_flags` outside any kernel
  ScoreboardTally scoreboards;
  bool listing = false;      // it has the headers or columns of a disassembler
  bool source = false;       // it starts with `.kernel`, so the file is no listing
  bool named = false;        // by `.kernel` or `# Kernel:`
  bool bare_header = false;  // of a tool that prints no `;`
  bool punctuated = false;   // it has a `;`, a control code, a tag or an `.arch`
  uint8_t bare_lines = 0;    // how many came before any of those, up to 2

  friend bool operator==(const Evidence&, const Evidence&) = default;
};

// Whole lines, from one that starts a kernel (`.kernel`, or a listing's header) up to the next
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
// Whether the change lies within a piece, and alters only its size. It reads only a few lines around it.
bool cut_alike(std::string_view before, std::string_view after, LineChange change);

// All that a piece needs to know of the rest of its file.
struct FileContext {
  std::optional<Arch> arch;  // `.arch`, or a listing's header: it binds
  std::optional<Arch> default_arch;
  Notation notation = Notation::maxas;  // of control codes that look like maxas's
  NotationReason notation_reason = NotationReason::assumed;
  bool reuse_written = false;
  bool listing = false;
  bool bare = false;  // a listing whose instructions need no `;`

  friend bool operator==(const FileContext&, const FileContext&) = default;
};

// One for each of a file's pieces.
std::vector<FileContext> file_contexts(std::span<const Piece> pieces);

// "Triton's notation, because the file uses scoreboard 0".
std::string describe_notation(const FileContext& context);

}  // namespace warpsmith
