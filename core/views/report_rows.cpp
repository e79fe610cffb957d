#include <fmt/format.h>

#include "core/base/cancellation.hpp"
#include "core/cost/cost.hpp"
#include "core/machine/timing.hpp"
#include "core/program/labels.hpp"
#include "core/program/print.hpp"
#include "core/views/report_chart.hpp"
#include "core/views/report_parts.hpp"

namespace warpsmith {
namespace {

constexpr size_t rows_in_chunk = 128;  // the browser lays out only the chunks in view

int line_of(const ReportedKernel& reported, const Instruction& instruction) {
  return static_cast<int>(instruction.source.line) + reported.line_shift;
}

// A number over a bar, whose full width is the kernel's largest.
std::string bar_cell(std::string_view kind, double part, double largest, const std::string& text) {
  if (part <= 0 || text.empty()) return "<span></span>";
  return fmt::format("<span class='bar {}' style=--n:{:.0f}%>{}</span>", kind, 100 * part / largest, text);
}

class Rows {
 public:
  explicit Rows(const ReportedKernel& reported)
      : reported_(reported),
        kernel_(reported.analysis->kernel()),
        cost_(cost_of(*reported.analysis)),
        forecast_(*reported.forecast),
        lines_(user_lines(kernel_)),
        has_lines_(std::ranges::any_of(lines_, [](SourceLine line) { return line.line != 0; })) {
    for (const double share : forecast_.shares) largest_share_ = std::max(largest_share_, share);
    for (const CostFinding& finding : forecast_.findings)
      notes_[finding.instruction] += fmt::format(" <mark>{}</mark>", finding.code);
    for (const AccessExcess& access : forecast_.accesses) {
      const double excess = access.excess.value_or(1);
      if (excess < 1.05) continue;
      notes_[access.instruction] += fmt::format(" <mark>{:.3g}× the {}</mark>", excess,
                                                access.space == MemorySpace::shared ? "passes" : "sectors");
    }
    if (reported.profile == nullptr) return;
    for (const InstructionProfile& own : reported.profile->instructions)
      most_samples_ = std::max({most_samples_, own.samples.count, own.samples.caused});
  }

  void print(std::string& out) {
    const bool measured = reported_.profile != nullptr;
    out += fmt::format(
        "<div class=rows style=--extra:{}><div class='row "
        "head'><span>Line</span><span>Cycle</span><span>Issue</span>"
        "<span>Barriers</span><span>Live</span><span>Time</span>{}{}<span>Instruction</span></div>\n",
        1 + (measured ? 2 : 0) + (has_lines_ ? 1 : 0),
        measured ? "<span>Samples</span><span>Caused</span>" : "", has_lines_ ? "<span>Source</span>" : "");
    for (uint32_t index = 0; index < kernel_.instructions.size(); ++index) {
      throw_if_cancelled();
      if (index % rows_in_chunk == 0) out += index == 0 ? "<div class=chunk>" : "</div><div class=chunk>";
      print_headings(out, index);
      print_row(out, index);
    }
    out += kernel_.instructions.empty() ? "</div>\n" : "</div></div>\n";
  }

 private:
  void print_headings(std::string& out, uint32_t index) {
    for (; next_label_ < kernel_.labels.size() && kernel_.labels[next_label_].index <= index; ++next_label_) {
      if (is_address_label(kernel_.labels[next_label_].name)) continue;
      out += fmt::format("<div class=label>{}:</div>", html_escaped(kernel_.labels[next_label_].name.view()));
    }
    for (; next_loop_ < cost_.loops.size() && cost_.loops[next_loop_].span.begin <= index; ++next_loop_) {
      out += fmt::format("<div class=loop>Loop: {}</div>", loop_summary(cost_.loops[next_loop_]));
    }
  }

  // One character for each scoreboard: set here, waited for here, both, pending, or free.
  std::string scoreboard_marks(uint32_t index) {
    std::array<bool, Control::scoreboard_count> set{};
    const std::array<uint32_t, Control::scoreboard_count> pending_until = pending_until_;
    for (; next_span_ < cost_.scoreboards.size() && cost_.scoreboards[next_span_].setter == index;
         ++next_span_) {
      const ScoreboardSpan& span = cost_.scoreboards[next_span_];
      set[span.scoreboard] = true;
      pending_until_[span.scoreboard] = std::max(pending_until_[span.scoreboard], span.waiter);
    }
    std::string marks;
    for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
      const bool waits = kernel_.instructions[index].control.waits_for(scoreboard) ||
                         (index > 0 && pending_until[scoreboard] == index);
      const bool pending = pending_until[scoreboard] > index;
      marks += set[scoreboard] ? (waits ? "◆" : "●") : waits ? "▼" : pending ? "│" : " ";
    }
    return marks;
  }

  // The share of the time, the samples and the source line.
  void print_cost_cells(std::string& out, uint32_t index) const {
    const double share = index < forecast_.shares.size() ? forecast_.shares[index] : 0;
    out += bar_cell("estimated", share, largest_share_, share < 0.0005 ? "" : percent_text(share));
    if (reported_.profile != nullptr) {
      const Samples& samples = reported_.profile->instructions[index].samples;
      for (const uint64_t count : {samples.count, samples.caused})
        out += bar_cell("measured", static_cast<double>(count), static_cast<double>(most_samples_),
                        std::to_string(count));
    }
    if (!has_lines_) return;
    const SourceLine line = lines_[index];
    // A run of instructions from one line names it once.
    if (line.line == 0 || (index > 0 && lines_[index - 1] == line)) {
      out += "<span></span>";
    } else {
      out += fmt::format("<small title=\"{0}:{1} {2}\">{1}</small>", html_escaped(line.file), line.line,
                         html_escaped(reported_.files->text(line)));
    }
  }

  void print_notes(std::string& out, uint32_t index) const {
    if (cost_.timeline[index].conflict) out += " <mark>bank conflict</mark>";
    if (const auto found = notes_.find(index); found != notes_.end()) out += found->second;
    if (reported_.profile == nullptr) return;
    const InstructionProfile& measured = reported_.profile->instructions[index];
    if (measured.samples.stalls.empty()) return;
    out += "  <small>" + html_escaped(stall_summary(measured.samples));
    if (!measured.traced.empty()) out += "; waits for " + row_link(reported_, measured.traced[0].cause);
    if (measured.traced.size() > 1) out += fmt::format(" and {} more", measured.traced.size() - 1);
    out += "</small>";
  }

  void print_row(std::string& out, uint32_t index) {
    const Instruction& instruction = kernel_.instructions[index];
    const InstructionCost& cost = cost_.timeline[index];
    const int line = line_of(reported_, instruction);
    out += fmt::format("<div class='row i{}{}' data-at={}", cost.conflict ? " conflict" : "",
                       index == reported_.chosen ? " chosen" : "", cost.issue - cost.waited);
    if (!instruction.source.file.empty())
      out += fmt::format(" data-file=\"{0}\" title=\"{0}\"", html_escaped(instruction.source.file.view()));
    out += instruction.source.line == 0 ? fmt::format("><span>{:#x}</span>", instruction.offset)
                                        : fmt::format(" data-line=\"{0}\"><span>{0}</span>", line);
    out += fmt::format("<span>{}</span><span>", cost.issue);
    const auto bar = [&](std::string_view kind, uint32_t cycles, std::string_view text) {
      if (cycles > 0) out += fmt::format("<i class={} style=--n:{}>{}</i>", kind, cycles, text);
    };
    bar("wait", cost.waited, cost.waited > 5 ? std::to_string(cost.waited) : "");
    bar(unit_class(traits(kernel_.arch, instruction).pipe), cost.cycles - cost.bank_cycles, "");
    bar("bank", cost.bank_cycles, "");
    out += fmt::format("</span><span>{}</span><span style=--n:{}%>{}</span>", scoreboard_marks(index),
                       100 * cost.live / std::max(cost_.whole.live, 1), cost.live);
    print_cost_cells(out, index);
    out += "<code>";
    if (instruction.control_origin != ControlOrigin::unknown) {
      out += fmt::format("<em>{}</em>  ", to_string(instruction.control, kernel_.notation));
    }
    out += html_escaped(
        to_string(with_written_addresses(instruction, reported_.analysis->text()), {.register_names = true}));
    print_notes(out, index);
    out += "</code></div>\n";
  }

  const ReportedKernel& reported_;
  const Kernel& kernel_;
  const KernelCost& cost_;
  const Forecast& forecast_;
  std::vector<SourceLine> lines_;
  bool has_lines_;
  std::map<uint32_t, std::string> notes_;  // by instruction
  double largest_share_ = 0;
  uint64_t most_samples_ = 0;
  size_t next_label_ = 0;
  size_t next_loop_ = 0;
  size_t next_span_ = 0;
  std::array<uint32_t, Control::scoreboard_count> pending_until_{};
};

}  // namespace

std::string row_link(const ReportedKernel& reported, uint32_t instruction) {
  const Instruction& own = (*reported.analysis)[instruction];
  return fmt::format("<a href=# data-row={}>{}</a>", instruction,
                     own.source.line == 0 ? fmt::format("{:#x}", own.offset)
                                          : fmt::format("line {}", line_of(reported, own)));
}

void print_rows(std::string& out, const ReportedKernel& reported) { Rows(reported).print(out); }

}  // namespace warpsmith
