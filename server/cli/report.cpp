#include "server/cli/report.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/views/report.hpp"
#include "server/cli/report_json.hpp"
#include "server/cli/report_text.hpp"
#include "server/host/cuda_arguments.hpp"
#include "server/host/files.hpp"
#include "server/host/streams.hpp"

namespace warpsmith {
namespace {

// "u32=4" or "f32x1024". A file of such a name is still a file.
bool is_launch_argument(const std::string& word) {
  if (file_exists(word)) return false;
  const size_t count = word.find('x');
  return word.find('=') != std::string::npos ||
         (count != std::string::npos && find_value_type(word.substr(0, count)) != nullptr);
}

class Reporter {
 public:
  explicit Reporter(const ReportOptions& options)
      : options_(options), gpu_(options.gpu.empty() ? nullptr : &gpu_named(options.gpu)) {
    for (const std::string& word : options.words)
      (!files_.empty() && is_launch_argument(word) ? arguments_ : files_).push_back(word);
    kernels_ = read_kernels(files_, options.input, Lift::cost, options.output);
  }

  void write_text() const { write_each(report_text, "", "\n", ""); }
  void write_json() const { write_each(report_json, "{\"kernels\": [\n", ",\n", "\n]}\n"); }

  void write_page() const {
    std::vector<std::shared_ptr<const KernelAnalysis>> loaded;
    std::vector<ReportedKernel> shown;
    size_t instructions = 0;
    // Past the limit, report_html() refuses: there is no need to load the rest of a library first.
    for (size_t index = 0; index < kernels_.size() && instructions <= max_reported_instructions; ++index) {
      shown.push_back({loaded.emplace_back(kernels_[index].load()).get()});
      instructions += loaded.back()->kernel().instructions.size();
    }
    write_file(options_.output, report_html(shown, files_[0].substr(files_[0].rfind('/') + 1)));
  }

 private:
  KernelReport report_on(const InputKernel& kernel) const {
    std::shared_ptr<const KernelAnalysis> analysis = kernel.load();
    try {
      const Launch launch =
          describe_launch(analysis->kernel(), options_.grid, options_.block, options_.shared, arguments_);
      return {kernel, std::move(analysis), launch, gpu_};
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}{}", kernel_title(kernel), error.what(),
                              kernels_.size() > 1 ? "; choose the kernel of this launch with -k" : ""));
    }
  }

  // Only a few kernels are held at a time.
  void write_each(std::string (*print)(const KernelReport&), std::string_view opening,
                  std::string_view between, std::string_view closing) const {
    OutputFile out(options_.output);
    run_in_order(kernels_.size(), [&](size_t index) -> std::function<void()> {
      return [&, index, text = print(report_on(kernels_[index]))] {
        out.write(index == 0 ? opening : between);
        out.write(text);
      };
    });
    out.write(closing);
    out.commit();
  }

  const ReportOptions& options_;
  const Gpu* gpu_;
  std::vector<std::string> files_;
  std::vector<std::string> arguments_;
  std::vector<InputKernel> kernels_;
};

}  // namespace

int run_report(const ReportOptions& options) {
  if (options.text && options.json) throw UsageError("give --text or --json, not both");
  const Reporter reporter(options);
  if (options.json) {
    reporter.write_json();
  } else if (options.text || (options.output == "-" && is_terminal(stdout))) {
    reporter.write_text();
  } else {
    reporter.write_page();
  }
  return 0;
}

}  // namespace warpsmith
