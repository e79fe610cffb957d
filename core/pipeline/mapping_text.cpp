#include "core/pipeline/mapping_text.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace warpsmith {
namespace {

constexpr size_t line_width = 100;

// `acc<0-63>`: a web, or neighbours in one family.
struct Item {
  const Declaration* first = nullptr;
  int size = 0;

  bool takes(const Declaration& next) const {
    const bool follows = first->number ? next.number == *first->number + size : !next.number;
    return follows && first->name.in_family && next.name.stem == first->name.stem &&
           size + next.name.web->size < Register::constant;
  }
  std::string text() const {
    const int start = first->name.in_family.value_or(0);
    return size == 1 ? first->name.member(0)
                     : fmt::format("{}<{}-{}>", first->name.stem, start, start + size - 1);
  }
};

void add_lines(std::string& out, std::string_view head, char sign, const std::vector<std::string>& names) {
  std::string line;
  for (const std::string& name : names) {
    if (!line.empty() && line.size() + name.size() + 2 > line_width) out += std::exchange(line, "") + '\n';
    line += line.empty() ? fmt::format("{:>11} {} ", head, sign) : ", ";
    line += name;
  }
  out += line + '\n';
}

}  // namespace

std::string mapping_head(RegisterFile file, std::optional<int> first, int count) {
  std::string head = file == RegisterFile::general ? "" : std::string(register_prefix(file)) + ' ';
  head += first ? std::to_string(*first) : "auto";
  if (first && count > 1) head += fmt::format("-{}", *first + count - 1);
  return head;
}

std::string mapping_lines(std::span<const Declaration> declarations) {
  std::vector<Item> items;
  for (const Declaration& declaration : declarations) {
    if (items.empty() || !items.back().takes(declaration)) items.push_back({&declaration});
    items.back().size += declaration.name.web->size;
  }
  // By file, number and size.
  std::map<std::tuple<RegisterFile, std::optional<int>, int>, std::vector<std::string>> lines;
  for (const Item& item : items)
    lines[{item.first->name.web->first.file, item.first->number, item.first->number ? item.size : 0}]
        .push_back(item.text());
  std::string out;
  for (const auto& [key, names] : lines) {
    const auto& [file, number, size] = key;
    const std::string head = mapping_head(file, number, size);
    if (size <= 1) {
      add_lines(out, head, number && names.size() > 1 ? '=' : ':', names);
      continue;
    }
    for (const std::string& name : names) add_lines(out, head, ':', {name});
  }
  return out;
}

std::string mapping_block(std::string_view lines) {
  return lines.empty() ? "" : fmt::format("<REGISTER_MAPPING>\n{}</REGISTER_MAPPING>\n", lines);
}

}  // namespace warpsmith
