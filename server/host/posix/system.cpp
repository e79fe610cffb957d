#include "server/host/system.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>
#include <memory>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace warpsmith {

void prepare_process() {
#ifdef __GLIBC__
  // Most runs are short, and would spend a twentieth of their time handing back pages and faulting them in
  // again.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
#endif
}

void share_malloc_arena() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);
#endif
}

void keep_free_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::span<std::byte> map_large_pages(size_t size) {
  size_t room = size + large_page_bytes;
  void* start =
      mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return {};
  const std::span memory(static_cast<std::byte*>(std::align(large_page_bytes, size, start, room)), size);
  prefer_large_pages(memory);
  return memory;
}

void prefer_large_pages([[maybe_unused]] std::span<std::byte> memory) {
#ifdef MADV_HUGEPAGE
  void* start = memory.data();
  size_t room = memory.size();
  if (std::align(large_page_bytes, large_page_bytes, start, room) != nullptr)
    madvise(start, room - room % large_page_bytes, MADV_HUGEPAGE);
#endif
}

void populate([[maybe_unused]] std::span<std::byte> memory) {
#ifdef __linux__
  constexpr int populate_write = 23;  // from Linux 5.14, which older headers do not know
  madvise(memory.data(), memory.size(), populate_write);
#endif
}

std::string own_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

void* load_library(const char* name) { return dlopen(name, RTLD_NOW); }

void* find_function(void* library, const char* name) { return dlsym(library, name); }

std::optional<std::string> library_of(void* function) {
  Dl_info found{};
  if (dladdr(function, &found) == 0 || found.dli_fname == nullptr) return std::nullopt;
  return found.dli_fname;
}

}  // namespace warpsmith
