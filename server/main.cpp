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
  if (count > 1 && std::string_view(arguments[1]) != "lsp") warpsmith::open_block_heap();
  return warpsmith::run_command_line({arguments + 1, arguments + count});
}
