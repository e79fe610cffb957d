#include "server/cli/report_json.hpp"

#include <cmath>

#include "core/base/demangle.hpp"
#include "core/cost/cost.hpp"
#include "core/program/print.hpp"
#include "server/cli/json.hpp"

namespace warpsmith {
namespace {

using Json = OrderedJson;

template <class Items, class Describe>
Json array_of(const Items& items, Describe describe) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(describe(item));
  return array;
}

// The fields that say where an instruction is, and then those of `rest`.
Json placed(const KernelReport& report, uint32_t instruction, SourceLine line, const Json& rest) {
  const UserPlace place = report.place(instruction, line);
  const bool known = place.line != 0;
  Json object{{"offset", (*report.analysis)[instruction].offset},
              {"file", known ? Json(place.name) : Json()},
              {"path", known ? Json(place.path) : Json()},
              {"line", known ? Json(place.line) : Json()}};
  object.update(rest);
  return object;
}

Json samples_json(const Samples& samples) {
  Json stalls = Json::object();
  for (const StallCount& stall : samples.stalls) stalls[stall.reason] = stall.samples;
  return {{"samples", samples.count}, {"caused", samples.caused}, {"stalls", stalls}};
}

Json profile_json(const KernelReport& report, const KernelProfile& profile) {
  const KernelAnalysis& analysis = *report.analysis;
  const auto site = [&](uint32_t index) {
    return placed(report, index, profile.instructions[index].line, {{"text", to_string(analysis[index])}});
  };
  const auto cause = [&](const TracedStall& own) {
    return Json{{"offset", analysis[own.cause].offset}, {"reason", own.reason}, {"samples", own.samples}};
  };
  Json instructions = Json::array();
  for (uint32_t index = 0; index < profile.instructions.size(); ++index) {
    const InstructionProfile& own = profile.instructions[index];
    Json object = site(index);
    object.update(samples_json(own.samples));
    object.update(Json{{"causes", array_of(own.traced, cause)},
                       {"executed", or_null(own.executed)},
                       {"shared_excess", rounded(own.shared_excess)},
                       {"global_excess", rounded(own.global_excess)}});
    instructions.push_back(std::move(object));
  }
  const auto line = [&](const LineProfile& own) {
    return placed(report, own.instruction, own.line, samples_json(own.samples));
  };
  const auto traced = [&](const TracedStall& own) {
    return Json{{"reason", own.reason},
                {"samples", own.samples},
                {"waiter", site(own.waiter)},
                {"cause", site(own.cause)}};
  };
  return {{"launches", profile.launches},
          {"executed", or_null(profile.executed)},
          {"samples", profile.samples.count},
          {"stalls", samples_json(profile.samples)["stalls"]},
          {"traced", array_of(profile.traced, traced)},
          {"lines", array_of(profile.lines, line)},
          {"instructions", instructions}};
}

}  // namespace

std::string report_json(const KernelReport& report) {
  const Forecast& forecast = report.forecast;
  const KernelAnalysis& analysis = *report.analysis;
  const KernelCost& cost = cost_of(analysis);
  const Occupancy& occupancy = forecast.occupancy;
  const auto finding = [&](const CostFinding& own) {
    Json object{{"code", own.code}};
    object.update(placed(report, own.instruction, own.line,
                         {{"speedup", rounded(own.speedup)}, {"message", own.message}}));
    return object;
  };
  const auto access = [&](const AccessExcess& own) {
    return Json{{"offset", analysis[own.instruction].offset},
                {"space", own.space == MemorySpace::shared ? "shared" : "global"},
                {"excess", rounded(own.excess)}};
  };
  const auto load = [](const UnitLoad& own) {
    return Json{{"name", own.name}, {"share", rounded(own.share)}};
  };
  const auto loop = [&](const LoopForecast& own) {
    const bool timed = own.loop < cost.loops.size();
    return placed(report, own.instruction, own.line,
                  {{"trips", rounded(own.trips)},
                   {"share", rounded(own.share)},
                   {"instructions", timed ? Json(cost.loops[own.loop].instructions) : Json()},
                   {"cycles", timed ? Json(cost.loops[own.loop].cycles) : Json()}});
  };
  const auto line = [&](const LineForecast& own) {
    return placed(report, own.instruction, own.line, {{"share", rounded(own.share)}});
  };
  return json_line({
      {"name", report.input->name},
      {"demangled", demangle(report.input->name)},
      {"input", report.input->file},
      {"arch", report.input->arch.name()},
      {"gpu", forecast.gpu->name},
      {"grid", forecast.grid},
      {"block", forecast.block},
      {"assumptions", forecast.assumptions},
      {"instructions", cost.whole.instructions},
      {"spills", cost.whole.spills},
      {"registers", forecast.registers},
      {"occupancy", fraction_of(occupancy)},
      {"occupancy_limit", occupancy.limit.empty() ? Json() : Json(occupancy.limit)},
      {"executed", forecast.executed ? Json(std::llround(*forecast.executed)) : Json()},
      {"microseconds", rounded(forecast.microseconds)},
      {"limit", forecast.limit.empty() ? Json() : Json(forecast.limit)},
      {"loads", array_of(forecast.loads, load)},
      {"findings", array_of(forecast.findings, finding)},
      {"accesses", array_of(forecast.accesses, access)},
      {"loops", array_of(forecast.loops, loop)},
      {"lines", array_of(forecast.lines, line)},
      {"profile", report.profile ? profile_json(report, *report.profile) : Json()},
  });
}

}  // namespace warpsmith
