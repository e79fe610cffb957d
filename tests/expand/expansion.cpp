#include "tests/expand/expansion.hpp"

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "server/host/perl.hpp"

namespace warpsmith::test {
namespace {

std::string line_name(const Expansion& expansion, FileRange place) {
  const SourceFile& file = expansion.map.files()[place.file];
  return file.path + ":" + std::to_string(count_line_ends(file.text.substr(0, place.range.begin)) + 1) + ": ";
}

}  // namespace

Expansion expand_text(const std::string& text, const Files& files, std::vector<Define> defines) {
  const auto read = [&](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };
  return expand({"top/main.sass", text}, {std::move(defines), read, remembering_perl()});
}

std::string lines_of(const Expansion& expansion) {
  std::string lines;
  for (const std::string_view line : split(expansion.text(), '\n')) {
    if (!trim(line).empty()) lines.append(trim(line)).append("\n");
  }
  return lines;
}

std::string faults_of(const Expansion& expansion) {
  std::string faults;
  for (const auto& [file, diagnostic, generated] : expansion.diagnostics) {
    faults += line_name(expansion, {file, diagnostic.place.range});
    faults.append(diagnostic.code).append(": ").append(diagnostic.message).append("\n");
  }
  return faults;
}

std::string describe(const Expansion& expansion, FileRange place) {
  return line_name(expansion, place).append(slice(expansion.map.files()[place.file].text, place.range));
}

SourceOrigin origin_of(const Expansion& expansion, const std::string& part) {
  const auto begin = static_cast<uint32_t>(expansion.text().find(part));
  return expansion.map.origin({begin, static_cast<uint32_t>(begin + part.size())});
}

}  // namespace warpsmith::test
