#include "server/host/binary_extract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/base/strings.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/doubts.hpp"
#include "core/cubin/decode_cache.hpp"
#include "core/cubin/lift.hpp"
#include "core/cubin/origin.hpp"
#include "core/pipeline/mapping_text.hpp"
#include "core/pipeline/name_values.hpp"
#include "core/program/source_text.hpp"
#include "server/host/image_choice.hpp"
#include "server/host/quoted_files.hpp"

namespace warpsmith {
namespace {

// Quotes the lines that a kernel's `.loc` annotations name.
class SourceQuoter {
 public:
  SourceQuoter(const Cubin& cubin, const ExtractOptions& options) : cubin_(cubin), options_(options) {}

  std::string quote(size_t kernel, const Instruction& instruction) {
    const Directive* place = instruction.annotation(ptx_path_.empty() ? "loc" : "ptx_line");
    if (place == nullptr) return {};
    const std::string& name = ptx_path_.empty() ? place->arguments.front() : ptx_path_;
    const size_t line = std::stoul(place->arguments.back());
    const std::vector<std::string>& lines =
        lines_of(ptx_path_.empty() ? source_file_path(cubin_, kernel, name) : ptx_path_);
    if (line == 0 || line > lines.size()) return {};
    return fmt::format("{}:{}: {}", name, line, lines[line - 1]);
  }

 private:
  const std::vector<std::string>& lines_of(const std::string& path) {
    const auto [entry, added] = files_.try_emplace(path);
    if (!added || !file_exists(path)) return entry->second;
    if (options_.on_quote) options_.on_quote(path);
    return entry->second = read_quoted_lines(path);
  }

  const Cubin& cubin_;
  const ExtractOptions& options_;
  const std::string& ptx_path_ = options_.ptx_path;
  std::map<std::string, std::vector<std::string>> files_;
};

void drop_source_lines(Kernel& kernel) {
  for (Instruction& instruction : kernel.instructions) {
    std::erase_if(instruction.annotations, [](const Directive& own) {
      return own.name == "loc" || own.name == "inlined_at" || own.name == "ptx_line";
    });
  }
}

std::set<uint32_t> doubted_lines(const Cubin& cubin, size_t at) {
  const Kernel kernel = lift_kernel(cubin, at, Lift::analysis);
  std::set<uint32_t> indexes;
  for (const Diagnostic& found : doubts_of(KernelAnalysis(kernel)).items)
    if (found.place.offset) indexes.insert(instruction_index(kernel.arch, *found.place.offset));
  return indexes;
}

class Extraction {
 public:
  Extraction(const BinaryFile& binary, const ExtractOptions& options,
             const std::function<void(std::string_view)>& write)
      : binary_(binary), options_(options), write_(write), images_(binary.cubins(options.arch)) {
    for (const size_t image : binary.cubins()) ++cubins_of_chip_[binary.images()[image].arch.sm];
    narrow_images();
  }

  void run() {
    const Help tables = binary_.read_tables_meanwhile(images_, finds_doubts(binary_.bytes().size()));
    binary_.for_each_cubin(
        images_, [this](size_t image, const Cubin& cubin) { return extract(image, cubin); },
        options_.progress);
    if (written_arch_) return;
    start(binary_.images()[binary_.cubins(options_.arch).front()].arch);
    write_("\n// There is no kernel to extract.\n");
  }

 private:
  void narrow_images() {
    // A program often has a cubin with no kernel beside the real one. A library is not worth reading twice.
    constexpr size_t few = 8;
    if (options_.image) {
      const size_t image = *options_.image - 1;
      const bool is_cubin =
          image < binary_.images().size() && binary_.images()[image].kind == ImageKind::cubin;
      if (!is_cubin || (options_.arch && !runs_on(binary_.images()[image].arch, *options_.arch))) {
        throw Error(fmt::format("image {} of {} is not a cubin that can be extracted; see 'warpsmith list'",
                                *options_.image, binary_.path()));
      }
      images_ = {image};
      if (binary_.images()[image].leftover) ++cubins_of_chip_[binary_.images()[image].arch.sm];
    }
    if (options_.kernel.empty() && (images_.size() == 1 || images_.size() > few)) return;
    std::vector<KernelPlace> places = options_.kernel.empty()
                                          ? binary_.kernel_places(images_)
                                          : binary_.find_kernel(images_, options_.kernel, options_.progress);
    if (options_.arch && !options_.kernel.empty()) keep_newest(places);
    std::set<std::pair<int, std::string_view>> seen;
    for (const KernelPlace& place : places) {
      if (!seen.emplace(chip_of(place), place.name).second) namesakes_.emplace(chip_of(place), place.name);
    }
    images_.clear();
    for (const KernelPlace& place : places) {
      if (images_.empty() || images_.back() != place.image) images_.push_back(place.image);
      if (!options_.kernel.empty()) only_ = place.name;
    }
  }

  int chip_of(const KernelPlace& place) const { return binary_.images()[place.image].arch.sm; }

  // A library may have a fatbin for each chip, with the same kernels.
  void keep_newest(std::vector<KernelPlace>& places) const {
    int newest = 0;
    for (const KernelPlace& place : places) newest = std::max(newest, chip_of(place));
    std::erase_if(places, [&](const KernelPlace& place) { return chip_of(place) < newest; });
  }

  // A source must build as it was extracted, with the compiler's doubtful hazards. Marks on their lines last
  // through an edit, but finding them takes longer than all the rest. In bulk a fingerprint serves.
  bool finds_doubts(size_t cubin_bytes) const {
    constexpr size_t small_cubin = size_t{256} * 1024;
    return !only_.empty() || (images_.size() == 1 && cubin_bytes <= small_cubin);
  }

  // What the kernels of one cubin share.
  struct Job {
    size_t image;
    const Cubin& cubin;
    bool marks_doubts;
    bool shares_kernels;            // among threads
    std::optional<size_t> largest;  // the kernel that leaves a core to spare
    uint32_t variables;             // their fingerprint
    SourceQuoter quoter;
    DecodeCache cache;
    std::atomic<bool> had_doubts = false;  // the kernel that was searched last
  };

  std::function<void()> extract(size_t image, const Cubin& cubin) {
    const Arch arch = image_arch(binary_.images()[image], cubin);
    const bool alone = images_.size() == 1;
    std::vector<size_t> kernels, sizes;
    for (size_t at = 0; at < cubin.kernels().size(); ++at) {
      if (!only_.empty() && cubin.kernels()[at].name != only_) continue;
      kernels.push_back(at);
      sizes.push_back(cubin.kernels()[at].code.size());
    }
    const bool marks_doubts = finds_doubts(cubin.bytes().size());
    // Quoting reads files and calls back, in order.
    const size_t threads =
        options_.source_lines || options_.describe_line ? 1 : threads_for(cubin, images_.size());
    const std::optional<size_t> last = threads > 1 && !options_.names ? outlasting_item(sizes) : std::nullopt;
    // The text of one cubin holds its variables, and insert compares those.
    Job job{image,
            cubin,
            marks_doubts,
            threads > 1 && !options_.names,
            last ? std::optional(kernels[*last]) : std::nullopt,
            alone ? 0 : variables_fingerprint(cubin.index()),
            {cubin, options_},
            {cubin, options_.plain, marks_doubts && !(last && has_long_search(cubin))}};
    std::string text;
    const auto produce = [&](size_t item) -> std::function<void()> {
      std::string header;
      std::string own = marked_text(job, kernels[item], [&](const Kernel& kernel) {
        // With one cubin nothing else is writing, and there is one set of shared data.
        if (alone && item == 0 && header.empty())
          print_source_header(header, arch, lift_directives(cubin, only_.empty() ? nullptr : &kernel));
      });
      return [&, header = std::move(header), own = std::move(own)] {
        if (!header.empty()) {
          written_arch_ = arch;
          write_(header);
        }
        if (alone)
          write_(own);
        else
          text += own;
      };
    };
    constexpr size_t ahead = 16;
    // The callbacks of the other options come in the order of the kernels.
    if (marks_doubts && threads > 1 && !options_.names)
      run_largest_first(sizes, produce, threads);
    else
      run_in_order(kernels.size(), produce, threads, ahead);
    if (text.empty()) return {};
    return [this, arch, text = std::move(text)] {
      start(arch);
      write_(text);
    };
  }

  using OnLifted = std::function<void(const Kernel&)>;

  // From sm_90 it may follow mbarriers, which outlasts all else, and gains nothing from stand-ins.
  static bool has_long_search(const Cubin& cubin) { return cubin.arch().sm >= 90; }

  // Few kernels have a doubt, so with a core to spare, printing does not wait for the search.
  std::string marked_text(Job& job, size_t at, const OnLifted& on_lifted) {
    if (!job.marks_doubts || at != job.largest || !has_long_search(job.cubin))
      return kernel_text(job, at, on_lifted, std::nullopt);
    std::set<uint32_t> doubted;
    std::string text;
    run_in_order(2, [&](size_t item) -> std::function<void()> {
      if (item == 0)
        doubted = doubted_lines(job.cubin, at);
      else
        text = kernel_text(job, at, on_lifted, std::set<uint32_t>());
      return [] {};
    });
    return doubted.empty() ? text : kernel_text(job, at, on_lifted, doubted);
  }

  // The kernels of a cubin are alike, so after one with doubts the quick search would only add to the time.
  static std::set<uint32_t> search(Job& job, size_t at, const Kernel& kernel, const Statements& statements) {
    if (!job.had_doubts && !statements.accesses.empty() && !may_have_doubts(kernel, statements.accesses))
      return {};
    std::set<uint32_t> doubted = doubted_lines(job.cubin, at);
    job.had_doubts = !doubted.empty();
    return doubted;
  }

  // It searches for the doubted lines unless they are given.
  std::string kernel_text(Job& job, size_t at, const OnLifted& on_lifted,
                          std::optional<std::set<uint32_t>> doubted) {
    constexpr size_t usual_line_size = 56;
    const Cubin& cubin = job.cubin;
    const int sm = binary_.images()[job.image].arch.sm;
    Statements statements;
    // A core that falls free, as one does at the end, takes part in a long kernel.
    constexpr size_t long_code = size_t{16} << 10;
    const size_t threads =
        job.shares_kernels && !doubted && cubin.kernels()[at].code.size() >= long_code ? 2 : 1;
    Kernel kernel = options_.names ? lift_kernel(cubin, at, Lift::source)
                                   : lift_cached(cubin, at, job.cache, statements, threads);
    const auto count = cubins_of_chip_.find(sm);
    const bool numbered = count != cubins_of_chip_.end() && count->second > 1;
    KernelOrigin origin{.has_namesakes = namesakes_.contains({sm, kernel.name}),
                        .launch = launch_fingerprint(cubin.index(), at)};
    if (numbered || !job.marks_doubts) origin.code = code_fingerprint(cubin.kernels()[at].code);
    if (job.variables != 0 && std::ranges::any_of(kernel.instructions, reads_shared_bank))
      origin.variables = job.variables;
    describe_origin(origin, kernel);
    if (numbered) {
      kernel.directives.insert(kernel.directives.begin(), {Symbol("image"), {std::to_string(job.image + 1)}});
    }
    std::string comment = summary(cubin.kernels()[at]);
    const std::optional<NamedKernel> named = options_.names ? try_to_name(kernel, comment) : std::nullopt;
    const std::string preamble = named ? ".reuse_flags automatic\n" + mapping_block(named->mapping) : "";
    SourceOptions style{.plain = options_.plain,
                        .register_names = named.has_value(),
                        .kernel_comment = [&](const Kernel&) { return comment; },
                        .preamble = preamble};
    style.statements = statements.texts;
    if (options_.source_lines) {
      style.comment_above = [&](const Kernel& own, size_t index) {
        return job.quoter.quote(at, own.instructions[index]);
      };
    }
    if (options_.describe_line) {
      drop_source_lines(kernel);
      style.comment_above = [&](const Kernel&, size_t index) { return options_.describe_line(at, index); };
    }
    if (named) doubted = named->doubted;
    std::string text;
    const auto print = [&] {
      text.clear();
      text.reserve(kernel.instructions.size() * usual_line_size);
      print_kernel(text, named ? named->kernel : kernel, style);
    };
    if (!doubted && job.marks_doubts) {
      const auto search_or_print = [&](size_t item) -> std::function<void()> {
        if (item == 0)
          doubted = search(job, at, kernel, statements);
        else
          print();
        return [] {};
      };
      run_in_order(threads, search_or_print, threads);
    }
    if (doubted && !doubted->empty()) {
      style.comment_after = [&](const Kernel&, size_t index) {
        return doubted->contains(index) ? fmt::format("allow({})", doubtful_word) : "";
      };
    }
    if (text.empty() || style.comment_after) print();
    on_lifted(kernel);
    return text;
  }

  // If it cannot be done, the kernel's comment says why.
  std::optional<NamedKernel> try_to_name(const Kernel& kernel, std::string& comment) {
    try {
      return name_values(KernelAnalysis(kernel));
    } catch (const Error& reason) {
      comment +=
          fmt::format("{}This kernel has no names, because {}.", comment.empty() ? "" : "\n", reason.what());
      const std::lock_guard lock(unnamed_mutex_);
      if (options_.on_unnamed)
        options_.on_unnamed(fmt::format("'{}' for {} is left without names, because {}", kernel.name,
                                        kernel.arch.name(), reason.what()));
      return std::nullopt;
    }
  }

  void start(Arch arch) {
    std::string header;
    if (!written_arch_) {
      print_source_header(header, arch, {});
    } else if (arch != *written_arch_) {
      header = fmt::format("\n.arch {}\n", arch.name());
    }
    written_arch_ = arch;
    write_(header);
  }

  static std::string summary(const KernelInfo& kernel) {
    const std::string shown = demangle(kernel.name);
    return shown == kernel.name ? "" : shown;
  }

  const BinaryFile& binary_;
  const ExtractOptions& options_;
  const std::function<void(std::string_view)>& write_;
  std::vector<size_t> images_;
  std::map<int, size_t> cubins_of_chip_;
  std::set<std::pair<int, std::string>> namesakes_;  // names in several cubins of a chip, as far as known
  std::string only_;
  std::mutex unnamed_mutex_;
  std::optional<Arch> written_arch_;
};

}  // namespace

void extract_source(const BinaryFile& binary, const ExtractOptions& options,
                    const std::function<void(std::string_view)>& write) {
  Extraction(binary, options, write).run();
}

}  // namespace warpsmith
