// `extract --names`, and the renumbering of compiled kernels.
#include <doctest/doctest.h>

#include "core/cubin/lift.hpp"
#include "core/machine/register_count.hpp"
#include "core/schedule/allocate.hpp"
#include "core/schedule/numbers.hpp"
#include "core/schedule/register_budget.hpp"
#include "core/schedule/webs.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"
#include "tools/naming/same_dataflow.hpp"

namespace warpsmith::test {
namespace {

const std::vector<std::string> fixtures = {
    "add.sm_50",      "add.sm_61",    "add.sm_86",      "add.sm_100",
    "moves.sm_50",    "moves.sm_70",  "moves.sm_75",    "moves.sm_80",
    "moves.sm_90",    "moves.sm_120", "records.sm_80",  "records.sm_90",
    "textures.sm_50", "linked.sm_90", "data.rdc.sm_90", "softmax.triton.sm_90"};

std::string fixture(const std::string& name) { return source_path("tests/fixtures/" + name + ".cubin"); }

TEST_CASE("the comparison of dataflow notices a value that is lost") {
  const auto kernel = [](const std::string& a, const std::string& b, const std::string& guard = "") {
    return parse_kernel(
        {90}, "MOV " + a + ", 0x1;\n" + guard + " MOV " + b + ", 0x2;\nSTS [RZ], " + a + ";\nEXIT;\n");
  };
  CHECK(dataflow_difference(kernel("R0", "R1"), kernel("R5", "R4")).empty());
  CHECK(contains(dataflow_difference(kernel("R0", "R1"), kernel("R4", "R4")), "does not have that value"));
  CHECK_FALSE(dataflow_difference(kernel("R0", "R0"), kernel("R4", "R5")).empty());
  CHECK_FALSE(dataflow_difference(kernel("R0", "R1", "@P0"), kernel("R4", "R4", "@P0")).empty());
  CHECK_FALSE(dataflow_difference(kernel("R0", "R0", "@P0"), kernel("R4", "R5", "@P0")).empty());
}

TEST_CASE("named kernels go back into their cubins with the same dataflow and occupancy") {
  const TemporaryFolder folder;
  for (const std::string& name : fixtures) {
    CAPTURE(name);
    const ProcessResult extracted =
        run_warpsmith({"extract", fixture(name), "--names", "-o", folder.path("k.sass")});
    CHECK(extracted.errors == "");
    const ProcessResult inserted =
        run_warpsmith({"insert", folder.path("k.sass"), fixture(name), "-o", folder.path("k.cubin")});
    REQUIRE_MESSAGE(inserted.status == 0, inserted.errors);
    const std::string old_bytes = read_file(fixture(name)), new_bytes = read_file(folder.path("k.cubin"));
    const Cubin before(old_bytes), after(new_bytes);
    for (size_t at = 0; at < before.kernels().size(); ++at) {
      Kernel old = lift_kernel(before, at, Lift::analysis);
      CAPTURE(old.name);
      CHECK(dataflow_difference(old, lift_kernel(after, at, Lift::analysis)) == "");
      old.registers.reset();
      CHECK(after.kernels()[at].registers <= count_at_same_occupancy(old, before.kernels()[at].registers));
    }
  }
}

TEST_CASE("names say what their values are") {
  const std::string text = run_warpsmith({"extract", fixture("add.sm_86"), "--names"}).output;
  for (const char* line :
       {"   MOV R1, c[0x0][0x28];", "S2R tid_x, SR_TID.X;", "IMAD index_x, ctaid_x, blockDimX, tid_x;",
        "@is_ge EXIT;", "LDG.E a_val, [a_ptr.64]; .desc UR4", "STG.E [c_ptr.64], sum;"})
    CHECK_MESSAGE(contains(text, line), text);
  CHECK_FALSE(contains(text, "--:"));
}

TEST_CASE("a function with very many callers gets its stalls") {
  std::string text = ".arch sm_50\n.kernel k\n.shared 4\n";
  for (int call = 0; call < 60; ++call) text += "MOV32I R4, 0x1;\nCAL store;\n";
  const Built built = build_text(text + "EXIT;\nstore:\nIADD R5, R4, R4;\nSTS [RZ], R5;\nRET;\n");
  CHECK_MESSAGE(built.codes(Severity::error).empty(), built.report());
}

TEST_CASE("a kernel that cannot be named is said to be so, and left as it is") {
  const ProcessResult named = run_warpsmith({"extract", fixture("add.debug.sm_90"), "--names"});
  CHECK(named.status == 0);
  CHECK(contains(named.errors, "'add' for sm_90 is left without names, because its code cannot move"));
  std::string text = named.output;
  const size_t comment = text.find("// This kernel has no names");
  REQUIRE(comment != std::string::npos);
  text.erase(comment, text.find('\n', comment) + 1 - comment);
  CHECK(text == run_warpsmith({"extract", fixture("add.debug.sm_90")}).output);
}

TEST_CASE("the variables of a compiled kernel always find registers, at its occupancy") {
  for (const std::string& name : fixtures) {
    const std::string bytes = read_file(fixture(name));
    const Cubin cubin(bytes);
    for (size_t at = 0; at < cubin.kernels().size(); ++at) {
      const Kernel old = lift_kernel(cubin, at, Lift::source);
      INFO(name, " ", old.name);
      Kernel kernel = with_variables(old);
      const Allocation allocation = allocate_registers(KernelAnalysis(kernel), {});
      CHECK(allocation.overlaps.empty());
      apply(allocation, kernel);
      write_numbers(kernel, nullptr);
      CHECK(dataflow_difference(old, kernel) == "");
      CHECK(registers_needed(kernel) <= count_at_same_occupancy(old, cubin.kernels()[at].registers));
    }
  }
}

}  // namespace
}  // namespace warpsmith::test
