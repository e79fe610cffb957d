#include <doctest/doctest.h>

#include <random>

#include "core/base/strings.hpp"
#include "tests/amd/checking.hpp"

namespace warpsmith::test {
namespace {

// The lines that start with `+` are just those that `fix` must add to the others.
void needs(const std::string& chip, std::string_view marked) {
  std::string broken, whole;
  for (std::string_view line : split(marked, ';')) {
    line = trim(line);
    whole.append(line.substr(line.starts_with('+') ? 1 : 0)) += '\n';
    if (!line.starts_with('+')) broken.append(line) += '\n';
  }
  INFO(chip, "\n", broken);
  CHECK(found(chip, whole) == "");
  CHECK(found(chip, broken).empty() == (broken == whole));
  CHECK(mended(chip, broken) == whole);
}

const std::string compiled = ".ident \"clang version 19\";";
const std::string two_loads = "global_load_dword v0, v9, s[0:1]; global_load_dword v1, v9, s[0:1];";

TEST_CASE("a register waits for its load, with the weakest count") {
  needs("gfx900", two_loads + "+s_waitcnt vmcnt(1); v_mov_b32 v2, v0; +s_waitcnt vmcnt(0); v_mov_b32 v2, v1");
  needs("gfx900", two_loads + "+s_waitcnt vmcnt(1); v_mov_b32 v0, 0");
  needs("gfx900", two_loads + "v_mov_b32 v9, 0; s_mov_b32 s0, 0");
  needs("gfx900",
        "ds_read_b64 v[0:1], v9;" +
            std::string(
                "global_load_dword v2, v9, s[0:1]; +s_waitcnt vmcnt(0) lgkmcnt(0); v_add_f32 v3, v1, v2"));
  needs("gfx1200",
        "global_load_b32 v0, v9, s[0:1]; s_load_b32 s2, s[0:1], 0; +s_wait_loadcnt 0x0; +s_wait_kmcnt 0x0; "
        "v_add_f32 v1, s2, v0");
  needs("gfx1100",
        "ds_load_b32 v1, v9; +s_waitcnt lgkmcnt(0); v_dual_mov_b32 v2, 0 :: v_dual_lshlrev_b32 v3, 2, v1");
}

TEST_CASE("stores count with loads only before gfx10") {
  const std::string start = "global_load_dword v0, v9, s[0:1]; global_store_dword v9, v8, s[0:1];";
  needs("gfx906", start + "+s_waitcnt vmcnt(1); v_mov_b32 v2, v0");
  needs("gfx1030", start + "+s_waitcnt vmcnt(0); v_mov_b32 v2, v0");
}

TEST_CASE("a counter that is out of order needs 0") {
  needs("gfx900",
        "s_load_dword s2, s[0:1], 0; s_load_dword s3, s[0:1], 4; +s_waitcnt lgkmcnt(0); s_mov_b32 s4, s2");
  needs("gfx900", "ds_read_b32 v0, v9; ds_read_b32 v1, v9; +s_waitcnt lgkmcnt(1); v_mov_b32 v2, v0");
  needs("gfx900",
        "s_load_dword s2, s[0:1], 0; ds_read_b32 v0, v9; ds_read_b32 v1, v9; +s_waitcnt lgkmcnt(0); "
        "v_mov_b32 v2, v0");
  needs("gfx900",
        "flat_load_dword v0, v[8:9]; flat_load_dword v1, v[8:9]; +s_waitcnt vmcnt(0) lgkmcnt(0); v_mov_b32 "
        "v2, v0");
  needs("gfx1030",
        "flat_load_dword v0, v[8:9]; flat_load_dword v1, v[8:9]; +s_waitcnt vmcnt(1) lgkmcnt(1); v_mov_b32 "
        "v2, v0");
}

TEST_CASE("what an instruction writes and reads follows from its operands") {
  needs("gfx900", "global_atomic_add v0, v9, v8, s[0:1] glc; +s_waitcnt vmcnt(0); v_mov_b32 v2, v0");
  needs("gfx900", "global_atomic_add v0, v8, s[0:1]; v_mov_b32 v2, v0");
  needs("gfx942",
        "buffer_atomic_cmpswap v[0:1], v9, s[0:3], 0 offen sc0; v_mov_b32 v2, v1; +s_waitcnt vmcnt(0); "
        "v_mov_b32 v2, v0");
  needs("gfx900", "buffer_load_dword v0, s[0:3], 0 offen lds; v_mov_b32 v0, 0");
  needs("gfx900", "s_load_dwordx2 vcc, s[0:1], 0; +s_waitcnt lgkmcnt(0); v_cndmask_b32 v0, v1, v2");
  needs("gfx1100",
        "global_load_d16_hi_b16 v0, v9, s[0:1]; v_mov_b16 v1.l, v0.l; +s_waitcnt vmcnt(0); v_mov_b16 v1.l, "
        "v0.h");
  needs("gfx1030",
        "image_load v[0:3], v4, s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D a16; +s_waitcnt vmcnt(0); v_mov_b32 v5, "
        "v3");
}

TEST_CASE("two loads of one queue may have one result, except on gfx12") {
  needs("gfx900", "global_load_dword v0, v9, s[0:1]; global_load_dword v0, v9, s[0:1]");
  needs("gfx900", "global_load_dword v0, v9, s[0:1]; +s_waitcnt vmcnt(0); ds_read_b32 v0, v9");
  needs("gfx1200", "global_load_b32 v0, v9, s[0:1]; +s_wait_loadcnt 0x0; global_load_b32 v0, v9, s[0:1]");
}

TEST_CASE("every spelling of a wait is read") {
  for (const auto& [chip, covers, misses] :
       {std::tuple("gfx900", "s_waitcnt 0x0f71", "s_waitcnt 0x4f70"),
        {"gfx900", "s_waitcnt lgkmcnt(3) & vmcnt(3-2)", "s_waitcnt lgkmcnt(0)"},
        {"gfx900", "S_WAITCNT 0", "s_waitcnt vmcnt_sat(99)"},
        {"gfx1030", "s_waitcnt_vmcnt null, 0x1", "s_waitcnt_vscnt null, 0x0"},
        {"gfx1100", "s_waitcnt 0x07f7", "s_waitcnt 0xfc07"},
        {"gfx1200", "s_wait_loadcnt_dscnt 0x100", "s_wait_loadcnt_dscnt 0x200"}}) {
    const auto with = [](const char* wait) {
      return fmt::format(
          "global_load_dword v0, v9, s[0:1]\nglobal_load_dword v1, v9, s[0:1]\n{}\nv_mov_b32 v2, v0\n", wait);
    };
    CAPTURE(std::string(covers));
    CHECK(found(chip, with(covers)) == "");
    CHECK(found(chip, with(misses)) == "4:missing-waitcnt");
  }
}

TEST_CASE("waits hold on every path, and round a loop") {
  needs("gfx900",
        "global_load_dword v0, v9, s[0:1]; s_cbranch_execz skip; global_load_dword v1, v9, s[0:1]; skip:;"
        "+s_waitcnt vmcnt(0); v_mov_b32 v2, v0");
  needs("gfx900", "1:; +s_waitcnt vmcnt(1); v_add_f32 v2, v2, v0;" + two_loads + "s_cbranch_vccnz 1b");
  needs("gfx900", "global_load_dword v0, v9, s[0:1]; s_branch out; v_mov_b32 v2, v0; out:; s_endpgm");
}

TEST_CASE("a path that the comparisons rule out needs no wait") {
  const auto code = [](const std::string& between, const std::string& second) {
    return "global_load_dword v0, v9, s[0:1]; s_cmp_le_u32 s4, 1; s_cbranch_scc1 few; global_load_dword v1, "
           "v9, s[0:1]; few:;" +
           between + "s_cmp_eq_u32 s4, 0; s_cbranch_scc1 out; s_cmp_lg_u32 s4, 1; s_cbranch_scc0 out;" +
           second + "; v_mov_b32 v2, v0; out:; s_endpgm";
  };
  needs("gfx900", code("", "+s_waitcnt vmcnt(1)"));
  needs("gfx900", code("s_add_u32 s4, s4, 5;", "+s_waitcnt vmcnt(0)"));
}

TEST_CASE("pairs of instructions need their wait states") {
  needs("gfx900", "v_readfirstlane_b32 s0, v0; +s_nop 4; global_load_dword v1, v0, s[0:1]");
  needs("gfx900", "v_cmp_eq_u32 v0, v1; v_mov_b32 v5, 0; +s_nop 2; v_div_fmas_f32 v2, v2, v3, v4");
  needs("gfx900", "v_readfirstlane_b32 s0, v0; +s_nop 3; v_readlane_b32 s1, v1, s0");
  needs("gfx900", "v_mov_b32 v0, 1; +s_nop 1; v_add_f32 v1, v0, v2 row_shr:1");
  needs("gfx900", "v_cmpx_eq_u32 vcc, v0, v1; +s_nop 4; v_mov_b32_dpp v3, v2 quad_perm:[0,0,1,1]");
  needs("gfx900", "s_mov_b32 m0, s0; +s_nop 0; s_sendmsg sendmsg(MSG_INTERRUPT)");
  needs("gfx900", "s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0; +s_nop 1; s_getreg_b32 s1, hwreg(1)");
  needs("gfx900", "global_store_dwordx4 v[0:1], v[2:5], off; +s_nop 0; v_mov_b32 v3, 0");
  needs("gfx900", "buffer_store_dwordx4 v[2:5], v0, s[0:3], s4 offen; v_mov_b32 v3, 0");
  needs("gfx1100",
        compiled +
            "v_rcp_f32 v0, v1; s_nop 7; +s_waitcnt_depctr 0xfff; v_add_f32 v2, v0, v0; v_mov_b32 v3, v0");
  needs("gfx1100", compiled + "v_rcp_f32 v0, v1; v_rcp_f32 v3, v1; v_rcp_f32 v4, v1; v_add_f32 v2, v0, v0");
  needs("gfx1150", compiled + "v_rcp_f32 v0, v1; v_add_f32 v2, v0, v0");
  needs("gfx942", compiled + "v_pk_mul_f32 v[0:1], v[2:3], v[2:3]; +s_nop 0; v_mov_b32 v4, v1");
  needs("gfx942", compiled + "v_pk_mul_f32 v[0:1], v[2:3], v[2:3]; v_mov_b32 v1, 0");
  needs("gfx942", "v_rcp_f32 v0, v1; +s_nop 0; v_add_f32 v2, v0, v0");
  needs("gfx1030", "v_readfirstlane_b32 s0, v0; global_load_dword v1, v0, s[0:1]");
  needs("gfx1100",
        "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7]; s_nop 7; s_mov_b32 s0, 0; +v_nop; "
        "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]");
  needs("gfx900",
        "top:; +s_nop 3; global_load_dword v1, v0, s[0:1]; v_readfirstlane_b32 s0, v0; s_cbranch_vccnz top");
}

TEST_CASE("an MFMA's result takes as long as its passes on that chip") {
  const std::string mfma = "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15];";
  needs("gfx908", mfma + "+s_nop 7; +s_nop 7; +s_nop 1; v_accvgpr_read_b32 v4, a3");
  needs("gfx90a", mfma + "+s_nop 7; +s_nop 7; +s_nop 2; v_accvgpr_read_b32 v4, a3");
  needs("gfx942", mfma + "+s_nop 7; +s_nop 2; v_accvgpr_read_b32 v4, a3");
  needs("gfx950", mfma + "+s_nop 7; +s_nop 3; v_accvgpr_read_b32 v4, a3");
  needs("gfx90a", mfma + mfma + "v_accvgpr_read_b32 v4, a16");
  needs("gfx90a", "v_mov_b32 v0, 0; +s_nop 1;" + mfma + "s_endpgm");
}

TEST_CASE("a replay matters as far as XNACK may be on") {
  const std::string clause = "global_load_dword v4, v[2:3], off\nglobal_load_dword v2, v[6:7], off\n";
  const std::string header = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n";
  CHECK(found("gfx900:xnack+", clause) == "2:missing-wait-states");
  CHECK(found("", header + "; %bb.0:\n" + clause) == "4:missing-wait-states");
  CHECK(found("", header + clause, Severity::warning) == "3:missing-wait-states");
  needs("gfx900:xnack+",
        "global_store_dword v9, v0, s[0:1]; global_load_dword v0, v9, s[0:1]; +s_nop 0; global_load_dword "
        "v1, v9, s[0:1]");
  const std::string descriptor = ".amdhsa_kernel k\n.amdhsa_kernarg_size 8\n.end_amdhsa_kernel\n";
  CHECK(found("", header + "k: ; %bb.0:\n" + clause + descriptor) == "4:missing-wait-states");
  CHECK(verdict_on("gfx900", clause).findings.empty());
}

TEST_CASE("a disputed rule gives a hand-written kernel one warning, whose fix mends each place") {
  const std::string pair = "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v2, v0, v1, vcc\n";
  const amd::Verdict verdict = verdict_on("gfx942", pair + pair);
  REQUIRE(verdict.findings.size() == 1);
  CHECK(verdict.findings[0].diagnostic.severity == Severity::warning);
  CHECK(verdict_on("gfx942", apply_edits(pair + pair, verdict.findings[0].diagnostic.fixes.at(0).edits))
            .findings.empty());
  CHECK(found("gfx942", "; %bb.0:\n" + pair) == "3:missing-wait-states");
}

TEST_CASE("what LLVM's own search overlooks is a warning in its output") {
  const std::string code =
      "v_mfma_f32_32x32x8_f16 v[0:15], v[16:17], v[16:17], 0\ns_cbranch_vccnz join\ns_nop 7\njoin:\ns_nop "
      "1\nv_mov_b32 v20, v0\n";
  CHECK(found("gfx942", code) == "6:missing-wait-states");
  CHECK(found("gfx942", code + "; %bb.0:\n") == "");
  CHECK(found("gfx942", code + "; %bb.0:\n", Severity::warning) == "6:missing-wait-states");
}

TEST_CASE("a compiled function waits for its caller's loads, and for its own before it returns") {
  const std::string start = ".type f,@function\nf:\n; %bb.0:\n", wait = "s_waitcnt vmcnt(0) lgkmcnt(0)\n";
  const std::string load = "global_load_dword v0, v[0:1], off\n", end = "s_setpc_b64 s[30:31]\n";
  CHECK(found("gfx900", start + wait + load + wait + end) == "");
  CHECK(found("gfx900", start + load + wait + end) == "4:missing-waitcnt");
  CHECK(found("gfx900", start + wait + load + end) == "6:missing-waitcnt");
}

TEST_CASE("a wait is needless only where nothing can be pending") {
  const std::string wait = "s_waitcnt vmcnt(0)\n";
  CHECK(found("gfx900", wait + wait, Severity::hint) == "2:needless-waitcnt");
  CHECK(found("gfx900", wait + "global_store_dword v[0:1], v2, off\n" + wait, Severity::hint) == "");
  CHECK(found("gfx900", wait + "l: " + wait + "global_load_dword v2, v[0:1], off\ns_branch l\n",
              Severity::hint) == "");
  CHECK(found("gfx900", wait + wait + "; %bb.0:\n", Severity::hint) == "");
  CHECK(found("gfx900", wait + "v_mov_b32 v0, 1\ns_nop 0\n" + wait + "v_mov_b32_dpp v1, v0 row_shr:1\n",
              Severity::hint) == "");
}

TEST_CASE("a fix strengthens what is there, and keeps clauses and numeric branches whole") {
  const std::string load = "\tglobal_load_dword v0, v9, s[0:1]\r\n", use = "\tv_mov_b32 v1, v0";
  CHECK(mended("gfx900", load + "\ts_waitcnt lgkmcnt(0) ; why\r\n" + use) ==
        load + "\ts_waitcnt vmcnt(0) lgkmcnt(0) ; why\r\n" + use);
  CHECK(mended("gfx900", load + use) == load + "\ts_waitcnt vmcnt(0)\r\n" + use);
  CHECK(mended("gfx900", "v_mov_b32 v0, 1\ns_nop 0\nv_mov_b32 v1, v0 row_shr:1\n") ==
        "v_mov_b32 v0, 1\ns_nop 1\nv_mov_b32 v1, v0 row_shr:1\n");
  needs("gfx1030",
        "s_load_dwordx2 s[0:1], s[4:5], 0; +s_waitcnt lgkmcnt(0); s_clause 0x1;" + two_loads + "s_endpgm");
  CHECK(mended("gfx1030", "s_clause 0x1\n" + load + "global_load_dword v1, v0, s[0:1]\n") ==
        load + "s_waitcnt vmcnt(0)\nglobal_load_dword v1, v0, s[0:1]\n");
  const std::string pinned = "s_cbranch_scc1 3\n" + load + use;
  CHECK(found("gfx900", pinned) == "3:missing-waitcnt");
  CHECK(mended("gfx900", pinned) == pinned);
  CHECK(found("gfx900", load + use + " ; allow(missing-waitcnt)") == "");
}

TEST_CASE("one round of fix mends random code") {
  const std::vector<std::string> lines{"global_load_dword v{0}, v{1}, s[0:1]",
                                       "ds_read_b32 v{0}, v{1}",
                                       "s_load_dword s{0}, s[8:9], 0",
                                       "v_add_f32 v{0}, s{1}, v{1}",
                                       "v_readfirstlane_b32 s{0}, v{1}",
                                       "v_mov_b32 v{0}, v{1} row_shr:1",
                                       "s_waitcnt vmcnt({1})",
                                       "s_nop {1}",
                                       "s_cmp_eq_u32 s{0}, {1}\ns_cbranch_scc1 l{1}",
                                       "v_mfma_f32_4x4x1f32 v[0:3], v{0}, v{1}, v[0:3]"};
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string text;
    for (int line = 0; line < 24; ++line) {
      if (line % 4 == 0) text += fmt::format("l{}:\n", line / 4);
      const std::string& pattern = lines[random() % lines.size()];
      const auto first = random() % 6, second = random() % 6;
      text += fmt::format(fmt::runtime(pattern), first, second) + '\n';
    }
    const std::string chip = round % 2 == 0 ? "gfx90a" : "gfx942";
    CAPTURE(text);
    REQUIRE(found(chip, mended(chip, text)) == "");
  }
}

}  // namespace
}  // namespace warpsmith::test
