#include "core/pipeline/carry_edits.hpp"

#include <algorithm>
#include <map>

#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

// The characters that must agree, in a place and around it, before it is taken for the one that Perl printed.
constexpr size_t least_agreement = 4;

// Where `quoted` has the part of `made`, judged by how much of the text on both sides agrees.
std::optional<uint32_t> find_alike(std::string_view quoted, std::string_view made, Range part) {
  const std::string_view wanted = slice(made, part);
  const std::string_view before = made.substr(0, part.begin);
  const std::string_view after = made.substr(part.end);
  std::optional<uint32_t> best;
  size_t most = least_agreement - 1;
  for (size_t at = quoted.find(wanted); at != std::string_view::npos; at = quoted.find(wanted, at + 1)) {
    const std::string_view left = quoted.substr(0, at);
    const std::string_view right = quoted.substr(at + wanted.size());
    const size_t agreement =
        wanted.size() + (std::ranges::mismatch(right, after).in1 - right.begin()) +
        (std::mismatch(left.rbegin(), left.rend(), before.rbegin(), before.rend()).first - left.rbegin());
    if (agreement < most) continue;
    best = agreement > most ? std::optional<uint32_t>(at) : std::nullopt;
    most = agreement;
  }
  return best;
}

// As a double-quoted string spells it.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '@' || c == '$' || c == '\n') out += '\\';
    if (c != '\r') out += c == '\n' ? 'n' : c;
  }
  return out;
}

size_t count_of(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// Whether `after` holds the wanted lines, and has gained one of them over `before`.
bool has_lines(std::string_view before, std::string_view wanted, std::string_view after) {
  const std::vector<std::string_view> lines = split(wanted, '\n');
  return std::ranges::all_of(lines, [&](std::string_view own) { return count_of(after, trim(own)) != 0; }) &&
         std::ranges::any_of(lines, [&](std::string_view own) {
           return !trim(own).empty() && count_of(after, trim(own)) > count_of(before, trim(own));
         });
}

}  // namespace

std::optional<FileEdit> carry_edit(const Source& source, const TextEdit& edit) {
  const SourceOrigin where = source.origin(edit.range);
  if (where.editable) return FileEdit{where.location.file, {where.location.range, edit.text}};

  const Range line = line_around(source.text(), edit.range.begin);
  const std::string_view made = trim(slice(source.text(), line));
  if (made.empty() || edit.range.end > line.end) return std::nullopt;
  const auto start = static_cast<uint32_t>(made.data() - source.text().data());
  const auto in_made = [&](uint32_t at) {
    return std::clamp<uint32_t>(at, start, start + made.size()) - start;
  };
  const Range part{in_made(edit.range.begin), in_made(edit.range.end)};

  const FileRange place = source.origin({start + part.begin, start + part.end}).location;
  const std::string_view file = source.files()[place.file].text;
  const Range quoted = line_around(file, place.range.begin);
  const std::optional<uint32_t> at = find_alike(slice(file, quoted), made, part);
  if (!at) return std::nullopt;
  const bool has_escapes = slice(file, quoted).find("\\n") != std::string_view::npos;
  const uint32_t begin = quoted.begin + *at;
  return FileEdit{place.file, {{begin, begin + part.size()}, has_escapes ? escaped(edit.text) : edit.text}};
}

std::vector<FileEdit> carry_fix(const Source& source, const std::vector<TextEdit>& edits) {
  std::vector<FileEdit> carried;
  bool guessed = false;
  for (const TextEdit& edit : edits) {
    std::optional<FileEdit> own = carry_edit(source, edit);
    if (!own) return {};
    carried.push_back(std::move(*own));
    guessed |= !source.origin(edit.range).editable;
  }
  make_disjoint(carried);
  if (!guessed) return carried;
  const std::unique_ptr<const Source> edited = edited_source(source, carried);
  // Edits of one line are judged together.
  std::map<uint32_t, std::vector<TextEdit>> by_line;
  for (TextEdit edit : edits) {
    const uint32_t begin = line_around(source.text(), edit.range.begin).begin;
    edit.range = {edit.range.begin - begin, edit.range.end - begin};
    by_line[begin].push_back(std::move(edit));
  }
  for (const auto& [begin, own] : by_line) {
    const Range line = line_around(source.text(), begin);
    if (std::ranges::any_of(own, [&](const TextEdit& edit) { return edit.range.end > line.size(); }))
      continue;
    if (!has_lines(source.text(), apply_edits(slice(source.text(), line), own), edited->text())) return {};
  }
  return has_errors(edited->findings()) ? std::vector<FileEdit>() : carried;
}

void make_disjoint(std::vector<FileEdit>& edits) {
  std::ranges::stable_sort(edits, {}, [](const FileEdit& own) {
    return std::tuple(own.file, own.edit.range.begin, own.edit.range.end);
  });
  std::vector<FileEdit> kept;
  for (FileEdit& own : edits) {
    const bool collides =
        !kept.empty() && kept.back().file == own.file && own.edit.range.begin < kept.back().edit.range.end;
    if (!collides) kept.push_back(std::move(own));
  }
  edits = std::move(kept);
}

std::unique_ptr<const Source> edited_source(const Source& source, const std::vector<FileEdit>& edits) {
  std::vector<SourceFile> files = source.files();
  std::vector<std::vector<TextEdit>> by_file(files.size());
  for (const FileEdit& own : edits) by_file[own.file].push_back(own.edit);
  for (size_t file = 0; file < files.size(); ++file)
    files[file].text = apply_edits(files[file].text, std::move(by_file[file]));
  ExpandOptions options = source.expand_options();
  std::map<std::string_view, const SourceFile*> by_path;
  for (const SourceFile& file : files) by_path.emplace(file.path, &file);
  options.read_file = [&](const std::string& path) {
    const auto found = by_path.find(path);
    return found == by_path.end() ? std::nullopt : std::optional(found->second->text);
  };
  return std::make_unique<const Source>(files[0], options);
}

}  // namespace warpsmith
