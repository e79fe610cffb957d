// The files that a kernel was compiled from, as far as a view shows them. server/host/quoted_files.hpp reads
// them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/program/source_lines.hpp"

namespace warpsmith {

struct QuotedFile {
  std::string path;
  std::vector<std::string> lines;  // empty if it cannot be read
};

struct QuotedFiles {
  std::map<std::string, QuotedFile, std::less<>> by_name;  // as `.loc` names them

  // Both are empty if they are not known.
  std::string_view path(SourceLine line) const {
    const auto found = by_name.find(line.file);
    return found == by_name.end() ? std::string_view() : found->second.path;
  }
  std::string_view text(SourceLine line) const {
    const auto found = by_name.find(line.file);
    if (found == by_name.end() || line.line == 0 || line.line > found->second.lines.size()) return {};
    return found->second.lines[line.line - 1];
  }
};

}  // namespace warpsmith
