#include "core/views/report.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/cost/cost.hpp"
#include "core/machine/timing.hpp"
#include "core/program/labels.hpp"
#include "core/program/print.hpp"
#include "core/views/report_chart.hpp"

namespace warpsmith {
namespace views_data {
std::string_view embedded_file(std::string_view name);
}

namespace {

constexpr size_t rows_in_chunk = 128;  // the browser lays out only the chunks in view

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      out += fmt::format("&#{};", int{c});
    } else {
      out += c;
    }
  }
  return out;
}

void print_figures(std::string& out, const KernelCost& cost) {
  const auto figure = [&](auto value, std::string_view label) {
    out += fmt::format("<div><b>{}</b>{}</div>", value, label);
  };
  const std::string_view limit = cost.occupancy.limit;
  out += "<div class=figures>";
  figure(cost.whole.instructions, "instructions");
  figure(cost.whole.cycles, "cycles, estimated");
  figure(cost.whole.wait_cycles, "of them waiting");
  figure(cost.whole.bank_cycles, "lost to banks");
  figure(cost.whole.conflicts, "bank conflicts");
  figure(cost.registers, fmt::format("registers, {} live", cost.whole.live));
  figure(fmt::format("{}%", cost.occupancy.percent()),
         limit.empty() ? "occupancy" : fmt::format("occupancy, by {}", limit));
  figure(cost.whole.spills, "spills");
  out += "</div>\n";
}

class Rows {
 public:
  explicit Rows(const ReportedKernel& reported)
      : kernel_(reported.analysis->kernel()),
        cost_(cost_of(*reported.analysis)),
        text_(reported.analysis->text()),
        line_shift_(reported.line_shift),
        chosen_(reported.chosen) {}

  void print(std::string& out) {
    out +=
        "<div class=rows><div class='row head'><span>Line</span><span>Cycle</span><span>Issue</span>"
        "<span>Barriers</span><span>Live</span><span>Instruction</span></div>\n";
    for (uint32_t index = 0; index < kernel_.instructions.size(); ++index) {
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
      out += fmt::format("<div class=label>{}:</div>", escaped(kernel_.labels[next_label_].name.view()));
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

  void print_row(std::string& out, uint32_t index) {
    const Instruction& instruction = kernel_.instructions[index];
    const InstructionCost& cost = cost_.timeline[index];
    const int line = static_cast<int>(instruction.source.line) + line_shift_;
    out += fmt::format("<div class='row i{}{}' data-at={}", cost.conflict ? " conflict" : "",
                       index == chosen_ ? " chosen" : "", cost.issue - cost.waited);
    if (!instruction.source.file.empty())
      out += fmt::format(" data-file=\"{0}\" title=\"{0}\"", escaped(instruction.source.file.view()));
    out += instruction.source.line == 0 ? fmt::format("><span>{:#x}</span>", instruction.offset)
                                        : fmt::format(" data-line=\"{0}\"><span>{0}</span>", line);
    out += fmt::format("<span>{}</span><span>", cost.issue);
    const auto bar = [&](std::string_view kind, uint32_t cycles, std::string_view text) {
      if (cycles > 0) out += fmt::format("<i class={} style=--n:{}>{}</i>", kind, cycles, text);
    };
    bar("wait", cost.waited, cost.waited > 5 ? std::to_string(cost.waited) : "");
    bar(unit_class(traits(kernel_.arch, instruction).pipe), cost.cycles - cost.bank_cycles, "");
    bar("bank", cost.bank_cycles, "");
    out += fmt::format("</span><span>{}</span><span style=--n:{}%>{}</span><code>", scoreboard_marks(index),
                       100 * cost.live / std::max(cost_.whole.live, 1), cost.live);
    if (instruction.control_origin != ControlOrigin::unknown) {
      out += fmt::format("<em>{}</em>  ", to_string(instruction.control, kernel_.notation));
    }
    out += escaped(to_string(with_written_addresses(instruction, text_), {.register_names = true}));
    out += cost.conflict ? " <mark>bank conflict</mark></code></div>\n" : "</code></div>\n";
  }

  const Kernel& kernel_;
  const KernelCost& cost_;
  std::string_view text_;
  int line_shift_;
  std::optional<uint32_t> chosen_;
  size_t next_label_ = 0;
  size_t next_loop_ = 0;
  size_t next_span_ = 0;
  std::array<uint32_t, Control::scoreboard_count> pending_until_{};
};

std::string heading(const Kernel& kernel) {
  return fmt::format("{} <small>{}</small>", kernel.name.empty() ? "kernel" : escaped(demangle(kernel.name)),
                     kernel.arch.name());
}

}  // namespace

std::string report_html(std::span<const ReportedKernel> kernels, std::string_view title) {
  size_t instructions = 0;
  for (const ReportedKernel& reported : kernels)
    instructions += reported.analysis->kernel().instructions.size();
  if (instructions > max_reported_instructions) {
    throw Error(fmt::format("a report shows at most {} instructions; choose a kernel with -k, or use --text",
                            max_reported_instructions));
  }
  std::string out = fmt::format(
      "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; "
      "script-src 'unsafe-inline'\">\n<meta name=viewport content='width=device-width'>\n"
      "<title>{}</title>\n<style>\n{}</style></head><body>\n",
      escaped(title), views_data::embedded_file("report.css"));
  if (kernels.size() > 1) {
    out += fmt::format("<h1>{}</h1><nav>", escaped(title));
    for (size_t number = 0; number < kernels.size(); ++number) {
      out += fmt::format("<a href=#k{}>{}</a>", number, heading(kernels[number].analysis->kernel()));
    }
    out += "</nav>\n";
  }
  for (size_t number = 0; number < kernels.size(); ++number) {
    const KernelAnalysis& analysis = *kernels[number].analysis;
    out += fmt::format("<section id=k{}><h2>{}</h2>\n", number, heading(analysis.kernel()));
    print_figures(out, cost_of(analysis));
    print_chart(out, analysis);
    Rows(kernels[number]).print(out);
    out += "</section>\n";
  }
  out += fmt::format(
      "<footer>Cycles are estimates for one warp that runs each instruction once, with global loads served "
      "by the L2 cache. A barrier is set at ●, pending along │, waited for at ▼, and both at ◆.</footer>\n"
      "<script>\n{}</script></body></html>\n",
      views_data::embedded_file("report.js"));
  return out;
}

}  // namespace warpsmith
