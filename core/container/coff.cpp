#include "core/container/coff.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/base/strings.hpp"
#include "core/container/bytes.hpp"

namespace warpsmith {
namespace {

using namespace std::string_view_literals;

constexpr size_t header_size = 20;
constexpr size_t big_header_size = 56;
constexpr size_t section_header_size = 40;
constexpr uint32_t holds_data = 0x40;
constexpr uint32_t executable = 0x20000000;
// The class that marks the objects of `cl /bigobj`.
constexpr std::string_view big_object_class =
    "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b\xaf\x20\xfa\xf6\x6a\xa4\xdc\xb8";

struct Layout {
  bool linked = false;
  uint64_t section_table = 0;
  uint64_t section_count = 0;
  uint64_t string_table = 0;
};

// x86-64, ARM64 and x86.
bool is_known_machine(uint64_t machine) { return machine == 0x8664 || machine == 0xaa64 || machine == 0x14c; }

Layout plain_layout(std::string_view bytes, uint64_t header, bool linked) {
  constexpr size_t symbol_size = 18;
  return {linked, header + header_size + load_number(bytes, header + 16, 2),
          load_number(bytes, header + 2, 2),
          load_number(bytes, header + 8, 4) + symbol_size * load_number(bytes, header + 12, 4)};
}

std::optional<Layout> find_layout(std::string_view bytes) {
  if (bytes.size() < header_size + section_header_size + 4) return std::nullopt;
  if (bytes.starts_with("MZ")) {
    constexpr std::string_view signature = "PE\0\0"sv;
    const uint64_t at = load_number(bytes, 0x3c, 4);
    if (at + signature.size() + header_size > bytes.size() || !bytes.substr(at).starts_with(signature))
      return std::nullopt;
    return plain_layout(bytes, at + signature.size(), true);
  }
  if (bytes.starts_with("\0\0\xff\xff"sv) && bytes.substr(12).starts_with(big_object_class)) {
    constexpr size_t symbol_size = 20;
    return Layout{false, big_header_size, load_number(bytes, 44, 4),
                  load_number(bytes, 48, 4) + symbol_size * load_number(bytes, 52, 4)};
  }
  // An object has no signature but its machine, and no optional header.
  if (!is_known_machine(load_number(bytes, 0, 2)) || load_number(bytes, 16, 2) != 0) return std::nullopt;
  return plain_layout(bytes, 0, false);
}

// A longer name than 8 characters is written as "/" and its offset in the string table.
std::string_view section_name(std::string_view bytes, const Layout& layout, std::string_view field) {
  constexpr size_t longest_name = 64;
  uint32_t offset = 0;
  if (field.starts_with('/') && std::from_chars(field.begin() + 1, field.end(), offset).ec == std::errc())
    field = bytes.substr(std::min<uint64_t>(layout.string_table + offset, bytes.size()), longest_name);
  return take_until(field, '\0');
}

}  // namespace

bool is_coff(std::string_view bytes) { return find_layout(bytes).has_value(); }

Coff read_coff(std::string_view bytes) {
  const std::optional<Layout> layout = find_layout(bytes);
  if (!layout) malformed("it has no COFF header");
  Coff coff{.linked = layout->linked};
  ByteReader table(bytes_at(bytes, layout->section_table, layout->section_count * section_header_size,
                            "the section table"));
  while (!table.done()) {
    const std::string_view header = table.take(section_header_size);
    const std::string_view name = section_name(bytes, *layout, header.substr(0, 8));
    const uint64_t size = load_number(header, 16, 4);
    const uint64_t offset = load_number(header, 20, 4);
    const uint64_t flags = load_number(header, 36, 4);
    if (offset == 0 || size == 0 || (flags & (holds_data | executable)) != holds_data ||
        name.starts_with(".debug"))
      continue;
    coff.sections.push_back({name, bytes_at(bytes, offset, size, "a section")});
  }
  std::ranges::sort(coff.sections, {}, [](const CoffSection& section) { return section.data.data(); });
  return coff;
}

}  // namespace warpsmith
