#include "core/syntax/pieces.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "core/base/cancellation.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/control_text.hpp"
#include "core/syntax/instruction_reader.hpp"
#include "core/syntax/operand_reader.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;
// Enough of a line after its keyword. What follows is a kernel's name, which is long and says nothing here.
constexpr size_t header_reach = 64;
constexpr size_t directive_reach = 512;

// Also skips a byte-order mark.
std::string_view skip_blanks(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  while (text.starts_with("        ")) text.remove_prefix(8);
  while (!text.empty() && (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r'))) text.remove_prefix(1);
  return text;
}

// What follows a listing's `/*0010*/`, if the line starts with that.
std::optional<std::string_view> after_offset(std::string_view line) {
  if (!line.starts_with("/*")) return {};
  size_t end = 2;
  const auto is_digit = [](char letter) {
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'f');
  };
  while (end < line.size() && is_digit(line[end])) ++end;
  return end > 5 && line.substr(end, 2) == "*/" ? std::optional(line.substr(end + 2)) : std::nullopt;
}

// Whether the line is `/* 0x… */` with 16 digits, and has no room for more than its line end.
bool is_hex_word(std::string_view line) {
  constexpr size_t size = 24;
  return line.size() >= size && line.size() <= size + 2 && line.starts_with("/* 0x") &&
         line.substr(size - 2, 2) == "*/";
}

// The quick scan: how much of the line the grammar has to read. It may take a line that says nothing.
size_t telling_size(std::string_view line) {
  static constexpr auto openings =
      std::to_array<std::string_view>({"Function", "code ", "Dump ", "Kernel ", "\"Kernel "});
  static constexpr auto directives = std::to_array<std::string_view>(
      {".arch", ".notation", ".reuse_flags", ".target", ".headerflags", ".__elf_flags"});
  const auto starts_with_one = [](std::string_view text, const auto& starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
  };
  if (line[0] == '#') return line.find("Kernel") != npos || line.find("Arch") != npos ? directive_reach : 0;
  if (line[0] >= '"' && starts_with_one(line, openings)) return header_reach;
  for (size_t dot = line.find('.'); dot != npos; dot = line.find('.', dot + 1)) {
    const std::string_view rest = line.substr(dot);
    if (rest.size() < 2 || rest[1] < '_') continue;
    if (rest.starts_with(".kernel")) return dot + header_reach;
    if (rest.starts_with(".section")) return rest.find(".text.") == npos ? 0 : dot + header_reach;
    // `.targets` is common.
    if (starts_with_one(rest, directives) && !rest.starts_with(".targets")) return dot + directive_reach;
  }
  // A demangled name, which may have a comment after it.
  const bool starts_name =
      std::isalpha(static_cast<unsigned char>(line[0])) != 0 || line[0] == '_' || line[0] == '(';
  return starts_name && line.find(':', line.find(')')) != npos ? line.size() : 0;
}

std::string_view first_word(std::string_view text) {
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return text.substr(0, std::ranges::find_if_not(text, in_word) - text.begin());
}

// Also one that we have no tables for, so that it is refused rather than taken for another.
Arch named_arch(std::string_view name) {
  if (const auto arch = parse_arch(name)) return *arch;
  Arch unknown;
  name.remove_prefix(std::min(name.find_first_of("0123456789"), name.size()));
  std::from_chars(name.data(), name.data() + name.size(), unknown.sm);
  return parse_arch(unknown.name()) ? Arch{} : unknown;
}

// `.headerflags` names the chip of `code for sm_100f` without its variant.
Arch refine(std::optional<Arch> earlier, Arch later, bool listing) {
  return listing && earlier && earlier->sm == later.sm && later.variant == 0 ? *earlier : later;
}

// From the headers of nvdisasm and of CuAssembler.
std::optional<Arch> listed_arch(const Directive& directive) {
  const std::string_view value = directive.arguments.back();
  if (directive.name == "target") return named_arch(directive.arguments[0]);
  if (directive.name == "__elf_flags")
    return named_arch(std::to_string(parse_unsigned(value).value_or(0) & 0xff));
  const size_t flag = value.find("EF_CUDA_SM");
  if (directive.name != "headerflags" || flag == npos) return {};
  Arch arch = named_arch(first_word(value.substr(flag + 8)));
  if (arch.sm >= 90 && value.find("EF_CUDA_ACCELERATORS") != npos) arch.variant = 'a';
  return arch;
}

Evidence header_evidence(HeaderKind kind) {
  switch (kind) {
    case HeaderKind::source:
      return {.source = true, .named = true};
    case HeaderKind::triton:
      return {
          .notation = Notation::triton, .notation_reason = NotationReason::function_line, .punctuated = true};
    default:
      return {.listing = true, .bare_header = kind == HeaderKind::bare_listing};
  }
}

class Cutter {
 public:
  std::vector<Piece> cut(std::string_view text) {
    if (!text.empty()) pieces_.emplace_back();
    for (Range line; line.end < text.size();) {
      line = {line.end, next_line_start(text, line.end)};
      throw_if_cancelled();
      read_line(skip_blanks(slice(text, line)), line.begin);
      pieces_.back().range.end = line.end;
      pieces_.back().line_ends += text[line.end - 1] == '\n' ? 1 : 0;
    }
    return std::move(pieces_);
  }

  bool in_code() const { return in_code_; }

 private:
  Evidence& evidence() { return pieces_.back().evidence; }

  void read_line(std::string_view line, uint32_t begin) {
    if (line.empty() || line.starts_with("//")) return;
    // Most lines of a listing end at one of these two.
    if (is_hex_word(line)) return;
    if (const auto rest = after_offset(line)) {
      evidence().listing = evidence().punctuated = in_code_ = true;
      const std::string_view statement = skip_blanks(*rest);
      if (!statement.starts_with('.') && !statement.starts_with('/')) return;
    }
    if (const size_t size = telling_size(line); size > 0 && read_statements(line.substr(0, size), begin))
      return;
    if (line[0] != '.' && line[0] != '#' && line[0] != '/') note_code(line);
  }

  void note_code(std::string_view line) {
    Evidence& seen = evidence();
    const bool has_control = tally_scoreboards(line, seen.scoreboards);
    in_code_ = in_code_ || line.find(';') != npos;
    seen.punctuated = seen.punctuated || in_code_ || has_control || line[0] == '<' || line[0] == '[';
    if (seen.punctuated || seen.bare_lines == 2) return;
    // The tools print mnemonics in upper case.
    const std::string_view word = first_word(line);
    if (line[0] == '@' || (word.size() > 1 && word == to_upper(word))) ++seen.bare_lines;
  }

  // False if the line turns out to say nothing.
  bool read_statements(std::string_view line, uint32_t begin) {
    const Lines lines = parse_line(line);
    if (line[0] == '#') read_comment(slice(line, lines.extras.at(0).range));
    for (const Node& node : lines.top()) {
      if (node.kind == NodeKind::label) continue;
      if (node.kind == NodeKind::directive) {
        Nodes parts = node.children();
        parts.take(NodeKind::offset);
        Diagnostics ignored;
        read_setting(read_directive(line, parts, ignored));
      } else if (node.kind == NodeKind::kernel_header && &node == lines.nodes.data()) {
        if (begin > 0) pieces_.push_back({{begin, begin}});
        pieces_.back().starts_kernel = true;
        evidence() = header_evidence(header_kind(line, node));
        in_code_ = false;
      } else if (node.kind == NodeKind::banner && slice(line, node.range).starts_with("code ")) {
        read_code_banner(slice(line, node.range));
      } else {
        return false;
      }
    }
    return true;
  }

  void read_comment(std::string_view comment) {
    if (comment_value(comment, "Kernel")) evidence().named = true;
    if (const auto arch = comment_value(comment, "Arch"); arch && !evidence().default_arch)
      evidence().default_arch = parse_arch(first_word(*arch));
  }

  // `code for sm_90`. `code version = [1,7]` is another banner.
  void read_code_banner(std::string_view banner) {
    if (banner.find('=') != npos) return;
    evidence().listing = true;
    evidence().last_arch = named_arch(banner.substr(banner.rfind(' ') + 1));
    if (!pieces_.back().starts_kernel && !in_code_) evidence().first_arch = evidence().last_arch;
  }

  void read_setting(const Directive& directive) {
    if (directive.arguments.empty()) return;
    const std::string_view value = directive.arguments[0];
    if (directive.name == "arch") {
      evidence().punctuated = true;
      state_arch(named_arch(value));
    } else if (directive.name == "notation") {
      if (const auto notation = parse_notation(value)) {
        evidence().notation = *notation;
        evidence().notation_reason = NotationReason::directive;
      }
    } else if (directive.name == "reuse_flags") {
      if (!pieces_.back().starts_kernel) evidence().reuse_written = value == "written";
    } else if (const auto arch = listed_arch(directive)) {
      evidence().listing = true;
      state_arch(refine(evidence().last_arch, *arch, true));
    }
  }

  void state_arch(Arch arch) {
    evidence().last_arch = arch;
    if (!in_code_) evidence().first_arch = arch;
  }

  std::vector<Piece> pieces_;
  bool in_code_ = false;  // the present piece has had an instruction
};

// What the numbers of the barriers show. maxas has no barrier 0, and its barrier n is bit n - 1 of a mask.
NotationReason reason_for_triton(ScoreboardTally tally, bool named) {
  if ((tally.set & 1) != 0) return NotationReason::scoreboard_zero;
  // In a source of ours or of maxas's, a wait for the wrong barrier is a slip, and is reported as one.
  const int set_by_maxas = tally.set >> 1;
  const bool absurd_for_maxas =
      (tally.awaited_as_hex & ~set_by_maxas) != 0 && (set_by_maxas & ~tally.awaited_as_hex) != 0;
  return !named && absurd_for_maxas && tally.awaited_as_decimal == tally.set ? NotationReason::matching_waits
                                                                             : NotationReason::assumed;
}

// What the pieces say together.
FileContext whole_file_context(std::span<const Piece> pieces) {
  FileContext file;
  Evidence all;
  for (const Piece& piece : pieces) {
    const Evidence& evidence = piece.evidence;
    if (!file.arch) file.arch = evidence.first_arch ? evidence.first_arch : evidence.last_arch;
    if (!file.default_arch) file.default_arch = evidence.default_arch;
    if (evidence.notation_reason > file.notation_reason) {
      file.notation = evidence.notation;
      file.notation_reason = evidence.notation_reason;
    }
    file.reuse_written = evidence.reuse_written.value_or(file.reuse_written);
    all.scoreboards.set |= evidence.scoreboards.set;
    all.scoreboards.awaited_as_hex |= evidence.scoreboards.awaited_as_hex;
    all.scoreboards.awaited_as_decimal |= evidence.scoreboards.awaited_as_decimal;
    all.listing |= evidence.listing;
    all.source |= evidence.source;
    all.named |= evidence.named;
    all.bare_header |= evidence.bare_header;
    all.punctuated |= evidence.punctuated;
    all.bare_lines = std::max(all.bare_lines, evidence.bare_lines);
  }
  if (const NotationReason reason = reason_for_triton(all.scoreboards, all.named);
      reason > file.notation_reason) {
    file.notation = Notation::triton;
    file.notation_reason = reason;
  }
  file.bare = !all.named && (all.bare_header || (!all.punctuated && all.bare_lines > 1));
  file.listing = file.bare || (all.listing && !all.source);
  return file;
}

}  // namespace

std::vector<Piece> cut_pieces(std::string_view text) { return Cutter().cut(text); }

bool cut_alike(std::string_view before, std::string_view after, LineChange change) {
  constexpr int context_lines = 8;
  change = with_lines_around(change, after, context_lines);
  // Code, since what follows the first `;` is read another way.
  const auto evidence_of_code = [](std::string_view lines) -> std::optional<Evidence> {
    Cutter cutter;
    const std::vector<Piece> pieces = cutter.cut(lines);
    if (pieces.size() != 1 || pieces[0].starts_kernel || !cutter.in_code() || pieces[0].evidence.last_arch)
      return {};
    return pieces[0].evidence;
  };
  const std::optional<Evidence> old = evidence_of_code(slice(before, change.before));
  return old && old == evidence_of_code(slice(after, change.after));
}

std::vector<FileContext> file_contexts(std::span<const Piece> pieces) {
  FileContext file = whole_file_context(pieces);
  // A listing that is cut out of a longer one may start with a kernel whose header is gone.
  if (file.listing) file.arch.reset();

  std::vector<FileContext> contexts;
  for (const Piece& piece : pieces) {
    if (piece.evidence.first_arch) file.arch = refine(file.arch, *piece.evidence.first_arch, file.listing);
    contexts.push_back(file);
    if (piece.evidence.last_arch) file.arch = refine(file.arch, *piece.evidence.last_arch, file.listing);
  }
  return contexts;
}

std::string describe_notation(const FileContext& context) {
  const std::string name = context.notation == Notation::triton        ? "Triton's notation"
                           : context.notation == Notation::cuassembler ? "CuAssembler's notation"
                                                                       : "maxas's notation";
  switch (context.notation_reason) {
    case NotationReason::matching_waits:
      return name + ", because only then do its waits match its barriers";
    case NotationReason::scoreboard_zero:
      return name + ", because the file uses barrier 0";
    case NotationReason::function_line:
      return name + ", because the file has a `Function:` line";
    case NotationReason::directive:
      return name + ", as the file's `.notation` says";
    case NotationReason::assumed:
      break;
  }
  return name + ", since the file shows no other";
}

}  // namespace warpsmith
