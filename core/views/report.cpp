#include "core/views/report.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/cost/cost.hpp"
#include "core/views/report_chart.hpp"
#include "core/views/report_parts.hpp"

namespace warpsmith {
namespace views_data {
std::string_view embedded_file(std::string_view name);
}

namespace {

void print_figures(std::string& out, const KernelCost& cost, const Occupancy& occupancy) {
  const auto figure = [&](auto value, std::string_view label) {
    out += fmt::format("<div><b>{}</b>{}</div>", value, label);
  };
  const std::string_view limit = occupancy.limit;
  out += "<div class=figures>";
  figure(cost.whole.instructions, "instructions");
  figure(cost.whole.cycles, "cycles, estimated");
  figure(cost.whole.wait_cycles, "of them waiting");
  figure(cost.whole.bank_cycles, "lost to banks");
  figure(cost.whole.conflicts, "register bank conflicts");
  figure(cost.registers, fmt::format("registers, {} live", cost.whole.live));
  figure(fmt::format("{}%", occupancy.percent()),
         limit.empty() ? "occupancy" : fmt::format("occupancy, by {}", limit));
  figure(cost.whole.spills, "spills");
  out += "</div>\n";
}

std::string heading(const Kernel& kernel) {
  return fmt::format("{} <small>{}</small>",
                     kernel.name.empty() ? "kernel" : html_escaped(demangle(kernel.name)),
                     kernel.arch.name());
}

void print_kernel(std::string& out, ReportedKernel reported) {
  const KernelAnalysis& analysis = *reported.analysis;
  const QuotedFiles no_files;
  if (reported.files == nullptr) reported.files = &no_files;
  Forecast assumed;
  if (reported.forecast == nullptr) reported.forecast = &(assumed = forecast(analysis));
  out += fmt::format("<h2>{}</h2>\n", heading(analysis.kernel()));
  print_verdict(out, reported);
  out += "<h3>One warp, instruction by instruction</h3>\n";
  print_figures(out, cost_of(analysis), reported.forecast->occupancy);
  print_chart(out, analysis);
  print_rows(out, reported);
}

}  // namespace

std::string html_escaped(std::string_view text) {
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

void refuse_long_page(size_t instructions) {
  if (instructions > max_reported_instructions) {
    throw Error(fmt::format("a report shows at most {} instructions; choose a kernel with -k, or use --text",
                            max_reported_instructions));
  }
}

std::string report_html(std::span<const ReportedKernel> kernels, std::string_view title) {
  size_t instructions = 0;
  for (const ReportedKernel& reported : kernels)
    instructions += reported.analysis->kernel().instructions.size();
  refuse_long_page(instructions);
  std::string out = fmt::format(
      "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; "
      "script-src 'unsafe-inline'\">\n<meta name=viewport content='width=device-width'>\n"
      "<title>{}</title>\n<style>\n{}</style></head><body>\n",
      html_escaped(title), views_data::embedded_file("report.css"));
  if (kernels.size() > 1) {
    out += fmt::format("<h1>{}</h1><nav>", html_escaped(title));
    for (size_t number = 0; number < kernels.size(); ++number) {
      out += fmt::format("<a href=#k{}>{}</a>", number, heading(kernels[number].analysis->kernel()));
    }
    out += "</nav>\n";
  }
  for (size_t number = 0; number < kernels.size(); ++number) {
    out += fmt::format("<section id=k{}>", number);
    print_kernel(out, kernels[number]);
    out += "</section>\n";
  }
  out += fmt::format(
      "<footer>Times and shares of the time are estimates for the whole launch. Cycles are estimates for one "
      "warp "
      "that runs each instruction once, with global loads served by the L2 cache. "
      "A barrier is set at ●, pending along │, waited for at ▼, and both at ◆.</footer>\n"
      "<script>\n{}</script></body></html>\n",
      views_data::embedded_file("report.js"));
  return out;
}

}  // namespace warpsmith
