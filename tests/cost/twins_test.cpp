// The forecast against what Nsight Compute recorded. tools/twins/score.py prints the same figures in full.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "core/cost/forecast.hpp"
#include "core/cubin/lift.hpp"
#include "server/host/cuda_arguments.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

using nlohmann::json;

struct Share {
  int hits = 0, all = 0;

  void add(bool hit) {
    hits += hit ? 1 : 0;
    ++all;
  }
  bool reaches(double goal) const { return all > 0 && hits >= goal * all; }
};

struct Score {
  Share first, absent, clean, wasteful, executed;
  std::vector<double> time_errors;

  double median_error() {
    std::ranges::sort(time_errors);
    return time_errors.at(time_errors.size() / 2);
  }
};

void judge_accesses(const json& run, const Kernel& kernel, const Forecast& predicted, Score& score) {
  std::map<std::pair<uint32_t, std::string>, std::optional<double>> excesses;
  for (const AccessExcess& access : predicted.accesses)
    excesses[{kernel.instructions[access.instruction].offset,
              access.space == MemorySpace::shared ? "shared" : "global"}] = access.excess;
  for (const json& row : run["accesses"]) {
    const std::optional<double> excess = excesses[{row[0], row[1]}];
    const double measured = row[2].get<double>() / row[3].get<double>();
    if (row[4].get<bool>())
      CHECK_MESSAGE(!excess, run["id"], " guesses an address that comes from data");
    else if (row[3] != 0)
      (measured > 1.1 ? score.wasteful : score.clean).add(excess && std::abs(*excess / measured - 1) <= 0.1);
  }
}

void judge_findings(const json& run, const json& twin, const Forecast& predicted, Score& score) {
  const std::vector<CostFinding>& found = predicted.findings;
  if (!run["planted"].empty() && (run["confirmed"] == true || run["source"] == "slow.cu")) {
    const bool hit = !found.empty() && std::ranges::any_of(run["planted"], [&](const json& cause) {
      return cause["code"].get<std::string>() == found[0].code && cause["line"] == found[0].line.line;
    });
    if (run["source"] == "slow.cu") CHECK_MESSAGE(hit, run["id"]);
    score.first.add(hit);
  } else if (!twin.is_null() && twin["confirmed"] == true) {
    score.absent.add(
        std::ranges::count(found, twin["planted"][0]["code"].get<std::string>(), &CostFinding::code) == 0);
  }
}

Score score_of(const std::string& suite) {
  const std::string folder = "tests/fixtures/twins/" + suite + "/";
  const json runs = json::parse(read_source(folder + "recorded.json"))["kernels"];
  std::map<json, json> by_id;
  for (const json& run : runs) by_id[run["id"]] = run;
  Score score;
  for (const json& run : runs) {
    const std::string bytes = read_source(folder + run["cubin"].get<std::string>());
    const Cubin cubin(bytes);
    const Kernel kernel =
        lift_kernel(cubin, cubin.find_kernel(run["name"].get<std::string>()).value(), Lift::cost);
    const auto sizes = [&](const char* name) {
      return fmt::format("{}", fmt::join(run[name].get<std::vector<int>>(), ","));
    };
    const KernelAnalysis analysis(kernel);
    const Forecast predicted = forecast(analysis,
                                        describe_launch(kernel, sizes("grid"), sizes("block"),
                                                        run["shared"].get<uint32_t>(), run["arguments"]),
                                        &gpu_named(run["gpu"].get<std::string>()));
    CHECK_MESSAGE(100.0 * predicted.occupancy.warps / predicted.occupancy.most_warps ==
                      doctest::Approx(100 * run["occupancy"].get<double>()).epsilon(0.01),
                  run["id"]);
    judge_accesses(run, kernel, predicted, score);
    judge_findings(run, by_id[run["twin"]], predicted, score);
    if (run["steered_by_data"] == false)
      score.executed.add(std::abs(predicted.executed.value_or(0) / run["executed"].get<double>() - 1) <=
                         0.05);
    score.time_errors.push_back(
        std::abs(predicted.microseconds.value_or(0) / run["microseconds"].get<double>() - 1));
  }
  return score;
}

TEST_CASE("slow kernels and their mended twins") {
  for (const std::string suite : {"fit", "unseen"}) {
    INFO(suite);
    Score score = score_of(suite);
    CHECK(score.first.reaches(0.9));
    CHECK(score.absent.reaches(0.9));
    CHECK(score.clean.reaches(0.97));
    CHECK(score.wasteful.reaches(0.9));
    CHECK(score.executed.reaches(1));
    CHECK(score.median_error() <= 0.25);
  }
}

TEST_CASE("passes and sectors of many lane patterns, and the time of single parts") {
  Score score = score_of("micro");
  CHECK(score.clean.reaches(0.99));
  CHECK(score.wasteful.reaches(0.98));
  CHECK(score.median_error() <= 0.25);
}

}  // namespace
}  // namespace warpsmith::test
