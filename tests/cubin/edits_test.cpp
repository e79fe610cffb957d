// What an edit changes beside the code, what is refused, and binaries that hold cubins.
#include <algorithm>
#include <filesystem>
#include <random>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/container/bytes.hpp"
#include "core/cubin/lift.hpp"
#include "tests/cubin/editing.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

const std::string just_exit = "--:-:-:-:5  EXIT;\n";

void check_refused(const std::string& text, std::string_view target, const std::vector<std::string>& parts) {
  const Written written = write_text(text, target);
  CAPTURE(written.errors);
  CHECK(written.cubin.empty());
  for (const std::string& part : parts) CHECK(contains(written.errors, part));
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

// Runs `warpsmith insert` on a copy of a fixture.
struct Insert {
  Insert(const std::string& name, const std::string& text) : before(fixture(name)) {
    write_file(folder.path("in.sass"), text);
    write_file(folder.path(name), before);
    result = run_warpsmith({"insert", folder.path("in.sass"), folder.path(name)});
    after = read_file(folder.path(name));
  }
  TemporaryFolder folder;
  std::string before;
  std::string after;
  ProcessResult result;
};

}  // namespace

TEST_CASE("register and barrier counts follow the code, wherever the cubin keeps them") {
  for (const std::string name : {"add.sm_50", "add.sm_80", "add.sm_90", "add.cuda13.sm_90", "add.sm_120"}) {
    CAPTURE(name);
    const std::string bytes = fixture(name + ".cubin");
    const bool wide = Cubin(bytes).arch().inline_control();
    const std::string added = std::string("--:-:-:-:6  MOV R70, RZ;\n--:-:-:-:6  BAR.SYNC") +
                              (wide ? ".DEFER_BLOCKING" : "") + " 0x3;";
    const std::string edited = inserted(with_line(extracted(bytes), "EXIT", added), bytes);
    const Cubin cubin(edited);
    const Section& code = cubin.index().elf.sections[cubin.index().parts[0].code];
    CHECK(cubin.kernels()[0].registers == (wide ? 73 : 71));
    CHECK((code.info >> 24) == (cubin.arch().sm >= 90 ? 0 : wide ? 73 : 71));
    CHECK(cubin.kernels()[0].barriers == 4);
    CHECK((code.flags >> 20 & 31) == (cubin.index().elf.header.abi_version == 7 ? 4 : 0));
  }
}

TEST_CASE("a linked kernel gets the registers of the functions that it calls") {
  const std::string bytes = fixture("data.linked.sm_90.cubin");
  const std::string edited =
      inserted(with_line(extracted(bytes, {.kernel = "twice"}), "FADD", "--:-:-:-:6  MOV R70, RZ;"), bytes);
  const Cubin cubin(edited);
  CHECK(cubin.kernels()[*cubin.find_kernel("pointers")].registers == 73);
  CHECK(cubin.kernels()[*cubin.find_kernel("variables")].registers < 24);
}

TEST_CASE("with USETMAXREG the count at launch is kept") {
  const std::string bytes = fixture("moves.sm_90.cubin");
  const std::string text =
      with_line(extracted(bytes, {.kernel = "regions"}), "EXIT", "--:-:-:-:6  MOV R30, RZ;");
  CHECK(Cubin(inserted(text, bytes)).kernels()[0].registers == 64);
  CHECK(Cubin(inserted(replaced(text, ".registers 64\n", ""), bytes)).kernels()[0].registers == 64);
  check_refused(replaced(text, ".registers 64\n", ""), "", {"USETMAXREG", "[incomplete-source]"});
}

TEST_CASE("an edited Blackwell cubin keeps no second copy of its code") {
  const std::string bytes = fixture("moves.sm_120.cubin");
  CHECK(Cubin(bytes).has_second_copy());
  const std::string edited = inserted(replaced(extracted(bytes, {.kernel = "calls"}), "FADD", "FMUL"), bytes);
  CHECK_FALSE(Cubin(edited).has_second_copy());
  CHECK_FALSE(contains(edited, ".nv.capmerc"));
  CHECK(extracted(edited, {.kernel = "divide"}) == extracted(bytes, {.kernel = "divide"}));
}

TEST_CASE("a handwritten kernel keeps its stub's textures, and sheds the old code's records") {
  const std::string stub = fixture("textures.sm_50.cubin");
  const std::string text =
      extracted(inserted(".arch sm_50\n.kernel sample\n--:-:-:-:6  MOV R99, RZ;\n" + just_exit, stub));
  CHECK(contains(text, ".attribute bindless_texture_bank"));
  CHECK(contains(text, "6, image"));
  CHECK(contains(text, ".shared 256"));

  for (const std::string arch : {"sm_50", "sm_90"}) {
    const std::string bytes = fixture("moves." + arch + ".cubin");
    const std::string plain =
        extracted(inserted(".arch " + arch + "\n.kernel divide\n" + just_exit, bytes), {.kernel = "divide"});
    CHECK_FALSE(contains(plain, ".symbol"));
    CHECK_FALSE(contains(plain, ".targets"));
  }
}

TEST_CASE("shared memory and constants can be added to a kernel that had none") {
  const std::string bytes = fixture("add.sm_90.cubin");
  const std::string edited = inserted(
      with_line(extracted(bytes), ".param param_0", ".shared 64\n.data constant2\n.words 7, 8"), bytes);
  CHECK(Cubin(edited).kernels()[0].shared_bytes == 64);
  CHECK(contains(extracted(edited), ".data constant2, 8, 4\n.words 0x00000007, 0x00000008"));
}

TEST_CASE("a complete cubin is assembled for every architecture") {
  for (const Arch arch : all_archs()) {
    CAPTURE(arch.name());
    const std::string bytes = inserted(
        ".arch " + arch.name() + "\n.kernel k\n.param a 1\n.param b 16 16\n.shared 32\n" + just_exit, "");
    const Cubin cubin(bytes);
    const KernelInfo& kernel = cubin.kernels().at(0);
    CHECK(cubin.arch() == arch);
    CHECK(kernel.parameters.at(1).offset == 16);
    CHECK(kernel.shared_bytes == 32);
    CHECK(kernel.code.size() == (arch.sm >= 80 ? 256 : arch.inline_control() ? 128 : 64));
    CHECK(lift_kernel(cubin, 0, Lift::analysis).instructions.back().mnemonic == "BRA");
  }
}

TEST_CASE("parameters lie where ptxas puts them, or where the source says") {
  for (const auto& [chip, offset] : {std::pair{50, 0x80U}, {70, 0x20}, {89, 0x20}, {90, 0x70}, {120, 0x80}}) {
    CAPTURE(chip);
    const std::string header = ".arch sm_" + std::to_string(chip) + "\n.kernel k\n";
    const std::string bytes =
        inserted(header + ".param a 4\n.param b 256 128\n.param c_ 4 at 1004\n" + just_exit, "");
    const Cubin cubin(bytes);
    CHECK(cubin.kernels().at(0).parameters.at(1).offset == offset);
    CHECK(cubin.kernels().at(0).parameters.at(2).offset == 1004);
    CHECK(bool(inserted(extracted(bytes), "") == bytes));
    check_refused(header + ".param a 8\n.param b 4 at 4\n" + just_exit, "", {"before the end"});
    check_refused(header + ".param a 4\n.param b 32760 8\n" + just_exit, "", {"32764 bytes"});
  }
}

TEST_CASE("local functions of one name are told apart") {
  const std::string two =
      inserted(".arch sm_90\n.kernel twin_a\n" + just_exit + ".kernel twin_b\n" + just_exit, "");
  std::string bytes = two;
  while (contains(bytes, "twin_b")) bytes = replaced(bytes, "twin_b", "twin_a");
  const std::string text = extracted(bytes);
  CHECK(bool(inserted(text, bytes) == bytes));
  const std::string edited = inserted(".arch sm_90\n.kernel twin_a$2\n" + nop + "\n" + just_exit, bytes);
  CHECK(Cubin(edited).kernels().at(0).code == Cubin(bytes).kernels().at(0).code);
  CHECK(Cubin(edited).kernels().at(1).code != Cubin(bytes).kernels().at(1).code);
  CHECK_FALSE(contains(edited, "$2"));
}

TEST_CASE("the driver's KiB of shared memory counts also where no symbol names it") {
  const std::string usual = inserted(".arch sm_90\n.kernel k\n.shared 32\n" + just_exit, "");
  const std::string bytes = replaced(usual, "reservedSmem.offset0", "reservedSmem.offset9");
  CHECK(Cubin(bytes).kernels().at(0).shared_bytes == 32);
}

TEST_CASE("a source that does not fit its cubin is refused") {
  const std::string bytes = fixture("add.sm_90.cubin");
  check_refused(".arch sm_80\n.kernel add\n" + just_exit, bytes, {"sm_80", "sm_90", "[cubin-mismatch]"});
  check_refused(".arch sm_90\n.kernel other\n" + just_exit, bytes, {"no kernel 'other'"});
  check_refused(".arch sm_90\n.kernel add\n.param a 8\n.param b 4\n" + just_exit, bytes,
                {"'b' has 4 bytes", "8 bytes"});
  check_refused(".arch sm_90\n.kernel add\n.param a 8\n" + just_exit, bytes,
                {"declares 1 parameter,", "has 4"});
  check_refused(".arch sm_90\n.kernel add\n--:-:-:-:5  EXIT; .reloc 56, missing\n", bytes,
                {"symbol 'missing'"});
  const std::string data = fixture("data.sm_90.cubin");
  check_refused(replaced(extracted(data), "0x3f000000", "0x3f000001"), data, {"'constant3' differs"});
}

TEST_CASE("assemble names what the source lacks") {
  check_refused(extracted(fixture("data.rdc.sm_90.cubin")), "", {"device linker", "[incomplete-source]"});
  check_refused(".arch sm_80\n.kernel k\n--:-:-:-:6  MOV R0, c[0x3][0x0];\n" + just_exit, "",
                {"constant bank 3"});
  check_refused(".arch sm_80\n.data global.init, 100000, 4, omitted\n.kernel k\n" + just_exit, "",
                {"100000 bytes"});
}

TEST_CASE("faulty directives are reported") {
  const auto check = [](const std::string& line, const std::string& part) {
    check_refused(".arch sm_90\n.kernel k\n" + line + "\n" + just_exit, "", {part});
  };
  check(".stak 16", "did you mean '.stack'?");
  check(".stack many", "'many' is not a number");
  check(".stack 16, 4", "one argument too many");
  check(".words 1", "'.data' line must come first");
  check(".data constant2, 4\n.words 1, 2", "its content takes 8");
  check(".data constant2\n.words nowhere", "no label 'nowhere'");
  check(".attribute regcount, 4", "worked out from the kernel");
  check(".spill", "after an instruction's ';'");
}

TEST_CASE("code under offsets that cannot be followed may be edited in place, but not moved") {
  std::string bytes = fixture("add.debug.sm_90.cubin");
  std::string reason = "-lineinfo in place of -G";
  SUBCASE("an unknown attribute") {
    bytes =
        inserted(with_line(extracted(fixture("add.sm_90.cubin")), ".param param_0", ".attribute 0x70, 0x30"),
                 fixture("add.sm_90.cubin"));
    reason = "attribute 0x70";
  }
  SUBCASE("debug information") {}
  const std::string text = extracted(bytes);
  CHECK(contains(extracted(inserted(replaced(text, "FADD", "FMUL"), bytes)), "FMUL"));
  check_refused(with_line(text, "FADD", nop), bytes, {reason, "[cannot-move]"});
  check_refused(with_line(replaced(text, ".pinned", "// "), "FADD", nop), bytes, {reason, "[cannot-move]"});
}

TEST_CASE("the base of a return or a jump table stays at the kernel's start") {
  const std::string bytes = fixture("moves.sm_90.cubin");
  for (const std::string kernel : {"calls", "jump_table"}) {
    const std::string text = with_line(extracted(bytes, {.kernel = kernel}), "kernel_start:", nop);
    CHECK(contains(extracted(inserted(text, bytes), {.kernel = kernel}),
                   "kernel_start:\n--:-:-:-:1       NOP;"));
    const std::string other = replaced(with_line(text, "kernel_start:", "top:"), " kernel_start;", " top;");
    check_refused(other, bytes, {"this base lies elsewhere"});
  }
}

TEST_CASE("a source without annotations keeps relocations while nothing moves") {
  const std::string bytes = fixture("data.rdc.sm_90.cubin");
  std::string text = extracted(bytes, {.kernel = "variables"});
  for (size_t at = text.find("; ."); at != std::string::npos; at = text.find("; ."))
    text.replace(at + 1, 1, " //");
  CHECK(bool(inserted(text, bytes) == bytes));
  check_refused(with_line(text, "UMOV", nop), bytes, {"a relocation", "warpsmith extract"});
}

TEST_CASE("fatbins, objects and archives are read, whatever their compression") {
  const std::string expected = extracted(fixture("add.sm_80.cubin"));
  for (const std::string name : {"add.fatbin", "add.lz4.fatbin", "add.zstd.fatbin"}) {
    CHECK(extracted(fixture(name), {.arch = Arch{80}}) == expected);
  }
  CHECK(contains(extracted(fixture("add.o")), ".kernel add"));
  const std::string archive = fixture("kernels.a");
  CHECK(find_images(archive).back().member == "kernels_with_a_long_name.o");
  CHECK(contains(extracted(archive, {.kernel = "second"}), ".image 3"));
  CHECK(contains(error_of([] { extracted(fixture("add.fatbin"), {.arch = Arch{70}}); }),
                 "only for sm_50, sm_80, sm_86 and sm_90"));
}

TEST_CASE("insert leaves a container as it was, or puts the edit in") {
  for (const std::string name : {"add.fatbin", "add.lz4.fatbin", "add.zstd.fatbin", "add.o", "kernels.a"}) {
    CAPTURE(name);
    const Insert same(name, extracted(fixture(name)));
    CHECK(same.result.succeeded());
    CHECK(bool(same.after == same.before));
    const std::string text =
        with_line(extracted(same.before, {.kernel = "add", .arch = Arch{90}}), "FADD", nops(40));
    const Insert edit(name, text);
    CHECK(edit.result.succeeded());
    CHECK(contains(edit.result.errors, "unedited PTX"));
    CHECK(contains(extracted(edit.after, {.kernel = "add", .arch = Arch{90}}), "NOP;"));
    CHECK(find_images(edit.after).size() == find_images(edit.before).size());
    if (!name.ends_with("fatbin")) CHECK(edit.after.size() == edit.before.size());
  }
}

TEST_CASE("insert says which other image could run, and how to relink what does not fit") {
  const Insert rival("add.fatbin", replaced(extracted(fixture("add.sm_80.cubin")), "FADD", "FMUL"));
  CHECK(contains(rival.result.errors, "image 3 (sm_86) has the unedited kernel"));
  std::mt19937 random(1);
  std::string noise;
  for (int count = 0; count < 1500; ++count)
    noise += "--:-:-:-:6  MOV R20, " + std::to_string(random() / 2) + ";\n";
  const Insert large("add.o", with_line(extracted(fixture("add.o")), "FADD", noise));
  CHECK(large.result.status == 1);
  CHECK(contains(large.result.errors, "To relink"));
  CHECK(bool(large.after == large.before));
}

TEST_CASE("randomly damaged binaries give an Error at worst") {
  std::mt19937 random(7);
  size_t refused = 0;
  for (const std::string name :
       {"lines.sm_90.cubin", "data.rdc.sm_50.cubin", "add.zstd.fatbin", "add.lz4.fatbin", "kernels.a"}) {
    const std::string good = fixture(name);
    for (int round = 0; round < 60; ++round) {
      std::string bytes = round % 10 == 0 ? good.substr(0, random() % good.size()) : good;
      for (int count = 0; count < 8 && !bytes.empty(); ++count)
        bytes[random() % bytes.size()] = static_cast<char>(random());
      refused += error_of([&] { extracted(bytes); }).empty() ? 0 : 1;
    }
  }
  CHECK(refused > 30);
  std::string bomb = fixture("add.zstd.fatbin");
  store_number(bomb, 16 + 56, 8, uint64_t{1} << 40);
  CHECK(contains(error_of([&] { extracted(bomb); }), "the limit is 1024 MiB"));
  std::string hollow = fixture("add.sm_90.cubin");
  store_number(hollow, 0x28, 8, 0);  // e_shoff
  store_number(hollow, 0x3c, 4, 0);  // e_shnum and e_shstrndx
  CHECK(contains(error_of([&] { extracted(hollow); }), "no sections"));
}

TEST_CASE("-k takes a demangled name or a unique part") {
  const std::vector<std::string> names = {"_ZN4demo5scaleIfEEvPT_6Windows", "_ZN4demo5scaleIiEEvPT_6Windows",
                                          "add", "add2"};
  CHECK(match_kernel(names, "add", "x") == "add");
  CHECK(match_kernel(names, "demo::scale<int>", "x") == names[1]);
  CHECK(match_kernel(names, "void demo::scale<float>(float*,Window,short)", "x") == names[0]);
  CHECK(match_kernel(names, "<float", "x") == names[0]);
  CHECK(contains(error_of([&] { match_kernel(names, "scale", "x"); }),
                 "2 kernels of x:\n  void demo::scale<float>"));
  CHECK(contains(error_of([&] { match_kernel(names, "mul", "x"); }), "x has no kernel 'mul'"));
}

TEST_CASE("list shows kernels, and extract needs a compiler only for sources") {
  const ProcessResult listed =
      run_warpsmith({"list", source_path("tests/fixtures/data.sm_90.cubin"), "--json"});
  CHECK(contains(listed.output, R"j("demangled":"void demo::scale<int>(int*, Window, short)")j"));
  CHECK(contains(run_warpsmith({"list", "-"}, fixture("add.lz4.fatbin")).output, "image 5: sm_50 PTX"));
  const ProcessResult missing =
      run_warpsmith({"extract", source_path("tests/fixtures/add.cu"), "--compiler", "/nonexistent/nvcc"});
  CHECK(missing.status == 1);
  CHECK(contains(missing.errors, "needs /nonexistent/nvcc, which was not found"));
}

TEST_CASE("the files of a cubin that was compiled on Windows have their paths") {
  const std::string bytes = fixture("windows/strided.cubin");
  CHECK(source_file_path(Cubin(bytes), 0, "strided.cu") == "C:/Users/Zoë/100/strided.cu");
}

TEST_CASE("a file is replaced whole or not at all, also while it is read") {
  const TemporaryFolder folder;
  const std::string path = folder.path("a fïle 核");
  const std::string old("old\r\n\x1a\n\0", 8);
  write_file(path, old);
  OutputFile(path).write("abandoned");
  const MappedFile before(path);
  write_file(path, "new");
  CHECK((before.bytes() == old));
  CHECK(read_file(path) == "new");
  std::vector<std::filesystem::path> left;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) left.push_back(entry.path());
  CHECK((left == std::vector<std::filesystem::path>{path}));
}

TEST_CASE("a file keeps its permissions and links, and a device is no file") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string path = folder.path("a file");
  write_file(path, "old");
  const fs::perms allowed = fs::perms::owner_all | fs::perms::group_read | fs::perms::group_exec;
  fs::permissions(path, allowed);
  fs::create_symlink("a file", folder.path("link"));
  write_file(folder.path("link"), "new");
  CHECK(read_file(path) == "new");
  CHECK((fs::status(path).permissions() == allowed));
  CHECK(contains(error_of([] { write_file("/dev/full", "x"); }), "No space left"));
  CHECK(contains(error_of([] { read_file("/dev/zero", 1 << 20); }), "limit of 1 MiB"));
}

TEST_CASE("a return address is found inside the callee, unless another MOV could be it") {
  const std::string call =
      ".arch sm_90\n.kernel k\nCALL.REL.NOINC f;\nEXIT;\nf:\nMOV R2, 0x10;\nMOV R3, RZ;\n";
  const std::string back = "RET.REL.NODEC R2 0x0;\n";
  CHECK(contains(extracted(inserted(call + back, "")), "MOV R2, return_1;"));
  CHECK(contains(extracted(inserted(call + "MOV R4, 0x10;\n" + back, "")), ".pinned"));
}
