#include "core/views/report_chart.hpp"

#include <fmt/format.h>

#include <map>

#include "core/base/cancellation.hpp"
#include "core/cost/cost.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

// A lane is drawn in cycles across and in units of its own choice down, and stretched to the page.
class Lane {
 public:
  void box(std::string_view kind, uint32_t begin, uint32_t end, int top, int height) {
    if (end > begin) paths_[kind] += fmt::format("M{} {}H{}v{}H{}z", begin, top, end, height, begin);
  }

  void print(std::string& out, std::string_view name, std::string_view kind, uint32_t cycles,
             int height) const {
    out += fmt::format("<span>{}</span><svg class={} viewBox='0 0 {} {}' preserveAspectRatio=none>", name,
                       kind, cycles, height);
    for (const auto& [path_kind, path] : paths_)
      out += fmt::format("<path class={} d='{}'/>", path_kind, path);
    out += "</svg>\n";
  }

 private:
  std::map<std::string_view, std::string> paths_;
};

uint32_t start_of(const InstructionCost& cost) { return cost.issue - cost.waited; }
uint32_t end_of(const InstructionCost& cost) { return cost.issue + cost.cycles; }

void print_loops(std::string& out, const KernelCost& cost, uint32_t cycles) {
  if (cost.loops.empty()) return;
  Lane lane;
  std::vector<uint32_t> open;  // the ends of the loops around this one
  int depth = 0;
  for (const RegionCost& loop : cost.loops) {
    while (!open.empty() && open.back() <= loop.span.begin) open.pop_back();
    lane.box("loop", start_of(cost.timeline[loop.span.begin]), end_of(cost.timeline[loop.span.end - 1]),
             4 * static_cast<int>(open.size()), 3);
    open.push_back(loop.span.end);
    depth = std::max(depth, static_cast<int>(open.size()));
  }
  lane.print(out, "Loops", "thin", cycles, 4 * depth - 1);
}

void print_scoreboards(std::string& out, const KernelCost& cost, Notation notation, uint32_t cycles) {
  std::map<int, Lane> lanes;
  for (const ScoreboardSpan& span : cost.scoreboards) {
    const uint32_t end = span.waiter < cost.timeline.size() ? cost.timeline[span.waiter].issue : cycles;
    lanes[span.scoreboard].box(span.write ? "write" : "read", cost.timeline[span.setter].issue, end, 0, 1);
  }
  for (const auto& [scoreboard, lane] : lanes) {
    lane.print(out, fmt::format("Barrier {}", scoreboard_label(scoreboard, notation)), "thin", cycles, 1);
  }
}

void print_axis(std::string& out, uint32_t cycles) {
  uint64_t step = 1;
  for (int turn = 0; step * 8 < cycles; ++turn) step = turn % 3 == 1 ? step * 5 / 2 : step * 2;
  out += "<span>Cycle</span><div class=axis>";
  for (uint64_t cycle = 0; cycle + step / 2 < cycles; cycle += step) {
    out +=
        fmt::format("<span style=left:{:.2f}%>{}</span>", 100.0 * static_cast<double>(cycle) / cycles, cycle);
  }
  out += "</div>\n";
}

}  // namespace

std::string_view unit_class(Pipe pipe) {
  switch (pipe) {
    case Pipe::fma:
    case Pipe::fp16:
    case Pipe::fp64:
      return "multiply";
    case Pipe::alu:
    case Pipe::uniform:
      return "logic";
    case Pipe::tensor:
      return "tensor";
    case Pipe::memory:
    case Pipe::texture:
      return "memory";
    default:
      return "other";
  }
}

void print_chart(std::string& out, const KernelAnalysis& analysis) {
  const KernelCost& cost = cost_of(analysis);
  const uint32_t cycles = std::max(cost.whole.cycles, 1U);
  const int most_live = std::max(cost.whole.live, 1);
  Lane issue;
  Lane pressure;
  Lane conflicts;
  for (size_t index = 0; index < cost.timeline.size(); ++index) {
    throw_if_cancelled();
    const InstructionCost& own = cost.timeline[index];
    const std::string_view unit = unit_class(traits(analysis.kernel().arch, analysis[index]).pipe);
    issue.box("wait", start_of(own), own.issue, 2, 1);
    issue.box(unit, own.issue, std::min(own.issue + 1, end_of(own)), 0, 5);
    issue.box(unit, own.issue + 1, end_of(own) - own.bank_cycles, 2, 1);
    issue.box("bank", end_of(own) - own.bank_cycles, end_of(own), 2, 1);
    pressure.box("live", start_of(own), end_of(own), most_live - own.live, own.live);
    if (own.conflict) conflicts.box("bank", own.issue, own.issue + 1, 0, 1);
  }
  out += fmt::format("<div class=overview><div class=chart data-cycles={}>\n", cycles);
  issue.print(out, "Issue", "tall", cycles, 5);
  print_loops(out, cost, cycles);
  print_scoreboards(out, cost, analysis.kernel().notation, cycles);
  pressure.print(out, fmt::format("Live, 0–{}", most_live), "tall", cycles, most_live);
  conflicts.print(out, "Conflicts", "'thin ticks'", cycles, 1);
  print_axis(out, cycles);
  out +=
      "<div class=cursor hidden></div></div>\n<div class=legend><i class=multiply></i>float, multiply "
      "<i class=logic></i>logic, integer <i class=tensor></i>tensor <i class=memory></i>memory "
      "<i class=other></i>other <i class=wait></i>waiting <i class=bank></i>banks "
      "<i class=write></i>write barrier <i class=read></i>read barrier</div>"
      "<output>Point at the chart to see an instruction, and click to go to it.</output></div>\n";
}

}  // namespace warpsmith
