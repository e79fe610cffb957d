#include "core/cubin/resources.hpp"

#include "core/base/strings.hpp"
#include "core/cubin/arguments.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/cubin/kernel_directives.hpp"

namespace warpsmith {
namespace {

// What the linker records where recursion leaves the depth open.
constexpr uint32_t unknown_stack = UINT32_MAX;
constexpr std::array described = {max_threads, reqntid, maxreg_count, frame_size, min_stack_size};

void keep_lower(Stated& limit, Stated other) {
  if (other.value != 0 && (limit.value == 0 || other.value < limit.value)) limit = other;
}

void read_attribute(Arguments& arguments, Resources& resources) {
  const Range range = arguments.place().range;
  const std::string name = arguments.next_is_number() ? attribute_name(arguments.word()) : arguments.text();
  const auto is = [&](AttributeId id) { return equal_ignoring_case(name, attribute_kind(id).name); };
  if (arguments.accept("none")) return;
  if (arguments.more() && !arguments.next_is_number()) arguments.text();  // the format
  uint64_t value = arguments.word();
  if (is(max_threads) || is(reqntid)) {
    std::array<uint32_t, 3> sizes{static_cast<uint32_t>(value), 1, 1};
    for (size_t axis = 1; axis < sizes.size() && arguments.more(); ++axis)
      value = std::min<uint64_t>(value * (sizes[axis] = arguments.word()), UINT32_MAX);
    if (is(reqntid) && value != 0 && value <= 1024) resources.required_block = sizes;
    keep_lower(resources.block_threads, {value, range});
  } else if (is(maxreg_count)) {
    resources.most_registers = {value, range};
  } else if (is(frame_size) || is(min_stack_size)) {
    if (is(frame_size)) resources.frame_bytes = value;
    if (value != unknown_stack && value > resources.stack_bytes.value) resources.stack_bytes = {value, range};
  }
}

}  // namespace

Resources stated_resources(const Kernel& kernel) {
  Resources resources;
  const LabelOffsets no_labels;
  Diagnostics ignored;
  for (const Directive& directive : kernel.directives) {
    Arguments arguments(directive, "", no_labels, {directive.range}, ignored);
    if (directive.name == "attribute") {
      read_attribute(arguments, resources);
    } else if (directive.name == "min_registers") {
      resources.least_registers = {arguments.word(), directive.range};
    } else if (directive.name == "barriers") {
      resources.barriers = arguments.number(0, all_barriers);
    } else if (directive.name == "stack") {
      resources.stack_bytes = {arguments.word(), directive.range};
      resources.frame_bytes = resources.stack_bytes.value;
    } else if (directive.name == "data" && arguments.accept("constant0")) {
      resources.bank_bytes = arguments.word();
    }
  }
  return resources;
}

void describe_resources(const KernelRecord& record, uint32_t usual_bank_bytes, Kernel& kernel) {
  for (const Attribute& attribute : record.attributes) {
    if (std::ranges::count(described, attribute.id) != 0)
      kernel.directives.push_back(attribute_directive(attribute));
  }
  kernel.directives.push_back(make_directive("barriers", {std::to_string(record.barriers)}));
  const DataBlock* bank = find_block(record.data, "constant0");
  if (bank != nullptr && bank->size > usual_bank_bytes)
    kernel.directives.push_back(make_directive("data", {bank->name, std::to_string(bank->size)}));
}

}  // namespace warpsmith
