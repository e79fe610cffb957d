#include <doctest/doctest.h>

#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

const std::string early_read = R"(.arch sm_90
.kernel early
--:-:1:-:2  S2R R0, SR_TID.X;
--:-:-:-:1  IADD3 R2, R0, 0x1, RZ;
--:-:-:-:5  EXIT;
)";

std::string save(const TemporaryFolder& folder, const std::string& name, std::string_view text) {
  write_file(folder.path(name), text);
  return folder.path(name);
}

}  // namespace

TEST_CASE("wrong usage exits with 2, and a refused input with 1") {
  using Words = std::vector<std::string>;
  for (const Words& words :
       {Words{}, Words{"chek"}, Words{"check"}, Words{"check", "-", "--arch", "sm_35"},
        Words{"assemble", "-", "--nonsense"}, Words{"check", "-", "-D", "=1"}, Words{"completion", "csh"}}) {
    const ProcessResult result = run_warpsmith(words);
    CHECK(result.status == 2);
    CHECK(contains(result.errors, "--help"));
  }
  CHECK(contains(run_warpsmith({"chek"}).errors, "did you mean 'check'"));
  const ProcessResult missing = run_warpsmith({"check", "missing.sass"});
  CHECK(missing.status == 1);
  CHECK(contains(missing.errors, "missing.sass"));
}

TEST_CASE("a cubin with no kernel makes the round trip, but its text goes into no other") {
  const std::string cubin = source_path("tests/fixtures/no_kernel.sm_90.cubin");
  const ProcessResult text = run_warpsmith({"extract", cubin});
  CHECK(contains(text.output, "no kernel"));
  CHECK(run_warpsmith({"insert", "-", cubin, "-o", "-"}, text.output).output == read_file(cubin));
  const ProcessResult other =
      run_warpsmith({"insert", "-", source_path("tests/fixtures/add.sm_90.cubin"), "-o", "-"}, text.output);
  CHECK(other.status == 1);
  CHECK(contains(other.errors, "the source has no kernel"));
}

TEST_CASE("forms lists an instruction, narrowed by its modifiers, for a chip that has it") {
  const std::string all = run_warpsmith({"forms", "hgmma"}).output;
  for (const char* piece : {"on sm_90a", "gdesc[UR]", ".64x256x16", ".tnspB", "gsb0", "B's swizzle"})
    CHECK_MESSAGE(contains(all, piece), piece);
  CHECK(all.find("\n  HGMMA(") < all.find("\n  HGMMA.SP"));
  CHECK(contains(run_warpsmith({"forms", "SYNCS"}).output, "PHASECHK"));
  CHECK(!contains(run_warpsmith({"forms", "SYNCS.EXCH"}).output, "PHASECHK"));
  CHECK(contains(run_warpsmith({"forms", "XMAD"}).output, "on sm_62"));
  CHECK(contains(run_warpsmith({"forms", "--arch", "sm_100"}).output, "\n  UTCHMMA "));
  const auto refusal = [](const std::vector<std::string>& words) {
    const ProcessResult result = run_warpsmith(words);
    CHECK(result.status == 1);
    return result.errors;
  };
  CHECK(contains(refusal({"forms", "FADDD"}), "did you mean FADD?"));
  CHECK(contains(refusal({"forms", "FADD.RX"}), "has no modifier .RX"));
  CHECK(contains(refusal({"forms", "FADD.RM.RP"}), "no form of FADD has these modifiers"));
  CHECK(contains(refusal({"forms", "HGMMA", "--arch", "sm_80"}), "it exists on sm_90a"));
}

TEST_CASE("every subcommand has help with examples, and completion") {
  const std::string script = run_warpsmith({"completion", "bash"}).output;
  for (const std::string name : {"list", "extract", "check", "assemble", "insert", "pre", "test", "fix",
                                 "fmt", "diff", "report", "run", "forms", "lsp"}) {
    const ProcessResult help = run_warpsmith({name, "--help"});
    CHECK(help.succeeded());
    CHECK(contains(help.output, "Examples:\n  warpsmith " + name));
    CHECK(contains(script, name + ") offers="));
  }
  CHECK(run_warpsmith({"--version"}).output.starts_with("warpsmith "));
}

TEST_CASE("bash completes options and their values") {
  const std::string script = run_warpsmith({"completion", "bash"}).output;
  const std::string ask = "COMP_WORDS=(warpsmith check --js); COMP_CWORD=2; _warpsmith; echo ${COMPREPLY[@]}";
  CHECK(run_process({"bash", "-c", script + ask}).output == "--json\n");
  const std::string gpu =
      "COMP_WORDS=(warpsmith report --gpu h1); COMP_CWORD=3; _warpsmith; echo ${COMPREPLY[@]}";
  CHECK(contains(run_process({"bash", "-c", script + gpu}).output, "h100"));
}

TEST_CASE("Perl that cannot be confined runs only when trusted" *
          doctest::skip(std::getenv("WARPSMITH_TRUST_PERL") == nullptr)) {
  const auto expand = [](const std::string& trust) {
    return run_process({program_path(), "pre", "-"},
                       {.input = ".arch sm_90\n.kernel k\nMOV R0, [+ length 'abc' +];\nEXIT;\n",
                        .environment = environment_with("WARPSMITH_TRUST_PERL", trust)});
  };
  CHECK(contains(expand("0").errors, "if you trust the source, set WARPSMITH_TRUST_PERL=1"));
  CHECK(contains(expand("1").output, "MOV R0, 3;"));
}

TEST_CASE("a message has its place, its line and a caret, and no escape sequence") {
  const ProcessResult result =
      run_warpsmith({"check", "-"}, early_read + "/* \xc3\xa9\x1b[2J */\tMOV R0 R1;\n");
  CHECK(result.status == 1);
  CHECK(contains(result.errors, "<stdin>:4:23: error: "));
  CHECK(contains(
      result.errors,
      " [missing-wait]\n    4 | --:-:-:-:1  IADD3 R2, R0, 0x1, RZ;\n      |                       ^~\n"));
  CHECK(contains(result.errors, "<stdin>:6:20: error: "));
  CHECK(!contains(result.errors, "\x1b"));
}

TEST_CASE("--json prints one array for all files") {
  const TemporaryFolder folder;
  const std::string source = save(folder, "early.sass", early_read);
  REQUIRE(run_warpsmith({"assemble", source, "--force"}).succeeded());
  const ProcessResult result = run_warpsmith(
      {"check", "--json", "--level", "error", source, folder.path("early.cubin"), folder.path("none")});
  CHECK(result.status == 1);
  CHECK((result.output.starts_with("[\n{") && result.output.ends_with("}\n]\n")));
  CHECK(contains(
      result.output,
      R"("kernel":"early","line":4,"column":23,"offset":16,"severity":"error","code":"missing-wait")"));
  CHECK(contains(result.output, R"(early.cubin","kernel":"early","line":null,"column":null,"offset":16,)"));
  CHECK(contains(result.output, "unreadable-input"));
  CHECK(run_warpsmith({"check", "--json", "-"}, ".arch sm_90\nEXIT;").output == "[]\n");
}

TEST_CASE("after an error nothing is written, and a source is never overwritten") {
  const TemporaryFolder folder;
  const std::string source = save(folder, "caf\xc3\xa9 one.sass", early_read);
  const std::string output = save(folder, "out.cubin", "old");
  CHECK(run_warpsmith({"assemble", source, "-o", output}).status == 1);
  CHECK(read_file(output) == "old");
  CHECK(run_warpsmith({"assemble", source, "--force", "-o", source}).status == 1);
  CHECK(read_file(source) == early_read);
  CHECK(run_warpsmith({"assemble", "-", "--force"}, early_read).output.starts_with("\177ELF"));
}

TEST_CASE("fix repairs a file in place, and leaves one with other errors alone") {
  const TemporaryFolder folder;
  const std::string source = save(folder, "early.sass", early_read);
  CHECK(run_warpsmith({"fix", source}).succeeded());
  CHECK(contains(read_file(source), "01:-:-:-:1  IADD3"));
  CHECK(run_warpsmith({"check", source}).succeeded());
  save(folder, "early.sass", early_read + "MOV R0 R1;");
  CHECK(run_warpsmith({"fix", source}).status == 1);
  CHECK(read_file(source) == early_read + "MOV R0 R1;");
}

TEST_CASE("fmt formats in place, and what extract writes is already formatted") {
  const TemporaryFolder folder;
  const std::string source = save(folder, "k.sass", "EXIT ;\n");
  CHECK(run_warpsmith({"fmt", "--check", source}).status == 1);
  CHECK(run_warpsmith({"fmt", source}).succeeded());
  CHECK(read_file(source) == "                 EXIT;\n");
  const std::string extracted =
      run_warpsmith({"extract", source_path("tests/fixtures/moves.sm_90.cubin")}).output;
  CHECK(run_warpsmith({"fmt", "-"}, extracted).output == extracted);
}

TEST_CASE("the project file gives defaults, which options override") {
  const TemporaryFolder folder;
  const std::string source = save(folder, "k.sass", ".kernel k\nMOV R0, [+ our $n +];\nEXIT;\n");
  save(folder, "warpsmith.json",
       R"({"arch": "sm_86", "defines": {"n": 1}, "files": {"k.sass": {"defines": {"n": "0x22"}}}})");
  const std::string expanded = run_warpsmith({"pre", source}).output;
  CHECK((contains(expanded, "sm_86") && contains(expanded, "0x22")));
  CHECK(contains(run_warpsmith({"pre", "-D", "n=0x33", source}).output, "0x33"));

  const std::string cubin = read_source("tests/fixtures/add.sm_90.cubin");
  save(folder, "k.sass", run_warpsmith({"extract", save(folder, "add.cubin", cubin)}).output);
  save(folder, "warpsmith.json", R"({"cubin": "add.cubin"})");
  CHECK(run_warpsmith({"insert", source}).succeeded());
  CHECK((read_file(folder.path("add.cubin")) == cubin));

  for (const std::string project :
       {R"({"trusted": true})", R"({"perl": "/bin/sh"})", R"({"arch": 90})", "{"}) {
    save(folder, "warpsmith.json", project);
    const ProcessResult result = run_warpsmith({"check", source});
    CHECK(result.status == 1);
    CHECK(contains(result.errors, "warpsmith.json"));
  }
}

TEST_CASE("a hazard stops insert, unless the binary already holds that very code") {
  const TemporaryFolder folder;
  const std::string source = save(folder, "early.sass", early_read);
  const std::string cubin = folder.path("early.cubin");
  REQUIRE(run_warpsmith({"assemble", source, "--force"}).succeeded());
  const std::string before = read_file(cubin);
  CHECK(run_warpsmith({"insert", source, cubin}).succeeded());
  save(folder, "early.sass", early_read.substr(0, early_read.rfind("--:")) + "NOP;\nEXIT;\n");
  CHECK(run_warpsmith({"insert", source, cubin}).status == 1);
  CHECK((read_file(cubin) == before));
}

TEST_CASE("assemble does not, by default, overwrite a cubin that holds other kernels too") {
  const TemporaryFolder folder;
  const std::string bytes = read_source("tests/fixtures/moves.sm_90.cubin");
  const std::string cubin = save(folder, "moves.cubin", bytes);
  const std::string source =
      save(folder, "moves.sass", run_warpsmith({"extract", cubin, "-k", "divide"}).output);
  CHECK(run_warpsmith({"assemble", source}).status == 1);
  CHECK((read_file(cubin) == bytes));
}
