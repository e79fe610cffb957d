// What insert, extract and run make of the binary that they are given.
#include "server/host/image_choice.hpp"
#include "tests/cli/scratch.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

const Words insert = {"insert", "k.sass", "app"};

std::string rebuilt(const std::string& name) { return fixture("rebuilt/" + name + ".cubin"); }

std::string program_of(const std::vector<std::string>& cubins) {
  std::string program;
  for (const std::string& cubin : cubins) program += fatbin_of({cubin});
  return program;
}

std::string kernel_with(const std::string& arch, const std::string& name, const std::string& line) {
  return assemble_text(".arch " + arch + "\n.kernel " + name + "\n" + line + "\nEXIT;\n");
}

}  // namespace

TEST_CASE("a source is refused once its variables have moved") {
  const Scratch here;
  const std::string before = program_of({rebuilt("a"), rebuilt("b")});
  for (const ExtractOptions& options : {ExtractOptions(), ExtractOptions{.kernel = "ka"}}) {
    const std::string text = extracted(before, options);
    here.put("app", before);
    for (const std::string opcode : {"FADD", "FADD", "FMUL.FTZ"}) {
      here.put("k.sass", replaced(text, "FMUL", opcode));
      here.succeeds(insert);
      CHECK(contains(extracted(here.get("app"), {.kernel = "ka"}), opcode));
    }
    here.put("app", program_of({rebuilt("b"), rebuilt("a")}));
    here.succeeds(insert);
    here.put("app", program_of({rebuilt("a.v2"), rebuilt("b")}));
    here.refuses(insert, "extract it again");
  }
}

TEST_CASE("the checksums that stored sources hold do not change") {
  const std::string text = extracted(program_of({rebuilt("a"), rebuilt("tile")}));
  CHECK(contains(text, ".origin code, 0xfdb8228f, variables, 0x6ec71f37\n"));
  CHECK(contains(text, "launch, 0xb2d8f35f"));
}

TEST_CASE("variables of equal content must not have changed places") {
  const auto source = [](const std::string& first, const std::string& second) {
    return ".arch sm_80\n.data constant3, 8\n.object " + first + ", 0, 4\n.object " + second +
           ", 4, 4\n.kernel k\nMOV R0, c[0x3][0x0];\nEXIT;\n";
  };
  const Scratch here;
  here.put("k.sass", source("a", "b"));
  here.put("app", assemble_text(source("b", "a")));
  here.refuses(insert, "[cubin-mismatch]");
}

TEST_CASE(
    "a source does not undo the shared memory or bounds of a newer build, but its author may change them") {
  const Scratch here;
  const std::string text = extracted(rebuilt("tile"));
  here.put("k.sass", text);
  here.put("app", rebuilt("tile.larger"));
  here.refuses(insert, "2048 bytes of shared memory");
  here.put("app", rebuilt("tile.wider"));
  here.refuses(insert, "another max_threads");

  here.put("app", rebuilt("tile"));
  for (const uint32_t bytes : {4096, 4096, 2048, 512, 1024}) {
    here.put("k.sass", replaced(replaced(text, ".shared 1024", ".shared " + std::to_string(bytes)),
                                "128, 1, 1", std::to_string(bytes / 8) + ", 1, 1"));
    here.succeeds(insert);
    CHECK(Cubin(here.get("app")).kernels()[0].shared_bytes == bytes);
  }
  here.put("app", kernel_with("sm_90", "tile", ".param out 8"));
  here.succeeds(insert);
  CHECK(Cubin(here.get("app")).kernels()[0].code == Cubin(rebuilt("tile")).kernels()[0].code);
}

TEST_CASE("a source does not overwrite another file's kernel of the same name") {
  const Scratch here;
  const std::string own = kernel_with("sm_90", "k", "MOV R0, 0x11;");
  const std::string other = kernel_with("sm_90", "k", "MOV R0, 0x22;");
  const std::string both = extracted(program_of({own, other}));
  const std::string text = both.substr(0, both.rfind(".kernel"));
  here.put("app", program_of({own, other}));
  for (const std::string value : {"0x33", "0x33", "0x44", "0x11", "0x55"}) {
    here.put("k.sass", replaced(text, "R0, 0x11", "R0, " + value));
    here.succeeds(insert);
    CHECK(contains(extracted(here.get("app"), {.image = 1}), "R0, " + value));
    CHECK(contains(extracted(here.get("app"), {.image = 2}), "R0, 0x22"));
  }
  here.put("app", program_of({other, own}));
  here.refuses(insert, "this one is in image 2");
  here.put("app", program_of({other, rebuilt("b")}));
  here.refuses(insert, "[stale-source]");
  here.put("app", kernel_with("sm_90", "k", ""));
  here.succeeds(insert);
}

TEST_CASE("insert checks its result with the parameters, bounds and variant of the target") {
  const Scratch here;
  here.put("app", rebuilt("tile.wider"));
  here.put("k.sass", ".kernel tile\nLDC R0, c[0x0][0x218];\nEXIT;\n");
  here.refuses(insert, "k.sass:2:1: error: in the target, c[0x0][0x218]");
  here.put("k.sass", ".kernel tile\nLDC R0, c[0x0][0x218];  // allow(constant-past-parameters)\nEXIT;\n");
  here.succeeds({"insert", "k.sass", "app", "-o", "allowed"});
  here.put("k.sass", ".kernel tile\nMOV R100, RZ;\nEXIT;\n");
  here.refuses(insert, "needs 103 registers, but its launch bounds of 1024 threads leave each only 64");
  here.refuses({"insert", "k.sass", "app", "--force"}, "[too-many-registers]");
  here.put("k.sass", ".kernel tile\nIADD3 R1, R1, -0x10, RZ;\nSTL [R1], RZ;\nEXIT;\n");
  here.refuses(insert, "write '.stack 16'");

  for (const std::string arch : {"", ".arch sm_90\n", ".arch sm_90a\n"}) {
    here.put("k.sass", arch + ".kernel tile\nWARPGROUP.ARRIVE;\nEXIT;\n");
    here.put("app", rebuilt("tile"));
    here.refuses(insert, "[needs-variant]");
    here.put("app", kernel_with("sm_90a", "tile", ""));
    here.succeeds(insert);
    here.succeeds({"check", "app"});
  }
}

TEST_CASE("a cubin for an f variant is known by its note or its code") {
  const Scratch here;
  const std::string line = "FENCE.VIEW.ASYNC.T;\n";
  const auto arch_of = [&](const std::string& cubin) {
    here.put("app", cubin);
    here.succeeds({"check", "app"});
    const std::string text = here.succeeds({"extract", "app"});
    return text.substr(0, text.find('\n'));
  };
  // ptxas notes the plain chip if it gets that name for PTX of the variant.
  std::string unnoted = kernel_with("sm_100f", "add", line);
  unnoted.at(unnoted.find("-arch sm_100f") + 12) = ' ';
  CHECK(arch_of(unnoted) == ".arch sm_100f");

  here.put("k.sass", ".kernel add\n" + line + "EXIT;\n");
  CHECK(arch_of(fixture("add.sm_100.cubin")) == ".arch sm_100");
  here.refuses(insert, "in the target, sm_100 has no FENCE.T");
  CHECK(arch_of(kernel_with("sm_100f", "add", "")) == ".arch sm_100f");
  here.succeeds(insert);

  here.put("listing.sass", "\t.target sm_100\n/*0000*/ " + line + "/*0010*/ EXIT;\n");
  here.succeeds({"check", "listing.sass"});
}

TEST_CASE("a function may not take its caller past its bounds") {
  const Scratch here;
  const std::string linked = fixture("linked.sm_90.cubin");
  here.put("app",
           inserted(with_line(extracted(linked), ".min_registers", ".attribute maxreg_count, 32"), linked));
  here.put("k.sass", with_line(extracted(linked, {.kernel = "f(float)"}), "FFMA", "MOV R70, RZ;"));
  here.refuses(insert, "in k, which calls this, the kernel needs 73 registers");
}

TEST_CASE("a listing with symbols goes back into its own cubin, but they can neither change nor move") {
  const Scratch here;
  const std::string listing = fixture("linked.rdc.sm_90.sass");
  here.put("app", fixture("linked.rdc.sm_90.cubin"));
  here.put("k.sass", listing);
  CHECK(contains(here.succeeds(insert), "unchanged"));
  here.put("k.sass", replaced(listing, "FADD", "FMUL"));
  here.succeeds(insert);
  CHECK(extracted(here.get("app")) == replaced(extracted(fixture("linked.rdc.sm_90.cubin")), "FADD", "FMUL"));
  here.put("k.sass", replaced(listing, "32@lo(table)", "32@lo(other)"));
  here.refuses(insert, "[unfollowed-address]");
  here.put("k.sass", with_line(listing, "32@lo(table)", nop));
  here.refuses(insert, "warpsmith extract");
}

TEST_CASE("images are chosen for each fatbin, by suffix, and never across Tegra") {
  const auto add = [](const std::string& arch, const std::string& opcode) {
    return assemble_text(
        replaced(replaced(extracted(fixture("add.sm_90.cubin")), "sm_90", arch), "FADD", opcode));
  };
  const Scratch here;
  here.put("app", fatbin_of({add("sm_90", "FADD"), add("sm_90a", "FMUL")}) + fatbin_of({rebuilt("b")}));
  const auto run = [&](const Words& more) {
    Words words = {"run", "app", "-k", "add", "f32x4=2", "f32x4=3", "f32x4", "u32=4"};
    words.insert(words.end(), more.begin(), more.end());
    return here.succeeds(words);
  };
  CHECK(contains(run({}), "6 6 6 6"));
  CHECK(contains(run({"--arch", "sm_90a"}), "6 6 6 6"));
  CHECK(contains(run({"--arch", "sm_90"}), "5 5 5 5"));
  const std::string text = here.succeeds({"extract", "app", "--arch", "sm_90a"});
  CHECK((contains(text, "FMUL") && contains(text, ".kernel kb") && !contains(text, ".image 1")));
  CHECK(!contains(here.succeeds({"extract", "app", "--arch", "sm_90"}), "FMUL"));

  const std::string program = fatbin_of({kernel_with("sm_80", "a", ""), kernel_with("sm_86", "a", ""),
                                         kernel_with("sm_87", "a", "")}) +
                              fatbin_of({kernel_with("sm_80", "b", "")});
  const BinaryFile binary("program", program);
  CHECK(binary.cubins(Arch{89}) == std::vector<size_t>{1, 3});
  CHECK(binary.cubins(Arch{87}) == std::vector<size_t>{2});
  CHECK(binary.cubins(Arch{80}) == std::vector<size_t>{0, 3});
  CHECK(!runs_on({60}, {62}));
  CHECK(!runs_on({101}, {103}));
}

TEST_CASE("a program's copies of what went into the device linker are not its cubins") {
  const Scratch here;
  here.put("app", fixture("linked.so"));
  const std::string listed = here.succeeds({"list", "app"});
  CHECK(contains(listed, "image 1: sm_90 cubin"));
  CHECK(contains(listed, "image 2: sm_90 input of the device linker"));
  CHECK(!contains(here.succeeds({"list", "app", "--json"}), "\"image\":2"));
  CHECK(here.succeeds({"check", "app", "--level", "error"}) == "checked 2 kernels: no problems\n");
  here.put("k.sass", replaced(here.succeeds({"extract", "app"}), "FADD", "FMUL"));
  CHECK(here.run(insert).errors == "");
  CHECK(contains(here.succeeds({"extract", "app"}), "FMUL"));
  CHECK(!contains(here.succeeds({"extract", "app", "--image", "2"}), "FMUL"));
}

TEST_CASE("kernels are found and replaced in the programs, objects and libraries of Windows") {
  const Scratch here;
  for (const std::string name : {"linked.exe", "linked.dll", "linked.obj", "big.obj", "linked.lib"}) {
    INFO(name);
    const std::string old = fixture("windows/" + name);
    here.put("app", old);
    const std::string listed = here.succeeds({"list", "app"});
    CHECK(contains(listed, "image 1: sm_90 cubin"));
    CHECK(contains(listed, "input of the device linker") == (name.ends_with("exe") || name.ends_with("dll")));
    const std::string text = here.succeeds({"extract", "app", "--image", "1"});
    here.put("k.sass", replaced(text, "FADD", "FMUL"));
    here.succeeds({"insert", "k.sass", "app"});
    CHECK(here.get("app").size() == old.size());
    CHECK(contains(here.succeeds({"extract", "app", "--image", "1"}), "FMUL"));
    here.put("app", old.substr(0, old.size() / 2));
    here.refuses({"list", "app"}, "app: ");
  }
  CHECK(!is_binary("MZ: // a label" + std::string(200, ' ')));
}

TEST_CASE("diff sees constants, relocations and bounds, and looks past made-up names") {
  const Scratch here;
  const auto changes = [&](const std::string& before, const std::string& after) {
    here.put("before", before);
    here.put("after", after);
    const ProcessResult result = here.run({"diff", "--exit-code", "before", "after"});
    CHECK(result.errors == "");
    CHECK(result.status == (result.output.empty() ? 0 : 1));
    return result.output;
  };
  CHECK(contains(changes(rebuilt("tile"), rebuilt("tile.wider")), "+.attribute max_threads, 1024, 1, 1"));
  const std::string constants = replaced(extracted(rebuilt("a")), "0x40000000", "0x40100000");
  CHECK(contains(changes(rebuilt("a"), constants), "+.words 0x3f800000, 0x40100000"));
  CHECK(contains(changes(rebuilt("a"), assemble_text(constants)), "+.words 0x3f800000, 0x40100000"));
  const std::string linked = fixture("linked.rdc.sm_90.cubin");
  CHECK(contains(changes(linked, inserted(replaced(extracted(linked), "56, table", "56, k"), linked)),
                 ".reloc 56, k"));
  CHECK(changes(rebuilt("hidden.here"), rebuilt("hidden.there")) == "");
  CHECK(changes(fixture("add.sm_90.cubin"), fixture("add.sm_90.sass")) == "");
  for (const std::string name :
       {"data.sm_50", "data.sm_90", "data.rdc.sm_80", "data.linked.sm_90", "textures.sm_50"})
    CHECK(changes(fixture(name + ".cubin"), extracted(fixture(name + ".cubin"))) == "");
}
