#include "server/cli/check.hpp"

#include <fmt/format.h>

#include <array>

#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/base/strings.hpp"
#include "core/checks/checks.hpp"
#include "core/cubin/lift.hpp"
#include "core/cubin/twins.hpp"
#include "core/program/fetch_ahead.hpp"
#include "core/syntax/foreign.hpp"
#include "server/cli/amd.hpp"
#include "server/cli/check_compiled.hpp"
#include "server/cli/render.hpp"
#include "server/host/binary_insert.hpp"
#include "server/host/compiler.hpp"
#include "server/host/llvm.hpp"

namespace warpsmith {
namespace {

struct Tally {
  std::string text;
  size_t kernels = 0;
  std::array<size_t, 3> by_severity{};

  void count(const Diagnostic& item) { ++by_severity[static_cast<size_t>(item.severity)]; }
};

// One error for a file with no code in it, in place of none or of one for each line. A file that only defines
// names or Perl for others to include is fine.
void refuse_other_text(const Source& source, Check& check) {
  if (has_errors(source.findings())) return;
  const std::string_view text = source.files()[0].text;
  const bool only_headers =
      check.kernels == 0 && !source.pieces().empty() && source.pieces()[0].context.listing;
  if (!only_headers && holds_sass(text)) return;
  const std::string message =
      trim(text).empty() ? "this file is empty" : "this file holds no SASS instructions";
  check = {0, {{{Severity::error, "not-sass", {}, message}}}};
}

class Checker {
 public:
  Checker(const CheckOptions& options, std::vector<std::string> files)
      : options_(options),
        files_(std::move(files)),
        choice_(options.input.kernel, files_.size()),
        arch_(amd::find_chip(options.input.source.arch) != nullptr
                  ? std::nullopt
                  : arch_argument(options.input.source.arch)),
        least_(options.level == "error"     ? Severity::error
               : options.level == "warning" ? Severity::warning
                                            : Severity::hint),
        style_(options.json ? Style::json : message_style()) {}

  int run() {
    for (const std::string& path : files_) {
      try {
        check_file(path);
      } catch (const Error& error) {
        Tally refusal{.by_severity = {1}};
        render_refusal(refusal.text, path, error.what(), style_);
        add(refusal);
      }
    }
    if (options_.json) {
      std::fputs(printed_ ? "\n]\n" : "[]\n", stdout);
    } else if (total_.kernels > 0 || total_.by_severity[0] == 0) {
      std::puts(summary().c_str());
    }
    return total_.by_severity[0] > 0 || (options_.fail_on_warning && total_.by_severity[1] > 0) ? 1 : 0;
  }

 private:
  void check_file(const std::string& path) {
    if (is_compiler_input(path)) return check_compiler_input(path);
    const SourceArguments& arguments = options_.input.source;
    if (is_amd_compiler_input(path))
      return check_amd(compile_amd_input(path, arguments, options_.input.compiler), {.arch = arguments.arch});
    std::optional<MappedFile> file(std::in_place, path);
    // A pipe cannot be read twice. A file is opened again, which keeps less of it in memory.
    const bool reopens = path != "-" && file_exists(path);
    if (is_binary(file->bytes())) {
      if (is_amd_binary(file->bytes()) || amd::is_chip_like(arguments.arch))
        throw Error(path + ": for AMD's chips, no binary is read; check what `llvm-objdump -d` prints of it");
      return check_binary(reopens ? BinaryFile(path)
                                  : BinaryFile(path == "-" ? "<stdin>" : path, file->bytes()));
    }
    SourceFile text{path, reopens ? read_file(path, max_source_size) : std::string(file->bytes())};
    file.reset();
    if (is_amd_source(text.text, arguments)) return check_amd(std::move(text), arguments);
    LoadedSource loaded = load_source(std::move(text), arguments);
    loaded.options.least = least_;
    if (!loaded.cubin.empty() && file_exists(loaded.cubin) && !loaded.source->stated_arch()) {
      loaded.options.target_arch = target_arch(BinaryFile(loaded.cubin), loaded.options.default_arch);
    }
    Check check = check_source(*loaded.source, loaded.options);
    refuse_other_text(*loaded.source, check);
    report(std::move(check), loaded.source->files(), path);
  }

  void check_amd(SourceFile file, const SourceArguments& arguments) {
    const std::string path = file.path;
    const auto module = load_amd(std::move(file), arguments);
    Check check;
    check.findings = amd::check(*module, arguments.arch).findings;
    check.names = amd::kernel_names(*module);
    report(std::move(check), module->files(), path);
  }

  void report(Check check, const std::vector<SourceFile>& files, const std::string& path) {
    const KernelFilter::Test is_meant = choice_.among(check.names, path);
    std::erase_if(check.findings, [&](const Finding& finding) {
      const Diagnostic& item = finding.diagnostic;
      return item.severity > least_ || (!item.kernel.empty() && !is_meant(item.kernel));
    });
    Tally tally{.kernels = static_cast<size_t>(std::ranges::count_if(check.names, is_meant))};
    for (const Finding& finding : check.findings) tally.count(finding.diagnostic);
    render_findings(tally.text, files, check.findings, style_);
    add(tally);
  }

  void check_compiler_input(const std::string& path) {
    const std::vector<InputKernel> kernels = read_file_kernels(path, options_.input, Lift::cost, choice_);
    run_in_order(kernels.size(), [&](size_t index) -> std::function<void()> {
      Tally tally{.kernels = 1};
      const Diagnostics found =
          check_compiled(tally.text, kernels[index], options_.input.launch, least_, style_);
      for (const Diagnostic& item : found.items) tally.count(item);
      return [this, tally = std::move(tally)] { add(tally); };
    });
  }

  void check_binary(const BinaryFile& binary) {
    const std::vector<size_t> images = binary.cubins(arch_);
    const Help tables = binary.read_tables_meanwhile(images, true);
    // Only -k needs the names, which cost a pass over the file.
    const KernelFilter::Test is_meant =
        choice_.among(options_.input.kernel.empty() ? std::vector<std::string>()
                                                    : kernel_names(binary.kernel_places(images)),
                      binary.path());
    const auto work = [&](size_t image, const Cubin& cubin) -> std::function<void()> {
      std::vector<size_t> meant, sizes;
      for (size_t index = 0; index < cubin.kernels().size(); ++index) {
        if (is_meant(cubin.kernels()[index].name)) meant.push_back(index);
      }
      const std::vector<std::vector<size_t>> twins = group_twins(cubin, meant);
      for (const std::vector<size_t>& group : twins) sizes.push_back(cubin.kernels()[group[0]].code.size());
      const std::optional<size_t> last = images.size() == 1 ? outlasting_item(sizes) : std::nullopt;
      std::vector<Tally> tallies(cubin.kernels().size());
      const auto check_twins = [&](size_t group) -> std::function<void()> {
        Kernel kernel = lift_kernel(cubin, twins[group][0], Lift::analysis);
        Diagnostics found;
        run_checks(KernelAnalysis(kernel), found, least_, Author::compiler, group == last);
        for (const size_t index : twins[group]) {
          Tally& tally = tallies[index] = {.kernels = 1};
          kernel.name = cubin.kernels()[index].name;
          for (Diagnostic& item : found.items) item.kernel = kernel.name, tally.count(item);
          render_diagnostics(tally.text, binary.path(), binary.image_name(image), kernel, found, style_);
        }
        discard(kernel.instructions);
        return [] {};
      };
      run_largest_first(sizes, check_twins, threads_for(cubin, images.size()));
      return [this, tallies = std::move(tallies)] {
        std::ranges::for_each(tallies, [&](auto& own) { add(own); });
      };
    };
    binary.for_each_cubin(images, work, terminal_progress("checking"));
  }

  void add(const Tally& tally) {
    total_.kernels += tally.kernels;
    for (size_t i = 0; i < total_.by_severity.size(); ++i) total_.by_severity[i] += tally.by_severity[i];
    std::string_view text = tally.text;
    if (text.empty()) return;
    if (options_.json && !printed_) {
      std::fputc('[', stdout);
      text.remove_prefix(1);
    }
    printed_ = true;
    std::fwrite(text.data(), 1, text.size(), options_.json ? stdout : stderr);
  }

  std::string summary() const {
    constexpr std::array<std::string_view, 3> nouns{"error", "warning", "hint"};
    std::vector<std::string> parts;
    for (size_t i = 0; i < nouns.size(); ++i) {
      if (total_.by_severity[i] > 0) parts.push_back(counted(total_.by_severity[i], nouns[i]));
    }
    if (parts.empty() && total_.kernels == 0) return "found no kernels to check";
    return fmt::format("checked {}: {}", counted(total_.kernels, "kernel"),
                       parts.empty() ? "no problems" : join_words(parts, "and"));
  }

  const CheckOptions& options_;
  std::vector<std::string> files_;
  KernelFilter choice_;
  std::optional<Arch> arch_;
  Severity least_;
  Style style_;
  Tally total_;
  bool printed_ = false;
};

}  // namespace

int run_check(CheckOptions options) {
  if (options.fail_on_warning && options.level == "error")
    throw UsageError("--level error hides the warnings that --fail-on-warning would fail on");
  std::vector<std::string> files = take_launch_arguments(options.words, options.input.launch);
  return Checker(options, std::move(files)).run();
}

}  // namespace warpsmith
