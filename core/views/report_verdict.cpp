#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

#include "core/base/strings.hpp"
#include "core/cost/cost.hpp"
#include "core/program/print.hpp"
#include "core/views/report_parts.hpp"

namespace warpsmith {
namespace {

using Rows = std::vector<std::string>;

// Rows past these are folded away.
constexpr size_t shown_findings = 8;
constexpr size_t shown_loads = 6;
constexpr size_t shown_loops = 6;
constexpr size_t shown_reasons = 6;
constexpr size_t shown_stalls = 6;
constexpr size_t shown_lines = 20;

std::string bar_cell(double part, double whole = 1, std::string_view kind = "estimated") {
  const double percent = whole > 0 ? std::clamp(100 * part / whole, 0.0, 100.0) : 0;
  return fmt::format("<td class='bar {}' style=--n:{:.1f}%>{}</td>", kind, percent,
                     percent_text(part, whole));
}

class Verdict {
 public:
  Verdict(std::string& out, const ReportedKernel& reported)
      : out_(out), reported_(reported), forecast_(*reported.forecast), profile_(reported.profile) {}

  void print() {
    print_headline();
    print_findings();
    out_ += "<div class=columns>";
    print_loads();
    print_loops();
    out_ += "</div>\n";
    if (profile_ != nullptr) print_measured();
    print_lines();
  }

 private:
  void print_table(std::string_view title, std::string_view head, const Rows& rows, size_t shown) {
    if (rows.empty()) return;
    const auto fold = rows.begin() + static_cast<ptrdiff_t>(std::min(shown, rows.size()));
    out_ += fmt::format("<div><h3>{}</h3><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody>", title, head,
                        fmt::join(rows.begin(), fold, ""));
    if (fold != rows.end()) {
      out_ += fmt::format("<tbody hidden>{}</tbody></table><button class=more>Show {} more</button></div>\n",
                          fmt::join(fold, rows.end(), ""), rows.end() - fold);
    } else {
      out_ += "</table></div>\n";
    }
  }

  // The source line if there is one, and else the instruction.
  std::string place(SourceLine line, uint32_t instruction) const {
    if (line.line == 0) return row_link(reported_, instruction);
    const std::string path = html_escaped(reported_.files->path(line));
    return fmt::format(
        "<a href=# data-row={}{}>{}:{}</a>", instruction,
        path.empty() ? "" : fmt::format(" data-path=\"{0}\" title=\"{0}\" data-source={1}", path, line.line),
        html_escaped(line.file), line.line);
  }

  std::string quote(SourceLine line, uint32_t instruction) const {
    const std::string_view text = reported_.files->text(line);
    return html_escaped(text.empty() ? to_string((*reported_.analysis)[instruction]) : std::string(text));
  }

  std::string measured_cell(uint64_t samples) const {
    return bar_cell(static_cast<double>(samples), static_cast<double>(profile_->samples.count), "measured");
  }

  void print_headline() {
    std::string text = verdict(forecast_);
    if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    out_ += fmt::format("<p class=verdict>{}</p><p class=launch>", html_escaped(text));
    if (forecast_.executed)
      out_ += fmt::format("It executes {:.0f} warp instructions. ", *forecast_.executed);
    if (!forecast_.assumptions.empty())
      out_ += fmt::format("This assumes {}.", html_escaped(join_words(forecast_.assumptions, "and")));
    out_ += "</p>\n";
  }

  void print_findings() {
    if (forecast_.findings.empty()) {
      out_ += "<h3>What to change</h3><p class=launch>No known cause of slowness is worth 2% here.</p>\n";
      return;
    }
    Rows rows;
    rows.reserve(forecast_.findings.size());
    for (const CostFinding& finding : forecast_.findings) {
      rows.push_back(
          fmt::format("<tr class=finding><td><b>{:.2f}×</b></td><td class=wide>{} "
                      "<mark>{}</mark><p>{}</p><code>{}</code></td></tr>\n",
                      finding.speedup, place(finding.line, finding.instruction), finding.code,
                      html_escaped(finding.message), quote(finding.line, finding.instruction)));
    }
    print_table("What to change", "<th>Gain</th><th>Cause</th>", rows, shown_findings);
  }

  void print_loads() {
    std::vector<UnitLoad> loads = forecast_.loads;
    std::ranges::stable_sort(loads, std::greater(), &UnitLoad::share);
    Rows rows;
    for (const UnitLoad& load : loads) {
      if (load.share < 0.005) break;
      const bool limits = load.name == forecast_.limit;
      rows.push_back(fmt::format("<tr>{}<td>{}</td></tr>\n",
                                 bar_cell(load.share, 1, limits ? "limit" : "estimated"),
                                 limits ? fmt::format("<b>{}</b>", load.name) : std::string(load.name)));
    }
    print_table("What is busy", "<th>Of the time</th><th>Part</th>", rows, shown_loads);
  }

  void print_loops() {
    const std::vector<RegionCost>& costs = cost_of(*reported_.analysis).loops;
    Rows rows;
    for (const LoopForecast& loop : forecast_.loops) {
      if (loop.loop >= costs.size()) continue;
      rows.push_back(
          fmt::format("<tr>{}<td>{}</td><td class=n>{}</td><td class=n>{}</td><td class=n>{}</td></tr>\n",
                      bar_cell(loop.share), place(loop.line, loop.instruction),
                      loop.trips ? fmt::format("{:.0f}", *loop.trips) : "unknown",
                      costs[loop.loop].instructions, costs[loop.loop].cycles));
    }
    print_table("Loops",
                "<th>Of the time</th><th>Loop</th><th class=n>Trips</th><th class=n>Instructions</th><th "
                "class=n>Cycles</th>",
                rows, shown_loops);
  }

  void print_measured() {
    out_ += fmt::format("<h3>Measured</h3><p class=launch>{} samples from {} launch{}.",
                        profile_->samples.count, profile_->launches, profile_->launches == 1 ? "" : "es");
    if (profile_->executed) out_ += fmt::format(" One executes {} warp instructions.", *profile_->executed);
    out_ += "</p><div class=columns>";
    Rows reasons;
    reasons.reserve(profile_->samples.stalls.size());
    for (const StallCount& stall : profile_->samples.stalls)
      reasons.push_back(
          fmt::format("<tr>{}<td>{}</td></tr>\n", measured_cell(stall.samples), html_escaped(stall.reason)));
    print_table("Why warps wait", "<th>Samples</th><th>Reason</th>", reasons, shown_reasons);
    const auto site = [&](uint32_t index) {
      return fmt::format("{} <code>{}</code>", place(profile_->instructions[index].line, index),
                         html_escaped(opcode_text((*reported_.analysis)[index])));
    };
    Rows stalls;
    stalls.reserve(profile_->traced.size());
    for (const TracedStall& stall : profile_->traced) {
      stalls.push_back(fmt::format("<tr>{}<td>{}</td><td>{}</td><td>{}</td></tr>\n",
                                   measured_cell(stall.samples), site(stall.cause), site(stall.waiter),
                                   html_escaped(stall.reason)));
    }
    print_table("What they wait for", "<th>Samples</th><th>Cause</th><th>Waits at</th><th>Reason</th>",
                stalls, shown_stalls);
    out_ += "</div>\n";
  }

  struct LineCost {
    SourceLine line;
    uint32_t instruction = 0;
    double share = 0;
    Samples samples;
  };

  // The costliest, in the order of their files, and then the rest in that order.
  std::vector<LineCost> line_costs() const {
    std::map<SourceLine, LineCost> by_line;
    for (const LineForecast& own : forecast_.lines)
      by_line[own.line] = {own.line, own.instruction, own.share};
    if (profile_ != nullptr) {
      for (const LineProfile& own : profile_->lines)
        by_line[own.line] = {own.line, own.instruction, by_line[own.line].share, own.samples};
    }
    std::vector<LineCost> lines;
    lines.reserve(by_line.size());
    for (auto& [line, cost] : by_line) lines.push_back(std::move(cost));
    std::ranges::stable_sort(lines, std::greater(), [](const LineCost& own) {
      return std::pair(std::max(own.samples.count, own.samples.caused), own.share);
    });
    const auto fold = lines.begin() + static_cast<ptrdiff_t>(std::min(shown_lines, lines.size()));
    std::ranges::sort(lines.begin(), fold, {}, &LineCost::line);
    std::ranges::sort(fold, lines.end(), {}, &LineCost::line);
    return lines;
  }

  void print_lines() {
    Rows rows;
    for (const LineCost& own : line_costs()) {
      std::string row = "<tr>" + bar_cell(own.share);
      if (profile_ != nullptr) row += measured_cell(own.samples.count) + measured_cell(own.samples.caused);
      row += fmt::format("<td>{}</td><td class='wide text'><code>{}</code></td>",
                         place(own.line, own.instruction), html_escaped(reported_.files->text(own.line)));
      if (profile_ != nullptr)
        row += fmt::format("<td><small>{}</small></td>", html_escaped(stall_summary(own.samples)));
      rows.push_back(row + "</tr>\n");
    }
    print_table(
        "Source lines",
        profile_ == nullptr
            ? "<th>Of the time</th><th>Line</th><th></th>"
            : "<th>Estimated</th><th>Samples</th><th>Caused</th><th>Line</th><th></th><th>Reasons</th>",
        rows, shown_lines);
  }

  std::string& out_;
  const ReportedKernel& reported_;
  const Forecast& forecast_;
  const KernelProfile* profile_;
};

}  // namespace

void print_verdict(std::string& out, const ReportedKernel& reported) { Verdict(out, reported).print(); }

}  // namespace warpsmith
