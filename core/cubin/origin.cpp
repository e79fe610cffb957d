#include "core/cubin/origin.hpp"

#include <fmt/format.h>

#include "core/container/bytes.hpp"
#include "core/cubin/authorship.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/cubin/stable_name.hpp"

namespace warpsmith {
namespace {

constexpr std::array launch_attributes = {max_threads, reqntid, cta_per_cluster, max_cluster_rank};

class Fingerprint {
 public:
  void add(uint64_t number) {
    state_ = (state_ ^ number) * 0x9e3779b97f4a7c15;
    state_ ^= state_ >> 29;
  }
  void add(std::string_view bytes) {
    add(bytes.size());
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) add(load_number(bytes, 0, 8));
    if (!bytes.empty()) add(load_number(bytes, 0, bytes.size()));
  }
  uint32_t value() const { return static_cast<uint32_t>(state_ >> 32); }

 private:
  uint64_t state_ = 1;
};

// The first bound that `record` gives another value than `old` does.
const Attribute* replaced_bound(const KernelRecord& old, const KernelRecord& record) {
  for (const uint8_t id : launch_attributes) {
    const Attribute* before = find_attribute(old.attributes, id);
    const Attribute* after = find_attribute(record.attributes, id);
    if (before != nullptr &&
        (after != nullptr ? *after != *before : std::ranges::count(record.removed, id) != 0))
      return before;
  }
  return nullptr;
}

}  // namespace

uint32_t code_fingerprint(std::string_view code) {
  Fingerprint print;
  print.add(code);
  return print.value();
}

// A sum, so that the order of sections and symbols does not count.
uint32_t variables_fingerprint(const CubinIndex& index) {
  uint32_t sum = 0;
  const auto add = [&](const Section& section, const ElfSymbol& symbol, uint64_t offset) {
    Fingerprint print;
    print.add(section.name);
    print.add(stable_name(symbol.name));
    print.add(offset);
    print.add(symbol.size);
    // String literals are only numbered, so their text is what names them.
    if (symbol.name.starts_with("$str") && symbol.section < index.elf.sections.size()) {
      const std::string_view bytes = index.elf.sections[symbol.section].data;
      print.add(bytes.substr(std::min<uint64_t>(symbol.value, bytes.size()), symbol.size));
    }
    sum += print.value();
  };
  for (const size_t at : index.module_data) {
    const Section& section = index.elf.sections[at];
    if (!section.name.starts_with(".nv.constant")) continue;
    for (const uint32_t number : index.symbols_in[at]) {
      const ElfSymbol& symbol = index.symbols[number];
      if (symbol.type() != STT_SECTION) add(section, symbol, symbol.value);
    }
    for (const size_t table : index.relocations_of[at]) {
      for (const Relocation& pointer : read_relocations(index.elf, index.elf.sections[table]))
        add(section, index.symbol(pointer.symbol), pointer.offset);
    }
  }
  return sum;
}

std::optional<uint32_t> launch_fingerprint(const CubinIndex& index, size_t kernel) {
  const KernelParts& parts = index.parts[kernel];
  Fingerprint print;
  print.add(index.kernels[kernel].shared_bytes);
  bool any = parts.shared != 0;
  for (const uint8_t id : launch_attributes) {
    const Attribute* bound = find_attribute(parts.attributes, id);
    if (bound == nullptr) continue;
    any = true;
    print.add(id);
    print.add(from_words(bound->words));
  }
  return any ? std::optional(print.value()) : std::nullopt;
}

void describe_origin(const KernelOrigin& origin, Kernel& kernel) {
  Directive directive = make_directive("origin");
  const auto add = [&](const char* key, std::optional<uint32_t> value) {
    if (value) directive.arguments.insert(directive.arguments.end(), {key, fmt::format("{:#010x}", *value)});
  };
  add(origin.has_namesakes ? "namesake" : "code", origin.code);
  add("variables", origin.variables);
  add("launch", origin.launch);
  if (!directive.arguments.empty()) kernel.directives.insert(kernel.directives.begin(), std::move(directive));
}

void read_origin(Arguments& arguments, KernelOrigin& origin) {
  origin.range = arguments.place().range;
  while (arguments.more()) {
    origin.has_namesakes |= arguments.next_is("namesake");
    if (arguments.accept("code") || arguments.accept("namesake")) {
      origin.code = arguments.word();
    } else if (arguments.accept("variables")) {
      origin.variables = arguments.word();
    } else if (arguments.accept("launch")) {
      origin.launch = arguments.word();
    } else {
      arguments.fail("the kinds are code, namesake, variables and launch");
    }
  }
}

KernelOrigin origin_of(const Kernel& kernel) {
  const auto found = std::ranges::find(kernel.directives, Symbol("origin"), &Directive::name);
  if (found == kernel.directives.end()) return {};
  const LabelOffsets no_labels;
  Diagnostics ignored;
  Arguments arguments(*found, "", no_labels, {found->range}, ignored);
  KernelOrigin origin;
  read_origin(arguments, origin);
  return arguments.failed() ? KernelOrigin() : origin;
}

std::string launch_stamp(std::string_view kernel) { return fmt::format("set the launch of {}", kernel); }

std::string code_stamp(std::string_view kernel, uint32_t code) {
  return fmt::format("replaced {:08x} of {}", code, kernel);
}

bool changes_launch(const KernelRecord& old, const KernelRecord& record) {
  const auto is_added = [&](uint8_t id) {
    return find_attribute(record.attributes, id) != nullptr && find_attribute(old.attributes, id) == nullptr;
  };
  return (record.shared_bytes && *record.shared_bytes != old.shared_bytes.value_or(0)) ||
         replaced_bound(old, record) != nullptr || std::ranges::any_of(launch_attributes, is_added);
}

void check_origin(const CubinIndex& index, size_t at, const KernelOrigin& origin, const KernelRecord& old,
                  const KernelRecord& record, Diagnostics& out) {
  const KernelInfo& info = index.kernels[at];
  if (origin.variables && *origin.variables != variables_fingerprint(index)) {
    report_stale(
        origin, fmt::format("the variables that '{}' can reach lie elsewhere in the binary", info.name), out);
    return;
  }
  if (!origin.launch || origin.launch == launch_fingerprint(index, at) ||
      has_stamp(index, launch_stamp(info.name)))
    return;
  // A stub has no more than the source, and so loses nothing.
  if (record.shared_bytes && *record.shared_bytes < info.shared_bytes) {
    report_stale(
        origin,
        fmt::format("'{}' has {} bytes of shared memory in the binary, and the source would leave it {}",
                    info.name, info.shared_bytes, *record.shared_bytes),
        out);
  } else if (const Attribute* bound = replaced_bound(old, record)) {
    report_stale(origin,
                 fmt::format("'{}' has another {} in the binary", info.name, attribute_name(bound->id)), out);
  }
}

Diagnostic& report_stale(const KernelOrigin& origin, std::string_view reason, Diagnostics& out) {
  return out.error(
      "stale-source", {origin.range},
      fmt::format("this was extracted from another build: {}; extract it again, and repeat your edits",
                  reason));
}

}  // namespace warpsmith
