#include "core/cubin/data_directives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/hex_digits.hpp"
#include "core/container/bytes.hpp"
#include "core/cubin/cubin_index.hpp"

namespace warpsmith {
namespace {

constexpr size_t words_per_line = 8;
constexpr uint8_t local_object = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT);
constexpr uint8_t global_function = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
constexpr uint8_t weak_object = ELF64_ST_INFO(STB_WEAK, STT_OBJECT);
// Far more than any GPU has, and small enough that sums of sizes cannot overflow.
constexpr int64_t max_block_size = int64_t{1} << 44;

void read_block_header(Arguments& arguments, std::vector<DataBlock>& blocks) {
  DataBlock block{.name = arguments.text(), .range = arguments.place().range};
  if (arguments.more())
    block.size = arguments.number(0, block_has_bytes(block.name) ? max_data_bytes : max_block_size);
  if (arguments.more()) block.alignment = arguments.number(0, 65536);
  block.omitted = arguments.accept("omitted");
  if (std::popcount(block.alignment) > 1) arguments.fail("the alignment must be a power of two");
  if (find_block(blocks, block.name) != nullptr)
    arguments.fail(fmt::format("'{}' is already declared", block.name));
  constexpr size_t max_blocks = 64;
  if (blocks.size() == max_blocks) arguments.fail(fmt::format("there can be at most {} blocks", max_blocks));
  if (blocks.size() < max_blocks) blocks.push_back(std::move(block));
}

// A table may have more words than the code has instructions, and fmt would take longer for each.
void add_word_text(std::vector<std::string>& arguments, uint32_t word) {
  std::array<char, 10> text{'0', 'x'};
  put_hex_digits(std::span(text).subspan(2), word);
  arguments.emplace_back(text.data(), text.size());
}

}  // namespace

bool block_has_bytes(std::string_view name) {
  return name != "global" && !name.starts_with("shared") && !name.starts_with("local");
}

std::vector<std::string> pointer_arguments(const Pointer& pointer, std::string label) {
  std::vector<std::string> arguments = {std::to_string(pointer.type), pointer.symbol};
  if (!label.empty()) {
    arguments.push_back(std::move(label));
  } else if (pointer.addend) {
    arguments.push_back(hex(*pointer.addend));
  }
  return arguments;
}

void describe_block(const DataBlock& block, const DataLabels& labels, std::vector<Directive>& out) {
  out.push_back(
      make_directive("data", {block.name, std::to_string(block.size), std::to_string(block.alignment)}));
  if (block.bytes.size() > max_quoted_bytes) {
    out.back().arguments.emplace_back("omitted");
    return;
  }
  const std::vector<uint32_t> words = to_words(block.bytes);
  for (size_t at = 0; at < words.size(); ++at) {
    if (at % words_per_line == 0) out.emplace_back(make_directive("words")).arguments.reserve(words_per_line);
    std::vector<std::string>& arguments = out.back().arguments;
    if (labels.word) {
      if (!arguments.emplace_back(labels.word(at)).empty()) continue;
      arguments.pop_back();
    }
    add_word_text(arguments, words[at]);
  }
  for (const NamedSymbol& object : block.objects) {
    auto& arguments = out.emplace_back(make_directive("object", {object.name, hex(object.value),
                                                                 std::to_string(object.size)}))
                          .arguments;
    if (object.info != local_object || object.other != 0)
      arguments.insert(arguments.end(), {hex(object.info), hex(object.other)});
  }
  for (const Pointer& pointer : block.pointers) {
    std::vector<std::string> arguments =
        pointer_arguments(pointer, labels.addend ? labels.addend(pointer) : "");
    arguments.insert(arguments.begin(), hex(pointer.offset));
    out.push_back(make_directive("pointer", std::move(arguments)));
  }
}

ModuleRecord default_module(Arch arch) {
  ModuleRecord module;
  if (arch.sm < 90) return module;
  // The symbols through which the driver places its part of shared memory.
  const uint64_t start = arch.sm >= 100 ? 0x40 : 0;
  module.externs.push_back({".nv.reservedSmem.offset0", start, 4, weak_object});
  DataBlock& reserved = module.data.emplace_back(DataBlock{"shared.reserved.0", start, 1});
  reserved.objects.push_back(
      {"__nv_reservedSMEM_offset_0_alias", start, 0, ELF64_ST_INFO(STB_WEAK, STT_NOTYPE), 0xa0});
  if (arch.sm == 101 || arch.sm == 110) {
    reserved.objects.push_back({"__nv_reservedSMEM_gb10b_war_var", start, 0x80, weak_object});
    reserved.size += 0x80;
    reserved.alignment = 16;
  }
  if (arch.sm < 100) return module;
  module.externs.push_back({".nv.reservedSmem.cap", reserved_shared_bytes, 4, weak_object});
  module.compatibility = default_compatibility();
  return module;
}

std::vector<Directive> describe_module(const ModuleRecord& module, Arch arch) {
  const ModuleRecord usual = default_module(arch);
  std::vector<Directive> out;
  for (const Attribute& attribute : module.compatibility) {
    const Attribute* known = find_attribute(usual.compatibility, attribute.id);
    if (known == nullptr || attribute.format != known->format || attribute == *known) continue;
    out.push_back(
        make_directive("compat", {std::to_string(attribute.id), std::to_string(attribute.words[0])}));
  }
  for (const NamedSymbol& symbol : module.externs) {
    if (std::ranges::find(usual.externs, symbol.name, &NamedSymbol::name) != usual.externs.end()) continue;
    auto& arguments = out.emplace_back(make_directive("extern", {symbol.name})).arguments;
    if (symbol.info == global_function && symbol.other == 0 && symbol.value == 0 && symbol.size == 0)
      continue;
    arguments.insert(arguments.end(),
                     {hex(symbol.value), std::to_string(symbol.size), hex(symbol.info), hex(symbol.other)});
  }
  for (const DataBlock& block : module.data) {
    const DataBlock* known = find_block(usual.data, block.name);
    if (known == nullptr || !block.same_content(*known)) describe_block(block, {}, out);
  }
  return out;
}

void read_pointer(Arguments& arguments, Pointer& pointer) {
  pointer.type = arguments.word();
  pointer.symbol = arguments.text();
  if (arguments.more() && !arguments.next_is("at"))
    pointer.addend = arguments.number_or_label(INT64_MIN, INT64_MAX);
}

bool read_data_directive(std::string_view name, Arguments& arguments, std::vector<DataBlock>& blocks) {
  if (name == "data") {
    read_block_header(arguments, blocks);
  } else if (name != "words" && name != "object" && name != "pointer") {
    return false;
  } else if (blocks.empty()) {
    arguments.fail("a '.data' line must come first");
  } else if (name == "words") {
    if (!block_has_bytes(blocks.back().name))
      arguments.fail(fmt::format("'{}' has no content", blocks.back().name));
    while (arguments.more())
      append_number(blocks.back().bytes, 4, arguments.number_or_label(INT32_MIN, UINT32_MAX));
  } else if (name == "object") {
    NamedSymbol& object = blocks.back().objects.emplace_back(NamedSymbol{arguments.text()});
    object.value = arguments.number(0, max_block_size);
    object.size = arguments.number(0, max_block_size);
    object.info = arguments.more() ? arguments.number(0, 255) : local_object;
    object.other = arguments.more() ? arguments.number(0, 255) : 0;
  } else {
    Pointer& pointer = blocks.back().pointers.emplace_back(Pointer{arguments.word()});
    read_pointer(arguments, pointer);
  }
  return true;
}

void finish_blocks(std::vector<DataBlock>& blocks, Diagnostics& out) {
  for (DataBlock& block : blocks) {
    if (block.size == 0) block.size = block.bytes.size();
    trim_zeros(block.bytes);
    std::ranges::sort(block.pointers);
    const uint64_t used = std::max<uint64_t>(
        block.bytes.size(), block.pointers.empty() ? 0 : block.pointers.back().offset + 1ULL);
    if (used > block.size) {
      out.error("bad-directive", {block.range},
                fmt::format("'{}' is declared with {} bytes, but its content takes {}", block.name,
                            block.size, align_up(used, 4)));
    } else if (block.name.starts_with("constant") && block.size > max_quoted_bytes) {
      out.error("bad-directive", {block.range},
                fmt::format("a constant bank holds at most {} bytes", max_quoted_bytes));
    }
  }
}

}  // namespace warpsmith
