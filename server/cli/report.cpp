#include "server/cli/report.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/base/path_text.hpp"
#include "core/views/profile_match.hpp"
#include "core/views/report.hpp"
#include "server/cli/json.hpp"
#include "server/cli/render.hpp"
#include "server/cli/report_json.hpp"
#include "server/cli/report_text.hpp"
#include "server/host/files.hpp"
#include "server/host/outputs.hpp"
#include "server/host/profile_file.hpp"
#include "server/host/quoted_files.hpp"
#include "server/host/streams.hpp"

namespace warpsmith {
namespace {

class Reporter {
 public:
  Reporter(const ReportOptions& options, const std::vector<std::string>& files)
      : options_(options), title_(name_part(files[0])) {
    if (files[0] == "-") title_ = "Kernels";
    for (const std::string& argument : options.input.launch.arguments) {
      const size_t at = argument.find('@');
      if (at != std::string::npos) refuse_to_replace(argument.substr(at + 1), options.output);
    }
    if (!options.input.ptx.empty()) {
      if (files.size() > 1) throw UsageError("--ptx goes with one cubin");
      refuse_to_replace(options.input.ptx, options.output);
    }
    if (!options.profile.empty()) {
      refuse_to_replace(options.profile, options.output);
      profile_ = read_profile(options.profile);
    }
    kernels_ = read_kernels(files, options.input, Lift::cost, options.output);
    measured_.resize(kernels_.size());
    if (!profile_.empty()) find_measured();
  }

  void write_text() const { write_each(report_text, "", "\n", ""); }
  void write_json() const { write_each(report_json, "{\"kernels\": [\n", ",\n", "\n]}\n"); }

  // All three forms from one reading of the input, so that they agree.
  void write_embedding_json() const {
    std::string kernels, text;
    Reports reports;
    size_t instructions = 0;
    for_each_report([&](std::shared_ptr<KernelReport> report) {
      kernels += (kernels.empty() ? "" : ",\n") + report_json(*report);
      text += (text.empty() ? "" : "\n") + report_text(*report);
      instructions += report->analysis->kernel().instructions.size();
      reports.push_back(std::move(report));
      if (instructions > max_reported_instructions) reports.clear();
    });
    write_file(options_.output,
               fmt::format("{{\"kernels\": [\n{}\n],\n\"text\": {},\n\"html\": {}}}\n", kernels,
                           json_line(text), reports.empty() ? "null" : json_line(page(reports))));
  }

  void write_page() const {
    Reports reports;
    size_t instructions = 0;
    for_each_report([&](std::shared_ptr<KernelReport> report) {
      refuse_long_page(instructions += report->analysis->kernel().instructions.size());
      reports.push_back(std::move(report));
    });
    write_file(options_.output, page(reports));
  }

 private:
  using Reports = std::vector<std::shared_ptr<KernelReport>>;

  // In order, and with the quoted lines that a page needs.
  void for_each_report(const std::function<void(std::shared_ptr<KernelReport>)>& take) const {
    run_in_order(kernels_.size(), [&](size_t index) -> std::function<void()> {
      return [&, report = std::make_shared<KernelReport>(report_on(index, true))] { take(report); };
    });
  }

  std::string page(const Reports& reports) const {
    std::vector<ReportedKernel> shown;
    shown.reserve(reports.size());
    for (const std::shared_ptr<KernelReport>& report : reports) {
      shown.push_back({.analysis = report->analysis.get(),
                       .forecast = &report->forecast,
                       .profile = report->profile ? &*report->profile : nullptr,
                       .files = &report->files});
    }
    return report_html(shown, title_);
  }

  // A profile may cover some kernels only. Other chips' copies and other instances of a template share a name
  // with one that it covers, so a kernel counts as changed only if no code of that name matches.
  void find_measured() {
    std::map<std::string, std::string> refusals;  // by function; empty once one matches
    for (size_t index = 0; index < kernels_.size(); ++index) {
      const std::string& symbol = kernels_[index].name;
      if (std::ranges::none_of(profile_,
                               [&](const ProfileTable& table) { return names_kernel(table, symbol); }))
        continue;
      const std::string function = kernel_spellings(symbol).back();
      try {
        profile_of(*kernels_[index].load(), profile_);
        measured_[index] = true;
        refusals[function].clear();
      } catch (const Error& error) {
        refusals.try_emplace(function, error.what());
      }
    }
    const bool any = std::ranges::count(measured_, true) > 0;
    for (const auto& [function, refusal] : refusals) {
      if (!any) throw Error(fmt::format("{}: {}", options_.profile, refusal));
      if (!refusal.empty()) print_warning(fmt::format("{}: {}", options_.profile, refusal));
    }
    if (any) return;
    throw Error(fmt::format("{}: the profile holds none of these kernels; it has:{}", options_.profile,
                            profiled_kernels(profile_)));
  }

  KernelReport report_on(size_t index, bool quotes) const {
    KernelReport report = load_kernel(kernels_[index]);
    for (const auto& [name, file] : report.files.by_name) refuse_to_replace(file.path, options_.output);
    add_forecast(report, options_.input.launch);
    if (measured_[index]) report.profile = profile_of(*report.analysis, profile_);
    if (quotes) read_quoted_files(report.files);
    return report;
  }

  // Only a few kernels are held at a time.
  void write_each(std::string (*print)(const KernelReport&), std::string_view opening,
                  std::string_view between, std::string_view closing) const {
    OutputFile out(options_.output);
    run_in_order(kernels_.size(), [&](size_t index) -> std::function<void()> {
      return [&, index, text = print(report_on(index, measured_[index]))] {
        out.write(index == 0 ? opening : between);
        out.write(text);
      };
    });
    out.write(closing);
    out.commit();
  }

  const ReportOptions& options_;
  std::string title_;
  std::vector<ProfileTable> profile_;
  std::vector<InputKernel> kernels_;
  std::vector<bool> measured_;  // by kernel
};

}  // namespace

int run_report(ReportOptions options) {
  if (options.text && options.json) throw UsageError("give --text or --json, not both");
  if (options.embed && !options.json) throw UsageError("--embed needs --json");
  options.input.source.json = options.json;
  const std::vector<std::string> files = take_launch_arguments(options.words, options.input.launch);
  const Reporter reporter(options, files);
  if (options.embed) {
    reporter.write_embedding_json();
  } else if (options.json) {
    reporter.write_json();
  } else if (options.text || (options.output == "-" && is_terminal(stdout))) {
    reporter.write_text();
  } else {
    reporter.write_page();
  }
  return 0;
}

}  // namespace warpsmith
