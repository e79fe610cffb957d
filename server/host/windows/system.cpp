#include "server/host/system.hpp"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace warpsmith {
namespace {

std::string path_of(HMODULE module) {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), path.size()));
  return std::filesystem::path(path).generic_string();
}

}  // namespace

void prepare_process() {
  // Cubins pass through the standard streams, and text must come out as it does elsewhere.
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    if (DWORD mode = 0; GetConsoleMode(GetStdHandle(stream), &mode) != 0)
      SetConsoleMode(GetStdHandle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  // The console outlives us.
  static const UINT old_code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] {
    std::fflush(nullptr);
    SetConsoleOutputCP(old_code_page);
  });
}

void share_malloc_arena() {}
void keep_free_memory() {}

void release_free_memory() { HeapCompact(GetProcessHeap(), 0); }

// They need a privilege that users lack.
std::span<std::byte> map_large_pages(size_t /*size*/) { return {}; }
void prefer_large_pages(std::span<std::byte> /*memory*/) {}
void populate(std::span<std::byte> /*memory*/) {}

std::string own_program() { return path_of(nullptr); }

void* load_library(const char* name) {
  return LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void* find_function(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::optional<std::string> library_of(void* function) {
  void* module = nullptr;
  if (RtlPcToFileHeader(function, &module) == nullptr) return std::nullopt;
  return path_of(static_cast<HMODULE>(module));
}

std::optional<Confinement> confinement() { return std::nullopt; }

}  // namespace warpsmith
