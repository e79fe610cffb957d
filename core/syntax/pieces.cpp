#include "core/syntax/pieces.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/syntax/control_text.hpp"
#include "core/syntax/operand_reader.hpp"

namespace warpsmith {
namespace {

// Skips what the grammar takes for blanks: also a byte-order mark and a no-break space.
std::string_view skip_blanks(std::string_view text) {
  while (text.starts_with("        ")) text.remove_prefix(8);
  while (!text.empty()) {
    if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) {
      text.remove_prefix(1);
    } else if (text.starts_with("\xef\xbb\xbf") || text.starts_with("\xc2\xa0")) {
      text.remove_prefix(text[0] == '\xef' ? 3 : 2);
    } else {
      break;
    }
  }
  return text;
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// If the line starts with the keyword, removes it and the blanks after it.
bool take_keyword(std::string_view& line, std::string_view keyword) {
  if (!line.starts_with(keyword)) return false;
  const std::string_view rest = line.substr(keyword.size());
  const bool goes_on = !rest.empty() && (is_word_letter(rest[0]) || rest[0] == '.' || rest[0] == '$');
  if (goes_on && is_word_letter(keyword.back())) return false;
  line = skip_blanks(rest);
  return true;
}

std::string_view first_word(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  return text.substr(0, std::ranges::find_if_not(text, is_word_letter) - text.begin());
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

class Cutter {
 public:
  std::vector<Piece> cut(std::string_view text) {
    for (uint32_t begin = 0; begin < text.size(); begin = pieces_.back().range.end) {
      const uint32_t end = next_line_start(text, begin);
      const std::string_view line = skip_blanks(slice(text, {begin, end}));
      const std::optional<Evidence> header = kernel_header(line);
      if (header || pieces_.empty()) {
        pieces_.push_back({{begin, end}, 0, header.has_value(), header.value_or(Evidence{})});
        in_code_ = false;
      }
      Piece& piece = pieces_.back();
      piece.range.end = end;
      piece.line_ends += text[end - 1] == '\n' ? 1 : 0;
      if (!header && !line.empty()) read_line(line, piece);
    }
    return std::move(pieces_);
  }

 private:
  static std::optional<Evidence> kernel_header(std::string_view line) {
    if (line.empty() || (line[0] != '.' && line[0] != 'F')) return {};
    if (take_keyword(line, ".kernel")) {
      return line.starts_with(':') ? std::nullopt : std::optional(Evidence{.source = true});
    }
    if (line.starts_with("Function:")) {
      return Evidence{.notation = Notation::triton, .notation_reason = NotationReason::function_line};
    }
    if ((take_keyword(line, "Function") && line.starts_with(':')) ||
        (take_keyword(line, ".section") && line.starts_with(".text."))) {
      return Evidence{.listing = true};
    }
    return {};
  }

  void read_line(std::string_view line, Piece& piece) {
    Evidence& evidence = piece.evidence;
    if (line[0] == '.') return read_directive(line, piece);
    if (line[0] == '#') {
      line = skip_blanks(line.substr(1));
      if (take_keyword(line, "Arch:") && !evidence.default_arch)
        evidence.default_arch = parse_arch(first_word(line));
    } else if (line.starts_with("/*")) {
      const size_t end = evidence.listing ? 0 : line.find_first_not_of("0123456789abcdef", 2);
      if (end > 5 && end != std::string_view::npos && line.substr(end, 2) == "*/") evidence.listing = true;
      in_code_ = in_code_ || evidence.listing;
    } else if (line.starts_with("code for sm_")) {
      evidence.listing = true;
      evidence.last_arch = named_arch(first_word(line.substr(9)));
      if (!piece.starts_kernel && !in_code_) evidence.first_arch = evidence.last_arch;
    } else if (!line.starts_with("//")) {
      in_code_ = in_code_ || line.find(';') != std::string_view::npos;
      if (evidence.notation_reason == NotationReason::assumed && sets_scoreboard_zero(line)) {
        evidence.notation = Notation::triton;
        evidence.notation_reason = NotationReason::scoreboard_zero;
      }
    }
  }

  void read_directive(std::string_view line, Piece& piece) {
    Evidence& evidence = piece.evidence;
    if (take_keyword(line, ".arch")) {
      state_arch(named_arch(first_word(line)), evidence);
    } else if (take_keyword(line, ".notation")) {
      if (const auto notation = parse_notation(first_word(line))) {
        evidence.notation = *notation;
        evidence.notation_reason = NotationReason::directive;
      }
    } else if (take_keyword(line, ".reuse_flags")) {
      if (!piece.starts_kernel) evidence.reuse_written = first_word(line) == "written";
    } else if (const auto arch = listed_arch(line)) {
      evidence.listing = true;
      state_arch(refine(evidence.last_arch, *arch, true), evidence);
    }
  }

  // From the headers of nvdisasm and of CuAssembler.
  static std::optional<Arch> listed_arch(std::string_view line) {
    if (take_keyword(line, ".target")) return named_arch(first_word(line));
    if (take_keyword(line, ".__elf_flags")) {
      return named_arch(std::to_string(parse_unsigned(first_word(line)).value_or(0) & 0xff));
    }
    const size_t flag = line.find("EF_CUDA_SM");
    if (!line.starts_with(".headerflags") || flag == std::string_view::npos) return {};
    Arch arch = named_arch(first_word(line.substr(flag + 8)));
    if (arch.sm >= 90 && line.find("EF_CUDA_ACCELERATORS") != std::string_view::npos) arch.variant = 'a';
    return arch;
  }

  void state_arch(Arch arch, Evidence& evidence) const {
    evidence.last_arch = arch;
    if (!in_code_) evidence.first_arch = arch;
  }

  std::vector<Piece> pieces_;
  bool in_code_ = false;  // the present piece has had an instruction
};

}  // namespace

std::vector<Piece> cut_pieces(std::string_view text) { return Cutter().cut(text); }

std::vector<FileContext> file_contexts(std::span<const Piece> pieces) {
  FileContext file;
  bool source = false;
  for (const Piece& piece : pieces) {
    const Evidence& evidence = piece.evidence;
    if (!file.arch) file.arch = evidence.first_arch ? evidence.first_arch : evidence.last_arch;
    if (!file.default_arch) file.default_arch = evidence.default_arch;
    if (evidence.notation_reason > file.notation_reason) {
      file.notation = evidence.notation;
      file.notation_reason = evidence.notation_reason;
    }
    file.reuse_written = evidence.reuse_written.value_or(file.reuse_written);
    file.listing = file.listing || evidence.listing;
    source = source || evidence.source;
  }
  file.listing = file.listing && !source;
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
