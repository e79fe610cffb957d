// `warpsmith run`, against the driver in tests/support/mock_cuda.
#include <doctest/doctest.h>

#include <cmath>

#include "server/host/cuda_arguments.hpp"
#include "server/host/cuda_bench.hpp"
#include "server/host/files.hpp"
#include "server/host/image_choice.hpp"
#include "server/host/system.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith {
namespace {

using test::contains;
using Words = std::vector<std::string>;

ProcessResult run(Words arguments, const std::string& behaviour = "") {
  arguments.insert(arguments.begin(), "run");
  return test::run_on_mock_gpu(arguments, behaviour);
}

std::string add_cubin(const std::string& arch = "sm_90") {
  return test::source_path("tests/fixtures/add." + arch + ".cubin");
}

Words add_with(const Words& more, const std::string& file = add_cubin()) {
  Words words{file, "f32x4=seq", "f32x4=2.5", "f32x4", "u32=4"};
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// The fixture as source, with `from` replaced.
std::string edited_add(const TemporaryFolder& folder, const std::string& from, const std::string& to) {
  std::string text = test::run_warpsmith({"extract", add_cubin()}).output;
  text.replace(text.find(from), from.size(), to);
  write_file(folder.path("edited.sass"), text);
  return folder.path("edited.sass");
}

void check_refused(const ProcessResult& result, std::string_view message) {
  INFO(result.errors);
  CHECK(result.ending == ProcessResult::Ending::exited);
  CHECK(result.status == 1);
  CHECK(contains(result.errors, message));
  CHECK(result.output.empty());
}

TEST_CASE("run shows the changed buffers and the median time") {
  const ProcessResult result = run(add_with({"--repeat", "40"}));
  INFO(result.errors, result.output);
  CHECK(result.succeeded());
  CHECK(contains(result.output, "add on Mock GPU (sm_90)\nparam_2 (f32x4): 2.5 3.5 4.5 5.5\n"));
  CHECK(contains(result.output, "median 500.00 us of 40 launches"));
}

TEST_CASE("buffers come from files and go to files") {
  const TemporaryFolder folder;
  const std::string saved = folder.path("sum, first.bin");
  REQUIRE(run(add_with({"--save", "2=" + saved})).succeeded());
  CHECK(read_file(saved).size() == 16);
  CHECK(contains(run({add_cubin(), "f32x=@" + saved, "f32x4=1", "f32x4", "u32=4", "--print", "2"}).output,
                 ": 3.5 4.5 ...\n"));
  check_refused(run({add_cubin(), "f32x5=@" + saved, "f32x4", "f32x4", "u32=4"}), "has 16 bytes");
}

TEST_CASE("--against compares outputs and times") {
  const TemporaryFolder folder;
  const ProcessResult same = run(add_with({"--against", add_cubin()}, edited_add(folder, "FADD", "FADD")));
  CHECK(same.succeeded());
  CHECK(contains(same.output, "outputs are identical"));

  const std::string product = edited_add(folder, "FADD", "FMUL");
  const ProcessResult other = run(add_with({"--against", add_cubin()}, product));
  INFO(other.errors, other.output);
  CHECK(other.status == 1);
  CHECK(contains(other.output, "speed: 2.000 times"));
  CHECK(contains(other.output, "differs in 4 of 4 values, by up to 2.5; the first is [0], 0 against 2.5"));
  CHECK(run(add_with({"--against", add_cubin(), "--tolerance", "0.5"}, product)).succeeded());
}

TEST_CASE("a comparison has an interval and a control, and says when a difference is noise") {
  const TemporaryFolder folder;
  const ProcessResult same = run(add_with({"--against", add_cubin()}));
  CHECK(contains(same.output, "(95% interval 1.000 to 1.000), which is within the noise"));
  CHECK(contains(same.output, "against itself gives 1.000 (1.000 to 1.000)"));
  CHECK(contains(run(add_with({"--against", add_cubin()}, edited_add(folder, "FADD", "FMUL"))).output,
                 "(95% interval 2.000 to 2.000)\n"));
  CHECK(contains(run(add_with({"--against", add_cubin()}), "unsteady").output,
                 "also differs from itself from run to run"));
}

TEST_CASE("the interval of a speed comes from the ranks of the rounds") {
  Times own(100, 1), other;
  for (int round = 1; round <= 100; ++round) other.push_back(round);
  const Speed speed = speed_of(own, other);
  CHECK(speed.ratio == 50.5);
  CHECK(speed.least == 40);
  CHECK(speed.most == 61);
  CHECK_FALSE(speed_of({1, 1, 1}, {2, 2, 2}).has_interval());
}

TEST_CASE("variables are put back before each launch, and compared") {
  const TemporaryFolder folder;
  const auto kernel = [&](const std::string& name, const std::string& opcode) {
    write_file(folder.path(name), ".arch sm_90\n.data global, 4\n.object count, 0, 4\n.kernel k\n" + opcode +
                                      " R0, RZ, RZ;\nEXIT;\n");
    return folder.path(name);
  };
  const ProcessResult same = run({kernel("a.sass", "FADD"), "--against", kernel("b.sass", "FADD")});
  INFO(same.errors, same.output);
  CHECK(same.succeeded());
  CHECK(contains(same.output, "the variable count changed"));
  const ProcessResult other = run({kernel("a.sass", "FADD"), "--against", kernel("b.sass", "FMUL")});
  CHECK(other.status == 1);
  CHECK(contains(other.output, "the variable count differs, first at byte 0"));
}

TEST_CASE("a hazard is refused unless forced, in a source and in a cubin") {
  const TemporaryFolder folder;
  const std::string source = edited_add(folder, "FADD", "NOP;\n--:-:-:-:1 MOV R3, RZ;\n--:-:-:-:5 FADD");
  const std::string cubin = folder.path("forced.cubin");
  REQUIRE(test::run_warpsmith({"assemble", source, "--force", "-o", cubin}).succeeded());
  for (const std::string& file : {source, cubin}) {
    check_refused(run(add_with({}, file)), "[stall-too-short]");
    CHECK(run(add_with({"--force"}, file)).succeeded());
  }
}

TEST_CASE("each failure has its own message") {
  check_refused(run(add_with({}), "no-gpu"), "no GPU");
  check_refused(run(add_with({}), "fault"), "the kernel faulted: an illegal memory access");
  check_refused(run(add_with({"--timeout", "0"}), "hang"), "still running");
  check_refused(run(add_with({}, add_cubin("sm_50"))), "is for sm_50, but the GPU (Mock GPU) is sm_90");
  check_refused(run(add_with({"--device", "3"})), "there is no GPU 3");
  check_refused(run(add_with({"--block", "64,32"})), "2048 threads is too large");
  check_refused(run(add_with({"--grid", "0"})), "--grid '0'");
  check_refused(run(add_with({"--shared", "300000"})), "--shared 300000 is too much");
  check_refused(run(add_with({"--save", "3=x"})), "--save '3=x'");
  check_refused(run({add_cubin(), "f32x4"}),
                "1 argument given, but the kernel's parameters are: param_0 (8 bytes)");
  check_refused(run({add_cubin(), "f32=1", "f32x4", "f32x4", "u32=4"}),
                "it has 4 bytes, but the parameter has 8");
  check_refused(run({add_cubin(), "f32x4", "f32x4", "f32x4", "u32=-1"}), "'-1' is not a value of type u32");
  check_refused(run({add_cubin(), "f32x4", "f32x4", "f32x4", "4"}), "write a scalar as u32=1024");
}

TEST_CASE("the stub library, relocatable code and an unknown GPU are named") {
  check_refused(run(add_with({}), "stub"),
                std::string(on_windows ? "mock_cuda/nvcuda.dll" : "mock_cuda/libcuda.so.1") +
                    " is the CUDA toolkit's stub");
  check_refused(run({test::source_path("tests/fixtures/linked.rdc.sm_90.cubin"), "f32x32"}),
                "relocatable code (-rdc) that has not been linked");
  const TemporaryFolder folder;
  write_file(folder.path("k.sass"), ".kernel k\nEXIT;\n");
  check_refused(run({folder.path("k.sass")}, "sm_99"), "is sm_99, which warpsmith does not know");
  check_refused(run({folder.path("k.sass")}, "sm_99"), "give --arch sm_90\n");
  CHECK(run({folder.path("k.sass"), "--arch", "sm_90"}, "sm_99").succeeded());
}

// Runs an empty kernel with these directives once. The driver's calls are in `errors`.
ProcessResult run_stating(const std::string& directives, Words arguments) {
  const TemporaryFolder folder;
  write_file(folder.path("k.sass"), ".arch sm_90a\n.kernel k\n" + directives + "\nEXIT;\n");
  arguments.insert(arguments.begin(), {folder.path("k.sass"), "--repeat", "0"});
  return run(arguments, "verbose");
}

TEST_CASE("the block and the cluster are those that the kernel states") {
  const std::string sizes = ".attribute reqntid, 16, 8, 1\n.attribute cta_per_cluster, 2, 2, 1";
  const ProcessResult stated = run_stating(sizes, {});
  CHECK(stated.errors == "launch grid 2,2,1 block 16,8,1 cluster 2,2,1\n");
  CHECK(contains(stated.output, "as the kernel states: --block 16,8 --cluster 2,2\n"));
  check_refused(run_stating(sizes, {"--block", "128"}),
                "--block 128 does not suit the kernel, which requires 16,8");
  check_refused(run_stating(sizes, {"--cluster", "4"}), "which requires 2,2");
  check_refused(run_stating(sizes, {"--grid", "4,3"}), "not a whole number of clusters of 2,2");
  check_refused(run_stating(".attribute explicit_cluster", {}), "give --cluster");
}

TEST_CASE("launch bounds limit the block and the cluster") {
  const std::string bounds = ".attribute max_threads, 256, 1, 1\n.attribute max_cluster_rank, 2";
  CHECK(run_stating(bounds, {}).errors == "launch grid 1,1,1 block 32,1,1\n");
  CHECK(run_stating(".attribute max_threads, 8, 1, 1", {}).errors == "launch grid 1,1,1 block 8,1,1\n");
  CHECK(run_stating(bounds + "\n.registers 64\nUSETMAXREG.DEALLOC.CTAPOOL 40;", {})
            .errors.ends_with("launch grid 1,1,1 block 256,1,1\n"));
  check_refused(run_stating(bounds, {"--block", "512"}), "the kernel's launch bounds allow 256");
  check_refused(run_stating(bounds, {"--cluster", "4"}), "the kernel's launch bounds allow 2");
}

TEST_CASE("clusters and cooperative launches reach the driver") {
  CHECK(run_stating("", {"--cluster", "16", "--grid", "32", "--cooperative"}).errors ==
        "launch grid 32,1,1 block 32,1,1 cluster 16,1,1 cooperative\n");
  check_refused(run_stating("", {"--cluster", "32"}), "a GPU allows 16");
  check_refused(run_stating("", {"--cooperative", "--grid", "265", "--block", "1024"}),
                "all its 265 blocks on the GPU at once, but only 264 fit");
  check_refused(run(add_with({"--cluster", "2"}, add_cubin("sm_80"))), "clusters need sm_90");
}

TEST_CASE("a tensor map is passed by value, or by its address") {
  const std::string maps = ".param a 128 64\n.param b 128 64\n.param sum 128 64";
  const ProcessResult by_value = run_stating(
      maps, {"f32x2x3x8:box1x2x8:swizzle32:promote256:nan=seq", "f32x48:box4=0.5", "f32x6x8:box2x4"});
  CHECK(contains(by_value.errors, "map sizes 8,3,2 strides 32,96 box 8,2,1 steps 1,1,1 choices 7,0,1,3,1\n"));
  CHECK(contains(by_value.output, "sum (f32x48): 0.5 1.5 2.5"));
  CHECK(contains(run_stating(".param a 8", {"bf16x4x64:box4x64:swizzle128"}).errors,
                 "map sizes 64,4 strides 128 box 64,4 steps 1,1 choices 9,0,3,0,0\nlaunch"));
  const LaunchArguments fields = parse_arguments({"u32=1,i8x16:box16,u32=2"}, {{"p", 256, 0}}, 1);
  CHECK(fields.buffers.at(0).offset == 64);
  CHECK(fields.block.at(192) == 2);
  // The same structures from CUDA 12 and from CUDA 13.
  CHECK(parse_arguments({"u32=1,i8x16:box16"}, {{"p", 192, 0}}, 1).buffers.at(0).offset == 64);
  CHECK(parse_arguments({"u32=1,i8x16:box16"}, {{"p", 256, 0}}, 1).buffers.at(0).offset == 128);
  CHECK(parse_arguments({"u32=1,i8x16:box16,u32=2"}, {{"p", 384, 0}}, 1).block.at(256) == 2);
}

TEST_CASE("a tensor map that the driver would refuse gets a reason") {
  for (const auto& [argument, reason] : std::vector<std::pair<std::string, std::string>>{
           {"f16x64x64", "write a tensor map as"},
           {"f16x64x64:box64", "the tensor has 2 dimensions"},
           {"f16x512x64:box512x64", "may be at most 256"},
           {"f16x64x60:box8x8", "a row of the tensor has 120 bytes"},
           {"f16x64x64:box8x4", "a row of the box has 8 bytes"},
           {"f16x64x64:box8x64:swizzle64", "swizzle64 allows at most 64"},
           {"u32x64:box8:nan", "only floats"},
           {"f16x64:box8:swizzle", "'swizzle' is no option"}}) {
    check_refused(run_stating(".param a 128 64", {argument}), reason);
  }
  check_refused(run_stating(".param a 128", {"f16x64:box8"}), "declare it as `.param a 128 64`");
}

TEST_CASE("dynamic shared memory may exceed the driver's default limit") {
  CHECK(run(add_with({"--shared", "100000"})).succeeded());
}

TEST_CASE("random buffers follow the seed and differ from each other") {
  const auto buffers = [](uint32_t seed) {
    return parse_arguments({"f32x64=random", "f32x64=random"}, {{"a", 8, 0}, {"b", 8, 8}}, seed).buffers;
  };
  CHECK(buffers(1)[0].bytes == buffers(1)[0].bytes);
  CHECK(buffers(1)[0].bytes != buffers(2)[0].bytes);
  CHECK(buffers(1)[0].bytes != buffers(1)[1].bytes);
  const Buffer buffer = buffers(1)[0];
  for (size_t index = 0; index < buffer.count(); ++index) {
    CHECK(std::abs(buffer.type->value_of(buffer.type->element(buffer.bytes, index))) <= 1);
  }
}

TEST_CASE("a structure is given field by field") {
  const LaunchArguments arguments = parse_arguments({"u8=1,f32x2,i16=-2"}, {{"view", 24, 0}}, 1);
  CHECK(arguments.block == std::string("\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xfe\xff\0\0\0\0\0\0", 24));
  CHECK(arguments.buffers.at(0).offset == 8);
}

TEST_CASE("16-bit floats round to nearest, and every value comes back") {
  const ElementType& half = *find_value_type("f16");
  CHECK(half.parse("1") == 0x3c00);
  CHECK(half.parse("-0.1") == 0xae66);
  CHECK(half.parse("65504") == 0x7bff);
  CHECK(half.parse("6e-8") == 1);
  CHECK(!half.parse("70000"));
  CHECK(find_value_type("bf16")->parse("3.14159") == 0x4049);
  for (const char* name : {"f16", "bf16"}) {
    const ElementType& type = *find_value_type(name);
    int changed = 0;
    for (uint64_t bits = 0; bits <= 0xffff; ++bits) {
      changed += !std::isnan(type.value_of(bits)) && type.bits_of(type.value_of(bits)) != bits ? 1 : 0;
    }
    CHECK(changed == 0);
  }
}

TEST_CASE("a GPU runs older code of its own generation") {
  CHECK(runs_on({80}, {86}));
  CHECK(!runs_on({86}, {80}));
  CHECK(!runs_on({80}, {90}));
  CHECK(!runs_on({100, 'a'}, {103}));
  CHECK(runs_on({100, 'f'}, {103}));
}

}  // namespace
}  // namespace warpsmith
