#include "server/host/quoted_files.hpp"

#include <array>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

bool is_named_like_source(std::string_view path) {
  constexpr auto endings = std::to_array<std::string_view>(
      {".cu",  ".cuh", ".c",   ".cc",  ".cpp", ".cxx", ".h",  ".hh",  ".hpp", ".hxx", ".inc",
       ".inl", ".ipp", ".tcc", ".ptx", ".py",  ".jl",  ".rs", ".cuf", ".f90", ".F90"});
  return std::ranges::any_of(endings, [&](std::string_view ending) { return path.ends_with(ending); });
}

}  // namespace

std::vector<std::string> read_quoted_lines(const std::string& path) {
  constexpr size_t longest_line = 400;
  const std::string text = read_file(path);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n'))
    lines.emplace_back(trim(line).substr(0, longest_line));
  return lines;
}

QuotedFiles find_quoted_files(const Kernel& kernel, const SourcePaths& path_of) {
  QuotedFiles files;
  for (const SourceLine& line : user_lines(kernel)) {
    if (line.line != 0 && !files.by_name.contains(line.file))
      files.by_name.emplace(line.file, QuotedFile{path_of(line.file)});
  }
  return files;
}

void read_quoted_files(QuotedFiles& files) {
  for (auto& [name, file] : files.by_name) {
    if (!is_named_like_source(file.path) || !file_exists(file.path)) continue;
    try {
      file.lines = read_quoted_lines(file.path);
    } catch (const Error&) {
      continue;  // the line numbers are still shown
    }
  }
}

}  // namespace warpsmith
