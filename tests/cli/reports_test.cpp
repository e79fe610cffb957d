// `report`, `check` and `diff` on compiled kernels, as a CI job would run them.
#include <nlohmann/json.hpp>
#include <set>

#include "tests/cli/scratch.hpp"

namespace warpsmith::test {
namespace {

using Json = nlohmann::json;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

const Words launch = {"--grid",       "128,128",      "--block",  "32,8",
                      "f32x16777216", "f32x16777216", "u32=4096", "u32=4096"};

struct Project : Scratch {
  Project() {
    for (const std::string name : {"slow.cu", "slow.cubin"}) put(name, fixture("twins/fit/" + name));
    put("transpose.csv", fixture("profiled/transpose.csv"));
    put("add.cubin", fixture("add.sm_90.cubin"));
  }

  Json kernel(const Words& arguments) const {
    const Json kernels = Json::parse(succeeds(Words{"report", "--json"} + arguments))["kernels"];
    REQUIRE(kernels.size() == 1);
    return kernels[0];
  }

  // Options for a compiler that always makes that cubin.
  Words compiler(const std::string& cubin = "slow.cubin") const {
    put_stand_in(path() + "/compiler", "make", cubin);
    return {"--compiler", "./compiler"};
  }
  // A cubin with only that kernel of slow.cubin.
  void isolate(const std::string& name) const {
    succeeds({"extract", "slow.cubin", "-k", "transpose_" + name, "-o", name + ".sass"});
    succeeds({"assemble", name + ".sass"});
  }
};

TEST_CASE_FIXTURE(Project, "report --json has the forecast of a launch") {
  const Json slow = kernel(Words{"slow.cubin", "-k", "transpose_smem", "--gpu", "h100"} + launch);
  CHECK(slow["name"] == "_Z14transpose_smemPfPKfii");
  CHECK(slow["gpu"] == "h100");
  CHECK(slow["occupancy"] == 1.0);
  CHECK(slow["microseconds"].get<double>() > 50);
  const Json& first = slow["findings"].at(0);
  CHECK(first["code"] == "shared-bank-conflict");
  CHECK(first["file"] == "slow.cu");
  CHECK(first["line"] == 14);
  CHECK(first["speedup"].get<double>() > 1.2);
  const Json access{{"offset", first["offset"]}, {"space", "shared"}, {"excess", 32.0}};
  CHECK(std::ranges::count(slow["accesses"], access) == 1);
  CHECK(slow["profile"].is_null());
}

TEST_CASE_FIXTURE(Project, "what is unknown is null, and what is assumed is said") {
  const Json add = kernel({"add.cubin"});
  CHECK(add["executed"].is_null());
  CHECK(add["microseconds"].is_null());
  CHECK(!add["assumptions"].empty());
  CHECK(add["lines"].empty());
  CHECK(contains(succeeds({"report", "--text", "add.cubin"}), "\n  assuming "));
}

TEST_CASE_FIXTURE(Project, "the text and the page open with the verdict") {
  const Words command = Words{"report", "slow.cubin", "-k", "transpose_smem"} + launch;
  const std::string text = succeeds(command + Words{"--text"});
  CHECK(text.find("limited by") < text.find("\n  slow.cu:14: "));
  CHECK(text.find("[shared-bank-conflict]") < text.find(" instructions, "));
  const std::string page = succeeds(command);
  CHECK(page.find("class=verdict>About") < page.find("<mark>shared-bank-conflict"));
  CHECK(page.find("tile[threadIdx.x][threadIdx.y + j]") < page.find("<div class=overview>"));
}

TEST_CASE_FIXTURE(Project, "the project file gives the launch, and options override parts of it") {
  put("warpsmith.json", R"({"launches": {"transpose_smem": {"grid": [128, 128], "block": [32, 8],
      "arguments": ["f32x16777216", "f32x16777216", "u32=4096", "u32=4096"]}}})");
  const Words command = {"slow.cubin", "-k", "transpose_smem"};
  const double whole = kernel(command)["executed"];
  CHECK(kernel(command + Words{"--grid", "128,64"})["executed"] == whole / 2);
  refuses({"report", "slow.cubin", "-o", "warpsmith.json"}, "would replace");
}

TEST_CASE_FIXTURE(Project, "files are told from arguments, and -k needs a match in only one") {
  put("f32x4.cubin", get("add.cubin"));
  put("a=b", get("add.cubin"));
  const Words files = {"add.cubin", "slow.cubin", "f32x4.cubin", "a=b"};
  CHECK(Json::parse(succeeds(Words{"report", "--json"} + files))["kernels"].size() == 11);
  CHECK(kernel(files + Words{"-k", "spilly"})["input"] == "slow.cubin");
  CHECK(contains(succeeds(Words{"check", "-k", "spilly"} + files), "checked 1 kernel"));
  refuses(Words{"report", "-k", "nothing"} + files, "no kernel 'nothing'");
  refuses(Words{"check", "-k", "nothing"} + files, "no kernel 'nothing'");
  refuses({"report", "add.cubin", "f32x8.cubin"}, "f32x8.cubin");
  refuses(Words{"report", "--json", "slow.cubin", "-o", "out.json"} + launch, "with -k");
  for (const Words& usage : {Words{"--gpu", "h1000"}, Words{"--block", "0"}, Words{"--text", "--json"}})
    CHECK(run(Words{"report", "add.cubin"} + usage).status == 2);
}

TEST_CASE_FIXTURE(Project, "the arguments of a launch are not those of a device function") {
  put("k.sass", ".arch sm_90\n.kernel k\n.param n 4\nEXIT;\n.kernel f\n.function\nEXIT;\n");
  const Json kernels = Json::parse(
      succeeds({"report", "--json", "k.sass", "--grid", "2", "--block", "32", "u32=1"}))["kernels"];
  CHECK(kernels.at(0)["executed"] == 2);
  CHECK(kernels.at(1)["executed"].is_null());
}

TEST_CASE_FIXTURE(Project, "PTX without line directives gets its own lines") {
  put("slow.ptx", ".target sm_90\n");
  // The cubin has the lines of a .cu file too, and those win.
  CHECK(kernel(Words{"slow.ptx", "-k", "transpose_smem"} + compiler())["findings"].at(0)["file"] ==
        "slow.cu");
  put("ptx.cubin", fixture("add.ptx_lines.sm_90.cubin"));
  const Json line = kernel(Words{"slow.ptx"} + compiler("ptx.cubin"))["lines"].at(0);
  CHECK(line["file"] == "slow.ptx");
  CHECK(line["line"].get<int>() > 10);
}

TEST_CASE_FIXTURE(Project, "check -k picks a kernel of a source") {
  put("two.sass", ".arch sm_90\n.kernel good\nEXIT;\n.kernel bad\nNOP;\n");
  CHECK(succeeds({"check", "two.sass", "-k", "good"}) == "checked 1 kernel: no problems\n");
  refuses({"check", "two.sass", "-k", "bad"}, "[runs-off-end]");
}

TEST_CASE_FIXTURE(Project, "check warns at CUDA lines, and fails on that only when asked") {
  const Words command =
      Words{"check", "slow.cu", "-k", "transpose_smem", "--gpu", "h100", "-D", "N=2"} + compiler() + launch;
  const ProcessResult result = run(command);
  CHECK(result.succeeded());
  CHECK(contains(result.errors, "slow.cu:14: warning: "));
  CHECK(contains(result.errors, "[shared-bank-conflict]\n   14 | for (int j"));
  CHECK(contains(get("arguments"), "-arch=sm_90 -lineinfo -DN=2 slow.cu"));
  CHECK(run(command + Words{"--fail-on-warning"}).status == 1);
  CHECK(run(command + Words{"--fail-on-warning", "--level", "error"}).status == 2);
  CHECK(contains(succeeds(command + Words{"--level", "error"}), "no problems"));
  const Json first = Json::parse(succeeds(command + Words{"--json"})).at(0);
  CHECK(first["file"] == "slow.cu");
  CHECK(first["line"] == 14);
  CHECK(first["code"] == "shared-bank-conflict");

  put("slow.cu", replaced(get("slow.cu"), "// 32-way conflict", "// allow(shared-bank-conflict)"));
  CHECK(!contains(run(command).errors, "[shared-bank-conflict]"));
  // A binary gets no forecast.
  CHECK(!contains(run({"check", "slow.cubin"}).errors, "[shared-bank-conflict]"));
}

TEST_CASE_FIXTURE(Project, "the project's flags are used, and those that name a program need --trust") {
  put("warpsmith.json", R"({"arch": "sm_90", "flags": ["-DTILE=32", "-ccbin", "other"]})");
  const Words command = Words{"report", "--text", "slow.cu", "-k", "scale4"} + compiler();
  CHECK(contains(run(command).errors, "--trust"));
  CHECK(contains(get("arguments"), "TILE=32"));
  CHECK(!contains(get("arguments"), "other"));
  succeeds(command + Words{"--trust"});
  CHECK(contains(get("arguments"), "other"));
}

TEST_CASE_FIXTURE(Project, "report --profile shows samples on lines and instructions") {
  const Words command = Words{"slow.cubin", "-k", "transpose_smem", "--profile", "transpose.csv"} + launch;
  const Json slow = kernel(command);
  const Json& profile = slow["profile"];
  CHECK(profile["executed"] == slow["executed"]);
  CHECK(profile["instructions"].at(0)["samples"] == 34);
  CHECK(profile["instructions"].at(0)["stalls"].at("no_instructions") == 17);
  const Json& load = profile["instructions"].at(slow["findings"][0]["offset"].get<size_t>() / 16);
  CHECK(load["shared_excess"] == 32.0);
  // Most of its samples are of warps that wait at the barrier before it.
  CHECK(load["samples"] == 1705);
  CHECK(load["causes"].at(0) == Json{{"offset", 0x270}, {"reason", "barrier"}, {"samples", 1486}});
  CHECK(profile["lines"].at(0)["line"] == 11);
  CHECK(profile["lines"].at(0)["samples"] == 3024);
  CHECK(contains(succeeds(Words{"report", "--text"} + command),
                 "STG.E at slow.cu:14 waits for LDS at slow.cu:14 (short_scoreboard)"));
}

TEST_CASE_FIXTURE(Project, "a profile may cover some kernels, but must be of this code") {
  const Json kernels =
      Json::parse(succeeds({"report", "--json", "slow.cubin", "--profile", "transpose.csv"}))["kernels"];
  CHECK(std::ranges::count_if(kernels, [](const Json& own) { return !own["profile"].is_null(); }) == 1);
  refuses({"report", "add.cubin", "--profile", "transpose.csv"}, "it has:\n  transpose_smem(");
  put("stale.csv", replaced(get("transpose.csv"), "transpose_smem", "transpose_padded"));
  refuses({"report", "slow.cubin", "--profile", "stale.csv", "-o", "page.html"}, "other code");
  put("both.csv", get("transpose.csv") + replaced(get("stale.csv"), "\"34\"", "\"35\""));
  const ProcessResult partly = run({"report", "--text", "slow.cubin", "--profile", "both.csv"});
  CHECK(partly.succeeded());
  CHECK(contains(partly.errors, "warning: both.csv: the profile of transpose_padded"));
}

TEST_CASE_FIXTURE(Project, "an .ncu-rep goes through ncu") {
  put("run.ncu-rep", std::string_view("NVR\0data", 8));
  const auto report = [&] {
    return run_process({program_path(), "report", "--text", "slow.cubin", "--profile", "run.ncu-rep"},
                       {.environment = Words{"PATH=" + path(), "CUDA_HOME=" + path()}, .folder = path()});
  };
  CHECK(contains(report().errors, "ncu, which was not found"));
  put_stand_in(path() + "/ncu", "show", "transpose.csv");
  CHECK(contains(report().output, "measured: "));
  CHECK(contains(get("arguments"), "/run.ncu-rep --page source --print-source sass --csv"));
  put_stand_in(path() + "/ncu", "refuse", "==ERROR== bad report");
  CHECK(contains(report().errors, "run.ncu-rep: ncu failed:\n==ERROR== bad report"));
}

TEST_CASE_FIXTURE(Project,
                  "a report replaces neither its profile, a source that it quotes, nor a buffer's file") {
  put("data.bin", "1234");
  refuses({"report", "slow.cubin", "--profile", "transpose.csv", "-o", "transpose.csv"}, "would replace");
  refuses({"report", "slow.cubin", "-o", "slow.cu"}, "would replace");
  refuses({"report", "--text", "slow.cubin", "-o", "slow.cu"}, "would replace");
  refuses({"report", "add.cubin", "f32x=@data.bin", "f32x1", "f32x1", "u32=1", "-o", "data.bin"},
          "would replace");
}

TEST_CASE_FIXTURE(Project, "a page quotes only files that are named like source code") {
  put("notes.txt", "private words\n");
  put("k.cu", "public words\n");
  put("k.sass", ".arch sm_90\n.kernel k\nMOV R0, RZ; .loc \"notes.txt\", 1\nEXIT; .loc \"k.cu\", 1\n");
  const std::string page = succeeds({"report", "k.sass"});
  CHECK(contains(page, "public words"));
  CHECK(!contains(page, "private words"));
}

TEST_CASE_FIXTURE(Project, "diff fails on a regression, and not on its cure") {
  isolate("smem");
  isolate("padded");
  for (const Words& given : {launch, Words{"--block", "32,8"}}) {
    const ProcessResult worse =
        run(Words{"diff", "--summary", "--fail-on-regression", "padded.cubin", "smem.cubin"} + given);
    CHECK(worse.status == 1);
    CHECK(contains(worse.output, "\nregression in transpose_smem"));
    CHECK(contains(worse.output, "shared-bank-conflict 1.00x -> "));
    CHECK(worse.output.ends_with("kernels: 1 changed; 1 regressed\n"));
    CHECK(!contains(worse.output, "@@"));
    CHECK(contains(succeeds(Words{"diff", "--fail-on-regression", "smem.cubin", "padded.cubin"} + given),
                   "@@"));
  }
  succeeds(Words{"diff", "--summary", "padded.cubin", "smem.cubin"} + launch);
  succeeds(Words{"diff", "--fail-on-regression", "--tolerance", "900", "padded.cubin", "smem.cubin"} +
           launch);
  CHECK(run({"diff", "add.cubin", "add.cubin", "add.cubin"}).status == 2);
}

TEST_CASE_FIXTURE(Project, "JSON for programs: a source's diagnostics, and a report in all its forms") {
  const Json whole = Json::parse(succeeds({"report", "slow.cubin", "--json", "--embed"}));
  CHECK(whole["kernels"] == Json::parse(succeeds({"report", "slow.cubin", "--json"}))["kernels"]);
  CHECK(whole["text"] == succeeds({"report", "slow.cubin", "--text"}));
  CHECK(whole["html"] == succeeds({"report", "slow.cubin"}));
  CHECK(run({"report", "slow.cubin", "--embed"}).status == 2);

  put("k.sass", ".arch sm_90\n.kernel add\nEXIT;\n");
  CHECK(succeeds({"assemble", "k.sass", "--json"}) == "[]\n");
  CHECK(run({"assemble", "k.sass", "--json", "-o", "-"}).status == 2);
  put("k.sass", ".arch sm_90\n.kernel add\nEXITT;\n");
  for (const Words& command :
       {Words{"assemble", "k.sass"}, Words{"insert", "k.sass", "add.cubin"}, Words{"report", "k.sass"}}) {
    const ProcessResult result = run(command + Words{"--json"});
    CHECK(result.status == 1);
    CHECK(Json::parse(result.output).at(0)["line"] == 3);
    CHECK(contains(result.errors, "k.sass:3:1: error"));
  }
}

TEST_CASE_FIXTURE(Project, "report --ptx puts inlined code on the line that Triton's comments name") {
  put("softmax.cubin", fixture("softmax.triton.sm_90.cubin"));
  const auto files = [&](std::string_view comment) {
    put("k.ptx", "\t.loc\t2 1 1 // " + std::string(comment) + "\n");
    const Json report = kernel({"softmax.cubin", "--ptx", "k.ptx"});
    std::set<std::string> names;
    for (const Json& line : report["lines"]) names.insert(line["file"].get<std::string>());
    return names;
  };
  CHECK(files("standard.py:1:1 @[ standard.py:2:1 @[ softmax.py:15:4 ] ]") ==
        std::set<std::string>{"softmax.py"});
  CHECK(files("standard.py:1:1 @[ no line ]") == std::set<std::string>{"softmax.py", "standard.py"});
  refuses({"report", "softmax.cubin", "--ptx", "k.ptx", "-o", "k.ptx"}, "would replace");
  refuses({"report", "softmax.cubin", "--ptx", "absent.ptx"}, "absent.ptx");
}

TEST_CASE_FIXTURE(Project, "diff --json lists what differs, and counts the rest") {
  isolate("smem");
  isolate("padded");
  const Json changed = Json::parse(succeeds(Words{"diff", "--json", "padded.cubin", "smem.cubin"} + launch));
  const Json& pair = changed["kernels"].at(0);
  CHECK(pair["status"] == "changed");
  CHECK(pair["after"]["microseconds"] > pair["before"]["microseconds"]);
  CHECK(pair["regressions"].at(0).get<std::string>().starts_with("time "));
  CHECK(contains(pair["diff"].get<std::string>(), "\n@@ "));
  CHECK(changed["summary"]["regressed"] == 1);

  const Json same = Json::parse(succeeds({"diff", "--json", "slow.cubin", "slow.cubin"}));
  CHECK(same["kernels"].empty());
  CHECK(same["summary"]["same"] == 8);
  const Json other =
      Json::parse(succeeds({"diff", "--json", "--fail-on-regression", "slow.cubin", "add.cubin"}));
  CHECK(other["summary"] ==
        Json{{"same", 0}, {"changed", 0}, {"removed", 8}, {"added", 1}, {"regressed", 0}});
}

}  // namespace
}  // namespace warpsmith::test
