// What else differs between operating systems. posix/ and windows/ each define these, and their part of
// files.hpp, process.hpp and streams.hpp. Everywhere, a path is UTF-8, and those that we make have forward
// slashes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpsmith {

#ifdef _WIN32
constexpr bool on_windows = true;
#else
constexpr bool on_windows = false;
#endif

// The characters that may keep a meaning between double quotes, in the shell that nvcc runs.
constexpr std::string_view shell_specials = on_windows ? "$`%!\"" : "$`\\";

// The first thing that main() does.
void prepare_process();
// For a short run, in which a thread's own arena takes longer to set up than it saves.
void share_malloc_arena();

// Has malloc keep large blocks for reuse, since the system clears each page that it hands out. Not for a
// server.
void keep_free_memory();
// Gives the memory that has been freed back to the system.
void release_free_memory();

// Memory that lasts as long as the process, and that the system is asked to fill in large pages. Empty if it
// cannot be had.
std::span<std::byte> map_large_pages(size_t size);
// Asks the same for the large pages that lie wholly within this memory.
void prefer_large_pages(std::span<std::byte> memory);
// Has the system provide those pages now, and not when they are first touched.
void populate(std::span<std::byte> memory);
constexpr size_t large_page_bytes = size_t{2} << 20;

// The path of the running program.
std::string own_program();

// Null if the system has no library of that name. It is never sought in the working folder, and stays loaded.
void* load_library(const char* name);
// Null if the library lacks it.
void* find_function(void* library, const char* name);
// The path of the library that holds the function.
std::optional<std::string> library_of(void* function);

// What a child needs in order to confine itself, in the form that data/confined.pl takes.
struct Confinement {
  std::string calls;
  std::string filter;
};
// Empty where we know no way.
std::optional<Confinement> confinement();

}  // namespace warpsmith
