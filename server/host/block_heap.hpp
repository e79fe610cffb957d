// An allocator for short runs. A tenth of their time would go to malloc, and as much to page faults.
#pragma once

#include <cstddef>

namespace warpsmith {

// Until this is called, and where map_large_pages() gives nothing, every request is refused. Call it before a
// second thread starts. What is freed is kept for the freeing thread, so this does not suit a server.
void open_block_heap();

// Null if the heap is full or the size is too large for it.
void* take_block(size_t size);
// For what take_block() refuses. A large block gets large pages too.
void* take_from_malloc(size_t size);
// False if that is no block of this heap.
bool give_block_back(void* block);

}  // namespace warpsmith
