#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "server/cli/command_line.hpp"
#include "server/host/block_heap.hpp"
#include "server/host/system.hpp"

#ifdef WARPSMITH_REPLACES_NEW
void* operator new(size_t size) {
  void* block = warpsmith::take_block(size);
  if (block == nullptr) block = warpsmith::take_from_malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (!warpsmith::give_block_back(block)) std::free(block);
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
#endif

int main(int count, char** arguments) {
  warpsmith::prepare_process();
  const std::string_view command = count > 1 ? arguments[1] : "";
  if (!command.empty() && command != "lsp") warpsmith::open_block_heap();
  const int status = warpsmith::run_command_line({arguments + 1, arguments + count});
#ifdef WARPSMITH_REPLACES_NEW
  // All is written, and taking the tables apart would only cost time.
  if (command == "extract" || command == "check") std::fflush(nullptr), std::_Exit(status);
#endif
  return status;
}
