#include "core/container/fatbin.hpp"

#include <fmt/format.h>
#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/container/bytes.hpp"

namespace warpsmith {
namespace {

constexpr size_t fatbin_header_size = 16;
constexpr size_t content_size_field = 8;

// The fields of an entry's header.
constexpr size_t kind_field = 0;
constexpr size_t header_size_field = 4;
constexpr size_t payload_size_field = 8;  // with padding
constexpr size_t compressed_size_field = 16;
constexpr size_t arch_field = 28;
constexpr size_t flags_field = 40;
constexpr size_t expanded_size_field = 56;
constexpr size_t least_header_size = 64;

constexpr uint64_t ptx_kind = 1;
constexpr uint64_t cubin_kind = 2;
constexpr uint64_t old_compression_flags = 0x1000 | 0x4000;
constexpr uint64_t lz4_flag = 0x2000;
constexpr uint64_t zstd_flag = 0x8000;
constexpr uint64_t accelerated_flag = 0x100000;
constexpr uint64_t family_flag = 0x200000;

Image read_entry(std::string_view rest) {
  const std::string_view header =
      bytes_at(rest, 0, load_number(rest, header_size_field, 4), "a fatbin entry");
  if (header.size() < least_header_size) malformed("a fatbin entry is cut short");
  const uint64_t kind = load_number(header, kind_field, 2);
  const uint64_t flags = load_number(header, flags_field, 8);
  Image image;
  image.kind = kind == cubin_kind ? ImageKind::cubin : kind == ptx_kind ? ImageKind::ptx : ImageKind::other;
  image.arch.sm = static_cast<int>(load_number(header, arch_field, 2));
  if (image.arch.sm >= 90)
    image.arch.variant = (flags & accelerated_flag) != 0 ? 'a' : (flags & family_flag) != 0 ? 'f' : '\0';
  image.stored = bytes_at(rest, header.size(), load_number(header, payload_size_field, 8), "a fatbin entry");
  image.entry = rest.substr(0, header.size() + image.stored.size());
  image.size = image.stored.size();
  if ((flags & (lz4_flag | zstd_flag | old_compression_flags)) == 0) return image;
  image.compression = (flags & zstd_flag) != 0  ? Compression::zstd
                      : (flags & lz4_flag) != 0 ? Compression::lz4
                                                : Compression::unknown;
  image.stored =
      bytes_at(image.stored, 0, load_number(header, compressed_size_field, 4), "a compressed fatbin entry");
  image.size = load_number(header, expanded_size_field, 8);
  return image;
}

std::string compress(std::string_view bytes, Compression compression, bool hard) {
  std::string out;
  if (compression == Compression::zstd) {
    out.resize(ZSTD_compressBound(bytes.size()));
    const size_t size = ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), hard ? 19 : 9);
    if (ZSTD_isError(size) != 0)
      throw Error(fmt::format("cannot compress a cubin: {}", ZSTD_getErrorName(size)));
    out.resize(size);
  } else {
    out.resize(LZ4_compressBound(bytes.size()));
    out.resize(LZ4_compress_HC(bytes.data(), out.data(), bytes.size(), out.size(),
                               hard ? LZ4HC_CLEVEL_MAX : LZ4HC_CLEVEL_MIN));
  }
  return out;
}

std::string make_entry(const Image& image, std::string_view content, Compression compression, bool hard) {
  std::string entry(image.entry.substr(0, load_number(image.entry, header_size_field, 4)));
  const size_t header_size = entry.size();
  if (compression == Compression::none) {
    entry += content;
  } else {
    entry += compress(content, compression, hard);
    store_number(
        entry, flags_field, 8,
        load_number(entry, flags_field, 8) | (compression == Compression::zstd ? zstd_flag : lz4_flag));
    store_number(entry, compressed_size_field, 4, entry.size() - header_size);
    store_number(entry, expanded_size_field, 8, content.size());
  }
  entry.resize(align_up(entry.size(), 8));
  store_number(entry, payload_size_field, 8, entry.size() - header_size);
  return entry;
}

// One entry of a fatbin that is being rewritten.
struct Slot {
  Image image;
  const std::string* cubin = nullptr;
  std::string rewritten;

  std::string_view bytes() const { return rewritten.empty() ? image.entry : rewritten; }
};

// Compresses the edited entries as hard as it can, and then the others, until `excess` bytes are saved.
void squeeze(std::vector<Slot>& slots, int64_t excess) {
  for (const bool edited : {true, false}) {
    for (Slot& slot : slots) {
      if (excess <= 0) return;
      if ((slot.cubin != nullptr) != edited || slot.image.kind == ImageKind::other ||
          slot.image.compression == Compression::unknown)
        continue;
      std::string buffer;
      // Every driver reads lz4.
      std::string entry = make_entry(slot.image, edited ? *slot.cubin : expand_image(slot.image, buffer),
                                     std::max(slot.image.compression, Compression::lz4), true);
      if (entry.size() >= slot.bytes().size()) continue;
      excess -= static_cast<int64_t>(slot.bytes().size() - entry.size());
      slot.rewritten = std::move(entry);
    }
  }
}

}  // namespace

size_t read_fatbin(std::string_view bytes, std::vector<Image>& images, const std::function<void()>& on_read) {
  std::string_view rest =
      bytes_at(bytes, fatbin_header_size, load_number(bytes, content_size_field, 8), "a fatbin");
  const std::string_view fatbin = bytes.substr(0, fatbin_header_size + rest.size());
  while (!rest.empty()) {
    Image& image = images.emplace_back(read_entry(rest));
    image.fatbin = fatbin;
    rest.remove_prefix(image.entry.size());
    if (on_read && images.size() % 16 == 0) on_read();
  }
  return fatbin.size();
}

std::string_view expand_image(const Image& image, std::string& buffer) {
  if (image.compression == Compression::none) return image.stored;
  if (image.compression == Compression::unknown)
    throw Error("the entry is compressed by a method other than lz4 and zstd");
  if (image.size > max_image_size) {
    throw Error(
        fmt::format("the entry expands to {} bytes; the limit is {} MiB", image.size, max_image_size >> 20));
  }
  // Neither method can do better than this, so a false size is refused before memory is taken for it.
  const size_t best_ratio = image.compression == Compression::zstd ? 32768 : 255;
  if (image.size > best_ratio * image.stored.size() || image.stored.size() > max_image_size)
    malformed("a compressed entry has a false size");
  buffer.resize(image.size);
  const size_t size =
      image.compression == Compression::zstd
          ? ZSTD_decompress(buffer.data(), buffer.size(), image.stored.data(), image.stored.size())
          : LZ4_decompress_safe(image.stored.data(), buffer.data(), image.stored.size(), buffer.size());
  if (size != image.size) malformed("a compressed entry does not expand");
  return buffer;
}

std::string rewrite_fatbin(std::string_view fatbin, std::span<const ImageEdit> edits, bool keep_size) {
  std::vector<Image> images;
  read_fatbin(fatbin, images, {});
  std::vector<Slot> slots;
  int64_t excess = 0;
  for (Image& image : images) {
    Slot& slot = slots.emplace_back(Slot{std::move(image)});
    if (edits.empty() || edits[0].image->entry.data() != slot.image.entry.data()) continue;
    slot.cubin = &edits[0].cubin;
    slot.rewritten = make_entry(slot.image, *slot.cubin, slot.image.compression, false);
    excess += static_cast<int64_t>(slot.rewritten.size() - slot.image.entry.size());
    edits = edits.subspan(1);
  }
  if (keep_size) squeeze(slots, excess);
  size_t size = fatbin_header_size;
  for (const Slot& slot : slots) size += slot.bytes().size();
  // Tools find the next fatbin of a section by this one's size, so what is saved pads an edited entry.
  if (keep_size && size < fatbin.size()) {
    std::string& entry =
        std::ranges::find_if(slots, [](const Slot& slot) { return slot.cubin != nullptr; })->rewritten;
    entry.resize(entry.size() + fatbin.size() - size);
    store_number(entry, payload_size_field, 8,
                 load_number(entry, payload_size_field, 8) + fatbin.size() - size);
  }
  std::string out(fatbin.substr(0, fatbin_header_size));
  for (const Slot& slot : slots) out += slot.bytes();
  store_number(out, content_size_field, 8, out.size() - fatbin_header_size);
  return out;
}

}  // namespace warpsmith
