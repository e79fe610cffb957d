// <INCLUDE file="…"/>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"
#include "core/expand/steps.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view opening = "<INCLUDE";

struct IncludeTag {
  std::string_view whole;
  std::string_view path;  // empty if the tag is malformed
};

IncludeTag read_tag(std::string_view line) {
  std::string_view rest = line.substr(opening.size());
  std::string_view attribute = take_until(rest, '"');
  if (trim(take_until(attribute, '=')) != "file" || !trim(attribute).empty()) return {line};
  const std::string_view path = take_until(rest, '"');
  const size_t end = rest.find('>');
  if (end == std::string_view::npos || rest.find_first_not_of(" \t/") != end) return {line};
  return {line.substr(0, range_of(line, rest).begin + end + 1), path};
}

class Includer {
 public:
  Includer(Workspace& workspace, const ReadFile& read_file)
      : workspace_(workspace), read_file_(read_file), rewriter_(workspace) {
    texts_.push_back(files()[0].text);
    numbers_[files()[0].path] = 0;
  }

  void run() {
    insert_file(0);
    rewriter_.finish();
  }

 private:
  const std::vector<SourceFile>& files() const { return workspace_.map().files(); }

  void insert_file(uint32_t file) {
    open_files_.push_back(file);
    const std::string_view text = texts_[file];
    uint32_t done = file != 0 && text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    for (size_t at = 0; (at = find_tag(text, opening, done)) != std::string_view::npos;) {
      const IncludeTag tag = read_tag(text.substr(at, line_around(text, at).end - at));
      const FileRange place{file, range_of(text, tag.whole)};
      const Range removed = with_line_end(text, place.range);
      rewriter_.insert(file, text, {done, removed.begin});
      done = removed.end;
      if (const auto included = resolve(tag.path, place)) {
        workspace_.expansion().includes.push_back({place, *included});
        insert_file(*included);
        // Or its last line would run into our next one.
        if (!texts_[*included].ends_with('\n') && text[done - 1] == '\n') --done;
      }
    }
    rewriter_.insert(file, text, {done, static_cast<uint32_t>(text.size())});
    open_files_.pop_back();
  }

  std::optional<uint32_t> resolve(std::string_view path, FileRange place) {
    if (workspace_.expansion().includes.size() >= max_includes || open_files_.size() > max_include_depth) {
      workspace_.give_up("expansion-limit", place,
                         fmt::format("includes may nest {} deep, and there may be {} of them",
                                     max_include_depth, max_includes));
      return std::nullopt;
    }
    try {
      if (path.empty()) throw Error("an include reads <INCLUDE file=\"name.sass\"/>");
      const uint32_t file = find_file(path, place.file);
      if (std::ranges::count(open_files_, file) != 0) throw Error(fmt::format("'{}' includes itself", path));
      return file;
    } catch (const Error& error) {
      workspace_.give_up("bad-include", place, error.what());
      return std::nullopt;
    }
  }

  // maxas's two places, then the one that people expect.
  uint32_t find_file(std::string_view path, uint32_t includer) {
    std::vector<std::string> tried;
    std::string refusal;
    for (const std::string& candidate :
         {std::string(path), std::string(folder_part(files()[0].path)).append(name_part(path)),
          std::string(is_absolute_path(path) ? "" : folder_part(files()[includer].path)).append(path)}) {
      if (const auto known = numbers_.find(candidate); known != numbers_.end()) return known->second;
      const std::string quoted = fmt::format("'{}'", candidate);
      if (std::ranges::count(tried, quoted) != 0) continue;
      tried.push_back(quoted);
      try {
        if (auto text = read_file_ ? read_file_(candidate) : std::nullopt) {
          texts_.push_back(*text);
          return numbers_[candidate] = workspace_.add_file({candidate, std::move(*text)});
        }
      } catch (const Error& error) {
        refusal = error.what();
      }
    }
    throw Error(refusal.empty() ? fmt::format("there is no file {}", join_words(tried, "or")) : refusal);
  }

  Workspace& workspace_;
  const ReadFile& read_file_;
  Rewriter rewriter_;
  std::deque<std::string> texts_;  // copies that stay put while files are added
  std::map<std::string, uint32_t> numbers_;
  std::vector<uint32_t> open_files_;
};

}  // namespace

void include_files(Workspace& workspace, const ReadFile& read_file) { Includer(workspace, read_file).run(); }

}  // namespace warpsmith
