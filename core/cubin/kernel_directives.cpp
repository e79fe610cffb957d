#include "core/cubin/kernel_directives.hpp"

#include <algorithm>

#include "core/cubin/arguments.hpp"
#include "core/cubin/cubin_index.hpp"
#include "core/cubin/marks.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

void describe_attributes(const KernelInfo& info, const KernelRecord& record, const CodeFacts& facts,
                         Kernel& kernel) {
  std::vector<Attribute> usual = default_attributes(kernel.arch, info.entry);
  usual.insert(usual.end(), facts.attributes.begin(), facts.attributes.end());
  if (const uint32_t stack = info.stack_bytes;
      stack != 0 && attribute_word(record.attributes, min_stack_size) == stack) {
    kernel.directives.push_back(make_directive("stack", {std::to_string(stack)}));
    usual.insert(usual.begin(),
                 {make_attribute(frame_size, {stack}), make_attribute(min_stack_size, {stack})});
  }
  if (!info.parameters.empty())
    usual.push_back(make_attribute(cbank_param_size, {parameter_bytes(info.parameters)}));
  for (const Attribute& attribute : record.attributes) {
    const Attribute* known = find_attribute(usual, attribute.id);
    const bool alone =
        std::ranges::equal_range(record.attributes, attribute.id, {}, &Attribute::id).size() == 1;
    if (known == nullptr || attribute != *known || !alone)
      kernel.directives.push_back(attribute_directive(attribute));
  }
  const auto remove = [&](uint8_t id) {
    kernel.directives.push_back(make_directive("attribute", {attribute_name(id), "none"}));
  };
  for (const Attribute& attribute : usual) {
    if (find_attribute(record.attributes, attribute.id) == nullptr) remove(attribute.id);
  }
  for (const uint8_t id : {exit_instr_offsets, s2rctaid_instr_offsets}) {
    const bool listed =
        !marks_of(record.marks, id).empty() || find_attribute(record.attributes, id) != nullptr;
    if (!listed && !marks_of(facts.marks, id).empty()) remove(id);
  }
}

void describe_parameters(const KernelParts& parts, Kernel& kernel) {
  std::map<uint32_t, std::vector<uint32_t>> by_flags;
  for (const Attribute& attribute : parts.attributes) {
    if ((attribute.id != kparam_info && attribute.id != kparam_info_v2) || attribute.words.size() < 3)
      continue;
    const uint32_t flags =
        (attribute.id == kparam_info ? attribute.words[2] : attribute.words[2] >> 16) & 0xfff;
    if (flags != 0) by_flags[flags].push_back(attribute.words[1] & 0xffff);
  }
  for (auto& [flags, numbers] : by_flags) {
    std::ranges::sort(numbers);
    Directive& directive = kernel.directives.emplace_back(make_directive("param_flags", {hex(flags)}));
    for (const uint32_t number : numbers) directive.arguments.push_back(std::to_string(number));
  }
}

}  // namespace

Directive attribute_directive(const Attribute& attribute) {
  static constexpr auto formats = std::to_array<std::string_view>({"", "flag", "byte", "half", "words"});
  const AttributeKind& kind = attribute_kind(attribute.id);
  Directive directive = make_directive("attribute", {attribute_name(attribute.id)});
  if (attribute.format != kind.format)
    directive.arguments.emplace_back(formats[static_cast<int>(attribute.format)]);
  auto symbol = attribute.symbols.begin();
  for (size_t at = 0; at < attribute.words.size(); ++at) {
    const uint32_t word = attribute.words[at];
    const bool is_symbol = kind.is_symbol(at) && symbol != attribute.symbols.end();
    directive.arguments.push_back(is_symbol            ? *symbol++
                                  : word <= UINT16_MAX ? std::to_string(word)
                                                       : hex(word));
  }
  return directive;
}

void describe_kernel(const CubinIndex& index, size_t at, const KernelRecord& record, const CodeFacts& facts,
                     Kernel& kernel) {
  const KernelInfo& info = index.kernels[at];
  describe_parameters(index.parts[at], kernel);
  // A count that the source fixes would stand in the way of an edit that needs more.
  if (facts.sets_register_limit || record.registers < facts.registers) {
    kernel.registers = record.registers;
  } else if (record.registers > facts.registers || facts.calls_out) {
    kernel.directives.push_back(make_directive("min_registers", {std::to_string(record.registers)}));
  }
  if (record.barriers != facts.usual_barriers()) {
    kernel.directives.push_back(make_directive("barriers", {std::to_string(record.barriers)}));
  }
  describe_attributes(info, record, facts, kernel);
}

}  // namespace warpsmith
