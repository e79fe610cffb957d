#include "server/cli/report_json.hpp"

#include <cmath>

#include "core/base/demangle.hpp"
#include "core/cost/cost.hpp"
#include "server/cli/json.hpp"

namespace warpsmith {
namespace {

using Json = OrderedJson;

// Further digits of an estimate would only make outputs differ.
double rounded(double value) { return std::round(value * 1e4) / 1e4; }
Json rounded(std::optional<double> value) { return value ? Json(rounded(*value)) : Json(); }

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
  Json object{{"offset", report.analysis()[instruction].offset},
              {"file", known ? Json(place.name) : Json()},
              {"path", known ? Json(place.path) : Json()},
              {"line", known ? Json(place.line) : Json()}};
  object.update(rest);
  return object;
}

}  // namespace

std::string report_json(const KernelReport& report) {
  const Forecast& forecast = report.forecast();
  const KernelAnalysis& analysis = report.analysis();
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
      {"name", report.input().name},
      {"demangled", demangle(report.input().name)},
      {"input", report.input().file},
      {"arch", report.input().arch.name()},
      {"gpu", forecast.gpu->name},
      {"grid", forecast.grid},
      {"block", forecast.block},
      {"assumptions", forecast.assumptions},
      {"instructions", cost.whole.instructions},
      {"spills", cost.whole.spills},
      {"registers", forecast.registers},
      {"occupancy", occupancy.most_warps == 0 ? Json() : Json(1.0 * occupancy.warps / occupancy.most_warps)},
      {"occupancy_limit", occupancy.limit.empty() ? Json() : Json(occupancy.limit)},
      {"executed", forecast.executed ? Json(std::llround(*forecast.executed)) : Json()},
      {"microseconds", rounded(forecast.microseconds)},
      {"limit", forecast.limit.empty() ? Json() : Json(forecast.limit)},
      {"loads", array_of(forecast.loads, load)},
      {"findings", array_of(forecast.findings, finding)},
      {"accesses", array_of(forecast.accesses, access)},
      {"loops", array_of(forecast.loops, loop)},
      {"lines", array_of(forecast.lines, line)},
  });
}

}  // namespace warpsmith
