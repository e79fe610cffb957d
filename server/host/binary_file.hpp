// A binary on disk, and working through its cubins on all cores. Failures throw Error, naming the file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/helper_threads.hpp"
#include "core/container/container.hpp"
#include "core/cubin/cubin.hpp"
#include "server/host/files.hpp"

namespace warpsmith {

// Told after each cubin how many are done, of how many; never from two threads at once.
using Progress = std::function<void(size_t done, size_t total)>;
// Shows progress on standard error, if that is a terminal and the work takes over a second.
Progress terminal_progress(std::string label);

// The same for a share from 0 to 1, as a bar with a remark. A share of 1 clears it.
std::function<void(double share, std::string_view remark)> terminal_bar();

// A cubin with the bytes that it refers to.
class LoadedCubin {
 public:
  explicit LoadedCubin(const Image& image) : bytes_(expand_image(image, buffer_)), cubin_(bytes_) {}
  LoadedCubin(const LoadedCubin&) = delete;
  LoadedCubin& operator=(const LoadedCubin&) = delete;

  std::string_view bytes() const { return bytes_; }
  const Cubin& cubin() const { return cubin_; }

 private:
  std::string buffer_;
  std::string_view bytes_;
  Cubin cubin_;
};

struct KernelPlace {
  size_t image = 0;  // in BinaryFile::images()
  std::string name;
  bool entry = true;  // not a device function
};

// How many threads are worth starting for the kernels of a cubin, if it is one of so many in
// for_each_cubin().
size_t threads_for(const Cubin& cubin, size_t cubins);

std::vector<std::string> kernel_names(const std::vector<KernelPlace>& places);

class BinaryFile {
 public:
  explicit BinaryFile(const std::string& path);
  // For bytes that are already in memory, such as standard input. They must outlive this.
  BinaryFile(std::string name, std::string_view bytes);

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }
  const std::vector<Image>& images() const { return images_; }
  // The cubins that a GPU of that chip would run (see choose_images()), or all that we support. Leftovers
  // count only if there is nothing else. Throws if there is none, saying what the file holds instead.
  std::vector<size_t> cubins(std::optional<Arch> arch = {}) const;
  // "libx.so" for a lone cubin, else "libx.so image 12 (sm_90)".
  std::string image_name(size_t image) const;

  // Runs `work` on each of those images, on all cores. What it returns is then called in the order of
  // `images`, never from two threads at once, so it may print. At most two cubins and their results are held
  // for each core.
  using Work = std::function<std::function<void()>(size_t image, const Cubin& cubin)>;
  void for_each_cubin(const std::vector<size_t>& images, const Work& work,
                      const Progress& progress = {}) const;
  // Has another core read the chip's tables while this one reads a lone cubin.
  Help read_tables_meanwhile(const std::vector<size_t>& images, bool for_hazards) const;

  // Every kernel of those images.
  std::vector<KernelPlace> kernel_places(const std::vector<size_t>& images,
                                         const Progress& progress = {}) const;
  // Those of them that are the kernel which `-k wanted` means: see match_kernel().
  std::vector<KernelPlace> find_kernel(const std::vector<size_t>& images, std::string_view wanted,
                                       const Progress& progress = {}) const;

  // Gives back the memory of the parts of the file that have been read.
  void release_pages() const;

 private:
  void read_images();

  std::string path_;
  std::optional<MappedFile> file_;
  std::string_view bytes_;
  std::vector<Image> images_;
};

// "sm_80 and sm_90a".
std::string arch_names(const BinaryFile& binary, const std::vector<size_t>& images);
// Only a fatbin tells that a cubin is for a whole family.
Arch image_arch(const Image& image, const Cubin& cubin);

}  // namespace warpsmith
