#include "core/values/address_bounds.hpp"

#include <utility>

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/machine/chip.hpp"
#include "core/program/linkage.hpp"
#include "core/values/semantics.hpp"

namespace warpsmith {
namespace {

constexpr int longest_chain = 12;

Interval exactly(int64_t value) { return {value, value, static_cast<uint32_t>(value), 32}; }
bool is_exact(const Interval& value) { return value.least == value.most && value.base == 0; }

// What wraps around keeps only its low bits.
Interval within_a_word(Interval value, bool bounded) {
  if (!bounded || value.least <= INT32_MIN || value.most >= INT32_MAX)
    value = {.residue = value.residue, .aligned_bits = value.aligned_bits, .base = value.base};
  return value;
}

Interval sum(const Interval& a, const Interval& b) {
  if (a.base != 0 && b.base != 0) return {};
  return within_a_word({a.least + b.least, a.most + b.most, a.residue + b.residue,
                        std::min(a.aligned_bits, b.aligned_bits), a.base | b.base, a.on_stack || b.on_stack},
                       a.bounded() && b.bounded());
}

Interval scaled(const Interval& a, int64_t factor) {
  if (factor == 1) return a;
  if (factor == 0) return exactly(0);
  if (a.base != 0) return {.aligned_bits = std::countr_zero(static_cast<uint32_t>(factor))};
  const bool bounded = a.bounded();
  const auto [least, most] = std::minmax({bounded ? a.least * factor : 0, bounded ? a.most * factor : 0});
  return within_a_word({least, most, a.residue * static_cast<uint32_t>(factor),
                        std::min(a.aligned_bits + std::countr_zero(static_cast<uint32_t>(factor)), 32)},
                       bounded);
}

Interval masked(const Interval& a, int64_t mask) {
  const auto bits = static_cast<uint32_t>(mask);
  if (is_exact(a)) return exactly(static_cast<int32_t>(a.residue & bits));
  return within_a_word({0, mask, a.base == 0 ? a.residue & bits : 0,
                        std::max(a.base == 0 ? a.aligned_bits : 0, std::countr_zero(bits))},
                       mask >= 0);
}

Interval special(Symbol name) {
  if (name.view().starts_with("SR_TID.")) return {0, 1023};
  return name == "SR_LANEID" ? Interval{0, warp_size - 1} : Interval{};
}

}  // namespace

AddressBounds::AddressBounds(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                             KernelMemo* memo)
    : kernel_(kernel),
      accesses_(accesses),
      flow_(flow),
      unknown_(select(kernel, memo, [](const Instruction& own) { return own.form == nullptr; })),
      hidden_writes_(is_function(kernel) || std::ranges::any_of(flow.blocks, &Block::calls_outside) ||
                     !unknown_.empty()),
      before_(accesses.all().size()),
      last_(first_variable_location + kernel.variables.size()),
      places_(flow.block_of.size()) {
  const PerInstruction operations(memo, [&kernel, &accesses](uint32_t index) {
    return decode_operation(kernel.arch, kernel.instructions[index], accesses[index]);
  });
  operation_at_ = [operations](uint32_t index) { return operations[index]; };
  const std::span<const Access> all = accesses.all();
  // One loop over all accesses has far fewer mispredicted branches than one for each instruction.
  std::vector<uint32_t> starting(all.size() + 1);  // by access: the instruction that it is the first of
  for (uint32_t index = 0; index < places_.size(); ++index)
    starting[accesses[index].data() - all.data()] = index;
  uint32_t index = 0;
  for (size_t at = 0; at < all.size(); ++at) {
    const Access& access = all[at];
    index = std::max(index, starting[at]);
    Write* last = &last_[location_of(kernel, access)];
    before_[at] = *last;
    const auto after = [index](Write old) {
      return (index + 1) * one_instruction | (old != 0 ? repeated : 0);
    };
    *last = access.write ? after(*last) : *last;
    const int written = access.count * static_cast<int>(access.write);
    for (int part = 1; part < written; ++part) last[part] = after(last[part]) | later_part;
  }
}

std::optional<uint32_t> AddressBounds::writer_of(uint32_t index, const Access& read) const {
  const uint32_t block = flow_.block_of[index];
  const auto index_of = [](Write write) { return write / one_instruction - 1; };
  const auto is_plain = [&](Write write) {
    return write != 0 && (write & later_part) == 0 && kernel_.instructions[index_of(write)].guard.always();
  };
  if (const Write above = before_[&read - accesses_.all().data()];
      above != 0 && flow_.block_of[index_of(above)] == block && is_plain(above)) {
    const auto unknown = std::ranges::lower_bound(unknown_, index_of(above));
    if (unknown == unknown_.end() || *unknown >= index) return index_of(above);
  }
  // The later blocks all see the only write, or the last of an entry block that runs once.
  const Write last = last_[location_of(kernel_, read)];
  if (block == 0 || hidden_writes_ || last == 0) return {};
  const bool lasts =
      (last & repeated) == 0 || (flow_.block_of[index_of(last)] == 0 && flow_.blocks[0].predecessors.empty());
  return lasts && is_plain(last) ? std::optional(index_of(last)) : std::nullopt;
}

Interval AddressBounds::read(uint32_t index, const Input& source, int depth) {
  Interval value;
  if (source.bits != 0 || source.inverted || source.absolute) return value;
  if (source.kind == Input::Kind::number) value = exactly(static_cast<int32_t>(source.value));
  if (source.kind == Input::Kind::special) value = special(source.name);
  if (source.kind == Input::Kind::constant && source.bank == 0)
    value = {0,
             0,
             0,
             32,
             static_cast<uint32_t>(source.value) + 1,
             std::cmp_equal(source.value, chip(kernel_.arch).stack_top_constant)};
  if (source.kind == Input::Kind::reg && depth < longest_chain) {
    for (const Access& access : accesses_[index]) {
      if (access.write || location_of(access.first) != source.value || access.variable != source.variable)
        continue;
      if (const auto writer = writer_of(index, access)) value = result(*writer, depth + 1);
    }
  }
  return source.negated ? scaled(value, -1) : value;
}

Interval AddressBounds::result(uint32_t index, int depth) {
  // A value that depends on itself is met here again, and is then unknown.
  if (places_[index] != 0) return results_[places_[index] - 1];
  results_.emplace_back();
  places_[index] = results_.size();
  const Interval value = compute(index, operation_at_(index), depth);
  return results_[places_[index] - 1] = value;
}

Interval AddressBounds::compute(uint32_t index, const Operation& operation, int depth) {
  if (operation.has(mode_extended | mode_high | mode_right)) return {};
  const auto source = [&](size_t at) { return read(index, operation.sources[at], depth); };
  const auto times = [](const Interval& a, const Interval& b) {
    return is_exact(b) ? scaled(a, b.least) : is_exact(a) ? scaled(b, a.least) : Interval{};
  };
  switch (operation.op) {
    case Op::move:
      return source(0);
    case Op::add:
      return operation.has(mode_left) ? Interval{} : sum(sum(source(0), source(1)), source(2));
    case Op::multiply_add:
      return sum(times(source(0), source(1)), source(2));
    case Op::scaled_add:
      return sum(scaled(source(0), int64_t{1} << (operation.amount & 31)), source(1));
    case Op::shift: {
      const Interval count = source(1);
      return operation.has(mode_left) && is_exact(count) && count.residue < 31
                 ? scaled(source(0), int64_t{1} << count.residue)
                 : Interval{};
    }
    case Op::logic: {
      const Interval mask = operation.table[0] == 0xc0 ? source(1) : Interval{};
      return is_exact(mask) ? masked(source(0), mask.least) : Interval{};
    }
    default:
      return {};
  }
}

Interval AddressBounds::of(uint32_t index, const Address& address) {
  const Interval base = scaled(read(index, address.base, 0), address.scale);
  if (base.aligned_bits == 0 && !base.bounded()) return {};
  return sum(sum(base, read(index, address.uniform, 0)), exactly(static_cast<int32_t>(address.offset)));
}

}  // namespace warpsmith
