#include "server/host/binary_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <set>
#include <utility>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel_work.hpp"
#include "core/base/strings.hpp"
#include "core/checks/doubts.hpp"
#include "core/isa/instruction_set.hpp"
#include "server/host/image_choice.hpp"
#include "server/host/streams.hpp"

namespace warpsmith {
namespace {

// With less of a cubin for each, more threads are no quicker.
constexpr size_t bytes_per_thread = size_t{8} << 10;

std::string arch_list(const BinaryFile& binary, ImageKind kind) {
  std::vector<size_t> images;
  for (size_t at = 0; at < binary.images().size(); ++at) {
    if (binary.images()[at].kind == kind) images.push_back(at);
  }
  return arch_names(binary, images);
}

}  // namespace

std::string arch_names(const BinaryFile& binary, const std::vector<size_t>& images) {
  std::set<std::pair<int, char>> archs;
  for (const size_t at : images) archs.emplace(binary.images()[at].arch.sm, binary.images()[at].arch.variant);
  std::vector<std::string> names;
  names.reserve(archs.size());
  for (const auto& [sm, variant] : archs) names.push_back(Arch{sm, variant}.name());
  return join_words(names, "and");
}

Arch image_arch(const Image& image, const Cubin& cubin) {
  return image.arch.variant == 'f' && image.arch.sm == cubin.arch().sm ? image.arch : cubin.arch();
}

std::function<void(double, std::string_view)> terminal_bar() {
  return [shown = is_terminal(stderr)](double share, std::string_view remark) {
    constexpr int width = 30;
    const std::string bar =
        fmt::format("[{:<{}}] {}", std::string(static_cast<size_t>(share * width), '#'), width, remark);
    if (shown) std::fputs(fmt::format("{}\033[K\r", share < 1 ? bar : "").c_str(), stderr);
  };
}

Progress terminal_progress(std::string label) {
  if (!is_terminal(stderr)) return {};
  using Clock = std::chrono::steady_clock;
  return [label = std::move(label), due = Clock::now() + std::chrono::seconds(1), shown = false](
             size_t done, size_t total) mutable {
    // The cursor goes back to the start, so that other output writes over the line.
    if (done == total && shown) std::fputs("\033[K", stderr);
    if (done == total || Clock::now() < due) return;
    std::fputs(fmt::format("{}: cubin {} of {}\033[K\r", label, done, total).c_str(), stderr);
    due = Clock::now() + std::chrono::milliseconds(100);
    shown = true;
  };
}

BinaryFile::BinaryFile(const std::string& path)
    : path_(path == "-" ? "<stdin>" : path), file_(std::in_place, path), bytes_(file_->bytes()) {
  read_images();
}

BinaryFile::BinaryFile(std::string name, std::string_view bytes) : path_(std::move(name)), bytes_(bytes) {
  read_images();
}

void BinaryFile::release_pages() const {
  if (file_) file_->release_pages();
}

void BinaryFile::read_images() {
  try {
    images_ = find_images(bytes_, [this] { release_pages(); });
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path_, error.what()));
  }
}

std::vector<size_t> BinaryFile::cubins(std::optional<Arch> arch) const {
  std::vector<size_t> found;
  for (size_t at = 0; at < images_.size(); ++at) {
    const Image& image = images_[at];
    if (image.kind == ImageKind::cubin && parse_arch(Arch{image.arch.sm}.name())) found.push_back(at);
  }
  const auto is_leftover = [&](size_t at) { return images_[at].leftover; };
  if (!std::ranges::all_of(found, is_leftover)) std::erase_if(found, is_leftover);
  if (arch) found = choose_images(images_, found, *arch);
  if (!found.empty()) return found;
  const std::string cubins = arch_list(*this, ImageKind::cubin);
  const std::string ptx = arch_list(*this, ImageKind::ptx);
  if (!cubins.empty() && arch)
    throw Error(fmt::format("{} has no code for {}, only for {}", path_, arch->name(), cubins));
  if (!cubins.empty()) {
    throw Error(fmt::format("{} has code only for {}; warpsmith knows {} to {}", path_, cubins,
                            all_archs().front().name(), all_archs().back().name()));
  }
  if (!ptx.empty())
    throw Error(
        fmt::format("{} has no cubin, only PTX for {}; compile it with nvcc -arch=sm_NN", path_, ptx));
  throw Error(fmt::format("{} has no cubin", path_));
}

std::string BinaryFile::image_name(size_t image) const {
  const Image& own = images_[image];
  if (own.stored.size() == bytes_.size()) return path_;
  return fmt::format("{}{} image {} ({})", path_, own.member.empty() ? "" : '(' + own.member + ')', image + 1,
                     own.arch.name());
}

Help BinaryFile::read_tables_meanwhile(const std::vector<size_t>& images, bool for_hazards) const {
  const bool helps = images.size() == 1 && core_count() > 1 && bytes_.size() >= 2 * bytes_per_thread;
  const auto read = [for_hazards, arch = helps ? images_[images[0]].arch : Arch{}] {
    try {
      InstructionSet::of(arch);
      if (for_hazards) prepare_for_doubts(arch);
    } catch (const std::bad_alloc&) {
      return;  // whoever needs them tries again
    }
  };
  return {read, helps ? 1U : 0U};
}

void BinaryFile::for_each_cubin(const std::vector<size_t>& images, const Work& work,
                                const Progress& progress) const {
  const auto produce = [&](size_t item) -> std::function<void()> {
    try {
      const auto loaded = std::make_shared<LoadedCubin>(images_[images[item]]);
      return [&, loaded, item, result = work(images[item], loaded->cubin())] {
        if (result) result();
        if (images.size() > 1) release_pages();
        if (progress) progress(item + 1, images.size());
      };
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", image_name(images[item]), error.what()));
    }
  };
  run_in_order(images.size(), produce);
}

std::vector<KernelPlace> BinaryFile::kernel_places(const std::vector<size_t>& images,
                                                   const Progress& progress) const {
  std::vector<KernelPlace> places;
  const auto collect = [&](size_t image, const Cubin& cubin) -> std::function<void()> {
    return [&places, &cubin, image] {
      for (const KernelInfo& kernel : cubin.kernels())
        places.push_back({image, std::string(kernel.name), kernel.entry});
    };
  };
  for_each_cubin(images, collect, progress);
  return places;
}

std::vector<KernelPlace> BinaryFile::find_kernel(const std::vector<size_t>& images, std::string_view wanted,
                                                 const Progress& progress) const {
  std::vector<KernelPlace> places = kernel_places(images, progress);
  const std::string name = match_kernel(kernel_names(places), wanted, path_);
  std::erase_if(places, [&](const KernelPlace& place) { return place.name != name; });
  return places;
}

size_t threads_for(const Cubin& cubin, size_t cubins) {
  // With many cubins each core has one of its own.
  return cubins >= 4 * core_count() ? 1 : cubin.bytes().size() / bytes_per_thread;
}

std::vector<std::string> kernel_names(const std::vector<KernelPlace>& places) {
  std::vector<std::string> names;
  names.reserve(places.size());
  for (const KernelPlace& place : places) names.push_back(place.name);
  return names;
}

}  // namespace warpsmith
