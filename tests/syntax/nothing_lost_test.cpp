// Text that could be read as something other than it says gives the right code, or an error.
#include <doctest/doctest.h>

#include "core/base/strings.hpp"
#include "core/container/attributes.hpp"
#include "core/program/directives.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {
namespace {

using Codes = std::vector<std::string>;

Built kernel_of(const std::string& lines) {
  return build_text(".arch sm_90\n.kernel k\n" + lines + "\nEXIT;\n");
}
Codes errors_of(const std::string& lines) { return kernel_of(lines).codes(Severity::error); }

}  // namespace

TEST_CASE("a directive counts wherever the grammar takes it for one") {
  for (const std::string before : {"/* now Maxwell */ ", "done: ", "\u00a0", "\t/* a */ /* b */"}) {
    const Built built =
        build_text(".arch sm_90\n.kernel a\nEXIT;\n" + before + ".arch sm_50\n.kernel b\nEXIT;\n");
    CHECK(built.build.kernels.at(0)->kernel.arch.sm == 90);
    CHECK(built.build.kernels.at(1)->kernel.arch.sm == 50);
  }
  CHECK(build_text(".arch /* not sm_50 */ sm_75\nEXIT;").kernel().arch.sm == 75);
  CHECK(build_text("/**/ .notation /**/ triton\n.kernel k\nEXIT;").kernel().notation == Notation::triton);
  CHECK(build_text("/**/ .reuse_flags, written\n.kernel k\nEXIT;").kernel().reuse_written);
  CHECK(build_text("/* a */ .kernel a\nEXIT;\n/* b */ .kernel b\nEXIT;").build.kernels.size() == 2);
  CHECK(kernel_of("NOP; // .arch sm_50\n/* .kernel b */\n.arch_2:").build.kernels.size() == 1);
}

TEST_CASE("another architecture cannot start within a kernel") {
  CHECK(errors_of("NOP;\n.arch sm_50") == Codes{"bad-directive"});
  CHECK(errors_of("NOP;\n.arch sm_90").empty());
}

TEST_CASE("each list of instructions in a cubin has its annotation among the directives") {
  for (const AttributeKind& kind : attribute_kinds()) {
    if (kind.annotation.empty()) continue;
    const DirectiveKind* directive = find_directive(kind.annotation);
    CHECK_MESSAGE((directive != nullptr && directive->place == DirectivePlace::instruction), kind.annotation);
  }
}

TEST_CASE("an instruction after another's semicolon is an error, and a remark is none") {
  for (const std::string second : {"EXIT", "; EXIT;", "NOP", "BRA top", "mov r0, r1", "next: EXIT;",
                                   "then; EXIT;", "@ P0 EXIT", "BAR.SYNC 0x0", "FOO R1, R2;", "{ NOP;",
                                   ".inst 0x7918;", "--:-:-:-:1 NOP", "RET.ABS.NODEC R20 0x0"}) {
    CHECK_MESSAGE(contains(kernel_of("top: MOV R0, RZ; " + second).report(), "one instruction"), second);
  }
  CHECK(contains(kernel_of("mov r0, rz; exit").report(), "one instruction"));
  for (const std::string remark : {"exit", "IADD", "LDG latency", "set R0 to zero", "add a, b", "R0 = 0;",
                                   "EXIT comes next", "// EXIT;"})
    CHECK_MESSAGE(errors_of("MOV R0, RZ; " + remark).empty(), remark);
}

TEST_CASE("lines for the C preprocessor are refused, and comments are not") {
  for (const std::string line :
       {"#if 0", "  #ifdef FAST", "#else", "#endif // FAST", "#define N 4", "#include \"a.h\"", "# if 0",
        "<REGISTER_MAPPING>\n#if 0\n</REGISTER_MAPPING>", "[+ '#if 0' +]"}) {
    CHECK_MESSAGE(contains(kernel_of(line).report(), "no C preprocessor"), line);
  }
  for (const std::string line : {"# if R0 is zero", "#if it is zero", "#else go on", "#include the last row",
                                 "NOP; #if 0", "<COMMENT>\n#if 0\n</COMMENT>"})
    CHECK_MESSAGE(errors_of(line).empty(), line);
}

TEST_CASE("a line break that we do not count cannot hide an instruction in a comment") {
  for (const std::string mark : {"\r", "\u2028", "\u0085"}) {
    const std::string text = ".arch sm_90\n.kernel k\nNOP; // note" + mark + "NOP;\nEXIT;\n";
    CHECK(build_text(text).codes() == Codes{"syntax"});
    CHECK(build_text(apply_fix(Arch{90}, text, "syntax")).kernel().instructions.size() == 3);
  }
  CHECK(errors_of("NOP; // note\r\r").empty());
}

TEST_CASE("a name is never taken for the register or number that it looks like") {
  CHECK(errors_of("MOV R4, r1;\nr1:") == Codes{"syntax"});
  CHECK(errors_of("MOV R4, inf;\ninf:").at(0) == "syntax");
  CHECK(errors_of("MOV R4, R1;\nr1:").empty());
  CHECK(errors_of(".param inf 4") == Codes{"bad-directive"});
  const std::string mapping = "<REGISTER_MAPPING>\n8-11 : r<0-3>\n</REGISTER_MAPPING>\n";
  CHECK(errors_of(mapping + "MOV r4, r2;") == Codes{"bad-operand"});
  CHECK(errors_of(mapping + "LDS r0, [r4+4];") == Codes{"bad-operand"});
  CHECK(errors_of(mapping + "IADD3 R4, r2, rz, rz;").empty());
}

TEST_CASE("CuAssembler's field of reuse flags counts") {
  const auto listed = [](const std::string& line) {
    return build_text(".headerflags @\"EF_CUDA_SM52\"\n" + line + "\n");
  };
  const Built built = listed("[R-R-:B------:R-:W-:-:S01] FFMA R9, R4, R5, R6 ;");
  const std::vector<Operand>& operands = built.kernel().instructions.at(0).operands;
  CHECK((operands[1].reuse && !operands[2].reuse && operands[3].reuse));
  CHECK(contains(listed("[R---:B------:R-:W-:-:S05] EXIT ;").report(), "no register in that slot"));
}

TEST_CASE("lower case gives the same code") {
  const auto same = [](const std::string& arch, const std::string& lower) {
    const std::string head = ".arch " + arch + "\n.kernel k\n.registers 32\n";
    CHECK_MESSAGE(
        assemble_text(head + lower + "\nexit;") == assemble_text(head + to_upper(lower) + "\nEXIT;"), lower);
  };
  for (const char* line :
       {"imad.shl.u32 r0, r1, 0x4, rz;", "imad.iadd r0, r1, 0x1, r2;", "imad.mov.u32 r0, rz, rz, r1;"})
    same("sm_90", line);
  for (const char* line : {"xmad.lo r0, r1, r2, r3, r4;", "xmad.s16.u16.lo2 r0, r1, r2, rz;",
                           "xmad.lo2c r0, r1, r2, r3;", "lds.u r0, [r1];", "iadd r0.cc, r1, r2;"})
    same("sm_50", line);
  CHECK(contains(build_text(Arch{50}, "xmad.lo r0, R0, r2, r3, r4;\nexit;").report(), "bad-macro"));
}

}  // namespace warpsmith::test
