#include "core/machine/latency_table.hpp"

#include <algorithm>

#include "core/base/strings.hpp"
#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view role_names[] = {"", "address", "low", "high", "accumulator"};
constexpr std::string_view origin_names[] = {"assumed", "published", "mined", "measured"};
constexpr std::string_view dependence_names[] = {"read-after-write", "write-after-write", "write-after-read"};
constexpr std::string_view file_names[] = {"R", "UR", "P", "UP", "CC"};

std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  return take_until(line, ' ');
}

int position(std::span<const std::string_view> names, std::string_view name) {
  return static_cast<int>(std::ranges::find(names, name) - names.begin());
}

// Empty for "*", and for a group that this chip lacks.
std::optional<Port> parse_port(Arch arch, std::string_view name) {
  if (name == "guard") return guard_port;
  const auto groups = timing_groups(arch);
  const int group = position(groups, take_until(name, '.'));
  if (group == std::ssize(groups)) return std::nullopt;
  return make_port(group, static_cast<Role>(position(role_names, name)));
}

int take_matrix(std::string_view& line) {
  const int file = position(file_names, take_word(line));
  return file * 3 + position(dependence_names, take_word(line));
}

// "5" or "4/5/6", then "?" if assumed.
Latency parse_cell(std::string_view cell) {
  Latency latency{.origin = cell.ends_with('?') ? Origin::assumed : Origin::mined};
  const auto take = [&cell](uint8_t otherwise) {
    if (cell.empty() || cell[0] == '?') return otherwise;
    int cycles = 0;
    for (; !cell.empty() && cell[0] >= '0' && cell[0] <= '9'; cell.remove_prefix(1))
      cycles = 10 * cycles + cell[0] - '0';
    if (cell.starts_with('/')) cell.remove_prefix(1);
    return static_cast<uint8_t>(cycles);
  };
  latency.required = take(0);
  latency.likely = take(latency.required);
  latency.safe = take(latency.likely);
  return latency;
}

}  // namespace

std::string_view origin_name(Origin origin) { return origin_names[static_cast<int>(origin)]; }

Origin origin_named(std::string_view name) { return static_cast<Origin>(position(origin_names, name)); }

std::string port_name(Arch arch, Port port) {
  if (port == guard_port) return "guard";
  std::string name(timing_groups(arch)[port / role_count]);
  if (port % role_count != 0) (name += '.') += role_names[port % role_count];
  return name;
}

std::string matrix_name(RegisterFile file, Dependence dependence) {
  return (std::string(file_names[static_cast<int>(file)]) += ' ') +=
         dependence_names[static_cast<int>(dependence)];
}

Arch timing_chip(Arch arch) {
  for (const int sm : {120, 100, 90, 89, 86, 80, 75, 70, 61, 60}) {
    if (arch.sm >= sm) return {sm};
  }
  return {50};
}

const LatencyTable& LatencyTable::of(Arch arch) { return per_chip<LatencyTable>(arch); }

LatencyTable::LatencyTable(Arch arch, Sources sources) {
  read_mined(arch);
  if (sources == Sources::all) {
    read_known(arch, machine_data::embedded_file("latency.known.txt"));
    read_known(arch, machine_data::embedded_file("latency.measured.txt"));
  }
  for (int i = 0; i < std::ssize(matrices_); ++i) {
    const Matrix& matrix = matrices_[i];
    std::vector<Latency> longest(matrix.cells.size() / matrix.width, Latency{0, 0, 0});
    for (size_t row = 0; row < longest.size(); ++row) {
      for (const Latency& cell : std::span(matrix.cells).subspan(row * matrix.width, matrix.width)) {
        longest[row].safe = std::max(longest[row].safe, cell.safe);
        longest[row].likely = std::max(longest[row].likely, cell.likely);
      }
    }
    const int write = static_cast<Dependence>(i % 3) == Dependence::write_after_read ? 0 : 1;
    const auto raise = [](uint8_t& most, uint8_t cycles) { most = std::max(most, cycles); };
    for (int port = 0; port < 256; ++port) {
      const Latency own = longest[matrix.row[port]];
      raise(reach_[i / 3][write][port], own.safe);
      raise(likely_reach_[i / 3][write][port], own.likely);
      raise(group_reach_[port / role_count], own.safe);
      raise(likely_group_reach_[write][port / role_count], own.likely);
    }
  }
  for (uint8_t& reach : likely_group_reach_[0])
    reach = std::max(reach, likely_group_reach_[0][guard_port / role_count]);
}

void LatencyTable::read_mined(Arch arch) {
  std::string_view text = machine_data::embedded_file("latency." + timing_chip(arch).name() + ".txt");
  while (!text.empty()) {
    std::string_view title = take_until(text, '\n');
    if (title.empty() || title[0] == '#') continue;
    Matrix& matrix = matrices_[take_matrix(title)];
    matrix.cells.clear();
    matrix.width = 0;
    for (std::string_view columns = take_until(text, '\n'); !columns.empty(); ++matrix.width) {
      if (const auto port = parse_port(arch, take_word(columns))) matrix.column[*port] = matrix.width;
    }
    for (int row = 0; !text.empty() && text[0] != '\n'; ++row) {
      std::string_view line = take_until(text, '\n');
      if (const auto port = parse_port(arch, take_word(line))) matrix.row[*port] = row;
      while (!line.empty()) matrix.cells.push_back(parse_cell(take_word(line)));
    }
  }
}

// As a copy of the column for any other port, which says nothing certain about this one.
void LatencyTable::Matrix::add_column(Port port) {
  for (size_t end = cells.size(); end > 0; end -= width) {
    Latency copy = cells[end - width];
    copy.origin = Origin::assumed;
    cells.insert(cells.begin() + static_cast<ptrdiff_t>(end), copy);
  }
  column[port] = width++;
}

void LatencyTable::read_known(Arch arch, std::string_view text) {
  for (std::string_view line : rows_for(arch, text)) {
    const auto origin = origin_named(take_word(line));
    Matrix& matrix = matrices_[take_matrix(line)];
    const auto first = parse_port(arch, take_word(line));
    const auto cycles = static_cast<uint8_t>(leading_number(take_word(line)));
    while (first && !line.empty()) {
      const auto second = parse_port(arch, take_word(line));
      if (!second || matrix.row[*first] == 0) continue;
      if (matrix.column[*second] == 0) matrix.add_column(*second);
      Latency& cell = matrix.cells[matrix.row[*first] * matrix.width + matrix.column[*second]];
      if (origin == Origin::measured) {
        // A run shows which distances fail, but one that passed may have been lucky.
        cell = {cycles, std::max(cycles, cell.likely), std::max(cycles, cell.safe), origin};
      } else if (cell.origin == Origin::assumed || cycles < cell.safe ||
                 (cycles == cell.safe && cell.required < cycles)) {
        // No bound may lie above a distance that compiled code has.
        const uint8_t bound = cell.origin == Origin::assumed ? cycles : std::min(cycles, cell.likely);
        cell = {bound, bound, origin == Origin::published ? cycles : std::max(cycles, cell.safe), origin};
      }
    }
  }
}

}  // namespace warpsmith
