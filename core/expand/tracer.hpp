// Finds the line of a script that made a line of its output. Perl cannot tell, so this goes by likeness.
#pragma once

#include <bitset>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/expand/source_map.hpp"

namespace warpsmith {

class Tracer {
 public:
  // Scripts count from 0, in the order of adding. The range is one of the map's present text.
  void add_script(const SourceMap& map, Range body);
  // Of a script's line, counted from 1.
  FileRange line_of(size_t script, size_t line) const;
  // Other scripts count too, since they may hold the subs and strings that this one uses.
  std::vector<TracedLine> trace(size_t script, std::string_view output) const;

 private:
  using Words = std::bitset<256>;  // a set of hashes

  struct Line {
    FileRange source;
    std::string_view text;
    Words words;
    int word_count = 0;
    size_t script = 0;
  };
  using Index = std::unordered_map<std::string_view, std::vector<size_t>>;

  const Line* same_line(size_t script, const std::vector<std::string_view>& made, size_t index,
                        const Line* previous) const;
  const Line* similar_line(size_t script, std::string_view mnemonic, const Words& words) const;

  std::vector<Line> lines_;
  std::vector<size_t> first_lines_;
  Index by_text_;
  Index by_mnemonic_;
};

}  // namespace warpsmith
