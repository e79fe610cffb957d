#include "core/machine/busy_units.hpp"

#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"
#include "core/machine/opcode_set.hpp"

namespace warpsmith {
namespace {

struct BusyTable {
  struct Row {
    BusyUnit busy;
    OpcodeSet instructions;
  };

  explicit BusyTable(Arch arch) {
    for (std::string_view text : rows_for(arch, machine_data::embedded_file("busy_units.txt"))) {
      take_until(text, ' ');  // the origin
      Row& row = rows.emplace_back();
      row.busy.unit = pipe_named(take_until(text, ' '));
      std::string_view cycles = take_until(text, ' ');
      row.busy.cycles = leading_number(take_until(cycles, '+'));
      row.busy.more = leading_number(cycles);
      row.instructions.add(arch, text);
    }
    std::ranges::reverse(rows);
  }
  std::vector<Row> rows;
};

}  // namespace

BusyUnit busy_unit(Arch arch, const Instruction& instruction) {
  for (const BusyTable::Row& row : per_chip<BusyTable>(arch).rows) {
    if (row.instructions.contains(instruction)) return row.busy;
  }
  return {};
}

}  // namespace warpsmith
