#include "core/syntax/foreign.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "core/base/strings.hpp"
#include "core/syntax/control_text.hpp"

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
  if (starts_with_any(line,
                      {".arch sm_", ".kernel ", ".headerflags", "code for sm_",
                       "Function :", "Function:", "Fatbin ", "# Kernel:", "<CODE", "<REGISTER_MAPPING",
                       "<CONSTANT_MAPPING", "<INCLUDE", "<COMMENT", "<SCHEDULE_BLOCK", "[-", "[+", "/*00"})) {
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

bool is_unprintable(char letter) { return letter >= 0 && letter < ' ' && (letter < '\t' || letter > '\r'); }

}  // namespace

std::optional<std::string> foreign_text(std::string_view text) {
  const std::string_view start = text.substr(0, inspected_size);
  if (auto message = foreign_encoding(start)) return message;

  struct Language {
    bool (*test)(std::string_view);
    std::string_view message;
    int lines = 0;
  };
  std::array<Language, 4> languages{{
      {looks_like_ptx,
       "this looks like PTX, not SASS; `warpsmith extract FILE.ptx` compiles it and writes its SASS"},
      {looks_like_amd, "this looks like AMD GPU assembly; warpsmith reads only NVIDIA's SASS"},
      {looks_like_cuda,
       "this looks like CUDA C++, not SASS; `warpsmith extract FILE.cu` compiles it and writes its SASS"},
      {looks_like_stylesheet, "this looks like a Sass stylesheet, not NVIDIA's SASS"},
  }};
  int statements = 0;
  for (std::string_view rest = start.substr(start.starts_with("\xef\xbb\xbf") ? 3 : 0); !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'));
    if (line.starts_with("//")) continue;
    if (looks_like_sass(line)) return {};
    statements += line.ends_with(';') && (contains(line, " R") || line.ends_with("EXIT;")) ? 1 : 0;
    for (Language& language : languages) language.lines += language.test(line) ? 1 : 0;
  }
  const Language& likeliest = *std::ranges::max_element(languages, {}, &Language::lines);
  if (likeliest.lines > statements) return std::string(likeliest.message);
  if (statements == 0 &&
      static_cast<size_t>(std::ranges::count_if(start, is_unprintable)) * 20 > start.size()) {
    return "this is binary data, but neither a cubin, a fatbin nor a host object";
  }
  return {};
}

}  // namespace warpsmith
