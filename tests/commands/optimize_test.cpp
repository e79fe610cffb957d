// `warpsmith optimize`, without a launch and against the driver in tests/support/mock_cuda.
#include "core/pipeline/optimize.hpp"

#include <doctest/doctest.h>

#include <set>

#include "core/analysis/definitions.hpp"
#include "core/cost/cost.hpp"
#include "core/cubin/lift.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {
namespace {

// For each instruction but the copies, what it is and which of the others computed what it reads.
class DataFlow {
 public:
  explicit DataFlow(const Kernel& kernel) : analysis_(kernel) {
    for (uint32_t index = 0, number = 0; index < kernel.instructions.size(); ++index) {
      numbers_.push_back(number);
      number += is_copy(index) || analysis_[index].mnemonic == "NOP" ? 0 : 1;
    }
  }

  auto list() const {
    std::vector<std::pair<uint32_t, std::multiset<std::set<uint32_t>>>> flow;
    for (uint32_t index = 0; index < numbers_.size(); ++index) {
      if (is_copy(index) || analysis_[index].mnemonic == "NOP") continue;
      auto& [mnemonic, origins] = flow.emplace_back();
      mnemonic = analysis_[index].mnemonic.id();
      for (const Access& access : analysis_.accesses()[index]) {
        for (Location offset = 0; offset < access.count && !access.write; ++offset) {
          std::set<uint32_t> found, copies;
          add_origins(index, location_of(access.first) + offset, found, copies);
          origins.insert(found);
        }
      }
    }
    return flow;
  }

 private:
  bool is_copy(uint32_t index) const {
    return analysis_[index].mnemonic == "MOV" && analysis_[index].guard.always() &&
           analysis_.accesses()[index].size() == 2;
  }

  void add_origins(uint32_t index, Location location, std::set<uint32_t>& found,
                   std::set<uint32_t>& copies) const {
    for (const uint32_t writer : analysis_.definitions().writers(index, location)) {
      if (writer >= numbers_.size()) continue;
      if (!is_copy(writer)) found.insert(numbers_[writer]);
      if (is_copy(writer) && copies.insert(writer).second)
        add_origins(writer, location_of(analysis_.accesses()[writer][0].first), found, copies);
    }
  }

  KernelAnalysis analysis_;
  std::vector<uint32_t> numbers_;
};

TEST_CASE("without a launch, conflicts go and every value keeps its origins") {
  std::string input, expected;
  SUBCASE("by numbers and operand order") {
    input = "tests/fixtures/twins/fit/fit.cubin";
    expected = "57 bank conflicts are now 0";
  }
  SUBCASE("with copies") {
    input = "tests/fixtures/twins/unseen/unseen.cubin";
    expected = "22 bank conflicts are now 0; changed: registers, copies,";
  }
  const TemporaryFolder folder;
  const ProcessResult result =
      run_warpsmith({"optimize", source_path(input), "-o", folder.path("out.cubin")});
  INFO(result.errors, result.output);
  REQUIRE(result.succeeded());
  CHECK(contains(result.output, expected));
  const std::string old_bytes = read_source(input), new_bytes = read_file(folder.path("out.cubin"));
  const Cubin before(old_bytes), after(new_bytes);
  int changed = 0;
  for (size_t index = 0; index < before.kernels().size(); ++index) {
    if (before.kernels()[index].code == after.kernels()[index].code) continue;
    ++changed;
    const Kernel old_kernel = lift_kernel(before, index, Lift::analysis),
                 new_kernel = lift_kernel(after, index, Lift::analysis);
    const KernelAnalysis old_code(old_kernel), new_code(new_kernel);
    INFO(old_kernel.name);
    CHECK(cost_of(new_code).whole.conflicts < cost_of(old_code).whole.conflicts);
    CHECK(cost_of(new_code).occupancy.warps >= cost_of(old_code).occupancy.warps);
    CHECK(DataFlow(new_kernel).list() == DataFlow(old_kernel).list());
  }
  CHECK(changed >= 7);
  CHECK(run_warpsmith({"check", folder.path("out.cubin")}).succeeded());
}

TEST_CASE("every step gives code that the checker passes, on every chip") {
  for (const std::string arch : {"50", "70", "75", "80", "86", "90", "100", "120"}) {
    const std::string bytes = read_source("tests/fixtures/moves.sm_" + arch + ".cubin");
    const Cubin cubin(bytes);
    for (const Recipe& recipe : neighbours({}, cubin.arch())) {
      std::vector<Kernel> kernels;
      for (const Kernel& kernel : lift_program(cubin, Lift::source).kernels) {
        if (std::optional<Kernel> own = rewrite(kernel, recipe)) kernels.push_back(std::move(*own));
      }
      const size_t rewritten = kernels.size();
      insert_rewritten(cubin, kernels);
      INFO(arch, " ", recipe.text());
      CHECK(rewritten > 0);
      CHECK(4 * kernels.size() >= 3 * rewritten);
    }
  }
}

struct Timed {
  TemporaryFolder folder;
  const std::string input = source_path("tests/fixtures/add.sm_90.cubin"), output = folder.path("out.cubin");

  ProcessResult optimize(const std::string& behaviour, const std::string& fill = "seq") const {
    return run_on_mock_gpu({"optimize", input, "-o", output, "f32x4=" + fill, "f32x4", "f32x4", "u32=4"},
                           behaviour);
  }
};

TEST_CASE_FIXTURE(Timed, "a measured gain is kept, and said") {
  const ProcessResult result = optimize("rewrites-faster");
  INFO(result.errors, result.output);
  CHECK(
      contains(result.output, "1.050 (1.050 to 1.050) times as fast, from 500.00 to 476.19 us\n  changed: "));
  CHECK(read_file(output) != read_file(input));
}

TEST_CASE_FIXTURE(Timed, "with no gain, or with results that cannot be compared, the original stays") {
  CHECK(contains(optimize("").output, "kept as it is: the best of"));
  CHECK(read_file(output) == read_file(input));
  CHECK(contains(optimize("unsteady").output, "its results differ from run to run"));
  CHECK(read_file(output) == read_file(input));
}

TEST_CASE_FIXTURE(Timed, "a wrong result or a launch that does nothing is an error, and nothing is written") {
  CHECK(contains(optimize("rewrites-wrong").errors, "gives other results"));
  CHECK(contains(optimize("", "zero").errors, "changes no buffer"));
  CHECK_THROWS(read_file(output));
  CHECK_FALSE(run_warpsmith({"optimize", input, "-o", input}).succeeded());
}

}  // namespace
}  // namespace warpsmith::test
