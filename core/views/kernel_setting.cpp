#include "core/views/kernel_setting.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "core/base/sequence_diff.hpp"
#include "core/cubin/data_directives.hpp"
#include "core/cubin/directives.hpp"
#include "core/cubin/kernel_directives.hpp"
#include "core/cubin/lift.hpp"
#include "core/cubin/origin.hpp"
#include "core/cubin/stable_name.hpp"
#include "core/program/print.hpp"

namespace warpsmith {
namespace {

// The rest tell the compiler's version, or follow from the code.
constexpr std::array compared = {max_threads,      reqntid,    maxreg_count,   cta_per_cluster,
                                 max_cluster_rank, frame_size, min_stack_size, explicit_cluster};

std::string text_of(const Directive& directive) {
  std::string text;
  print_directive(text, directive);
  return text;
}

// Code addresses do not count, so every label is put at the start, and what does not matter is left out.
KernelRecord record_without_addresses(const Kernel& kernel) {
  Kernel bare{.arch = kernel.arch, .labels = kernel.labels, .directives = kernel.directives};
  for (Label& label : bare.labels) label.index = 0;
  std::erase_if(bare.directives, [](const Directive& own) { return own.name == "past_control"; });
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.annotation("reloc") == nullptr) continue;
    bare.instructions.push_back({.offset = instruction.offset, .annotations = instruction.annotations});
    std::erase_if(bare.instructions.back().annotations,
                  [](const Directive& own) { return own.name != "reloc"; });
  }
  Diagnostics ignored;
  return read_kernel_directives(bare, ignored).record;
}

BlockTexts texts_of(std::vector<DataBlock> blocks) {
  BlockTexts texts;
  for (DataBlock& block : blocks) {
    if (block.name.starts_with("shared.reserved")) continue;
    BlockText& text = texts[block.name];
    if (block.bytes.size() > max_quoted_bytes)
      text.digest =
          fmt::format("{}: content with the checksum {:08x}", block.name, code_fingerprint(block.bytes));
    for (NamedSymbol& object : block.objects) object.name = stable_name(object.name);
    for (Pointer& pointer : block.pointers) pointer.symbol = stable_name(pointer.symbol);
    std::ranges::sort(block.objects, {},
                      [](const NamedSymbol& own) { return std::tie(own.value, own.name); });
    std::vector<Directive> directives;
    describe_block(block, {}, directives);
    directives[0].arguments.resize(2);  // the name and the size
    for (const Directive& directive : directives) text.lines.push_back(text_of(directive));
  }
  return texts;
}

KernelSetting own_setting(const Kernel& kernel) {
  KernelRecord record = record_without_addresses(kernel);
  KernelSetting setting{.registers = kernel.registers};
  const std::vector<Attribute> usual = default_attributes(kernel.arch, true);
  for (const Attribute& attribute : record.attributes) {
    if (std::ranges::count(compared, attribute.id) != 0 && std::ranges::count(usual, attribute) == 0)
      setting.attributes.push_back(text_of(attribute_directive(attribute)));
  }
  setting.own_data = texts_of(std::move(record.data));
  for (Pointer& pointer : record.pointers) {
    pointer.symbol = stable_name(pointer.symbol);
    if (pointer.addend == 0) pointer.addend.reset();
    setting.relocations[instruction_index(kernel.arch, pointer.offset)] +=
        ' ' + text_of(make_directive("reloc", pointer_arguments(pointer, "")));
  }
  return setting;
}

// With `heading`, a first line that is the same is shown too.
std::string line_changes(const std::vector<std::string>& before, const std::vector<std::string>& after,
                         bool heading) {
  if (before == after) return {};
  std::unordered_map<std::string_view, uint32_t> numbers;
  const auto keys = [&](const std::vector<std::string>& lines) {
    std::vector<uint32_t> made;
    made.reserve(lines.size());
    for (const std::string& line : lines) made.push_back(numbers.emplace(line, numbers.size()).first->second);
    return made;
  };
  std::vector<Match> matches = align(keys(before), keys(after));
  std::string out =
      heading && !before.empty() && !after.empty() && before[0] == after[0] ? ' ' + before[0] + '\n' : "";
  matches.push_back({static_cast<uint32_t>(before.size()), static_cast<uint32_t>(after.size())});
  Match at;
  for (const Match& match : matches) {
    for (; at.before < match.before; ++at.before) out += '-' + before[at.before] + '\n';
    for (; at.after < match.after; ++at.after) out += '+' + after[at.after] + '\n';
    at = {at.before + 1, at.after + 1};
  }
  return out;
}

std::string block_changes(BlockTexts before, BlockTexts after) {
  for (const auto& entry : after) before.try_emplace(entry.first);
  std::string out;
  for (const auto& [name, old] : before) {
    const BlockText& now = after[name];
    out += line_changes(old.lines, now.lines, true);
    if (!old.digest.empty() && !now.digest.empty()) out += line_changes({old.digest}, {now.digest}, false);
  }
  return out;
}

}  // namespace

KernelSetting setting_of(const Cubin& cubin, size_t kernel) {
  const Kernel lifted = lift_kernel(cubin, kernel, Lift::source);
  KernelSetting setting = own_setting(lifted);
  if (uses_shared_data(lifted)) setting.shared_data = texts_of(read_module(cubin.index()).data);
  return setting;
}

std::optional<KernelSetting> setting_of(const Kernel& kernel,
                                        const std::vector<Directive>& program_directives) {
  if (!kernel.parameters && kernel.directives.empty()) return {};
  KernelSetting setting = own_setting(kernel);
  Diagnostics ignored;
  BlockTexts shared = texts_of(read_program_directives(program_directives, ignored).data);
  if (uses_shared_data(kernel) && !shared.empty()) setting.shared_data = std::move(shared);
  return setting;
}

std::string setting_changes(const KernelSetting& before, const KernelSetting& after, bool ignore_registers) {
  std::string out = line_changes(before.attributes, after.attributes, false);
  if (!ignore_registers && before.registers && after.registers && before.registers != after.registers)
    out += fmt::format("-.registers {}\n+.registers {}\n", *before.registers, *after.registers);
  out += block_changes(before.own_data, after.own_data);
  if (before.shared_data && after.shared_data) out += block_changes(*before.shared_data, *after.shared_data);
  return out;
}

}  // namespace warpsmith
