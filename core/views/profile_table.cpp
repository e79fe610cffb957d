#include "core/views/profile_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <charconv>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view how_to_export =
    "write it with `ncu -i REPORT --page source --print-source sass --csv`";

// Each count under its label, those of older versions, and the name of its metric.
constexpr auto count_columns = std::to_array<std::pair<std::string_view, ProfileCount>>({
    {"Warp Stall Sampling (All Samples)", ProfileCount::samples},
    {"Warp Stall Sampling (All Cycles)", ProfileCount::samples},
    {"Sampling Data (All)", ProfileCount::samples},
    {"# Samples", ProfileCount::samples},
    {"smsp__pcsamp_sample_buffer", ProfileCount::samples},
    {"Instructions Executed", ProfileCount::executed},
    {"inst_executed", ProfileCount::executed},
    {"L1 Wavefronts Shared", ProfileCount::shared_passes},
    {"memory_l1_wavefronts_shared", ProfileCount::shared_passes},
    {"L1 Wavefronts Shared Ideal", ProfileCount::ideal_passes},
    {"memory_l1_wavefronts_shared_ideal", ProfileCount::ideal_passes},
    {"L2 Theoretical Sectors Global", ProfileCount::sectors},
    {"memory_l2_theoretical_sectors_global", ProfileCount::sectors},
    {"L2 Theoretical Sectors Global Ideal", ProfileCount::ideal_sectors},
    {"memory_l2_theoretical_sectors_global_ideal", ProfileCount::ideal_sectors},
});

constexpr auto short_reasons = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"dispatch", "dispatch_stall"},
    {"imc", "imc_miss"},
    {"lg", "lg_throttle"},
    {"long_sb", "long_scoreboard"},
    {"math", "math_pipe_throttle"},
    {"mio", "mio_throttle"},
    {"no_inst", "no_instructions"},
    {"short_sb", "short_scoreboard"},
    {"sleep", "sleeping"},
    {"tex", "tex_throttle"},
});

// Empty for any other column. Those for "not issued" count a part of the same samples again.
std::string reason_of(std::string heading) {
  for (char& c : heading) c = c == ' ' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  std::string_view label = heading;
  if (label.find("issued") != std::string_view::npos) return {};
  for (const std::string_view prefix : {"stall_", "smsp__pcsamp_warps_issue_stalled_"}) {
    if (!label.starts_with(prefix)) continue;
    label.remove_prefix(prefix.size());
    for (const auto& [abbreviation, name] : short_reasons) {
      if (label == abbreviation) return std::string(name);
    }
    return std::string(label);
  }
  return {};
}

// Spreadsheets also write semicolons and tabs. A line's first cell holds none of the three, so the first one
// outside quotes tells which is meant.
Cells cells_of(std::string_view line) {
  Cells cells(1);
  char separator = 0;
  bool quoted = false;
  for (const char c : line) {
    if (separator == 0 && !quoted && (c == ',' || c == ';' || c == '\t')) separator = c;
    if (c == '"') {
      quoted = !quoted;
    } else if (separator != 0 && c == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

std::optional<uint64_t> whole_number(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return error == std::errc{} && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

// Counts are whole, so a mark before three digits separates thousands in any locale.
std::optional<uint64_t> count_of(std::string_view cell) {
  if (cell.empty() || cell == "-" || equal_ignoring_case(cell, "n/a")) return 0;
  for (const std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (cell.ends_with(zeros)) cell.remove_suffix(zeros.size());
  }
  const auto take_digits = [&] {
    const std::string_view digits = cell.substr(0, cell.find_first_not_of("0123456789"));
    cell.remove_prefix(digits.size());
    return digits;
  };
  std::string digits(take_digits());
  while (!digits.empty() && !cell.empty()) {
    constexpr auto marks =
        std::to_array<std::string_view>({",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"});
    const auto* mark =
        std::ranges::find_if(marks, [&](std::string_view own) { return cell.starts_with(own); });
    if (mark == marks.end()) return {};
    cell.remove_prefix(mark->size());
    const std::string_view group = take_digits();
    if (group.size() != 3) return {};
    digits += group;
  }
  constexpr size_t most_digits = 15;  // so that sums stay exact
  return digits.size() > most_digits ? std::nullopt : whole_number(digits, 10);
}

std::optional<size_t> column_of(const Cells& header, std::string_view label) {
  const auto found =
      std::ranges::find_if(header, [&](const std::string& cell) { return equal_ignoring_case(cell, label); });
  return found == header.end() ? std::nullopt : std::optional<size_t>(found - header.begin());
}

class CsvReader {
 public:
  std::vector<ProfileTable> read(std::string_view text) {
    while (!text.empty()) {
      ++line_;
      const size_t end = std::min(text.find_first_of("\r\n"), text.size());
      const std::string_view line = text.substr(0, end);
      text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
      // The profiler's own messages, such as "==PROF==".
      if (!line.starts_with("==")) read_line(cells_of(line));
    }
    finish_table();
    if (tables_.empty())
      throw Error(fmt::format("this is no table of SASS from Nsight Compute; {}", how_to_export));
    return std::move(tables_);
  }

 private:
  [[noreturn]] void fail(std::string_view message) const {
    throw Error(fmt::format("line {}: {}", line_, message));
  }

  void read_line(Cells cells) {
    const std::optional<size_t> address = column_of(cells, "Address");
    const std::string_view label = cells.size() > 1 ? std::string_view(cells[0]) : "";
    if (equal_ignoring_case(label, "Kernel Name")) {
      finish_table();
      table_.kernel = std::move(cells[1]);
    } else if (equal_ignoring_case(label, "File Path")) {
      file_ = std::move(cells[1]);
    } else if (equal_ignoring_case(label, "Function Name")) {
      // Sorted by source line, a launch has one part for each file.
      if (cells[1] != table_.kernel || files_.contains(file_)) finish_table();
      table_.kernel = std::move(cells[1]);
      files_.insert(file_);
    } else if (address && column_of(cells, "Source")) {
      if (!header_.empty() && cells == header_ && !files_.empty()) return;
      if (!header_.empty()) finish_table();
      address_ = *address;
      read_header(std::move(cells));
    } else if (is_instruction(cells)) {
      read_row(cells);
    }
  }

  bool is_instruction(const Cells& cells) const {
    return !header_.empty() && address_ < cells.size() && (!by_line_ || cells[0].empty()) &&
           equal_ignoring_case(std::string_view(cells[address_]).substr(0, 2), "0x");
  }

  void read_header(Cells cells) {
    header_ = std::move(cells);
    // With two columns of that name, the first has the CUDA lines.
    const size_t first = column_of(header_, "Source").value_or(0);
    source_ = header_.rend() - std::find(header_.rbegin(), header_.rend(), header_[first]) - 1;
    by_line_ = source_ != first;
    count_columns_ = {};
    for (const auto& [label, count] : count_columns) {
      std::optional<size_t>& column = count_columns_[static_cast<size_t>(count)];
      if (!column) column = column_of(header_, label);
    }
    if (!count_columns_[static_cast<size_t>(ProfileCount::samples)])
      fail("this table has no column of samples; record with `ncu --section SourceCounters`");
    table_.has_executed = count_columns_[static_cast<size_t>(ProfileCount::executed)].has_value();
    reason_columns_.clear();
    for (size_t column = 0; column < header_.size(); ++column) {
      std::string reason = reason_of(header_[column]);
      if (reason.empty()) continue;
      table_.reasons.push_back(std::move(reason));
      reason_columns_.push_back(column);
    }
  }

  void read_row(const Cells& cells) {
    const auto cell = [&](size_t column) -> const std::string& {
      if (column >= cells.size()) fail(fmt::format("the row ends before the column \"{}\"", header_[column]));
      return cells[column];
    };
    const auto count = [&](size_t column) {
      const std::optional<uint64_t> value = count_of(cell(column));
      if (!value)
        fail(fmt::format("'{}' under \"{}\" is no count; {}", cell(column), header_[column], how_to_export));
      return *value;
    };
    const auto is_empty = [](const std::string& own) { return own.empty(); };
    if (cells.size() > header_.size() &&
        !std::all_of(cells.begin() + static_cast<ptrdiff_t>(header_.size()), cells.end(), is_empty)) {
      fail("the row has more cells than the header; a cell with a comma needs quotes");
    }
    const std::optional<uint64_t> address = whole_number(std::string_view(cell(address_)).substr(2), 16);
    if (!address) fail(fmt::format("'{}' is no address", cell(address_)));
    ProfileRow& row = table_.rows.emplace_back(ProfileRow{*address, cell(source_)});
    for (size_t kind = 0; kind < profile_counts; ++kind) {
      if (const std::optional<size_t> column = count_columns_[kind]) row.counts[kind] = count(*column);
    }
    for (const size_t column : reason_columns_) row.stalls.push_back(count(column));
  }

  void finish_table() {
    ProfileTable table = std::exchange(table_, {});
    header_.clear();
    files_.clear();
    if (table.rows.empty()) return;
    std::ranges::stable_sort(table.rows, {}, &ProfileRow::address);
    // An instruction is listed under each line that it was inlined through.
    if (by_line_)
      table.rows.erase(std::ranges::unique(table.rows, {}, &ProfileRow::address).begin(), table.rows.end());
    const auto twice = std::ranges::adjacent_find(table.rows, {}, &ProfileRow::address);
    if (twice != table.rows.end())
      fail(fmt::format("the table before has the address {:#x} twice", twice->address));

    // With several kernels in a report, ncu 2025.3 prints each table twice.
    if (table.rows == last_rows_) return;
    last_rows_ = table.rows;

    std::string key =
        fmt::format("{}\n{}\n{}", table.kernel, table.has_executed, fmt::join(table.reasons, ","));
    for (const ProfileRow& row : table.rows) key.append("\n").append(row.instruction);
    const auto [entry, added] = table_of_code_.try_emplace(std::move(key), tables_.size());
    if (added) return tables_.push_back(std::move(table));
    ProfileTable& sum = tables_[entry->second];
    ++sum.launches;
    for (size_t index = 0; index < sum.rows.size(); ++index) {
      ProfileRow& row = sum.rows[index];
      std::ranges::transform(row.counts, table.rows[index].counts, row.counts.begin(), std::plus());
      std::ranges::transform(row.stalls, table.rows[index].stalls, row.stalls.begin(), std::plus());
    }
  }

  size_t line_ = 0;
  Cells header_;  // empty outside a table
  size_t address_ = 0;
  size_t source_ = 0;
  bool by_line_ = false;
  std::string file_;
  std::set<std::string> files_;  // of this table
  std::array<std::optional<size_t>, profile_counts> count_columns_;
  std::vector<size_t> reason_columns_;
  ProfileTable table_;
  std::vector<ProfileRow> last_rows_;
  std::vector<ProfileTable> tables_;
  std::map<std::string, size_t> table_of_code_;
};

}  // namespace

std::vector<ProfileTable> read_profile_csv(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error("this file is UTF-16; save it as UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return CsvReader().read(text);
}

}  // namespace warpsmith
