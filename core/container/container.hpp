// Finding and replacing the cubins in any binary: a cubin, a fatbin, a host object, library or executable, or
// an archive of those. Malformed bytes throw Error.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"

namespace warpsmith {

// The most that one compressed image may expand to.
constexpr size_t max_image_size = size_t{1} << 30;

enum class ImageKind { cubin, ptx, other };
enum class Compression { none, lz4, zstd, unknown };

// One entry of a fatbin, or a cubin that stands alone.
struct Image {
  ImageKind kind = ImageKind::cubin;
  Arch arch;  // perhaps one that we have no tables for
  Compression compression = Compression::none;
  std::string_view stored;  // inside the binary's bytes
  size_t size = 0;          // once expanded
  std::string member;       // in an archive, the object's name
  std::string_view fatbin;  // the whole fatbin that it is an entry of, if any
  std::string_view entry;   // its header and payload in that fatbin
  bool leftover = false;    // a linked program's copy of what went into the device linker; it never runs
};

// Whether the bytes start as an ELF file, a fatbin or an archive does.
bool is_binary(std::string_view bytes);
// In file order. Reads only headers. `on_read` is called now and then, so that a mapped file can drop its
// pages.
std::vector<Image> find_images(std::string_view binary, const std::function<void()>& on_read = {});
// The image's bytes: in the binary, or in `buffer` if they had to be expanded.
std::string_view expand_image(const Image& image, std::string& buffer);

struct ImageEdit {
  const Image* image = nullptr;
  std::string cubin;
};

// `bytes` takes the place of `old`, which is a part of the binary.
struct Patch {
  std::string_view old;
  std::string bytes;
};

// What puts the edited cubins into the binary, in file order. A cubin or fatbin file may change its size. In
// a host file a fatbin must fit in its old place, compressed if need be, or the Error explains how to relink.
std::vector<Patch> replace_images(std::string_view binary, std::vector<ImageEdit> edits);

}  // namespace warpsmith
