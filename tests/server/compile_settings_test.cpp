// The flags, chip and launches that a project gives a .cu or .ptx file.
#include "server/host/compile_settings.hpp"
#include "server/host/system.hpp"
#include "tests/support/program.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "server/host/compiler_flags.hpp"
#include "server/host/project_launch.hpp"
#include "tests/server/client.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

struct Project {
  TemporaryFolder folder;

  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(std::filesystem::path(folder.path(name)).parent_path());
    write_file(folder.path(name), text);
  }
  void add_cmake_build(const std::string& build = "build") const {
    write(build + "/compile_commands.json", read_source("tests/server/compile_commands.json"));
    write(build + "/CMakeFiles/k.dir/includes_CUDA.rsp",
          "\xef\xbb\xbf-I../include -isystem \"/opt/a b\"\r\n");
  }
  // The chip and the arguments, with ~ for the folder.
  std::string command(const std::string& name, const CompileWishes& wishes = {}) const {
    const CompileOptions options = compile_settings(folder.path(name), wishes).options;
    std::string text =
        fmt::format("{}|{}", options.arch ? options.arch->name() : "", fmt::join(options.arguments, "|"));
    while (contains(text, folder.path())) text = replaced(text, folder.path(), "~");
    return text;
  }
};

const CompileWishes trusting{.trusts = [](const std::string&) { return true; }};

TEST_CASE("CMake's command for nvcc gives the flags and the chip") {
  const Project project;
  project.add_cmake_build();
  const std::string drive = std::filesystem::path(project.folder.path()).root_name().string();
  // The shell of Windows would take the quotes for its own.
  const std::string name = "-D|NAME=\"gemm\"|";
  const std::string compiler = drive + "/usr/bin/g++-12";
  const std::string start = "sm_90a|-forward-unknown-to-host-compiler|";
  const std::string flags = "-I|~/include|-isystem|" + drive +
                            "/opt/a b|-O=3|-D|NDEBUG|-std=c++17|-Xcompiler|-fPIC|"
                            "-Xptxas|-v|-Xptxas|-dlcm=cg|--use_fast_math|-rdc=true";
  CHECK(project.command("src/k.cu") == start + "-D|TILE=32|" + (on_windows ? "" : name) + flags);
  CHECK(project.command("src/k.cu", trusting) ==
        start + "-ccbin|" + compiler + "|-D|TILE=32|" + name + flags);
  CHECK(compile_settings(project.folder.path("src/k.cu"))
            .held_back.ends_with(": -ccbin " + compiler + (on_windows ? " -D NAME=\"gemm\"" : "")));
}

TEST_CASE("on Windows, a command keeps its backslashes" * doctest::skip(!on_windows)) {
  CHECK((split_command(R"-(C:\cuda\nvcc.exe -I"C:\a b\c" -IC:\O'Neil -DN=\"x\")-") ==
         std::vector<std::string>{R"(C:\cuda\nvcc.exe)", R"(-IC:\a b\c)", R"(-IC:\O'Neil)", "-DN=\"x\""}));
}

TEST_CASE("PTX takes only the flags of ptxas, and no chip older than its target") {
  const Project project;
  project.write("k.ptx", ".version 8.0\r\n.target sm_90a\r\n");
  project.write("warpsmith.json", R"({"flags": "-DA -maxrregcount 40 -Xptxas '-O1'", "arch": "sm_80"})");
  CHECK(project.command("k.ptx") == "sm_90a|-maxrregcount=40|-O1");
}

TEST_CASE("flags that could run a program need trust") {
  const Project project;
  for (const std::string flags : {"-ccbin ./cc",
                                  "--compiler-bindir=tools",
                                  "-Xcompiler -wrapper,./run",
                                  "-Xcompiler=-fplugin=./p.so",
                                  "-Xcompiler -B.",
                                  "-Xcompiler -specs=s",
                                  "-Xcompiler @more",
                                  "-Xcompiler -Wp,-MD,out",
                                  "-fplugin=p.x",
                                  "-Xcompiler '-O2;id'",
                                  "'-DA=$(id)'",
                                  "'-I`id`'",
                                  "-DA,@more",
                                  "-include @more",
                                  "'-std=c++17;id'",
                                  "-Xptxas -o,out",
                                  "-Xptxas '-v;id'",
                                  "--run",
                                  "-arbin=ar",
                                  "-Xcudafe --gen_c_file_name=out"}) {
    INFO(flags);
    project.write("warpsmith.json", R"({"flags": )" + json_string(flags) + "}");
    CHECK(project.command("k.cu") == "|");
    CHECK(contains(compile_settings(project.folder.path("k.cu")).held_back, "warpsmith.json is not trusted"));
    CHECK(project.command("k.cu", trusting) != "|");
  }
}

TEST_CASE("a malformed database or command is refused by name") {
  const Project project;
  const auto refuses = [&](const std::string& text, const char* reason) {
    project.write("build/release/compile_commands.json", text);
    CHECK_THROWS_WITH(project.command("k.cu"), doctest::Contains("release/compile_commands.json: "));
    CHECK_THROWS_WITH(project.command("k.cu"), doctest::Contains(reason));
  };
  refuses("[{", "parse error");
  refuses("{}", "a list of commands");
  refuses(R"([{"file": "k.cu"}])", "'command' not found");
  refuses(R"([{"file": "k.cu", "command": "nvcc 'a"}])", "a ' is not closed");
  refuses(R"([{"file": "k.cu", "command": "nvcc -I"}])", "-I lacks its value");
  refuses(R"([{"file": "k.cu", "command": "nvcc @flags"}])", "there is no options file");
  project.write("build/release/flags", "@flags");
  refuses(R"([{"file": "k.cu", "command": "nvcc @flags"}])", "name itself");
}

TEST_CASE("a kernel takes the launch that names it most exactly") {
  const Project project;
  project.write("warpsmith.json", R"({"launches": {"*": {"block": 64}, "scale": {"block": "32,8"},
      "ns::scale<4>": {"grid": [2, 3], "shared": 512, "arguments": ["f32x=@in.bin"]}},
      "files": {"b.cu": {"launches": {"scale": {"block": [128]}}}}})");
  const ProjectSettings a = project_settings(project.folder.path("a.cu"));
  CHECK(find_launch(a, "scale_rows")->block == "64");
  CHECK(find_launch(a, "_ZN2ns5scaleILi8EEEvPf")->block == "32,8");
  CHECK(find_launch(project_settings(project.folder.path("b.cu")), "scale")->block == "128");

  project.write("in.bin", "12345678");
  Kernel kernel;
  kernel.name = "_ZN2ns5scaleILi4EEEvPf";
  kernel.parameters = {Parameter{.name = "data", .size = 8}};
  const Launch launch = project_launch(a, kernel);
  CHECK(launch.grid == Dimensions{2, 3, 1});
  CHECK(launch.shared_bytes == 512);
  CHECK(launch.buffers.at(0).bytes == 8);
  kernel.parameters->clear();
  CHECK_THROWS_WITH(project_launch(a, kernel),
                    doctest::Contains("warpsmith.json: the launch of \"ns::scale<4>\""));

  for (const char* text :
       {R"({"launches": {"k": {"grid": 0}}})", R"({"launches": {"k": {"block": [1, [2]]}}})",
        R"({"launches": {"k": {"shared": -1}}})", R"({"launches": {"k": {"threads": 1}}})",
        R"({"launches": []})", R"({"gpu": "abacus"})", R"({"flags": [1]})"}) {
    project.write("warpsmith.json", text);
    CHECK_THROWS_WITH(project_settings(project.folder.path("a.cu")), doctest::Contains("warpsmith.json: "));
  }
}

TEST_CASE("nvcc is found under CUDA_HOME") {
  const Project project;
  project.write("k.cu", "");
  put_stand_in(project.folder.path("cuda/bin/nvcc"), "refuse", "the toolkit was found");
  for (const std::string variable : {"CUDA_HOME=", "CUDA_PATH="}) {
    const std::vector<std::string> environment{"PATH=/missing", variable + project.folder.path("cuda")};
    CHECK(contains(run_process({program_path(), "extract", project.folder.path("k.cu")},
                               {.environment = environment, .folder = project.folder.path()})
                       .errors,
                   "the toolkit was found"));
  }
}

}  // namespace
}  // namespace warpsmith::test
