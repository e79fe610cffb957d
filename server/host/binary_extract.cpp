#include "server/host/binary_extract.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/decode_cache.hpp"
#include "core/cubin/lift.hpp"
#include "core/program/source_text.hpp"

namespace warpsmith {
namespace {

// Quotes the lines that a kernel's `.loc` annotations name.
class SourceQuoter {
 public:
  SourceQuoter(const Cubin& cubin, const std::string& ptx_path) : cubin_(cubin), ptx_path_(ptx_path) {}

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
    constexpr size_t longest_line = 400;
    const auto [entry, added] = files_.try_emplace(path);
    if (!added || !file_exists(path)) return entry->second;
    const std::string text = read_file(path);
    for (const std::string_view line : split(text, '\n'))
      entry->second.emplace_back(trim(line).substr(0, longest_line));
    return entry->second;
  }

  const Cubin& cubin_;
  const std::string& ptx_path_;
  std::map<std::string, std::vector<std::string>> files_;
};

class Extraction {
 public:
  Extraction(const BinaryFile& binary, const ExtractOptions& options,
             const std::function<void(std::string_view)>& write)
      : binary_(binary), options_(options), write_(write), images_(binary.cubins(options.arch)) {
    for (const size_t image : images_) ++cubins_of_chip_[binary.images()[image].arch.sm];
    choose_images();
  }

  void run() {
    binary_.for_each_cubin(
        images_, [this](size_t image, const Cubin& cubin) { return extract(image, cubin); },
        options_.progress);
    if (written_arch_) return;
    start(binary_.images()[binary_.cubins(options_.arch).front()].arch, {});
    write_("\n// There is no kernel to extract.\n");
  }

 private:
  void choose_images() {
    // A program often has a cubin with no kernel beside the real one. A library is not worth reading twice.
    constexpr size_t few = 8;
    if (options_.image) {
      if (std::ranges::count(images_, *options_.image - 1) == 0) {
        throw Error(fmt::format("image {} of {} is not a cubin that can be extracted; see 'warpsmith list'",
                                *options_.image, binary_.path()));
      }
      images_ = {*options_.image - 1};
    }
    if (options_.kernel.empty() && (images_.size() == 1 || images_.size() > few)) return;
    const std::vector<KernelPlace> places =
        options_.kernel.empty() ? binary_.kernel_places(images_)
                                : binary_.find_kernel(images_, options_.kernel, options_.progress);
    images_.clear();
    for (const KernelPlace& place : places) {
      if (images_.empty() || images_.back() != place.image) images_.push_back(place.image);
      if (!options_.kernel.empty()) only_ = place.name;
    }
  }

  std::function<void()> extract(size_t image, const Cubin& cubin) {
    const Arch stored = binary_.images()[image].arch;
    const Arch arch = image_arch(binary_.images()[image], cubin);
    const bool alone = images_.size() == 1;
    SourceQuoter quoter(cubin, options_.ptx_path);
    DecodeCache cache(cubin, options_.plain);
    std::string text;
    for (size_t at = 0; at < cubin.kernels().size(); ++at) {
      if (!only_.empty() && cubin.kernels()[at].name != only_) continue;
      Kernel kernel = lift_cached(cubin, at, cache);
      if (cubins_of_chip_.at(stored.sm) > 1) {
        kernel.directives.insert(kernel.directives.begin(), {Symbol("image"), {std::to_string(image + 1)}});
      }
      SourceOptions style{.plain = options_.plain,
                          .kernel_comment = [&](const Kernel&) { return summary(cubin.kernels()[at]); },
                          .statements = cache.statements()};
      if (options_.source_lines) {
        style.comment_above = [&](const Kernel& own, size_t index) {
          return quoter.quote(at, own.instructions[index]);
        };
      }
      print_kernel(text, kernel, style);
      if (!alone) continue;
      // With one cubin nothing else is writing, and there is one set of shared data.
      if (!written_arch_) start(arch, lift_directives(cubin, only_.empty() ? nullptr : &kernel));
      write_(text);
      text.clear();
    }
    if (text.empty()) return {};
    return [this, arch, text = std::move(text)] {
      start(arch, {});
      write_(text);
    };
  }

  void start(Arch arch, const std::vector<Directive>& directives) {
    std::string header;
    if (!written_arch_) {
      print_source_header(header, arch, directives);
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
  std::string only_;
  std::optional<Arch> written_arch_;
};

}  // namespace

void extract_source(const BinaryFile& binary, const ExtractOptions& options,
                    const std::function<void(std::string_view)>& write) {
  Extraction(binary, options, write).run();
}

}  // namespace warpsmith
