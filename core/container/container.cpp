#include "core/container/container.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/container/bytes.hpp"
#include "core/container/coff.hpp"
#include "core/container/cubin_header.hpp"
#include "core/container/elf.hpp"
#include "core/container/fatbin.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view archive_magic = "!<arch>\n";
constexpr std::string_view thin_archive_magic = "!<thin>\n";
constexpr std::string_view running_section = ".nv_fatbin";
constexpr std::string_view relocatable_section = "__nv_relfatbin";

// Windows keeps 8 characters of a section's name.
bool is_named(std::string_view name, std::string_view whole) {
  return name == whole || name == whole.substr(0, 8);
}

size_t decimal(std::string_view field) {
  size_t value = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), value).ec != std::errc())
    malformed("an archive's member has a bad header");
  return value;
}

Image lone_cubin(std::string_view bytes) {
  return {.arch = *cubin_arch(bytes), .stored = bytes, .size = bytes.size()};
}

class Finder {
 public:
  explicit Finder(const std::function<void()>& on_read) : on_read_(on_read) {}

  std::vector<Image> find(std::string_view binary) {
    if (binary.starts_with(thin_archive_magic))
      throw Error("a thin archive only names its objects; use those");
    if (!is_binary(binary)) throw Error("not a cubin, a fatbin, an ELF or COFF file, or an archive");
    if (binary.starts_with(archive_magic)) {
      read_archive(binary);
    } else {
      read_object(binary);
    }
    return std::move(images_);
  }

 private:
  void read_object(std::string_view bytes) {
    if (cubin_arch(bytes)) return images_.push_back(lone_cubin(bytes));
    if (bytes.starts_with(fatbin_magic)) return read_fatbins(bytes);
    if (is_coff(bytes)) return read_windows_object(read_coff(bytes));
    if (!is_elf(bytes)) return;
    Elf elf = read_elf(bytes);
    const bool linked = elf.header.type != ET_REL && elf.find_section(running_section) != 0;
    std::vector<Section>& sections = elf.sections;
    if (sections.empty()) return search(bytes);
    std::ranges::sort(sections, {}, &Section::offset);
    uint64_t done = 0;
    for (const Section& section : sections) {
      if (section.type != SHT_PROGBITS || (section.flags & SHF_EXECINSTR) != 0 ||
          section.name.starts_with(".debug"))
        continue;
      if (section.data.empty() || section.offset < done) continue;
      done = section.offset + section.size;
      read_section(section.name, section.data, linked);
    }
  }

  void read_windows_object(const Coff& coff) {
    const auto runs = [](const CoffSection& section) { return is_named(section.name, running_section); };
    const bool linked = coff.linked && std::ranges::any_of(coff.sections, runs);
    const char* done = nullptr;
    for (const CoffSection& section : coff.sections) {
      if (done != nullptr && section.data.data() < done) continue;
      done = section.data.data() + section.data.size();
      read_section(section.name, section.data, linked);
    }
  }

  void read_section(std::string_view name, std::string_view data, bool linked) {
    const bool runs = is_named(name, running_section);
    if (!runs && !is_named(name, relocatable_section)) return search(data);
    const size_t first = images_.size();
    read_fatbins(data);
    for (Image& image : std::span(images_).subspan(first)) image.leftover = linked && !runs;
  }

  // Only padding lies between them, so here damage is an error.
  void read_fatbins(std::string_view bytes) {
    for (size_t at = bytes.find(fatbin_magic); at != std::string_view::npos;
         at = bytes.find(fatbin_magic, at)) {
      at += read_fatbin(bytes.substr(at), images_, on_read_);
    }
  }

  // Programs also keep fatbins and cubins among their data, to load them through the driver API.
  void search(std::string_view bytes) {
    constexpr size_t window = size_t{4} << 20;
    // Each false start may cost a pass over the rest.
    int false_starts_left = 16;
    size_t done = 0;
    for (size_t start = 0; start < bytes.size(); start += window) {
      const std::string_view part = bytes.substr(start, window + fatbin_magic.size());
      for (const size_t at : candidates(part, window)) {
        if (start + at < done) continue;
        const size_t count = images_.size();
        try {
          done = start + at + read_embedded(bytes.substr(start + at));
        } catch (const Error&) {
          images_.resize(count);
          if (--false_starts_left == 0) return;
        }
      }
      if (on_read_) on_read_();
    }
  }

  static std::vector<size_t> candidates(std::string_view part, size_t limit) {
    std::vector<size_t> places;
    for (const std::string_view magic : {fatbin_magic, std::string_view(ELFMAG)}) {
      for (size_t at = part.find(magic); at < limit; at = part.find(magic, at + 1)) places.push_back(at);
    }
    std::ranges::sort(places);
    return places;
  }

  size_t read_embedded(std::string_view bytes) {
    if (!is_elf(bytes)) return read_fatbin(bytes, images_, on_read_);
    return cubin_arch(bytes) ? images_.emplace_back(lone_cubin(read_elf(bytes).bytes)).size : 0;
  }

  void read_archive(std::string_view bytes) {
    constexpr size_t longest_name = 1024;
    std::string_view long_names;
    for (size_t at = archive_magic.size(); at < bytes.size();) {
      const std::string_view header = bytes_at(bytes, at, 60, "the archive");
      const std::string_view content =
          bytes_at(bytes, at + header.size(), decimal(header.substr(48, 10)), "the archive");
      at = align_up(at + header.size() + content.size(), 2);
      std::string_view name = trim(header.substr(0, 16));
      if (name == "//") long_names = content;
      if (name == "/" || name == "//" || name == "/SYM64/" || name.starts_with("/<")) continue;
      if (name.starts_with('/'))
        name = long_names.substr(std::min(decimal(name.substr(1)), long_names.size()), longest_name);
      name = name.substr(0, name.find_first_of(std::string_view("\n\0", 2)));
      if (name.ends_with('/')) name.remove_suffix(1);
      const size_t first = images_.size();
      read_object(content);
      for (size_t index = first; index < images_.size(); ++index) images_[index].member = name;
    }
  }

  const std::function<void()>& on_read_;
  std::vector<Image> images_;
};

[[noreturn]] void refuse_growth(const Image& image, size_t excess) {
  throw Error(
      fmt::format("the edited {} cubin needs {} more bytes than the host file has room for. To relink: get "
                  "the cubin with "
                  "'nvcc --keep' or 'cuobjdump -xelf all', insert into that, and run again the steps from "
                  "fatbinary on that "
                  "'nvcc --dryrun' prints; docs/binaries.md has the commands",
                  image.arch.name(), excess));
}

}  // namespace

bool is_binary(std::string_view bytes) {
  return is_elf(bytes) || is_coff(bytes) || bytes.starts_with(fatbin_magic) ||
         bytes.starts_with(archive_magic) || bytes.starts_with(thin_archive_magic);
}

std::vector<Image> find_images(std::string_view binary, const std::function<void()>& on_read) {
  return Finder(on_read).find(binary);
}

std::vector<Patch> replace_images(std::string_view binary, std::vector<ImageEdit> edits) {
  const bool may_grow = cubin_arch(binary) || binary.starts_with(fatbin_magic);
  std::ranges::sort(edits, {}, [](const ImageEdit& edit) { return edit.image->stored.data(); });
  std::vector<Patch> patches;
  for (auto first = edits.begin(); first != edits.end();) {
    const Image& image = *first->image;
    if (image.fatbin.empty()) {
      patches.push_back({image.stored, std::move(first++->cubin)});
    } else {
      const auto last = std::find_if(first, edits.end(), [&](const ImageEdit& edit) {
        return edit.image->fatbin.data() != image.fatbin.data();
      });
      patches.push_back({image.fatbin, rewrite_fatbin(image.fatbin, {first, last}, !may_grow)});
      first = last;
    }
    Patch& patch = patches.back();
    if (may_grow) continue;
    if (patch.bytes.size() > patch.old.size()) refuse_growth(image, patch.bytes.size() - patch.old.size());
    patch.bytes.resize(patch.old.size());
  }
  return patches;
}

}  // namespace warpsmith
