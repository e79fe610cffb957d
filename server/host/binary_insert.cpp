#include "server/host/binary_insert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/authorship.hpp"
#include "core/cubin/directives.hpp"
#include "core/cubin/write.hpp"
#include "server/host/image_choice.hpp"

namespace warpsmith {
namespace {

bool may_share_a_gpu(Arch a, Arch b) { return runs_on(a, b) || runs_on(b, a); }

bool fits_kernel(const std::string& name, const std::string& wanted) try {
  match_kernel({name}, wanted, "");
  return true;
} catch (const Error&) {
  return false;
}

struct Holder {
  size_t image;
  size_t code_hash;
};

class Inserter {
 public:
  Inserter(const BinaryFile& binary, const WrittenCheck& check, Diagnostics& out)
      : binary_(binary), check_(check), out_(out) {}

  Insertion insert(Program program, const KernelChoice& choice, const std::string& output) {
    if (program.kernels.empty()) return insert_nothing(output);
    const bool applies =
        !choice.name.empty() && (!choice.is_default || could_mean(program.kernels, choice.name));
    const std::string wanted = applies ? choice.name : "";
    if (applies) keep_wanted(program.kernels, wanted);
    const bool renames = applies && program.kernels.size() == 1;
    if (!find_holders(program.kernels)) return {};
    for (Kernel& kernel : program.kernels) {
      const std::string own = kernel.name;
      // A default does not take a kernel away from its own name.
      const bool stays = choice.is_default && !holders_of(own, kernel.arch).empty();
      if (own.empty() || (renames && !stays))
        kernel.name = name_in_binary(kernel.arch, renames ? wanted : "");
      const KernelOrigin origin = kernel.name == own ? origin_of(kernel) : KernelOrigin();
      assign(std::move(kernel), origin);
    }
    if (out_.has_errors()) return {};
    // Shared data describes one cubin, and means nothing to the others.
    if (programs_.size() == 1) programs_.begin()->second.directives = std::move(program.directives);
    std::vector<ImageEdit> edits = edit_images();
    if (out_.has_errors()) return {};
    result_.changed = !edits.empty();
    note_rivals(edits);
    if (result_.changed || !are_one_file(output, binary_.path()))
      write_patched(binary_, replace_images(binary_.bytes(), std::move(edits)), output);
    return std::move(result_);
  }

 private:
  void error(const Kernel& kernel, std::string message) {
    out_.error("cubin-mismatch", {kernel.name_range}, std::move(message)).kernel = kernel.name;
  }

  // What `extract` gives for a cubin with no kernel goes back in like any other source.
  Insertion insert_nothing(const std::string& output) const {
    if (!binary_.kernel_places(binary_.cubins()).empty()) throw Error("the source has no kernel");
    if (!are_one_file(output, binary_.path())) write_patched(binary_, {}, output);
    return {};
  }

  static bool could_mean(const std::vector<Kernel>& kernels, const std::string& wanted) {
    return std::ranges::any_of(kernels, [&](const Kernel& kernel) {
      return kernel.name.empty() || fits_kernel(kernel.name, wanted);
    });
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
    // A leftover takes only a kernel that was extracted from it.
    for (const Kernel& kernel : kernels) {
      const size_t image = image_number(kernel).value_or(0) - 1;
      if (image < binary_.images().size() && binary_.images()[image].leftover &&
          binary_.images()[image].kind == ImageKind::cubin && std::ranges::count(images, image) == 0)
        images.push_back(image);
    }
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

  // Whether the image has the kernel that the source was extracted from, or what an insert made of it.
  bool is_origin(const Holder& holder, const std::string& name, uint32_t code) const {
    const LoadedCubin loaded(binary_.images()[holder.image]);
    const Cubin& cubin = loaded.cubin();
    return code_fingerprint(cubin.kernels()[*cubin.find_kernel(name)].code) == code ||
           has_stamp(cubin.index(), code_stamp(name, code));
  }

  // Files may have kernels of one name, and linking them again may give them other numbers. Leaves the
  // holders that the source can mean.
  void keep_origin(std::vector<Holder>& holders, const Kernel& kernel, const KernelOrigin& origin,
                   size_t chosen) {
    const std::vector<size_t> cubins = binary_.cubins();
    const bool contested = holders.size() > 1 || (origin.has_namesakes && cubins.size() > 1);
    if (!origin.code || !contested) return;
    const auto is_own = [&](const Holder& holder) { return is_origin(holder, kernel.name, *origin.code); };
    const auto named = std::ranges::find(holders, chosen, &Holder::image);
    const bool names_one = named != holders.end();
    if (names_one && is_own(*named)) {
      holders = {*named};
    } else if (const auto own = std::ranges::find_if(holders, is_own); own == holders.end()) {
      // A cubin outside any fatbin has no room for a stamp, so an earlier insert cannot be told.
      if (names_one && binary_.images()[chosen].fatbin.empty()) return;
      report_stale(
          origin,
          fmt::format("several files have a kernel '{}', and none in {} is the one that this came from",
                      kernel.name, binary_.path()),
          out_)
          .kernel = kernel.name;
    } else if (names_one) {
      report_stale(origin,
                   fmt::format("image {} now holds another file's '{}', and this one is in image {}",
                               chosen + 1, kernel.name, own->image + 1),
                   out_)
          .kernel = kernel.name;
    } else {
      std::erase_if(holders, std::not_fn(is_own));
    }
    for (const Holder& holder : holders) {
      if (!binary_.images()[holder.image].fatbin.empty())
        stamps_[holder.image].push_back({kernel.name, *origin.code});
    }
  }

  void assign(Kernel kernel, const KernelOrigin& origin) {
    std::vector<Holder> holders = holders_of(kernel.name, kernel.arch);
    if (holders.empty()) {
      return error(kernel,
                   fmt::format("{} has no kernel '{}' for {}; see 'warpsmith list', and choose one with -k",
                               binary_.path(), kernel.name, kernel.arch.name()));
    }
    const size_t chosen = image_number(kernel).value_or(0) - 1;
    const auto is_unwanted = [&](const Holder& holder) {
      return binary_.images()[holder.image].leftover !=
             (chosen < binary_.images().size() && binary_.images()[chosen].leftover);
    };
    if (!std::ranges::all_of(holders, is_unwanted)) std::erase_if(holders, is_unwanted);
    const size_t faults = out_.items.size();
    keep_origin(holders, kernel, origin, chosen);
    if (out_.items.size() > faults) return;
    if (const auto found = std::ranges::find(holders, chosen, &Holder::image); found != holders.end())
      holders = {*found};
    // Copies with other code may find their variables elsewhere, so one text cannot serve both.
    const auto differ = [&] {
      return std::ranges::any_of(
          holders, [&](const Holder& holder) { return holder.code_hash != holders[0].code_hash; });
    };
    const auto other_suffix = [&](const Holder& holder) { return arch_of(holder.image) != kernel.arch; };
    if (differ() && !std::ranges::all_of(holders, other_suffix)) std::erase_if(holders, other_suffix);
    if (differ()) {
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

  std::vector<std::string> stamps_for(size_t image, const Cubin& before, const Cubin& after) const {
    std::vector<std::string> stamps;
    const auto found = stamps_.find(image);
    if (found == stamps_.end()) return stamps;
    for (const auto& [name, code] : found->second) {
      const size_t at = *before.find_kernel(name);
      if (before.kernels()[at].code != after.kernels()[at].code) stamps.push_back(code_stamp(name, code));
    }
    return stamps;
  }

  std::vector<ImageEdit> edit_images() {
    std::vector<size_t> images;
    images.reserve(programs_.size());
    for (const auto& [image, program] : programs_) images.push_back(image);
    std::vector<ImageEdit> edits;
    binary_.for_each_cubin(images, [&](size_t image, const Cubin& cubin) -> std::function<void()> {
      Diagnostics found;
      std::string bytes = insert_kernels(cubin, programs_.at(image), found);
      if (!bytes.empty() && bytes != cubin.bytes()) {
        const Cubin edited(bytes);
        check_.run(&cubin, edited, programs_.at(image), found);
        const std::vector<std::string> stamps = stamps_for(image, cubin, edited);
        if (!stamps.empty()) bytes = with_stamps(bytes, stamps);
      }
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
          if (may_share_a_gpu(arch_of(holder.image), kernel.arch) && !binary_.images()[holder.image].leftover)
            rivals.insert(holder.image);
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

  const BinaryFile& binary_;
  const WrittenCheck& check_;
  Diagnostics& out_;
  std::unordered_map<std::string, std::vector<Holder>> holders_;
  std::map<size_t, Program> programs_;  // by image
  std::map<size_t, std::vector<std::pair<std::string, uint32_t>>>
      stamps_;  // by image: kernels and their origins
  Insertion result_;
};

}  // namespace

void write_patched(const BinaryFile& binary, const std::vector<Patch>& patches, const std::string& output) {
  OutputFile file(output, binary.path());
  std::string_view rest = binary.bytes();
  const auto copy = [&](size_t size) {
    constexpr size_t piece = size_t{16} << 20;
    for (size_t done = 0; done < size; done += piece) {
      file.write(rest.substr(done, std::min(piece, size - done)));
      binary.release_pages();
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
    if (chips.size() != 1) continue;
    // Of sm_90 and sm_90a, the one that a GPU runs.
    const Arch best{chips.begin()->first, 'a'};
    const auto is_best = [&](size_t image) { return binary.images()[image].arch == best; };
    return std::ranges::any_of(images, is_best) ? best : binary.images()[chips.begin()->second].arch;
  }
  throw Error(fmt::format("{} has code for {}; choose one with --arch or '.arch'", binary.path(),
                          arch_names(binary, images)));
}

Insertion insert_into_binary(const BinaryFile& binary, Program program, const KernelChoice& choice,
                             const WrittenCheck& check, const std::string& output, Diagnostics& out) {
  return Inserter(binary, check, out).insert(std::move(program), choice, output);
}

}  // namespace warpsmith
