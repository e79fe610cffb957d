#include "core/container/line_table.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>
#include <unordered_map>

#include "core/base/path_text.hpp"
#include "core/container/bytes.hpp"

namespace warpsmith {
namespace {

enum Opcode : uint8_t {
  extended = 0,
  copy,
  advance_pc,
  advance_line,
  set_file,
  const_add_pc = 8,
  fixed_advance_pc
};
// `set_context` takes the number of the sequence's row for the inlined call, from 1, and the function's name.
enum ExtendedOpcode : uint8_t { end_sequence = 1, set_address, set_context = 0x90 };

struct State {
  uint64_t address = 0;
  uint32_t file = 1;
  uint32_t line = 1;
  uint64_t context = 0;
  uint32_t callee = 0;
};

// ptxas copies a path from the PTX with its escapes, such as `\303\266` for "ö". In a path of Windows, other
// backslashes are separators, whether doubled or not.
std::string unescaped(std::string_view path) {
  const bool of_windows = starts_with_drive(path);
  std::string out;
  for (size_t at = 0; at < path.size(); ++at) {
    const std::string_view digits = path.substr(at + 1, 3);
    uint8_t byte = path[at];
    if (byte == '\\' && digits.size() == 3 && (!of_windows || digits[0] == '2' || digits[0] == '3') &&
        digits.find_first_not_of("01234567") == std::string_view::npos) {
      std::from_chars(digits.begin(), digits.end(), byte, 8);
      at += digits.size();
    } else if (byte == '\\' && of_windows) {
      byte = '/';
      if (digits.find_first_of(path_separators) == 0) ++at;
    }
    out += static_cast<char>(byte);
  }
  return out;
}

void name_files(LineUnit& unit) {
  const auto base_name = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  std::unordered_map<std::string, int> uses;
  for (const std::string& path : unit.paths) ++uses[base_name(path)];
  for (const std::string& path : unit.paths) {
    std::string name = uses[base_name(path)] == 1 ? base_name(path) : path;
    std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; }, '?');
    unit.names.push_back(name.empty() ? "?" : name);
  }
}

LineUnit read_unit_header(std::string_view header, size_t start, uint64_t version) {
  constexpr size_t longest_path = 4096;
  ByteReader reader(header);
  LineUnit unit{.start = start, .address_unit = static_cast<uint8_t>(reader.number(1))};
  reader.take(version >= 4 ? 2 : 1);
  unit.line_base = static_cast<int8_t>(reader.number(1));
  unit.line_range = reader.number(1);
  unit.opcode_base = reader.number(1);
  if (unit.address_unit == 0 || unit.line_range == 0 || unit.opcode_base <= set_file)
    malformed("a line table has a bad header");
  unit.argument_counts = reader.take(unit.opcode_base - 1);
  std::vector<std::string_view> folders = {""};
  for (auto folder = reader.text(); !folder.empty(); folder = reader.text())
    folders.push_back(folder.substr(0, longest_path));
  for (auto file = reader.text(); !file.empty(); file = reader.text()) {
    const uint64_t folder = reader.leb();
    reader.leb();
    reader.leb();
    const bool relative = folder != 0 && folder < folders.size() && !is_absolute_path(file);
    unit.paths.push_back(unescaped((relative ? std::string(folders[folder]) + '/' : "") +
                                   std::string(file.substr(0, longest_path))));
  }
  name_files(unit);
  return unit;
}

// Runs opcodes up to the end of a sequence, which it notes the first address of, and hands `row` each row.
template <class Row>
void run_sequence(ByteReader& reader, LineSequence& sequence, const Row& row) {
  const LineUnit& unit = *sequence.unit;
  State state;
  while (true) {
    const uint64_t opcode = reader.number(1);
    if (opcode >= unit.opcode_base) {
      state.address += (opcode - unit.opcode_base) / unit.line_range * unit.address_unit;
      state.line += unit.line_base + (opcode - unit.opcode_base) % unit.line_range;
      row(state);
      continue;
    }
    switch (opcode) {
      case extended: {
        const uint64_t size = reader.leb();
        const size_t place = reader.position();
        ByteReader body(reader.take(size));
        const uint64_t kind = body.number(1);
        if (kind == end_sequence) return;
        if (kind == set_address && sequence.address == 0) {
          sequence.address = place + 1;
          sequence.begin = reader.position();
        } else if (kind == set_context) {
          state.context = body.leb();
          state.callee = body.done() ? state.callee : body.leb();
        }
        break;
      }
      case copy:
        row(state);
        break;
      case advance_pc:
        state.address += reader.leb() * unit.address_unit;
        break;
      case advance_line:
        state.line += reader.leb(true);
        break;
      case set_file:
        state.file = reader.leb();
        break;
      case const_add_pc:
        state.address += (255 - unit.opcode_base) / unit.line_range * unit.address_unit;
        break;
      case fixed_advance_pc:
        state.address += reader.number(2);
        break;
      default:
        for (int count = 0; count < unit.argument_counts[opcode - 1]; ++count) reader.leb();
    }
  }
}

class ProgramWriter {
 public:
  ProgramWriter(const LineUnit& unit, uint32_t start) : unit_(unit), state_{.address = start} {
    for (size_t index = 0; index < unit.names.size(); ++index) files_.emplace(unit.names[index], index + 1);
  }

  void add(const LineRow& row) {
    State wanted;
    for (auto position = row.positions.rbegin(); position != row.positions.rend(); ++position) {
      const auto file = files_.find(position->file);
      if (file == files_.end() && !files_.empty()) return;
      wanted.file = files_.empty() ? 1 : file->second;
      wanted.line = position->line;
      // A call needs a row only the first time.
      size_t& number = numbers_[{wanted.file, wanted.line, wanted.context, wanted.callee}];
      if (number == 0 || position + 1 == row.positions.rend()) {
        emit(row.offset, wanted);
        number = number == 0 ? count_ : number;
      }
      wanted.context = number;
      wanted.callee = position->callee;
    }
  }

  std::string finish(uint32_t end) {
    advance(end);
    return out_ + std::string{extended, 1, end_sequence};
  }

 private:
  void instruction(Opcode opcode, int64_t argument, bool is_signed) {
    out_ += static_cast<char>(opcode);
    append_leb(out_, argument, is_signed);
  }

  // Signed, as ptxas writes it; a positive number reads the same either way.
  void advance(uint64_t address) {
    if (address > state_.address)
      instruction(advance_pc, (address - state_.address) / unit_.address_unit, true);
    state_.address = std::max(state_.address, address);
  }

  void emit(uint32_t offset, State wanted) {
    if (wanted.context != state_.context || wanted.callee != state_.callee) {
      std::string body(1, static_cast<char>(set_context));
      append_leb(body, wanted.context, false);
      append_leb(body, wanted.callee, false);
      instruction(extended, body.size(), false);
      out_ += body;
    }
    if (count_ == 0 || wanted.file != state_.file) instruction(set_file, wanted.file, false);
    if (wanted.line != state_.line) instruction(advance_line, int64_t{wanted.line} - state_.line, true);
    advance(offset);
    out_ += static_cast<char>(copy);
    wanted.address = state_.address;
    state_ = wanted;
    ++count_;
  }

  const LineUnit& unit_;
  State state_;
  std::string out_;
  size_t count_ = 0;
  std::unordered_map<std::string_view, uint32_t> files_;
  std::map<std::tuple<uint32_t, uint32_t, uint64_t, uint32_t>, size_t> numbers_;
};

}  // namespace

std::vector<LineSequence> read_line_sequences(std::string_view section) {
  std::vector<LineSequence> sequences;
  for (ByteReader units(section); !units.done();) {
    const size_t start = units.position();
    if (units.take(units.number(4)).empty()) continue;
    ByteReader reader(section.substr(0, units.position()), start + 4);
    const uint64_t version = reader.number(2);
    if (version < 2 || version > 4) malformed("a line table has an unknown version");
    const auto unit =
        std::make_shared<const LineUnit>(read_unit_header(reader.take(reader.number(4)), start, version));
    // ptxas puts four bytes that the header does not count before the first sequence of a table with
    // inlining.
    const size_t first = section.substr(reader.position(), 8).find(std::string_view("\0\x09\x02", 3));
    if (first == 4) reader.take(4);
    while (!reader.done()) {
      LineSequence sequence{unit};
      run_sequence(reader, sequence, [](const State&) {});
      sequence.end = reader.position();
      if (sequence.address != 0) sequences.push_back(std::move(sequence));
    }
  }
  return sequences;
}

void read_line_rows(std::string_view section, const LineSequence& sequence, uint32_t start,
                    std::vector<LineRow>& rows) {
  std::vector<State> states;
  ByteReader reader(section, sequence.begin);
  LineSequence scratch = sequence;
  run_sequence(reader, scratch, [&](const State& state) { states.push_back(state); });
  const std::vector<std::string>& names = sequence.unit->names;
  for (size_t index = 0; index < states.size(); ++index) {
    if (index + 1 < states.size() && states[index + 1].address == states[index].address) continue;
    LineRow row{static_cast<uint32_t>(start + states[index].address)};
    uint32_t callee = 0;
    for (size_t at = index + 1; at != 0 && row.positions.size() < max_inline_depth;) {
      const State& state = states[at - 1];
      row.positions.push_back(
          {state.file - 1 < names.size() ? names[state.file - 1] : "?", state.line, callee});
      callee = state.callee;
      at = state.context < at ? state.context : 0;
    }
    if (rows.empty() || rows.back().positions != row.positions) rows.push_back(std::move(row));
  }
}

std::string line_program(const LineUnit& unit, std::span<const LineRow> rows, uint32_t start, uint32_t end) {
  ProgramWriter writer(unit, start);
  auto row = std::ranges::upper_bound(rows, start, {}, &LineRow::offset);
  if (row != rows.begin()) writer.add({start, row[-1].positions});
  for (; row != rows.end() && row->offset < end; ++row) writer.add(*row);
  return writer.finish(end);
}

}  // namespace warpsmith
