#include <doctest/doctest.h>

#include "core/codec/codec.hpp"
#include "core/cubin/cubin.hpp"
#include "core/program/print.hpp"
#include "core/syntax/edits.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

using Codes = std::vector<std::string>;

std::string listing(const std::string& name) { return read_source("tests/syntax/data/" + name + ".sass"); }

Range line_with(std::string_view text, std::string_view part) {
  REQUIRE(contains(text, part));
  const auto position = static_cast<uint32_t>(text.find(part));
  return {line_around(text, position).begin, next_line_start(text, position)};
}

std::string add_line(const std::string& text, std::string_view before, const std::string& line) {
  const uint32_t position = line_with(text, before).begin;
  return apply_edits(text, {{{position, position}, line + '\n'}});
}

Built for_assembly(std::string_view text) { return build_text(text, {.purpose = Purpose::assemble}); }

const Instruction& first(const Kernel& kernel, std::string_view mnemonic) {
  return *std::ranges::find_if(kernel.instructions,
                               [&](const Instruction& own) { return own.mnemonic == mnemonic; });
}

// The instruction that the last operand names.
const Instruction& target(const Kernel& kernel, const Instruction& instruction) {
  return kernel.instructions.at(instruction_index(kernel.arch, instruction.operands.back().terms[0].value));
}

}  // namespace

TEST_CASE("in an old listing, control words inside pairs go to their own instructions") {
  const Built built = build_text(listing("dual-issue-listing"));
  CHECK_MESSAGE(built.codes(Severity::error).empty(), built.report());
  const Kernel& kernel = built.kernel();
  CHECK(kernel.name == "microbench");
  REQUIRE(kernel.instructions.size() == 18);
  CHECK(kernel.instructions[13].mnemonic == "BRA");
  for (const size_t store : {7, 9, 11}) {
    CHECK(kernel.instructions[store].mnemonic == "STG");
    CHECK(kernel.instructions[store].control.write_scoreboard == Control::no_scoreboard);
  }
  CHECK(kernel.instructions[9].control.bits() == 0x000f1);
  CHECK(low_half(kernel.instructions[9].word) == 0xeedc200000870207);
}

TEST_CASE("Triton's dump has no errors, and shows its architecture") {
  const Built built = build_text(listing("triton-softmax"));
  CHECK_MESSAGE(built.codes(Severity::error).empty(), built.report());
  CHECK(built.kernel().arch.sm == 90);
  CHECK(built.codes().at(0) == "inferred-arch");
  CHECK(for_assembly(listing("triton-softmax")).codes(Severity::error) == Codes{"no-arch"});
}

TEST_CASE("listings of both tools encode to the compiler's words") {
  for (const std::string arch : {"sm_50", "sm_80", "sm_90"}) {
    const std::string bytes = read_source("tests/fixtures/moves." + arch + ".cubin");
    const Cubin cubin(bytes);
    const std::vector<Word> words =
        unpack_words(cubin.arch(), cubin.kernels().at(*cubin.find_kernel("divide")).code);
    for (const std::string tool : {"cuobjdump", "nvdisasm"}) {
      CAPTURE(arch);
      CAPTURE(tool);
      const Built built = for_assembly(listing("divide." + arch + '.' + tool));
      REQUIRE_MESSAGE(!built.build.failed(), built.report());
      std::vector<Word> encoded;
      for (const Instruction& instruction : built.kernel().instructions)
        encoded.push_back(final_word(instruction));
      CHECK((encoded == words));
    }
  }
}

TEST_CASE("branches and return addresses follow a line that is added to a listing") {
  for (const std::string name :
       {"divide.sm_90.cuobjdump", "divide.sm_90.nvdisasm", "divide.sm_50.cuobjdump"}) {
    CAPTURE(name);
    const Built before = for_assembly(listing(name));
    const Built after = for_assembly(add_line(listing(name), "/*0010*/", "--:-:-:-:1  NOP;"));
    REQUIRE_MESSAGE(!after.build.failed(), after.report());
    const Kernel& old = before.kernel();
    const Kernel& moved = after.kernel();
    CHECK(target(moved, first(moved, "BRA")).source.line == target(old, first(old, "BRA")).source.line + 1);
    for (size_t i = 1; i < old.instructions.size(); ++i)
      CHECK(old.instructions[i].control == moved.instructions[i + 1].control);
    if (!moved.arch.inline_control()) continue;
    const Instruction& call = first(moved, "CALL");
    CHECK(std::ranges::any_of(moved.instructions, [&](const Instruction& own) {
      return own.mnemonic == "MOV" && own.operands[1].terms[0].value == call.offset + 16;
    }));
  }
}

TEST_CASE("lines cut out of a listing are checked, but not assembled if they branch outside") {
  const std::string whole = listing("divide.sm_90.cuobjdump");
  const std::string part(slice(
      whole, {line_with(whole, "/*0020*/").begin, next_line_start(whole, line_with(whole, " BRA ").end)}));
  const Built checked = build_text(part);
  CHECK_MESSAGE(checked.codes(Severity::error).empty(), checked.report());
  CHECK(checked.kernel().arch.inline_control());
  const Built refused = build_text(part, {.purpose = Purpose::assemble, .arch = Arch{90}});
  CHECK(refused.codes(Severity::error).at(0) == "unfollowed-address");
  CHECK(contains(refused.report(), "warpsmith extract"));
}

TEST_CASE("a jump table pins the code of a listing") {
  const std::string text = "code for sm_90\nFunction : k\n/*0000*/ BRX R2 -0x10 ;\n/*0010*/ EXIT ;\n";
  CHECK(for_assembly(text).codes(Severity::error).empty());
  CHECK(for_assembly(add_line(text, "BRX", "NOP;")).codes(Severity::error) == Codes{"unfollowed-address"});
}

TEST_CASE("without hex words hazards are not checked, and hidden bits stop only assembly") {
  const std::string text =
      "code for sm_80\nFunction : k\n/*0000*/ CS2R R2, SRZ ;\n/*0010*/ LDG.E R0, [R2.64] ;\n"
      "/*0020*/ IADD3 R0, R0, 0x1, RZ ;\n/*0030*/ EXIT ;\n";
  CHECK(build_text(text).codes(Severity::warning) == Codes{"no-control-codes"});
  CHECK(for_assembly(text).codes(Severity::error) == Codes{"hidden-bits"});
}

TEST_CASE("a cubin from a listing alone has no parameters, and reading one is pointed out") {
  CHECK(contains(for_assembly(listing("divide.sm_90.cuobjdump")).report(), "[constant-past-parameters]"));
  CHECK(!contains(build_text(listing("divide.sm_90.cuobjdump")).report(), "[constant-past-parameters]"));
}

TEST_CASE("a listing's branch targets serve the checks, and are not taken for the cubin's records") {
  const std::string text =
      ".headerflags @\"EF_CUDA_SM90\"\n.section .text.k\n"
      "/*0000*/ BRX R2 -0x10 (*\"BRANCH_TARGETS .L_x_0\"*);\n.L_x_0:\n/*0010*/ EXIT ;\n";
  CHECK(build_text(text).kernel().instructions[0].annotation("targets") != nullptr);
  CHECK(for_assembly(text).kernel().instructions[0].annotations.empty());
}

TEST_CASE("a listing for an older chip gets one error") {
  CHECK(build_text("code for sm_35\nFunction : a\n/*0008*/ MOV R1, R2;\nFunction : b\n/*0008*/ EXIT;\n")
            .codes() == Codes{"no-arch"});
}

TEST_CASE("control codes are set in the file's own notation") {
  const Control control{.stall = 3, .write_scoreboard = 0, .wait_mask = 16};
  const auto edited = [&](const std::string& text) {
    const Kernel kernel = parse_kernel({90}, text);
    return apply_edits(text, set_control(text, kernel, kernel.instructions.back(), control));
  };
  CHECK(edited("--:-:-:-:1  NOP;") == "10:-:1:-:3  NOP;");
  CHECK(edited("            @P0 NOP;") == "10:-:1:-:3  @P0 NOP;");
  CHECK(edited("Function:k\n--:-:-:-:1\tNOP;") == "Function:k\n16:-:0:-:3\tNOP;");
  CHECK(edited("[B------:R-:W-:-:S01] NOP;") == "[B----4-:R-:W0:-:S03] NOP;");

  for (const std::string name : {"dual-issue-listing", "divide.sm_90.nvdisasm"}) {
    const std::string text = listing(name);
    const Kernel kernel = parse_kernel({90}, text);
    const std::string changed = apply_edits(text, set_controls(text, kernel, {{9, control}, {10, control}}));
    CHECK(changed.size() == text.size());
    const Kernel again = parse_kernel({90}, changed);
    for (size_t i = 0; i < kernel.instructions.size(); ++i) {
      CHECK(again.instructions[i].control == (i == 9 || i == 10 ? control : kernel.instructions[i].control));
    }
  }
}

TEST_CASE("new lines keep their side of labels, and the file's line ends") {
  const std::string text = "a: --:-:-:-:1  MOV R0, R1;\r\nb:\r\n--:-:-:-:5  EXIT;";
  const Kernel kernel = parse_kernel({90}, text);
  const Instruction& move = kernel.instructions[0];
  CHECK(contains(apply_edits(text, insert_before(text, kernel, move, Control{}, "NOP;")),
                 "a: --:-:-:-:1  NOP;\r\n--:-:-:-:1  MOV"));
  CHECK(contains(apply_edits(text, insert_after(text, kernel, move, {}, "NOP;")),
                 "R1;\r\n--:-:-:-:1  NOP;\r\nb:"));
  CHECK(contains(apply_edits(text, swap_operands(text, move.operands[1], move.operands[0])), "MOV R1, R0;"));
  CHECK(contains(apply_edits(text, set_reuse(text, move.operands[1], true)), "R1.reuse;"));
  CHECK(set_control({}, kernel, move, {}).empty());

  const std::string dump = listing("dual-issue-listing");
  const Kernel listed = parse_kernel({50}, dump);
  for (size_t i = 0; i < listed.instructions.size(); ++i) {
    const Kernel longer =
        parse_kernel({50}, apply_edits(dump, insert_after(dump, listed, listed.instructions[i], {}, "NOP;")));
    for (size_t j = 0; j < listed.instructions.size(); ++j) {
      CHECK(longer.instructions[j > i ? j + 1 : j].control == listed.instructions[j].control);
    }
  }
}
