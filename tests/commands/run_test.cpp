// `warpsmith run`, against the driver in tests/support/mock_cuda.
#include <doctest/doctest.h>

#include <cmath>

#include "server/host/cuda_arguments.hpp"
#include "server/host/cuda_bench.hpp"
#include "server/host/files.hpp"
#include "server/host/image_choice.hpp"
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
