// Mbarriers, proxy fences, bulk copies and tensor memory.
#include <random>

#include "core/checks/checks.hpp"
#include "core/container/container.hpp"
#include "core/cubin/lift.hpp"
#include "core/machine/timing.hpp"
#include "core/pipeline/optimize.hpp"
#include "core/program/linkage.hpp"
#include "core/values/sync/operation.hpp"
#include "tests/hazards/asynchronous_kernels.hpp"
#include "tests/hazards/findings.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

using namespace asynchronous;

std::string replaced(std::string text, const std::string& old, const std::string& with = "") {
  const size_t at = text.find(old);
  REQUIRE_MESSAGE(at != std::string::npos, old);
  return text.replace(at, old.size(), with);
}

bool has(const Codes& codes, const std::string& code) { return std::ranges::count(codes, code) != 0; }

TEST_CASE("what a bulk copy brings is read only after the wait on its mbarrier") {
  const std::string start = lines(init, expect, copy_in);
  CHECK(errors(90, kernel(32, start + wait_on("UR5") + load)).empty());
  CHECK(errors(90, kernel(32, start + load + wait_on("UR5"))) == Codes{"mbarrier-not-awaited"});
  CHECK(errors(90, kernel(32, start + "LDS R3, [R1+0x480];\n" + wait_on("UR5"))).empty());
  const std::string other =
      "SYNCS.EXCH.64 URZ, [UR5+8], UR8;\n@P1 SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR5+8], RZ;\n";
  CHECK(errors(90, kernel(32, start + other + wait_on("UR5+8") + load)) == Codes{"mbarrier-not-awaited"});
}

TEST_CASE("a try of a wait can fail, wherever that makes a difference") {
  const auto found = [](const std::string& between, const std::string& branch = "@!P4 BRA again;\n") {
    return errors(
        90, kernel(32, lines(init, expect, copy_in, "again:\nSYNCS.PHASECHK.TRANS64.TRYWAIT P4, [UR5], RZ;\n",
                             between, branch, load)));
  };
  const Codes early{"mbarrier-not-awaited"};
  CHECK(found("").empty());
  CHECK(found("@!P4 SYNCS.PHASECHK.TRANS64 P4, [UR5], RZ;\n").empty());
  CHECK(found(lines(load)) == early);
  CHECK(found("PLOP3.LUT P4, PT, PT, PT, PT, 0x80, 0x0;\n") == early);
  CHECK(found("", "@P4 BRA again;\n") == early);
}

TEST_CASE("a generic access counts wherever its address may come from the shared window") {
  const std::string start = lines(init, expect, copy_in, "S2R R6, SR_SWINHI;\nMOV R4, R1;\n");
  const auto found = [&](const std::string& between) {
    return errors(90, kernel(32, start + between + "LD.E R3, desc[UR6][R4.64+0x400];\n" + wait_on("UR5")));
  };
  const Codes early{"mbarrier-not-awaited"};
  CHECK(found("MOV R5, R6;\n") == early);
  CHECK(found("MOV R5, R6;\n@P2 MOV R5, RZ;\n") == early);
  CHECK(found("MOV R5, RZ;\n@P2 BRA on;\nIADD3 R5, R6, RZ, RZ;\non:\n") == early);
  CHECK(found("LDC R8, c[0x0][0x28];\nSTL [R8+-8], R6;\nMOV R6, RZ;\nLDL R5, [R8+-8];\n") == early);
  CHECK(found("MOV R5, R6;\nMOV R5, 0x101;\n").empty());
}

TEST_CASE("a stand-in that meets a sure address gives only a doubtful fault") {
  const std::string sent = lines("ULDC UR4, n;\nUIADD3 UR4, UR4, 0x3fe, URZ;\n", copy_out);
  CHECK(is_only_doubted(90, kernel(32, sent + store + drain), "buffer-in-use"));
  CHECK(certain_errors(90, kernel(32, lines(copy_out, store, drain))) == Codes{"buffer-in-use"});
}

TEST_CASE("each role of warp needs its own wait") {
  const auto roles = [](const std::string& wait) {
    return kernel(64, lines("@P2 BRA met;\n", init, "met:\n", meet, "@P2 BRA consumer;\n", expect, copy_in,
                            wait_on("UR5", "own"), "EXIT;\nconsumer:\n", wait, "LDS R3, [R1+0x380];\n"));
  };
  CHECK(errors(90, roles(wait_on("UR5"))).empty());
  CHECK(errors(90, roles("")) == Codes{"mbarrier-not-awaited"});
}

TEST_CASE("a loop whose length is a parameter needs its wait each time around") {
  const auto loop = [](const std::string& before, const std::string& inside) {
    return kernel(32, lines(init, "LDC R4, n;\nMOV R5, RZ;\n", expect, copy_in, before, "loop:\n", inside,
                            load, "IADD3 R4, R4, -1, RZ;\nISETP.GT.AND P3, PT, R4, R3, PT;\n@!P3 EXIT;\n",
                            expect, copy_in, "LOP3.LUT R5, R5, 0x80000000, RZ, 0x3c, !PT;\nBRA loop;\n"));
  };
  CHECK(errors(90, loop("", wait_on("UR5", "again", "R5"))).empty());
  CHECK(errors(90, loop(wait_on("UR5"), "")) == Codes{"mbarrier-not-awaited"});
}

TEST_CASE("stores reach a bulk copy only through a proxy fence") {
  CHECK(errors(90, kernel(32, lines(store, fence, copy_out, drain))).empty());
  CHECK(errors(90, kernel(32, lines("STS [R1+0x480], R0;\n", copy_out, drain))).empty());
  check_mends(90, kernel(32, lines(store, copy_out, drain)), "missing-proxy-fence");
  check_mends(90, kernel(32, lines(fence, store, copy_out, drain)), "missing-proxy-fence");
}

TEST_CASE("the fence goes where all the warps that store will run it") {
  const std::string text = kernel(64, lines(store, meet, "@P2 EXIT;\n", copy_out, drain));
  check_mends(90, text, "missing-proxy-fence");
  const std::string mended = apply_fix({90}, text, "missing-proxy-fence");
  CHECK(mended == replaced(text, meet, lines(fence, meet)));
}

TEST_CASE("a bulk store keeps its buffer until its group is awaited") {
  const std::string sent = lines(store, fence, copy_out);
  check_mends(90, kernel(32, sent + store + drain), "buffer-in-use");
  CHECK(errors(90, kernel(32, sent + drain + store)).empty());
  CHECK(errors(90, kernel(32, sent + "DEPBAR.LE SB0, 1;\n" + store + drain)) == Codes{"buffer-in-use"});
  check_mends(90, kernel(32, replaced(sent, "UTMACMDFLUSH;\n") + store), "buffer-in-use");
}

TEST_CASE("the fixes fit code whose control codes are written") {
  const std::string text = kernel(32, "").substr(0, kernel(32, "").find("S2R")) + R"(
--:-:1:-:1 S2R R0, SR_TID.X;
--:-:-:Y:f UMOV UR4, 0x400;
--:-:-:Y:f ULDC.64 UR6, data;
--:-:-:Y:f UMOV UR10, 8;
01:-:-:Y:f STS [UR4], R0;
--:2:-:Y:f UBLKCP.G.S [UR6], [UR4], UR10;
--:3:-:Y:f UTMACMDFLUSH;
02:-:-:Y:f EXIT;
)";
  REQUIRE(errors(90, text) == Codes{"missing-proxy-fence", "buffer-in-use"});
  check_mends(90, apply_fix({90}, text, "missing-proxy-fence"), "buffer-in-use");
}

TEST_CASE("an mbarrier is initialised before any warp uses it") {
  const std::string set_up = lines("@P2 BRA met;\n", init, "met:\n");
  const std::string use = "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR5], RZ;\n";
  CHECK(errors(90, kernel(64, set_up + meet + use)).empty());
  CHECK(errors(90, kernel(64, set_up + use)) == Codes{"uninitialized-mbarrier"});
  CHECK(errors(90, kernel(32, use + init)) == Codes{"uninitialized-mbarrier"});
  CHECK(errors(90, kernel(32, init + replaced(use, "UR5", "UR5+8"))) == Codes{"uninitialized-mbarrier"});
}

TEST_CASE("a wait that nothing can end is an error") {
  CHECK(errors(90, kernel(32, init + wait_on("UR5"))) == Codes{"endless-wait"});
  CHECK(errors(90, kernel(32, lines(init, expect, wait_on("UR5")))) == Codes{"endless-wait"});
  CHECK(errors(90, kernel(32, lines(init, wait_on("UR5"), expect, copy_in))) == Codes{"endless-wait"});
  // The phase before the first counts as ended.
  CHECK(errors(90, kernel(32, lines(init, "MOV R5, 0x80000000;\n", wait_on("UR5", "again", "R5")))).empty());
}

TEST_CASE("an excerpt is not blamed for what lies outside it") {
  const std::string excerpt = R"(
/*0400*/ UMOV UR5, 0x2000 ;
/*0410*/ SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR5], RZ ;
/*0420*/ @!P0 BRA 0x410 ;
/*0430*/ LDS R3, [R1+0x400] ;
)";
  CHECK(errors(90, excerpt).empty());
}

TEST_CASE("tensor memory is read and released only after its accesses have ended") {
  const auto blackwell = [](const std::string& body) {
    return replaced(kernel(32, "UMOV UR12, URZ;\n" + body, "sm_100a"), "ULDC", "LDCU");
  };
  const std::string write = "STTM tmem[UR12], R0;\n", read = "LDTM R3, tmem[UR12];\n";
  CHECK(errors(100, blackwell(write + "FENCE.VIEW.ASYNC.T;\n" + read)).empty());
  check_mends(100, blackwell(write + read), "tensor-memory-hazard");
  const std::string product =
      lines(init, "UMOV UR13, 0x40;\nUMOV UR16, 0x40;\nUMOV UR17, URZ;\nUMOV UR18, 0x80;\n",
            "UMOV UR19, URZ;\nUMOV UR14, URZ;\nUMOV UR15, URZ;\n",
            "UTCHMMA gdesc[UR16], gdesc[UR18], tmem[UR12], tmem[UR14], idesc[UR15], UPT;\n",
            "UMOV UR20, UR5;\nUTCBAR [UR20], URZ;\n");
  CHECK(errors(100, blackwell(product + wait_on("UR5") + read)).empty());
  CHECK(has(errors(100, blackwell(product + read + wait_on("UR5"))), "tensor-memory-hazard"));
}

TEST_CASE("a load from tensor memory is awaited before its columns are written") {
  const std::string text = R"(.arch sm_100a
.kernel k
--:-:-:Y:f UMOV UR12, URZ;
--:-:-:Y:f MOV R0, RZ;
--:-:2:-:2 LDTM R3, tmem[UR12];
--:-:-:-:2 STTM tmem[UR12], R0;
--:-:1:-:2 FENCE.VIEW.ASYNC.T;
03:-:-:-:5 EXIT;
)";
  check_mends(100, text, "tensor-memory-hazard");
  CHECK(apply_fix({100}, text, "tensor-memory-hazard") ==
        replaced(text, "--:-:-:-:2 STTM", "02:-:-:-:2 STTM"));
}

TEST_CASE("each wait and fence of the example is missed") {
  const std::string text = read_source("docs/examples/hgemm.sass");
  REQUIRE(errors(90, text).empty());
  const std::vector<std::pair<std::string, std::string>> needs = {
      {"await('full'),", "mbarrier-not-awaited"},
      {"[+ lines await 'empty' +]", "buffer-in-use"},
      {"'WARPGROUP.DEPBAR.LE gsb0, 0;',", "buffer-in-use"},
      {"'DEPBAR.LE SB0, 1;',", "buffer-in-use"},
      {"\nDEPBAR.LE SB0, 0;", "buffer-in-use"},
      {"'FENCE.VIEW.ASYNC.S;',", "missing-proxy-fence"},
      {", set_up('empty', 16)", "uninitialized-mbarrier"},
      {"UCGABAR_ARV;\nUCGABAR_WAIT;", "uninitialized-mbarrier"},
      {"@signals SYNCS.ARRIVE.TRANS64 RZ, [self + barrier + full], bytes;", "endless-wait"}};
  for (const auto& [line, code] : needs) CHECK_MESSAGE(has(errors(90, replaced(text, line)), code), line);
  // A stage of the ring is not its neighbour.
  CHECK(has(errors(90, replaced(text, "'UIMAD matrices0, slot, 1x<stage / 16>, firstA;',",
                                "'ULOP3.LUT top, slot, 1, URZ, 0x3c, !UPT;', 'UIMAD matrices0, top, 1x<stage "
                                "/ 16>, firstA;',")),
            "mbarrier-not-awaited"));
}

TEST_CASE("a block keeps loads and stores on their side of a wait, an arrival and a fence") {
  for (const std::string line :
       {"SYNCS.PHASECHK.TRANS64.TRYWAIT P0, [UR5], RZ;", "SYNCS.ARRIVE.TRANS64.A1T0 RZ, [UR5], RZ;",
        "FENCE.VIEW.ASYNC.S;", "DEPBAR.LE SB0, 0;", "WARPGROUP.DEPBAR.LE gsb0, 0;"}) {
    // The chains make the load want to go first, and the store last.
    const Built built = build_text(kernel(32, R"(<SCHEDULE_BLOCK>
MUFU.RCP R4, R0;
MUFU.RCP R4, R4;
STS [R1+0x800], R4;
)" + line + R"(
LDS R3, [R1+0x400];
MUFU.RCP R3, R3;
MUFU.RCP R3, R3;
MUFU.RCP R3, R3;
</SCHEDULE_BLOCK>
)"));
    std::string order;
    for (const Instruction& own : built.kernel().instructions) {
      if (own.mnemonic == "STS") order += 's';
      if (own.mnemonic == "LDS") order += 'l';
      if (line.starts_with(own.mnemonic.view())) order += '|';
    }
    CHECK_MESSAGE(order == "s|l", line);
  }
}

// Everything that takes part, and between those the numbers of loads and stores of shared memory.
std::vector<std::string> protocol_of(const Kernel& kernel) {
  std::vector<std::string> steps;
  int accesses = 0;
  for (const Instruction& own : kernel.instructions) {
    const sync::Role role = sync::role_of(kernel.arch, own);
    if (role == sync::Role::access) ++accesses;
    if (role != sync::Role::access && role != sync::Role::none && role != sync::Role::tensor_load)
      steps.push_back(std::to_string(accesses) + ' ' + std::string(own.mnemonic.view()));
  }
  return steps;
}

Codes errors_of(const Kernel& kernel) {
  Diagnostics found;
  run_checks(KernelAnalysis(kernel), found, Severity::warning, Author::person);
  Codes codes;
  for (const Diagnostic& own : found.items) {
    if (own.severity == Severity::error) codes.emplace_back(own.code);
  }
  return codes;
}

TEST_CASE("Triton's products pass, need their fences, and keep their order when they are optimised") {
  for (const std::string chip : {"90", "100", "120"}) {
    CAPTURE(chip);
    const std::string bytes = read_source("tests/fixtures/tma/product.sm_" + chip + ".cubin");
    Kernel original = lift_kernel(Cubin(bytes), 0, Lift::source);
    CHECK(errors_of(original).empty());
    const std::optional<Kernel> rewritten = rewrite(original, {.reorders = true, .fresh_controls = true});
    REQUIRE(rewritten);
    CHECK(protocol_of(*rewritten) == protocol_of(original));
    CHECK(errors_of(*rewritten).empty());

    const Instruction nop = parse_kernel(original.arch, "--:-:-:-:1 NOP;").instructions.at(0);
    for (Instruction& own : original.instructions) {
      if (sync::role_of(original.arch, own) != sync::Role::proxy_fence) continue;
      const Control control = own.control;
      own = nop;
      own.control.stall = control.stall;
      own.control.wait_mask = control.wait_mask;
    }
    CHECK(has(errors_of(original), "missing-proxy-fence"));
  }
}

TEST_CASE("Triton's kernels for Blackwell have no hazard but a doubtful one") {
  for (const std::string name : {"one_stage", "attention", "attention.roles"}) {
    const std::string bytes = read_source("tests/fixtures/tma/" + name + ".sm_100.cubin");
    const Kernel kernel = lift_kernel(Cubin(bytes), 0, Lift::analysis);
    Diagnostics found;
    run_checks(KernelAnalysis(kernel), found, Severity::error, Author::compiler);
    CHECK_MESSAGE(!found.has_errors(), name);
  }
}

TEST_CASE("compiled CUDA passes, and each step that is left out is missed") {
  // For each -DBUG of styles.cu: the kernels that get an error on sm_90a. On sm_100a `tensor` replaces
  // `product`.
  const std::string all =
      "exchange first_produces last_produces library multicast relay ring single tensor told transpose";
  const std::vector<std::pair<std::string, std::string>> bugs = {
      {"", ""},
      {"uninitialized-mbarrier", all + " meeting"},
      {"uninitialized-mbarrier", "first_produces last_produces library multicast transpose"},
      {"mbarrier-not-awaited", all + " any_ring"},
      {"missing-proxy-fence", "histogram library product ring transpose"},
      {"buffer-in-use", "histogram library relay ring transpose"},
      {"buffer-in-use", "product relay ring tensor"},
      {"buffer-in-use", "any_ring first_produces last_produces multicast single"}};
  for (size_t bug = 0; bug < bugs.size(); ++bug) {
    const std::string bytes = read_source("tests/fixtures/tma/styles." + std::to_string(bug) + ".fatbin");
    int kernels = 0;
    for (const Image& image : find_images(bytes)) {
      std::string buffer;
      for (const Kernel& kernel : lift_program(Cubin(expand_image(image, buffer)), Lift::analysis).kernels) {
        if (is_function(kernel)) continue;
        const Codes found = errors_of(kernel);
        INFO(bug, " ", kernel.arch.name(), " ", kernel.name);
        const bool faulty = (' ' + bugs[bug].second + ' ').find(' ' + kernel.name + ' ') != std::string::npos;
        CHECK((faulty ? has(found, bugs[bug].first) : found.empty()));
        ++kernels;
      }
    }
    CHECK(kernels == 30);
  }
}

TEST_CASE("kernels with random instructions exchanged get the same findings each time") {
  std::mt19937 dice(1);
  int faulty = 0;
  for (int round = 0; round < 24; ++round) {
    const std::string chip = std::array{"90", "100", "120"}[round % 3];
    const std::string bytes = read_source("tests/fixtures/tma/product.sm_" + chip + ".cubin");
    Kernel kernel = lift_kernel(Cubin(bytes), 0, Lift::analysis);
    std::vector<Instruction*> movable;
    for (Instruction& own : kernel.instructions) {
      if (traits(kernel.arch, own).flow == FlowKind::next) movable.push_back(&own);
    }
    for (int exchange = 0; exchange < 20; ++exchange) {
      Instruction& first = *movable[dice() % movable.size()];
      Instruction& second = *movable[dice() % movable.size()];
      std::swap(first, second);
      std::swap(first.offset, second.offset);
    }
    const auto messages = [&] {
      Diagnostics found;
      check_synchronisation(KernelAnalysis(kernel), found);
      std::vector<std::string> texts;
      for (const Diagnostic& own : found.items) texts.push_back(own.message);
      return texts;
    };
    const std::vector<std::string> found = messages();
    CHECK(found == messages());
    faulty += found.empty() ? 0 : 1;
  }
  CHECK(faulty > 0);
}

}  // namespace
}  // namespace warpsmith::test
