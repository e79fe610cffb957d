// Text as other tools print it, and as it arrives through a terminal, a browser or a chat.
#include <doctest/doctest.h>

#include <random>

#include "core/syntax/format.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sources.hpp"
#include "tests/syntax/words.hpp"

namespace warpsmith::test {
namespace {

using Codes = std::vector<std::string>;

std::string pasted(const std::string& name) { return read_source("tests/syntax/data/pasted/" + name); }
std::string listing(const std::string& name) { return read_source("tests/syntax/data/" + name + ".sass"); }

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

}  // namespace

TEST_CASE("the listings of other tools are read, with one note that they have no control codes") {
  for (const auto& [file, name, count] : {std::tuple{"julia.sass", "_Z4idle", 4U},
                                          {"compiler-explorer.sass", "tag(int*)", 8U},
                                          {"nsight.csv", "spin(int)", 5U},
                                          {"cuda-gdb.txt", "_Z4markv", 5U}}) {
    const Built built = build_text(pasted(file));
    CHECK_MESSAGE(built.codes() == Codes{"no-control-codes"}, built.report());
    CHECK(built.kernel().name == name);
    CHECK(built.kernel().instructions.size() == count);
    CHECK(build_text(pasted(file) + pasted(file)).build.kernels.size() == 2);
  }
}

TEST_CASE("a branch to an address on the GPU finds its line") {
  CHECK(build_text(pasted("nsight.csv")).kernel().instructions.at(3).operands.at(0).terms[0].value == 0x10);
  CHECK(build_text(pasted("cuda-gdb.txt")).kernel().instructions.at(4).operands.at(0).terms[0].value == 0x40);
}

TEST_CASE("Nsight Compute's table is read as a spreadsheet saves it, too") {
  const std::string table = pasted("nsight.csv");
  const std::string tabs =
      replace_all(replace_all(replace_all(table, "\",\"", "\t"), "\",\n", "\n"), "\"", "");
  const std::string fewer_quotes =
      replace_all(table, "\"0x7f0012340040\",\"      EXIT\",\"1\",\"1\"", "0x7f0012340040,EXIT,1,1");
  for (const std::string& text : {tabs, fewer_quotes, replace_all(table, "\",\"", "\";\"")})
    CHECK(words_of(text) == words_of(table));
}

TEST_CASE("a kernel's name in a table needs no quotes") {
  CHECK(build_text("Kernel Name;void spin<1, 2>(int);\n0x7f00;EXIT;1\n").kernel().name ==
        "void spin<1, 2>(int)");
}

TEST_CASE("each of Compiler Explorer's signatures starts a kernel") {
  const Built built = build_text(
      pasted("compiler-explorer.sass") +
      "void ns::fill<4, float>(float*, int):\n MOV R2, 0x20\n CALL.REL.NOINC `($fill(int)$helper(float))\n"
      " EXIT\n$fill(int)$helper(float):\n MOV R3, RZ\n RET.REL.NODEC R2 `(void ns::fill<4, float>(float*, "
      "int))\n");
  CHECK_MESSAGE(!built.build.failed(), built.report());
  REQUIRE(built.build.kernels.size() == 2);
  CHECK(built.build.kernels[1]->kernel.name == "void ns::fill<4, float>(float*, int)");
  CHECK(build_text("plain:\n S2R R0, SR_TID.X\n EXIT\n").codes() == Codes{"no-control-codes"});
}

TEST_CASE("a source still needs its semicolons") {
  for (const char* text : {".kernel k\nNOP\nEXIT\n", ".arch sm_90\nNOP\nEXIT\n", "NOP\nEXIT;\n",
                           "--:-:-:-:1 NOP\n--:-:-:-:5 EXIT\n"})
    CHECK(contains(build_text(text).report(), "must end with `;`"));
}

TEST_CASE("an excerpt gets no complaint about what it does not show") {
  CHECK(build_text(pasted("excerpt.sass")).codes(Severity::warning).empty());
  for (const std::string gap : {"...", "  [...]", "…", "--", "........"}) {
    const std::string text =
        "--:-:1:-:1 LDS R0, [R2];\n" + gap + "\n--:-:-:-:1 FADD R1, R0, R0;\n02:-:-:-:5 @P0 BRA `(.L_x_7);\n";
    const Built built = build_text(Arch{90}, text);
    CHECK_MESSAGE(built.codes().empty(), built.report());
    CHECK(contains(build_text(text, {.purpose = Purpose::assemble, .arch = Arch{90}}).report(),
                   "lines are left out"));
  }
  CHECK(build_text(Arch{90}, "--:-:1:-:1 LDS R0, [R2];\n--:-:-:-:1 FADD R1, R0, R0;\n").codes() ==
        Codes{"missing-wait"});
  CHECK(build_text(Arch{90}, ".kernel k\nNOP;\n...\nEXIT;\n").codes() == Codes{"syntax"});
}

TEST_CASE("seeded excerpts of compiled code have no error") {
  std::mt19937 random(1);
  for (const auto& [name, arch] : {std::pair{"divide.sm_80.cuobjdump", 80},
                                   {"divide.sm_90.nvdisasm", 90},
                                   {"divide.sm_50.cuobjdump", 50}}) {
    const std::string whole = listing(name);
    std::vector<size_t> starts;
    for (size_t at = 0; (at = whole.find("\n  /*0", at + 1)) != std::string::npos;) starts.push_back(at + 1);
    REQUIRE(starts.size() > 100);
    for (int round = 0; round < 40; ++round) {
      std::array<size_t, 4> cuts{};
      for (size_t& cut : cuts) cut = starts[random() % starts.size()];
      std::ranges::sort(cuts);
      const std::string text =
          whole.substr(cuts[0], cuts[1] - cuts[0]) + "...\n" + whole.substr(cuts[2], cuts[3] - cuts[2]);
      const Built built = build_text(Arch{arch}, text);
      CHECK_MESSAGE(!built.build.failed(), built.report());
    }
  }
}

TEST_CASE("turingas's control codes are known by their waits") {
  const std::string codes = pasted("turingas-codes.sass");
  CHECK(build_text(codes).codes(Severity::warning).empty());
  CHECK(words_of(codes) == words_of(".notation turingas\n" + codes));
  CHECK(contains(build_text(".kernel slip\n" + codes).report(), "missing-wait"));
  CHECK(build_text(replace_all(codes, "02:", "01:")).kernel().notation == Notation::maxas);
}

TEST_CASE("text for other tools gets one error that names it") {
  for (const auto& [file, name] : {std::pair{"turingas-blocks.sass", "turingas"},
                                   {"kepler.sass", "Kepler or Fermi"},
                                   {"kepleras.sass", "KeplerAs"},
                                   {"ptx-dump.ptx", "dump of PTX"}}) {
    const Built built = build_text(pasted(file));
    CHECK(built.codes() == Codes{"not-sass"});
    CHECK(contains(built.report(), name));
  }
  CHECK(words_of(pasted("ptx-dump.ptx") + listing("divide.sm_90.cuobjdump")) ==
        words_of(listing("divide.sm_90.cuobjdump")));
}

TEST_CASE("Python is never run as Perl") {
  const RunPerl never = [](const PerlRequest&) {
    FAIL("Perl was run");
    return PerlReply{};
  };
  const Source source(
      {"a.sass", "<CODE>\nout_ = ''\nfor i in range(4):\n  out_ += f'NOP;'\n</CODE>\nEXIT;\n"},
      {.run_perl = never});
  REQUIRE(source.findings().size() == 1);
  CHECK(contains(source.findings()[0].diagnostic.message, "Python"));
}

TEST_CASE("what pasting adds to a listing does not change its bytes") {
  for (const std::string name : {"divide.sm_50.cuobjdump", "divide.sm_90.nvdisasm"}) {
    const std::string text = listing(name);
    const std::vector<Word> words = words_of(text);
    const std::string page =
        "# Why is this slow?\n\nIt's this; see below:\n\n```cuda\n#include <a.h>\n__global__ void k() { f(); "
        "}\n```\n\n```sass\n";
    for (const std::string& changed :
         {"```\n" + text + "```\n", page + text + "```\nThanks, and EXIT is odd!\n", text + "~~~",
          replace_all(text, " ", "\u00a0"), replace_all(text, ", ", ",\u202f\u200b"),
          replace_all(text, "R", "\x1b[01;31m\x1b[KR\x1b[m\x1b[K"),
          replace_all(text, "\n", "\x1b[0m\r\n\x1b[38;5;241m")}) {
      CHECK(words_of(changed) == words);
    }
    for (const std::string prompt : {"$", "me@box:~/src$", "(base) root@box:/#", "[me@box src]$",
                                     "me@mac src %", "PS C:\\src>", "❯", "bash-5.2$", "julia>"})
      CHECK(words_of(prompt + " nvcc -cubin k.cu; cuobjdump -sass k.cubin\nptxas info    : 0 bytes gmem\n" +
                     text + prompt + " \n") == words);
  }
}

TEST_CASE("code is not taken for prose or for a command") {
  CHECK(words_of(".arch sm_90\n.kernel k\n```\nNOP;\n```\nEXIT;\n").size() == 2);
  CHECK(build_text(".arch sm_90\n.kernel k\n$ MOV R0, RZ;\nEXIT;\n").codes() == Codes{"syntax"});
  CHECK(format_edits("Run it;\n```\nEXIT;\n```\n").empty());
}

TEST_CASE("a fault in coloured text is reported where it stands") {
  const std::string text = ".arch sm_90\n.kernel k\n\x1b[1mMOV\x1b[0m\u00a0R0, \x1b[1mfoo\x1b[0m;\nEXIT;\n";
  const Built built = build_text(text);
  REQUIRE(built.build.findings.size() == 1);
  CHECK(slice(text, built.build.findings[0].diagnostic.place.range) == "foo");
}

TEST_CASE("a character that is refused is named") {
  for (const auto& [line, name] : {std::pair{"IADD3 R0, RZ, −1, RZ;", "U+2212 (a minus sign)"},
                                   {"LDS R0, [RZ–4];", "U+2013 (a dash)"},
                                   {"MОV R0, RZ;", "U+041E (a Cyrillic letter)"},
                                   {"MOV R0，RZ;", "U+FF0C"},
                                   {"MOV\xa0R0, RZ;", "the byte 0xa0"},
                                   {"NOP \x01;", "U+0001"},
                                   {"é", "U+00E9 (`é`)"},
                                   {".shared 4²", "U+00B2"}}) {
    CHECK(contains(build_text(Arch{90}, ".kernel k\n" + std::string(line) + "\nEXIT;\n").report(), name));
  }
  CHECK(contains(apply_fix(Arch{90}, "IADD3 R0, RZ, −1, RZ;", "syntax"), " -1,"));
  CHECK(contains(build_text(replace_all(listing("divide.sm_90.cuobjdump"), "/* 0x000fe",
                                        "/*\xa0"
                                        "0x000fe"))
                     .report(),
                 "0xa0"));
}

TEST_CASE("check refuses a file with no code in it") {
  const TemporaryFolder folder;
  const auto check = [&](std::string_view text) {
    write_file(folder.path("a.sass"), text);
    return run_warpsmith({"check", folder.path("a.sass")});
  };
  for (const char* text :
       {"", "\n \n", "# a script\n# with comments\n", "name: build\non:\n  push: {}\n", "all:\n\tcc a.c\n",
        "Set the flag and exit.\nThen go home.\n", "Fatbin ptx code:\n================\narch = sm_80\n"}) {
    const ProcessResult result = check(text);
    CHECK_MESSAGE(!result.succeeded(), text);
    CHECK_MESSAGE((contains(result.errors, "[not-sass]") && std::ranges::count(result.errors, '\n') == 1),
                  result.errors);
  }
  const ProcessResult names = check("<REGISTER_MAPPING>\n0 : a\n</REGISTER_MAPPING>\n");
  CHECK(names.succeeded());
  CHECK(contains(names.output, "no kernels"));
}

}  // namespace warpsmith::test
