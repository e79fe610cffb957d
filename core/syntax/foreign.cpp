#include "core/syntax/foreign.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "core/base/strings.hpp"
#include "core/isa/word.hpp"
#include "core/syntax/characters.hpp"
#include "core/syntax/control_text.hpp"
#include "core/syntax/markdown.hpp"
#include "core/syntax/recognise.hpp"

namespace warpsmith {
namespace {

constexpr size_t inspected_size = 32768;

bool starts_with_any(std::string_view line, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); });
}
bool contains(std::string_view line, std::string_view part) {
  return line.find(part) != std::string_view::npos;
}

bool looks_like_sass(std::string_view line) {
  if (starts_with_any(line, {".arch sm_", ".kernel ", ".headerflags", "code for sm_", "Function :",
                             "Function:", "# Kernel:", "<CODE", "<REGISTER_MAPPING", "<CONSTANT_MAPPING",
                             "<INCLUDE", "<COMMENT", "<SCHEDULE_BLOCK", "[-", "[+", "/*00"})) {
    return true;
  }
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  return read_control(word, Notation::maxas).fault.empty() ||
         read_control(word, Notation::triton).fault.empty();
}

bool looks_like_ptx(std::string_view line) {
  return starts_with_any(line,
                         {".version ", ".visible ", ".entry ", ".address_size ", ".reg ", "ld.param."}) ||
         (line.ends_with(';') && (contains(line, " %r") || contains(line, "\t%r") || contains(line, "%f")) &&
          !contains(line, "\""));
}

bool looks_like_amd(std::string_view line) {
  return starts_with_any(
      line, {".amdgcn_target", ".amdhsa_", ".amdgpu_", "s_endpgm", "s_waitcnt", "s_load_", "s_mov_b",
             "v_mov_b32", "v_add_", "v_mul_", "v_fma", "global_load_", "buffer_load_"});
}

bool looks_like_cuda(std::string_view line) {
  return starts_with_any(line, {"#include <", "#include \"", "__global__ ", "__device__ ", "extern \"C\""});
}

// `color: red`, `$width: 4px`, `@mixin box`. A label followed by an instruction has a register or a capital.
bool looks_like_stylesheet(std::string_view line) {
  if (starts_with_any(line, {"@import ", "@use ", "@mixin ", "@include ", "@extend ", "@media ", "&:", "&."}))
    return true;
  std::string_view value = line;
  const std::string_view property = take_until(value, ':');
  if (!value.starts_with(' ') || property.empty()) return false;
  if (property[0] == '$')
    return property.find_first_of(" \t", 1) == std::string_view::npos && !contains(value, "R");
  return starts_with_any(property, {"color", "background", "margin", "padding", "font", "border", "display",
                                    "width", "height", "text-", "position", "flex", "list-style"}) &&
         !contains(value, ", R") && !contains(value, ", r");
}

std::optional<std::string> foreign_encoding(std::string_view start) {
  const auto zeros = static_cast<size_t>(std::ranges::count(start, '\0'));
  if (start.starts_with("\x7f"
                        "ELF") ||
      start.starts_with("\x50\xed\x55\xba") || start.starts_with("!<arch>")) {
    return "this is a binary, not SASS text; `warpsmith extract` writes its kernels as text";
  }
  const bool marked = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  const bool alternates = start.size() >= 4 && (start[0] == 0) != (start[1] == 0) &&
                          (start[0] == 0) == (start[2] == 0) && zeros * 3 > start.size();
  if (marked || alternates) {
    return "this file is UTF-16, as PowerShell's `>` writes it; save it as UTF-8, or convert it with "
           "`iconv -f UTF-16 -t UTF-8`";
  }
  if (contains(start, "\r") && !contains(start, "\n") && trim(start).find('\r') != std::string_view::npos) {
    return "the lines of this file end with a carriage return alone; save it with LF or CRLF line ends";
  }
  return {};
}

// KeplerAs has one letter in each of the first four fields, and a stall of two digits: `-:G:D:-:04`.
bool is_kepleras_control(std::string_view word) {
  constexpr std::string_view letters = "T:G:D:S:";
  return word.size() == letters.size() + 2 &&
         word.find_first_not_of("0123456789", letters.size()) == std::string_view::npos &&
         std::equal(letters.begin(), letters.end(), word.begin(), [](char wanted, char letter) {
           return letter == wanted || (wanted != ':' && letter == '-');
         });
}

// Text that is SASS, but of an older chip or another assembler. A text that names its chip is judged by that.
std::optional<std::string> other_sass(std::string_view start) {
  bool names_chip = false;
  std::array<int, 2> controls{};  // others, and KeplerAs's
  bool narrow = false;            // an offset shows instructions of 64 bits
  bool in_control_slot = false;   // one stands where Maxwell has a word of control codes
  while (!start.empty()) {
    const std::string_view line = trim(take_until(start, '\n'));
    for (const std::string_view tag : {"<params>", "<regs>", "<consts>"}) {
      if (equal_ignoring_case(line, tag)) {
        return "this is a source for turingas; write its <params> as `.param` lines, its <regs> and <consts> "
               "as "
               "<REGISTER_MAPPING> and <CONSTANT_MAPPING>, and its Python as Perl, or assemble it with "
               "turingas "
               "and run `warpsmith extract` on the cubin";
      }
    }
    names_chip |=
        starts_with_any(line, {".arch", ".kernel", ".target", ".headerflags", "code for", "Function"});
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    if (std::ranges::count(word, ':') == 4) ++controls[is_kepleras_control(word) ? 1 : 0];
    const auto offset =
        word.size() >= 8 && word.starts_with("/*") && word.ends_with("*/") && contains(line, ";")
            ? parse_hex(word.substr(2, word.size() - 4))
            : std::nullopt;
    narrow |= offset && *offset % 16 == 8;
    in_control_slot |= offset && *offset % 32 == 0;
  }
  if (names_chip) return {};
  if (controls[1] > controls[0]) {
    return "this is a source for KeplerAs; warpsmith reads sm_50 to sm_121, so use KeplerAs for it, or port "
           "it to a newer GPU";
  }
  if (narrow && in_control_slot) {
    return "this is a listing for Kepler or Fermi; warpsmith reads sm_50 to sm_121, so compile for one of "
           "those and dump that";
  }
  return {};
}

bool is_unprintable(char letter) { return letter >= 0 && letter < ' ' && (letter < '\t' || letter > '\r'); }

}  // namespace

std::optional<std::string> foreign_text(std::string_view text) {
  if (auto message = foreign_encoding(text.substr(0, inspected_size))) return message;
  std::string start = as_shown(text.substr(0, inspected_size));
  if (start.starts_with("\xef\xbb\xbf")) start.erase(0, 3);
  // The other blocks of a page, such as the CUDA that the code came from, say nothing about its SASS.
  if (has_fences(start) && (holds_sass(start) || text.size() > inspected_size)) {
    for (const Range prose : find_prose(start)) std::fill_n(start.begin() + prose.begin, prose.size(), '\n');
  }
  if (auto message = other_sass(start)) return message;
  // cuobjdump may print any amount of PTX before the code.
  const bool dumped = contains(start, "Fatbin ");
  if (dumped && contains(text, "code for sm_")) return {};

  struct Language {
    bool (*test)(std::string_view);
    std::string_view message;
    int lines = 0;
  };
  std::array<Language, 4> languages{{
      {looks_like_ptx,
       "this looks like PTX, not SASS; `warpsmith extract FILE.ptx` compiles it and writes its SASS"},
      {looks_like_amd, "this looks like AMD GPU assembly; only check, fix and assemble apply to that"},
      {looks_like_cuda,
       "this looks like CUDA C++, not SASS; `warpsmith extract FILE.cu` compiles it and writes its SASS"},
      {looks_like_stylesheet, "this looks like a Sass stylesheet, not NVIDIA's SASS"},
  }};
  int statements = 0;
  for (std::string_view rest = start; !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'));
    if (line.starts_with("//")) continue;
    if (looks_like_sass(line)) return {};
    statements += line.ends_with(';') && (contains(line, " R") || line.ends_with("EXIT;")) ? 1 : 0;
    for (Language& language : languages) language.lines += language.test(line) ? 1 : 0;
  }
  const Language& likeliest = *std::ranges::max_element(languages, {}, &Language::lines);
  if (dumped && languages[0].lines > 0) {
    return "this is a dump of PTX, not of SASS; use `cuobjdump -sass`, or `warpsmith extract` on the binary";
  }
  if (likeliest.lines > statements) return std::string(likeliest.message);
  if (statements == 0 &&
      static_cast<size_t>(std::ranges::count_if(start, is_unprintable)) * 20 > start.size()) {
    return "this is binary data, but neither a cubin, a fatbin nor a host object";
  }
  return {};
}

bool holds_sass(std::string_view text) {
  while (!text.empty()) {
    const std::string line = as_shown(trim(take_until(text, '\n')));
    if (!line.empty() && (looks_like_sass(trim(line)) || has_sass_statement(line))) return true;
  }
  return false;
}

bool looks_like_python(std::string_view script) {
  // Perl can hardly do without these.
  if (contains(script, "$") || contains(script, "my @")) return false;
  while (!script.empty()) {
    const std::string_view line = trim(take_until(script, '\n'));
    if (starts_with_any(line, {"out_ ", "out_=", "out_+=", "import ", "from "})) return true;
    if (line.ends_with(':') && starts_with_any(line, {"for ", "if ", "while ", "def "})) return true;
  }
  return false;
}

}  // namespace warpsmith
