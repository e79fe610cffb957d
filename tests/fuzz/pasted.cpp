// What pasting adds is found within the text, and colours and no-break spaces never change the bytes.
#include "core/pipeline/build.hpp"
#include "core/syntax/characters.hpp"
#include "core/syntax/foreign.hpp"
#include "core/syntax/markdown.hpp"
#include "core/syntax/remarks.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

namespace {

std::string cubin_of(std::string text) {
  return assemble_source(Source({.path = "fuzz.sass", .text = std::move(text)}, {}), {}).cubin;
}

}  // namespace

void fuzz(std::string_view input) {
  const size_t step = take_byte(input) % 16 + 1;
  uint32_t end = 0;
  for (const Invisible& found : find_invisibles(input)) {
    require(end <= found.range.begin && found.range.end <= input.size(), "invisibles are in order");
    end = found.range.end;
  }
  for (const Range prose : find_prose(input))
    require(prose.begin <= prose.end && prose.end <= input.size(), "prose lies in the text");
  holds_sass(input);
  holds_instruction(input);
  uint32_t covered = 0;
  for (const Piece& piece : cut_pieces(input)) {
    require(piece.range.begin == covered, "pieces follow each other");
    covered = piece.range.end;
  }
  require(covered == input.size(), "pieces cover the text");

  // Quoted text keeps its characters.
  if (!std::ranges::all_of(input, is_plain) || input.find_first_of("\"\r") != std::string_view::npos) return;
  const std::string cubin = cubin_of(std::string(input));
  if (cubin.empty()) return;
  std::string pasted;
  for (size_t at = 0; at < input.size(); ++at) {
    if (at % step == 0) pasted += "\x1b[1;31m";
    pasted += input[at] == ' ' ? "\u00a0" : input.substr(at, 1);
  }
  require(cubin_of(pasted) == cubin, "pasting keeps the bytes");
}

}  // namespace warpsmith::test
