// No command destroys a file, or writes one that cannot be used.
#include <filesystem>
#include <random>
#include <set>

#include "server/host/system.hpp"
#include "tests/cli/scratch.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

const std::string reads_parameter = "MOV R0, c[0x0][0x140];\nEXIT;\n";
const std::map<std::string, std::string> other_languages = {
    {"Makefile", "all:\n\tcc -o a a.c ;\n  clean:\n\trm a;\n"},
    {"ci.yml", "jobs:\n  build:\n    steps:\n      - run: make\n"},
    {"keys.yml", "jobs:\n  build:\n"},
    {"gen.py",
     "def f():\n    try:\n        exit;\n    except:\n        pass\ntext = '''\n  MOV R0, R1;\n'''\n"},
    {"notes.md", "# Notes\n\nIt ends so, doesn't it?\n\n    EXIT ;\n"},
    {"run.sh", "  exit;\n"},
    {"style.sass", "nav\n  a:\n    top: 0\n"},
};

}  // namespace

TEST_CASE("assemble replaces by default only what it wrote itself") {
  const Scratch here;
  const std::string text = extracted(fixture("add.sm_90.cubin"));
  here.put("k.sass", text);
  for (const std::string& theirs :
       {fixture("add.sm_90.cubin"), fixture("add.sm_50.cubin"), fixture("add.sm_120.cubin"),
        fixture("add.fatbin"), fixture("linked.sm_90.cubin"), std::string("notes"),
        inserted(with_line(text, ".param", ".shared 64"), fixture("add.sm_90.cubin"))}) {
    here.put("k.cubin", theirs);
    here.refuses({"assemble", "k.sass"}, "use `insert`");
  }
  here.succeeds({"assemble", "k.sass", "-o", "k.cubin"});
  for (const Arch arch : all_archs()) {
    here.put("k.sass", ".kernel k\n.shared 4\nEXIT;\n");
    here.succeeds({"assemble", "k.sass", "--arch", arch.name()});
    CHECK(cubin_arch(here.get("k.cubin")) == arch);
  }
}

TEST_CASE("a listing or a maxas source is not assembled without what its code uses") {
  const Scratch here;
  here.put("dump.sass", fixture("add.sm_90.sass"));
  here.refuses({"assemble", "dump.sass", "-o", "new.cubin"}, "uses parameters that");
  here.refuses({"run", "dump.sass"}, "'warpsmith insert'");
  here.put("add.cubin", fixture("add.sm_90.cubin"));
  CHECK(contains(here.succeeds({"insert", "dump.sass", "add.cubin"}), "unchanged"));

  const std::string head = "# Kernel: k\n# Arch: sm_50\n";
  here.put("k.sass", head + "MOV R0, RZ;\nSTS [R0], R0;\n" + reads_parameter);
  here.refuses({"assemble", "k.sass"}, "parameters and shared memory");
  here.put("k.sass", head + ".param n 4\n.shared 4\nMOV R0, RZ;\nSTS [R0], R0;\n" + reads_parameter);
  here.succeeds({"assemble", "k.sass"});
  here.put("k.sass", ".arch sm_50\n.kernel k\n" + reads_parameter);
  here.refuses({"assemble", "k.sass"}, "[constant-past-parameters]");
}

TEST_CASE("no output replaces an input, under any name") {
  const Scratch here;
  here.put("add.cubin", fixture("add.sm_90.cubin"));
  here.put("k.sass", ".arch sm_90\n.kernel add\n<INCLUDE file=\"end.inc\"/>\n");
  here.put("end.inc", "EXIT;\n");
  here.put("warpsmith.json", "{}");
  if (on_windows) {
    std::filesystem::create_hard_link(here.path() + "/add.cubin", here.path() + "/link");
  } else {
    std::filesystem::create_symlink("add.cubin", here.path() + "/link");
  }
  for (const std::string output : {"add.cubin", "./add.cubin", "link"}) {
    for (const std::string command : {"report", "extract"})
      here.refuses({command, "add.cubin", "-o", output}, "would replace the input");
    here.refuses({"run", "add.cubin", "f32x4", "f32x4", "f32x4", "u32=4", "--save", "2=" + output},
                 "would replace");
  }
  for (const std::string output : {"k.sass", "end.inc", "warpsmith.json"}) {
    for (const std::string command : {"report", "pre", "assemble"})
      here.refuses({command, "k.sass", "-o", output}, "would replace the input");
    here.refuses({"insert", "k.sass", "add.cubin", "-o", output}, "would replace the input");
    here.refuses({"run", "k.sass", "--save", "0=" + output}, "would replace the input");
  }
  here.refuses({"fix", "k.sass", "-o", "end.inc"}, "would replace the input");
}

TEST_CASE("fmt leaves other languages alone, and still formats the sources among them") {
  const Scratch here;
  Words command = {"fmt"};
  for (const auto& [name, text] : other_languages) {
    here.put(name, text);
    here.refuses({"fmt", name}, name);
    command.push_back(name);
  }
  here.put("faulty.sass", "MOV R0,R1;\n???\n");
  here.put("part.inc", "top:\nmov R0,R1;\n--:-:-:-:1 STS [to+4x<2>], R0;\n");
  command.insert(command.end(), {".", "faulty.sass", "part.inc"});
  CHECK(here.run(command).status == 1);
  for (const auto& file : other_languages) CHECK(here.get(file.first) == file.second);
  CHECK(contains(here.get("faulty.sass"), "MOV R0, R1;"));
  CHECK(contains(here.get("part.inc"), "mov R0, R1;"));
}

TEST_CASE("a project's kernel does not take another kernel away from its own name") {
  const Scratch here;
  const std::string both = assemble_text(".arch sm_90\n.kernel add\nEXIT;\n.kernel mul\nEXIT;\n");
  const auto changed_by = [&](const std::string& source) {
    here.put("k.cubin", both);
    here.put("k.sass", source);
    return here.succeeds({"insert", "k.sass"});
  };
  here.put("warpsmith.json", R"({"cubin": "k.cubin", "kernel": "add"})");
  CHECK(changed_by("NOP;\nEXIT;\n") == "inserted add into " + here.path() + "/k.cubin\n");
  CHECK(changed_by(".kernel mul\nNOP;\nEXIT;\n").starts_with("inserted mul "));
  CHECK(Cubin(here.get("k.cubin")).kernels()[0].code == Cubin(both).kernels()[0].code);
  here.put("k.sass", ".kernel sub\nEXIT;\n");
  here.refuses({"insert", "k.sass"}, "no kernel 'sub'");
  here.put("warpsmith.json", R"({"cubin": "k.cubin", "files": {"k.sass": {"kernel": "add"}}})");
  CHECK(changed_by(".kernel sub\nNOP;\nEXIT;\n").starts_with("inserted add "));
}

TEST_CASE("random commands change no file that they were not asked to write") {
  const std::string add = fixture("add.sm_90.cubin");
  const std::string product = replaced(extracted(add), "FADD", "FMUL");
  std::map<std::string, std::string> start = other_languages;
  start.insert({{"add.cubin", add},
                {"add.sass", product},
                {"dump.sass", fixture("add.sm_90.sass")},
                {"dump.cubin", add},
                {"add.o", fixture("add.o")},
                {"own.sass", ".arch sm_90\n.kernel add\n<INCLUDE file=\"end.inc\"/>\n"},
                {"own.cubin", assemble_text(product)},
                {"end.inc", "EXIT ;\n"},
                {"early.sass",
                 ".arch sm_90\n.kernel k\n--:-:1:-:2 S2R R0, SR_TID.X;\n--:-:-:-:5 MOV R2, R0;\nEXIT;\n"},
                {"warpsmith.json", "{}"}});
  Words names = {"new"};
  for (const auto& file : start) names.push_back(file.first);
  const Words sources = {"add.sass", "dump.sass", "own.sass", "early.sass"};
  const Words binaries = {"add.cubin", "dump.cubin", "own.cubin", "add.o"};
  const Words commands = {"assemble", "insert", "fix",  "fmt",  "extract", "pre",
                          "report",   "check",  "list", "test", "diff"};
  std::mt19937 random(13);
  const auto any = [&](const Words& words) { return words[random() % words.size()]; };
  const auto mostly = [&](const Words& words) { return any(random() % 3 == 0 ? names : words); };

  const Scratch here;
  for (const auto& [name, bytes] : start) here.put(name, bytes);
  size_t written = 0;
  for (size_t round = 0; round < 330; ++round) {
    const size_t kind = round % commands.size();
    const std::string& command = commands[kind];
    const std::string input = mostly(command == "extract" || command == "list" ? binaries : sources);
    Words words = {command, input};
    if (command == "insert" || command == "diff") words.push_back(mostly(binaries));
    const bool in_place = command == "fix" || command == "fmt";
    std::string allowed = command == "insert"                            ? words[2]
                          : in_place && !other_languages.contains(input) ? input
                                                                         : "";
    if (command == "assemble") {
      const std::string cubin = std::filesystem::path(input).replace_extension(".cubin").string();
      if (cubin == "own.cubin" || !start.contains(cubin)) allowed = cubin;
    }
    if (kind <= 6 && random() % 2 == 0) {
      allowed = random() % 3 == 0 ? input : any(names);
      words.insert(words.end(), {"-o", allowed});
      const bool includes = input == "own.sass" && allowed == "end.inc" && command != "fmt";
      if ((allowed == input && !in_place) || includes) allowed.clear();
    }
    const ProcessResult result = here.run(words);
    INFO(round, ": ", command, " ", input, " ", words.back(), ": ", result.errors);
    CHECK(result.ending == ProcessResult::Ending::exited);
    auto after = here.files();
    for (const auto& file : start) CHECK(after.contains(file.first));
    for (const auto& file : after) {
      const std::string& name = file.first;
      if (start.contains(name) && start[name] == file.second) continue;
      CHECK(name == allowed);
      CHECK(result.succeeded());
      ++written;
      start.contains(name) ? here.put(name, start[name])
                           : void(std::filesystem::remove(here.path() + '/' + name));
    }
  }
  CHECK(written > 30);
}
