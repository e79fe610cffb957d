// Mutants that gave wrong results on a GPU: see data/README.md.
#include <doctest/doctest.h>

#include "core/base/strings.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/accesses.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/lift.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith {
namespace {

Diagnostics hazards_of(const Kernel& kernel, Severity least) {
  Diagnostics found;
  run_checks(KernelAnalysis(kernel), found, least);
  std::erase_if(found.items,
                [](const Diagnostic& one) { return !one.hazard && one.severity != Severity::error; });
  return found;
}

// The error, or a note of it, is at or next to the changed line. A stall also serves lines further apart, and
// a result that has lost its scoreboard is reported where it is used.
bool points_at(const Kernel& kernel, const Diagnostic& found, const Instruction& changed) {
  const auto is_beside = [&](const Place& place) {
    return std::abs(static_cast<int>(place.offset.value() - changed.offset)) <= 16;
  };
  if (is_beside(found.place) || std::ranges::any_of(found.notes, is_beside, &Note::place)) return true;
  const uint32_t offset = found.place.offset.value();
  if (found.code == "stall-too-short")
    return found.notes.at(0).place.offset < changed.offset && changed.offset < offset;
  const auto used = accesses(kernel.instructions.at(instruction_index(kernel.arch, offset)));
  return std::ranges::any_of(accesses(changed), [&](const Access& result) {
    return result.write && std::ranges::count(used, result.first, &Access::first) != 0;
  });
}

void check_unchanged(const std::string& path) {
  const std::string bytes = test::read_source(path);
  for (const Kernel& kernel : lift_program(Cubin(bytes), Lift::analysis).kernels) {
    INFO(path, ' ', kernel.name);
    CHECK(hazards_of(kernel, Severity::warning).items.empty());
  }
}

// Returns how many there are.
int check_mutants(const std::string& name) {
  const std::string path = "tests/hazards/data/" + name;
  check_unchanged(path + ".sm_90.cubin");
  const std::string bytes = test::read_source(path + ".sm_90.cubin");
  const std::string table = test::read_source(path + ".tsv");
  const Cubin cubin(bytes);
  std::string_view rows = table;
  take_until(rows, '\n');
  int count = 0;
  for (; !rows.empty(); ++count) {
    const std::string_view row = take_until(rows, '\n');
    const std::vector<std::string_view> cells = split(row, '\t');
    Kernel kernel = lift_kernel(cubin, cubin.find_kernel(cells[0]).value(), Lift::analysis);
    const auto offset = static_cast<uint32_t>(parse_hex(cells[1]).value());
    const Word bits = parse_hex(cells[3]).value();
    Instruction& changed = kernel.instructions.at(instruction_index(kernel.arch, offset));
    if (bits <= control_mask >> control_shift)
      changed.control = Control::from_bits(static_cast<uint32_t>(bits));
    else
      changed = decode(kernel.arch, bits, offset);
    INFO(std::string(row));
    CHECK(std::ranges::any_of(hazards_of(kernel, Severity::error).items,
                              [&](const Diagnostic& found) { return points_at(kernel, found, changed); }));
  }
  return count;
}

TEST_CASE("every straight-line mutant that went wrong gets an error at its line") {
  CHECK(check_mutants("straight") == 710);
}

TEST_CASE("so does each in loops, uniform registers, overwritten sources, copies and warpgroup MMA") {
  CHECK(check_mutants("kinds") == 139);
}

TEST_CASE("so does each in chains of dependent instructions") { CHECK(check_mutants("chains") == 628); }

TEST_CASE("so does each that the differential test found in real kernels") {
  CHECK(check_mutants("real") == 59);
}

TEST_CASE("compiled fixtures of every family have no hazards") {
  for (const int sm : {50, 70, 75, 80, 86, 90, 100, 120})
    check_unchanged("tests/fixtures/moves.sm_" + std::to_string(sm) + ".cubin");
  for (const int sm : {50, 75, 80, 90, 120})
    check_unchanged("tests/fixtures/data.sm_" + std::to_string(sm) + ".cubin");
}

}  // namespace
}  // namespace warpsmith
