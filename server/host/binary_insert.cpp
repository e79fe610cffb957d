#include "server/host/binary_insert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/directives.hpp"
#include "core/cubin/write.hpp"

namespace warpsmith {
namespace {

// A GPU runs cubins for its own chip, and for the earlier ones of the same major version.
bool may_share_a_gpu(Arch a, Arch b) { return a.sm / 10 == b.sm / 10; }

struct Holder {
  size_t image;
  size_t code_hash;
};

class Inserter {
 public:
  Inserter(const BinaryFile& binary, Diagnostics& out) : binary_(binary), out_(out) {}

  Insertion insert(Program program, const std::string& wanted, const std::string& output) {
    if (program.kernels.empty()) return insert_nothing(output);
    if (!wanted.empty()) keep_wanted(program.kernels, wanted);
    const bool renames = !wanted.empty() && program.kernels.size() == 1;
    if (!find_holders(program.kernels)) return {};
    for (Kernel& kernel : program.kernels) {
      if (renames || kernel.name.empty()) kernel.name = name_in_binary(kernel.arch, renames ? wanted : "");
      assign(std::move(kernel));
    }
    if (out_.has_errors()) return {};
    // Shared data describes one cubin, and means nothing to the others.
    if (programs_.size() == 1) programs_.begin()->second.directives = std::move(program.directives);
    std::vector<ImageEdit> edits = edit_images();
    if (out_.has_errors()) return {};
    result_.changed = !edits.empty();
    note_rivals(edits);
    if (result_.changed || !are_one_file(output, binary_.path()))
      write(replace_images(binary_.bytes(), std::move(edits)), output);
    return std::move(result_);
  }

 private:
  void error(const Kernel& kernel, std::string message) {
    out_.error("cubin-mismatch", {kernel.name_range}, std::move(message)).kernel = kernel.name;
  }

  // What `extract` gives for a cubin with no kernel goes back in like any other source.
  Insertion insert_nothing(const std::string& output) const {
    if (!binary_.kernel_places(binary_.cubins()).empty()) throw Error("the source has no kernel");
    if (!are_one_file(output, binary_.path())) write({}, output);
    return {};
  }

  static void keep_wanted(std::vector<Kernel>& kernels, const std::string& wanted) {
    if (kernels.size() == 1) return;
    std::vector<std::string> names;
    names.reserve(kernels.size());
    for (const Kernel& kernel : kernels) names.push_back(kernel.name);
    const std::string name = match_kernel(names, wanted, "the source");
    std::erase_if(kernels, [&](const Kernel& kernel) { return kernel.name != name; });
  }

  // Reads the cubins that a GPU could run in place of one of the kernels.
  bool find_holders(const std::vector<Kernel>& kernels) {
    std::map<int, const Kernel*> chips;
    for (const Kernel& kernel : kernels) chips.emplace(kernel.arch.sm, &kernel);
    std::vector<size_t> images = binary_.cubins();
    for (const auto& [sm, kernel] : chips) {
      if (std::ranges::any_of(images, [&, sm = sm](size_t image) { return arch_of(image).sm == sm; }))
        continue;
      error(*kernel, fmt::format("the source is for {}, but {} is for {}", kernel->arch.name(),
                                 binary_.path(), arch_names(binary_, images)));
    }
    if (out_.has_errors()) return false;
    std::erase_if(images, [&](size_t image) {
      return std::ranges::none_of(
          chips, [&](const auto& chip) { return may_share_a_gpu(chip.second->arch, arch_of(image)); });
    });
    binary_.for_each_cubin(images, [this](size_t image, const Cubin& cubin) -> std::function<void()> {
      return [this, image, &cubin] {
        for (const KernelInfo& kernel : cubin.kernels()) {
          holders_[std::string(kernel.name)].push_back({image, std::hash<std::string_view>()(kernel.code)});
        }
      };
    });
    return true;
  }

  Arch arch_of(size_t image) const { return binary_.images()[image].arch; }

  std::vector<Holder> holders_of(const std::string& name, Arch arch) const {
    const auto found = holders_.find(name);
    std::vector<Holder> holders = found == holders_.end() ? std::vector<Holder>() : found->second;
    std::erase_if(holders, [&](const Holder& holder) { return arch_of(holder.image).sm != arch.sm; });
    return holders;
  }

  std::string name_in_binary(Arch arch, const std::string& wanted) const {
    std::vector<std::string> names;
    for (const auto& [name, holders] : holders_) {
      if (!holders_of(name, arch).empty()) names.push_back(name);
    }
    if (wanted.empty() && names.size() != 1) {
      throw Error(fmt::format("the source does not name its kernel, and {} has {}; choose one with -k",
                              binary_.path(), names.size()));
    }
    return wanted.empty() ? names[0] : match_kernel(names, wanted, binary_.path());
  }

  void assign(Kernel kernel) {
    std::vector<Holder> holders = holders_of(kernel.name, kernel.arch);
    if (holders.empty()) {
      return error(kernel,
                   fmt::format("{} has no kernel '{}' for {}; see 'warpsmith list', and choose one with -k",
                               binary_.path(), kernel.name, kernel.arch.name()));
    }
    const size_t chosen = image_number(kernel).value_or(0) - 1;
    if (const auto found = std::ranges::find(holders, chosen, &Holder::image); found != holders.end())
      holders = {*found};
    // Copies with other code may find their variables elsewhere, so one text cannot serve both.
    if (std::ranges::any_of(holders,
                            [&](const Holder& holder) { return holder.code_hash != holders[0].code_hash; })) {
      std::vector<std::string> numbers;
      numbers.reserve(holders.size());
      for (const Holder& holder : holders) numbers.push_back(std::to_string(holder.image + 1));
      return error(kernel,
                   fmt::format("images {} of {} hold different code for '{}'; choose one with '.image N'",
                               join_words(numbers, "and"), binary_.path(), kernel.name));
    }
    result_.kernels.push_back(kernel.name);
    for (size_t at = 1; at < holders.size(); ++at) programs_[holders[at].image].kernels.push_back(kernel);
    programs_[holders[0].image].kernels.push_back(std::move(kernel));
  }

  std::vector<ImageEdit> edit_images() {
    std::vector<size_t> images;
    images.reserve(programs_.size());
    for (const auto& [image, program] : programs_) images.push_back(image);
    std::vector<ImageEdit> edits;
    binary_.for_each_cubin(images, [&](size_t image, const Cubin& cubin) -> std::function<void()> {
      Diagnostics found;
      std::string bytes = insert_kernels(cubin, programs_.at(image), found);
      return [&, image, found = std::move(found), bytes = std::move(bytes)]() mutable {
        std::ranges::move(found.items, std::back_inserter(out_.items));
        if (bytes.empty() || bytes == cubin.bytes()) return;
        edits.push_back({&binary_.images()[image], std::move(bytes)});
        if (!cubin.has_second_copy()) return;
        result_.notes.push_back(
            fmt::format("the second copy of the code (.nv.capmerc) was removed from {}, so the driver "
                        "cannot rebuild it for another chip",
                        binary_.image_name(image)));
      };
    });
    return edits;
  }

  void note_rivals(const std::vector<ImageEdit>& edits) {
    std::set<size_t> rivals;
    std::set<const char*> fatbins;
    for (const ImageEdit& edit : edits) {
      fatbins.insert(edit.image->fatbin.data());
      for (const Kernel& kernel : programs_.at(edit.image - binary_.images().data()).kernels) {
        for (const Holder& holder : holders_.at(kernel.name)) {
          if (may_share_a_gpu(arch_of(holder.image), kernel.arch)) rivals.insert(holder.image);
        }
      }
    }
    for (const ImageEdit& edit : edits) rivals.erase(edit.image - binary_.images().data());
    for (const size_t image : rivals) {
      result_.notes.push_back(fmt::format("{} has the unedited kernel, and the driver may run that instead",
                                          binary_.image_name(image)));
    }
    for (size_t image = 0; image < binary_.images().size(); ++image) {
      const Image& own = binary_.images()[image];
      if (own.kind == ImageKind::cubin || !fatbins.contains(own.fatbin.data())) continue;
      result_.notes.push_back(fmt::format(
          "{} is unedited {}", binary_.image_name(image),
          own.kind == ImageKind::ptx
              ? "PTX, which runs instead on a GPU that no cubin fits, or with CUDA_FORCE_PTX_JIT=1"
              : "intermediate code, which the linker or driver may compile instead"));
    }
  }

  void write(const std::vector<Patch>& patches, const std::string& output) const {
    OutputFile file(output, binary_.path());
    std::string_view rest = binary_.bytes();
    const auto copy = [&](size_t size) {
      constexpr size_t piece = size_t{16} << 20;
      for (size_t done = 0; done < size; done += piece) {
        file.write(rest.substr(done, std::min(piece, size - done)));
        binary_.release_pages();
      }
      rest.remove_prefix(size);
    };
    for (const Patch& patch : patches) {
      copy(patch.old.data() - rest.data());
      file.write(patch.bytes);
      rest.remove_prefix(patch.old.size());
    }
    copy(rest.size());
    file.commit();
  }

  const BinaryFile& binary_;
  Diagnostics& out_;
  std::unordered_map<std::string, std::vector<Holder>> holders_;
  std::map<size_t, Program> programs_;  // by image
  Insertion result_;
};

}  // namespace

Arch target_arch(const BinaryFile& binary, std::optional<Arch> preferred) {
  const std::vector<size_t> images = binary.cubins();
  using Fits = std::function<bool(Arch)>;
  const Fits any = [](Arch) { return true; };
  const Fits same_chip = [&](Arch arch) { return preferred && arch.sm == preferred->sm; };
  const Fits same_family = [&](Arch arch) { return preferred && arch.family() == preferred->family(); };
  for (const Fits& fits : {any, same_chip, same_family}) {
    std::map<int, size_t> chips;
    for (const size_t image : images) {
      if (fits(binary.images()[image].arch)) chips.emplace(binary.images()[image].arch.sm, image);
    }
    if (chips.size() == 1) return binary.images()[chips.begin()->second].arch;
  }
  throw Error(fmt::format("{} has code for {}; choose one with --arch or '.arch'", binary.path(),
                          arch_names(binary, images)));
}

Insertion insert_into_binary(const BinaryFile& binary, Program program, const std::string& wanted,
                             const std::string& output, Diagnostics& out) {
  return Inserter(binary, out).insert(std::move(program), wanted, output);
}

}  // namespace warpsmith
