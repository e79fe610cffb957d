// What a cubin records of its code follows an edit, or the edit is refused.
#include <regex>

#include "core/cubin/record.hpp"
#include "tests/cubin/editing.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

std::string renamed(const std::string& text, const std::string& from, const std::string& to) {
  return std::regex_replace(text, std::regex("\\b" + from + "\\b"), to);
}

std::string without_annotations(const std::string& text) {
  return std::regex_replace(text, std::regex("(;( \\.desc UR[0-9]+)?) \\.(?!desc)[^\n]*|\n\\.symbol[^\n]*"),
                            "$1");
}

}  // namespace

TEST_CASE("the registers that records name follow the code") {
  const std::string bytes = fixture("records.sm_90.cubin");
  std::string text = extracted(bytes);
  for (const auto& [from, to] : {std::pair{"R0", "R20"}, {"R6", "R30"}, {"R7", "R31"}, {"UR7", "UR17"}})
    text = renamed(text, from, to);
  text = replaced(text, "[UR17+0x8]", "[UR17+0x18]");
  const std::string once = inserted(text, bytes);
  CHECK(bool(inserted(text, once) == once));
  for (const std::string& cubin : {once, inserted(text, "")}) {
    const std::string result = extracted(cubin);
    CHECK(contains(result, "UR4; .mbarrier 0xff, 0x18, 0x110100"));
    CHECK(contains(result, "NOP; .mbarrier 0x14, 0x10, 0x3f0107"));
    CHECK(contains(result, "R31; .mbarrier 0x14, 0x8, 0x3f0104 .register_map 0x1f0201"));
    CHECK(contains(result, "0x1f; .coop_group 0x5000014"));
    CHECK(contains(result, "P0; .coop_group 0x5000014"));
    CHECK(contains(result, "R15; .atom_16 0x1e"));
  }
}

TEST_CASE("records come back unchanged from text and from assembling") {
  for (const std::string name : {"records.sm_80.cubin", "records.sm_90.cubin"}) {
    const std::string text = extracted(fixture(name));
    CHECK(bool(inserted(text, fixture(name)) == fixture(name)));
    CHECK(extracted(inserted(text, "")) == text);
  }
}

TEST_CASE("a record that is tied to nothing is refused once its register is gone") {
  const std::string bytes = fixture("records.sm_90.cubin");
  const std::string text = fixture("release-0.1.0/records.sass");
  CHECK(contains(write_text(renamed(text, "R0", "R20"), bytes).errors, "'.coop_group' names R0"));
  CHECK(contains(extracted(inserted(renamed(text, "UR7", "UR17"), bytes)), ".mbarrier 0xff, 0x8, 0x110100"));
}

TEST_CASE("a listing's records follow lines that move and registers that change") {
  const std::string bytes = fixture("records.sm_90.cubin");
  const std::string own = extracted(bytes, {.kernel = "barriers"});
  const auto edit = [](const std::string& text) {
    return renamed(with_line(text, "S2UR UR6", "--:-:-:-:6  MOV R9, RZ;"), "R0", "R20");
  };
  // A listing brings its own padding.
  const auto result = [&](const std::string& text) {
    const std::string all = extracted(inserted(edit(text), bytes), {.kernel = "barriers"});
    return all.substr(0, all.rfind("BRA"));
  };
  CHECK(result(fixture("barriers.sm_90.sass")) == result(own));
  CHECK(contains(result(own), "NOP; .mbarrier 0x14, 0x10"));
}

TEST_CASE("text with no annotations gets the records that the annotated text has") {
  for (const auto& [name, kernel] : {std::pair{"moves.sm_90", "shuffle"},
                                     {"moves.sm_70", "shuffle"},
                                     {"moves.sm_50", "divide"},
                                     {"moves.sm_90", "calls"},
                                     {"records.sm_80", "barriers"},
                                     {"lines.sm_90", "second"}}) {
    const std::string bytes = fixture(std::string(name) + ".cubin");
    const std::string text =
        with_line(extracted(bytes, {.kernel = kernel}), " R1, ", "--:-:-:-:6  MOV R60, RZ;");
    CHECK(extracted(inserted(without_annotations(text), bytes), {.kernel = kernel}) ==
          extracted(inserted(text, bytes), {.kernel = kernel}));
  }
}

TEST_CASE("an annotation is not lost to a comment") {
  const std::string text = R"(.kernel k
--:-:-:-:1  UMOV UR4, 0x0; // the table .reloc 56, table
//                                      ^^^^^^^^^^^^^^^^ error: lost-record
--:-:-:-:1  NOP; see above .spill
//                         ^^^^^^ error: lost-record
--:-:-:-:1  UMOV UR5, 0x0; /* high */ .reloc 57, table  // a .reloc fills this in, as .loc says
--:-:-:-:5  EXIT; // no .reloc
)";
  check_diagnostics({90}, text, Severity::error);
  CHECK(contains(apply_fix({90}, text, "lost-record"), "0x0; .reloc 56, table  // the table\n"));
}

TEST_CASE("a return address that has stayed behind is an error") {
  const std::string text = fixture("return-without-offsets.sass");
  CHECK(contains(write_text(text, "").errors, "[return-address]"));
  CHECK(contains(build_text(text).report(), "returns to 0x40, but the instruction after it is at 0x50"));
  CHECK(write_text(apply_fix({90}, text, "return-address"), "").errors == "");
}

TEST_CASE("a linked kernel gets the stack, registers and barriers of its functions, at every insert") {
  const std::string bytes = fixture("linked.sm_90.cubin");
  const std::string text = with_line(with_line(extracted(bytes), ".function", ".stack 64"), "FFMA",
                                     "MOV R70, RZ;\nBAR.SYNC.DEFER_BLOCKING 0x2;");
  const std::string edited = inserted(text, bytes);
  const Cubin cubin(edited);
  const size_t at = *cubin.find_kernel("k");
  CHECK(attribute_word(read_record(cubin.index(), at, false).attributes, min_stack_size) == 64);
  CHECK(cubin.kernels()[at].registers == 73);
  CHECK(cubin.kernels()[at].barriers == 3);
  CHECK(bool(inserted(text, edited) == edited));
}

TEST_CASE("an edited Blackwell object tells the linker that it has no second copy") {
  const std::string bytes = fixture("linked.rdc.sm_100.cubin");
  CHECK(bool(inserted(extracted(bytes), bytes) == bytes));
  const std::string edited = inserted(with_line(extracted(bytes), "FADD", nops(20)), bytes);
  CHECK_FALSE(Cubin(edited).has_second_copy());
  CHECK((read_elf_header(edited).flags & 0xff) == abi8_one_copy);
}

TEST_CASE("an unmentioned relocation stays with its instruction, and an edit that it would undo is refused") {
  const std::string bytes = fixture("linked.rdc.sm_90.cubin");
  const std::string own = extracted(bytes);
  const std::string text = without_annotations(own);
  CHECK(bool(inserted(renamed(text, "UR4", "UR14"), bytes) == inserted(renamed(own, "UR4", "UR14"), bytes)));
  CHECK(contains(write_text(replaced(text, "UR4, 0x0", "UR4, 0x8"), bytes).errors, "has a relocation"));
  CHECK(contains(write_text(replaced(text, "MOV R20, 0x0", "IMAD.MOV.U32 R20, RZ, RZ, 0x0"), bytes).errors,
                 "has a relocation"));
}
