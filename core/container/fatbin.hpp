// The fatbin format: a header, then entries that each have a header and a payload, perhaps compressed.
#pragma once

#include <span>

#include "core/container/container.hpp"

namespace warpsmith {

// The number, the version and the size of the header.
constexpr std::string_view fatbin_magic{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};

// Appends the entries of the fatbin that `bytes` starts with, and returns its size.
size_t read_fatbin(std::string_view bytes, std::vector<Image>& images, const std::function<void()>& on_read);
// The fatbin with those of its entries replaced. With `keep_size` it is compressed as far as it takes to fit
// its old size, and padded to that; if that fails, the result is longer.
std::string rewrite_fatbin(std::string_view fatbin, std::span<const ImageEdit> edits, bool keep_size);

}  // namespace warpsmith
