#include <doctest/doctest.h>

#include <boost/algorithm/string/replace.hpp>

#include "core/amd/chip.hpp"
#include "server/host/files.hpp"
#include "tests/amd/checking.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {
namespace {

using boost::replace_all_copy;

std::string example() { return read_source("docs/examples/vector_add.s"); }
std::string broken_example() { return replace_all_copy(example(), "    s_waitcnt vmcnt(0)\n", ""); }
std::string inferred(const std::string& text) { return amd::Module({"k.s", text}, {}).target(); }

// The tests need no LLVM, but use one that is there.
bool has_llvm() { return find_program("clang-19") && find_program("ld.lld-19"); }

TEST_CASE("a file as people save it gives the same result") {
  CHECK(verdict_on("", example()).findings.empty());
  const std::string text = broken_example();
  for (const std::string& saved : {text, "\xef\xbb\xbf" + text, replace_all_copy(text, "\n", "\r\n"),
                                   replace_all_copy(text, "    ", "\t"), text.substr(0, text.size() - 1),
                                   replace_all_copy(text, ", v", " /* ; */ v")}) {
    CHECK(amd::looks_like_assembly(saved));
    CHECK(found("", saved) == "16:missing-waitcnt");
    CHECK(found("", mended("", saved)) == "");
  }
}

TEST_CASE("other assembly and SASS are not taken for AMD's") {
  for (const char* name :
       {"tests/editors/workspace/x86.s", "docs/examples/sgemm.sass", "docs/examples/smooth.cu"})
    CHECK_FALSE(amd::looks_like_assembly(read_source(name)));
  CHECK_FALSE(amd::looks_like_assembly("<REGISTER_MAPPING>\ns_nop ~ 1\n"));
}

TEST_CASE("the chip comes from the file, or else from its instructions") {
  CHECK(inferred("v_mov_b32 v0, 0") == "gfx900");
  CHECK(inferred("v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]") == "gfx908");
  CHECK(inferred("v_mfma_f32_4x4x1f32 v[0:3], v0, v1, v[0:3]") == "gfx90a");
  CHECK(inferred("v_lshl_add_u64 v[0:1], v[0:1], 2, s[0:1]") == "gfx942");
  CHECK(inferred("v_cmp_eq_u32 vcc_lo, v0, v1") == "gfx1030");
  CHECK(inferred("global_load_b32 v0, v1, s[0:1]") == "gfx1100");
  CHECK(inferred("s_wait_kmcnt 0x0") == "gfx1200");
  CHECK(inferred("k-gfx90a.o:\tfile format elf64-amdgpu\ns_endpgm") == "gfx90a");
  CHECK(found("", "s_endpgm", Severity::hint) == "1:inferred-arch");
  CHECK(found("", replace_all_copy(broken_example(), "gfx900", "gfx803")) == "2:no-arch");
  CHECK(amd::check(amd::Module({"k.s", example()}, {}), "gfx942").findings.at(0).diagnostic.code ==
        "no-arch");
}

TEST_CASE("a disassembly's branches are followed by its addresses") {
  const std::string listing = R"(k.o:	file format elf64-amdgpu
0000000000000000 <k>:
	global_load_dword v1, v0, s[0:1]   // 000000000000: DC508000 01000000
	s_cbranch_execz 1                  // 000000000008: BF880001 <k+0x10>
	s_waitcnt vmcnt(0)                 // 00000000000C: BF8C0F70
	v_mov_b32_e32 v2, v1               // 000000000010: 7E040301
	s_endpgm                           // 000000000014: BF810000
)";
  CHECK(found("gfx900", listing) == "6:missing-waitcnt");
  CHECK(found("gfx900", replace_all_copy(listing, "execz 1 ", "execz 2 ")) == "");
}

TEST_CASE("older compilers' output, bundles and Compiler Explorer's text are read") {
  const std::string clause =
      "; %bb.0:\nglobal_load_dword v4, v[2:3], off\nglobal_load_dword v2, v[0:1], off\n";
  const std::string old = "k:\n.amd_kernel_code_t\nworkitem_vgpr_count = 3\n.end_amd_kernel_code_t\n" +
                          clause + ".amd_amdgpu_isa \"amdgcn-amd-amdhsa--gfx900";
  CHECK(found("", old + "\"") == "6:undeclared-register");
  CHECK(found("", old + "+xnack\"") == "6:undeclared-register 7:missing-wait-states");
  const std::string start = "# __CLANG_OFFLOAD_BUNDLE____START__ ",
                    device = start + "hip-amdgcn-amd-amdhsa--gfx900\n";
  const std::string bundle = start + "host-x86_64\nret\n" + device + broken_example() + device +
                             replace_all_copy(example(), "gfx900", "gfx90a");
  CHECK(found("", bundle) == "19:missing-waitcnt");
  CHECK(contains(found("", bundle, Severity::warning), "partly-checked"));
  CHECK(
      verdict_on("gfx900", "```\nadd(float*, int):  ; @add(float*, int)\ns_endpgm\n```\n").findings.empty());
}

TEST_CASE("an excerpt is not blamed for what it does not show") {
  CHECK(verdict_on("gfx900",
                   "s_waitcnt vmcnt(2)\nds_read_b32 v0, v1\n...\nv_mov_b32 v2, v0\ns_branch .LBB0_9\n")
            .findings.empty());
  CHECK(found("", replace_all_copy(example(), "s_endpgm", "s_branch nowhere")) == "19:undefined-label");
}

TEST_CASE("symbols are evaluated, and what needs the assembler is named") {
  CHECK(found("gfx900", ".set a, 2\nb = a + 1 << 1\nds_read_b64 v[b:b+1], v0\nv_mov_b32 v0, v5\n") ==
        "4:missing-waitcnt");
  const std::string macro =
      ".macro wait\ns_waitcnt lgkmcnt(0)\n.endm\nds_read_b32 v1, v0\nwait\nv_mov_b32 v0, v1\n";
  for (const std::string& text :
       {macro, std::string("\n\n\n\nv_mov_b32 v[x], 0"), std::string("\n\n\ns_nop 0\n.long 0xbf800000")}) {
    CHECK(found("gfx900", text) == "");
    CHECK(found("gfx900", text, Severity::warning) == "5:partly-checked");
  }
}

TEST_CASE("a line that is not understood is an error") {
  CHECK(found("gfx900", "s_nop 0\n) v0\nv_ad_f32 v0, v0, v0\ns_delay_alu 0\n") ==
        "2:syntax 3:unknown-instruction 4:unknown-instruction");
  CHECK(contains(verdict_on("gfx900", "s_waitcn vmcnt(0)").findings.at(0).diagnostic.message,
                 "did you mean 's_waitcnt'"));
}

TEST_CASE("registers must be declared") {
  const auto with = [](const std::string& line) {
    return replace_all_copy(example(), "s_endpgm", line + "\ns_endpgm");
  };
  CHECK(found("", with("v_mov_b32 v3, 0"), Severity::warning) == "19:undeclared-register");
  CHECK(found("", with("v_mov_b32 v4, 0")) == "19:undeclared-register");
  CHECK(contains(mended("", with("v_mov_b32 v4, 0")), "next_free_vgpr 5\n"));
  CHECK(contains(mended("", with("s_mov_b64 s[40:41], vcc")), "next_free_sgpr 42\n"));
  CHECK(found("", with("v_mov_b32 v256, 0")) == "19:too-many-registers");
  const std::string unified =
      "k: v_accvgpr_write_b32 a3, v5\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n.amdhsa_accum_offset "
      "4\n.end_amdhsa_kernel\n";
  CHECK(found("gfx90a", unified) == "1:undeclared-register");
  CHECK(contains(mended("gfx90a", unified), "vgpr 12\n.amdhsa_accum_offset 8\n"));
  CHECK(found("gfx90a", replace_all_copy(unified, "v_accvgpr_write_b32 a3", "v_mov_b32 v7")) == "");
}

TEST_CASE("occupancy follows from registers and LDS") {
  CHECK(amd::occupancy(amd::chip_named("gfx900"), {85, 20}).waves == 2);
  CHECK(amd::occupancy(amd::chip_named("gfx900"), {8, 102}).waves == 7);
  CHECK(amd::occupancy(amd::chip_named("gfx90a"), {129, 20}).waves == 3);
  CHECK(amd::occupancy(amd::chip_named("gfx1100"), {97, 20, 0, 0, false}).waves == 12);
  CHECK(amd::occupancy(amd::chip_named("gfx906"), {8, 20, 32768, 256}).limit == "LDS");
}

TEST_CASE("every mnemonic is described, and every matrix instruction has its passes") {
  for (const char* name :
       {"gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1150", "gfx1200"}) {
    const amd::Chip& chip = amd::chip_named(name);
    std::string lacking;
    for (const std::string_view mnemonic : amd::mnemonics(chip)) {
      const bool is_matrix = mnemonic.starts_with("v_mfma_") && !mnemonic.starts_with("v_mfma_ld");
      if (amd::description(mnemonic).empty() || (is_matrix && amd::find_opcode(chip, mnemonic).passes == 0))
        lacking.append(mnemonic) += ' ';
    }
    CHECK_MESSAGE(lacking == "", name);
  }
}

TEST_CASE("the command line checks, mends and refuses") {
  const ProcessResult checked = run_warpsmith({"check", "-", "--json"}, broken_example());
  CHECK(checked.status == 1);
  CHECK(contains(checked.output, R"("kernel":"vector_add","line":16)"));
  CHECK(run_warpsmith({"fix", "-"}, broken_example()).output == example());
  CHECK(contains(run_warpsmith({"assemble", "-", "-o", "-"}, broken_example()).errors, "[missing-waitcnt]"));
  CHECK(run_warpsmith({"check", "-", "--arch", "sm_90"}, example()).status == 2);
  for (const char* command : {"fmt", "pre", "report"})
    CHECK(contains(run_warpsmith({command, "-"}, example()).errors, "AMD GPU assembly"));
  const TemporaryFolder folder;
  write_file(folder.path("warpsmith.json"), R"({"arch": "gfx1030", "defines": {"n": 3}})");
  write_file(folder.path("k.s"),
             "s_load_dword s[n], s[0:1], 0\nv_add_co_ci_u32 v0, vcc_lo, s3, v0, vcc_lo\n");
  CHECK(run_warpsmith({"check", folder.path("k.s")}).output == "checked 1 kernel: 1 error\n");
}

TEST_CASE("LLVM expands macros, and findings lead back to the author's lines" * doctest::skip(!has_llvm())) {
  const TemporaryFolder folder;
  const std::string path = folder.path("k.s");
  write_file(folder.path("load.inc"), ".macro load to\n  ds_read_b32 v[\\to], v0\n.endm\n");
  const std::string text =
      ".include \"load.inc\"\n.macro copy r\n  load \\r\n  v_mov_b32 v9, v[\\r]\n.endm\n.irp r, 1, 2\n  copy "
      "\\r\n.endr\n"
      "load 3\ns_cbranch_execz 1\ns_endpgm\nv_mov_b32 v9, v3\n";
  write_file(path, text);
  const std::string errors = run_warpsmith({"check", path, "--arch", "gfx900"}).errors;
  CHECK(contains(errors, "k.s:7:3: error: v1 is read"));
  CHECK(contains(errors, "k.s:4:3: note: the instruction is written here"));
  CHECK(contains(errors, "load.inc:2:3: note: the load"));
  CHECK(contains(errors, "k.s:12:1: error: v3 is read"));
  write_file(path, text.substr(0, text.find("load 3")));
  CHECK(run_warpsmith({"fix", path, "--arch", "gfx900"}).succeeded());
  CHECK(contains(read_file(path), "\\r\n  s_waitcnt lgkmcnt(0)\n  v_mov_b32"));
  write_file(path, ".include \"load.inc\"\ns_nop 0\nload 999\n");
  CHECK(contains(run_warpsmith({"check", path, "--arch", "gfx900"}).errors,
                 "k.s:3:1: error: register index is out of range [assembler-error]"));
}

TEST_CASE("LLVM assembles a code object, and compiles OpenCL and HIP" * doctest::skip(!has_llvm())) {
  const TemporaryFolder folder;
  write_file(folder.path("k.s"), "\xef\xbb\xbf" + example());
  for (int time = 0; time < 2; ++time) CHECK(run_warpsmith({"assemble", folder.path("k.s")}).succeeded());
  CHECK(contains(read_file(folder.path("k.hsaco")), "vector_add.kd"));
  CHECK(contains(run_warpsmith({"check", folder.path("k.hsaco")}).errors, "llvm-objdump"));
  write_file(folder.path("k.hsaco"), "precious");
  CHECK(contains(run_warpsmith({"assemble", folder.path("k.s")}).errors, "not replaced"));
  write_file(folder.path("k.hip"), "__attribute__((global)) void twice(float* p) { *p *= 2; }\n");
  for (const std::string& source : {source_path("tests/editors/workspace/add.cl"), folder.path("k.hip")}) {
    const ProcessResult compiled = run_warpsmith({"extract", source, "--arch", "gfx900"});
    REQUIRE_MESSAGE(compiled.succeeded(), compiled.errors);
    CHECK(found("", compiled.output) == "");
    CHECK(contains(found("", replace_all_copy(compiled.output, "s_waitcnt lgkmcnt(0)", "")),
                   "missing-waitcnt"));
  }
}

}  // namespace
}  // namespace warpsmith::test
