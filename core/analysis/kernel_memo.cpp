#include "core/analysis/kernel_memo.hpp"

#include <utility>

#include "core/base/cancellation.hpp"
#include "core/base/parallel_work.hpp"
#include "core/base/sequence_diff.hpp"
#include "core/codec/accesses.hpp"
#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/codec/layout.hpp"
#include "core/isa/form.hpp"

namespace warpsmith {
namespace {

bool has_label(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const Operand& operand) {
    return std::ranges::count(operand.terms, TermKind::label, &Term::kind) != 0;
  });
}

bool depends_on_offset(const Instruction& instruction) {
  if (instruction.form == nullptr) return false;
  return has_label(instruction) ||
         std::ranges::any_of(instruction.form->operands, [](const OperandForm& own) {
           return std::ranges::count(own.terms, ValueType::relative, &TermForm::type) != 0;
         });
}

bool compares_label(const Instruction& instruction) {
  return has_label(instruction) && std::ranges::any_of(accesses(instruction), [](const Access& access) {
           return access.write && access.first.file >= RegisterFile::predicate;
         });
}

}  // namespace

uint32_t KernelMemo::new_id() {
  facts_.push_back({.line = static_cast<uint32_t>(facts_.size())});
  indexes_.push_back(UINT32_MAX);
  return facts_.size() - 1;
}

void KernelMemo::number(size_t first, size_t end) {
  ++revision_;
  moved_ = {std::min<uint32_t>(moved_.begin, first), std::max<uint32_t>(moved_.end, end)};
  for (size_t index = first; index < end; ++index) indexes_[ids_[index]] = index;
}

void KernelMemo::replace(InstructionSpan removed, uint32_t added) {
  const size_t count = ids_.size();
  const auto first =
      ids_.insert(ids_.erase(ids_.begin() + removed.begin, ids_.begin() + removed.end), added, 0);
  std::generate_n(first, added, [this] { return new_id(); });
  number(removed.begin, ids_.size() == count ? removed.end : ids_.size());
}

void KernelMemo::add_padding(std::span<const int32_t> former) {
  std::vector<uint32_t> ids(former.size());
  for (size_t index = former.size(); index-- > 0;) {
    if (former[index] >= 0) {
      ids[index] = ids_[former[index]];
      continue;
    }
    // An earlier round may have put a NOP before the same line.
    auto known = padding_.find(ids[index + 1]);
    const auto is_in_use = [&](uint32_t id) {
      return index_of(id) < ids_.size() && ids_[index_of(id)] == id;
    };
    if (known == padding_.end()) known = padding_.emplace(ids[index + 1], new_id()).first;
    ids[index] = is_in_use(known->second) ? new_id() : known->second;
    facts_[ids[index]] = {.line = ids[index], .padding = true};
    indexes_[ids[index]] = UINT32_MAX;
  }
  ids_ = std::move(ids);
  padded_ = true;
  number(0, ids_.size());
}

void KernelMemo::remove_padding() {
  std::erase_if(ids_, [this](uint32_t id) { return facts_[id].padding; });
  padded_ = false;
  number(0, ids_.size());
}

void KernelMemo::note_encoding(uint32_t index, bool encoded, bool differs) {
  if (const uint32_t own = line(index); differs && facts_[own].tried) {
    const bool is_variant = own != id(index);
    replace({index, index + 1}, 1);
    // The form that the line has as written is lost.
    if (is_variant) facts_[id(index)].line = own;
    encoded &= !is_variant;
  }
  revision_ += differs ? 1 : 0;
  facts_[line(index)].tried = true;
  facts_[line(index)].encoded_as = encoded ? id(index) : no_id;
}

void KernelMemo::vary(uint32_t index, Digest how) {
  const uint32_t former = ids_[index];
  uint32_t variant = facts_[former].last_variant;
  if (variant == no_id || facts_[variant].how != how) {
    const auto [known, is_new] = variants_.try_emplace(digest(how, former), facts_.size());
    if (is_new) {
      const uint32_t id = new_id();
      facts_[id] = {.line = facts_[former].line, .how = how};
    }
    variant = facts_[former].last_variant = known->second;
  }
  ids_[index] = variant;
  number(index, index + 1);
}

// An edit changes little of a long block's order, so most lines can keep the ids that they had in the last.
std::vector<uint32_t> KernelMemo::ids_in_order(std::span<const uint32_t> moved) {
  uint32_t last = 1;
  for (const uint32_t id : moved) last = std::max(last, placings_[id].order);
  std::vector<uint32_t> places, former_places;
  for (uint32_t place = 0; place < moved.size(); ++place) {
    if (placings_[moved[place]].order != last) continue;
    places.push_back(place);
    former_places.push_back(placings_[moved[place]].place);
  }
  std::vector<uint32_t> ids(moved.size(), no_id);
  for (const uint32_t kept : longest_rising(former_places))
    ids[places[kept]] = placings_[moved[places[kept]]].id;
  for (uint32_t place = 0; place < moved.size(); ++place) {
    if (ids[place] != no_id) continue;
    ids[place] = new_id();
    facts_.back().line = facts_[moved[place]].line;
  }
  return ids;
}

void KernelMemo::reorder(InstructionSpan span, std::span<const uint32_t> order) {
  std::vector<uint32_t> moved;
  moved.reserve(order.size());
  Digest key = 0;
  for (const uint32_t former : order) key = digest(key, moved.emplace_back(ids_[former]));
  placings_.resize(facts_.size());
  const std::vector<uint32_t> ids =
      recalled(this, [key](KernelMemo&) { return key; }, [&] { return ids_in_order(moved); });
  ++orders_;
  for (uint32_t place = 0; place < ids.size(); ++place)
    placings_[moved[place]] = {orders_, place, ids[place]};
  std::ranges::copy(ids, ids_.begin() + span.begin);
  number(span.begin, span.end);
}

void KernelMemo::restore(std::span<const uint32_t> order) {
  std::vector<uint32_t> lines(ids_.size());
  for (uint32_t index = 0; index < lines.size(); ++index)
    lines[order.empty() ? index : order[index]] = line(index);
  ids_ = std::move(lines);
  number(0, ids_.size());
}

void side_by_side(size_t instructions, size_t count, const std::function<void(size_t)>& job) {
  constexpr size_t worth_a_thread = 2000;
  struct JobScope {
    explicit JobScope(size_t number) { KernelMemo::job_ = number; }
    JobScope(const JobScope&) = delete;
    JobScope& operator=(const JobScope&) = delete;
    ~JobScope() { KernelMemo::job_ = 0; }
  };
  assert(count <= most_jobs);
  const auto run = [&](size_t number) -> std::function<void()> {
    const JobScope scope(number);
    job(number);
    return [] {};
  };
  run_in_order(count, run, instructions < worth_a_thread ? 1 : count, count);
}

void KernelMemo::end_version() {
  ++versions_;
  ++revision_;
  for (const auto& of_job : tables_) {
    for (const auto& [owner, table] : of_job) table->end_version();
  }
}

std::vector<uint32_t> select_by_mnemonic(const KernelAnalysis& analysis, Symbol mnemonic) {
  return select_by_form(analysis, [mnemonic](const Form& form) { return form.mnemonic == mnemonic; });
}

Digest places_digest(const Kernel& kernel, const KernelMemo& memo, std::span<const uint32_t> indexes) {
  Digest key = digest(0, kernel.instructions.size());
  for (const uint32_t index : indexes) key += digest(memo.id(index), index);
  for (const Label& label : kernel.labels) key = digest(key, uint64_t{label.name.id()} << 32 | label.index);
  return key;
}

Digest layout_digest(const Kernel& kernel, KernelMemo& memo) {
  return *once_per_revision<Digest>(&memo, [&] {
    const auto counts = [](const Instruction& own) {
      return has_label(own) || adds_register_to_base(own) || !own.annotations.empty();
    };
    return std::make_shared<Digest>(places_digest(kernel, memo, select(kernel, &memo, counts)));
  });
}

void encode_changes(Kernel& kernel, KernelMemo* memo, Encoded wanted, Diagnostics& out) {
  if (memo == nullptr) return encode_kernel(kernel, out);
  std::vector<Instruction>& code = kernel.instructions;
  const PerInstruction moves_with_offset(memo,
                                         [&](uint32_t index) { return depends_on_offset(code[index]); });
  const InstructionSpan moved = memo->take_moved();
  for (uint32_t index = moved.begin; index < std::min<size_t>(moved.end, code.size()); ++index) {
    const uint32_t offset = instruction_offset(kernel.arch, index);
    if (std::exchange(code[index].offset, offset) != offset && memo->has_form(index) &&
        moves_with_offset[index])
      memo->mark_unencoded(index);
  }
  check_once_per_layout(kernel, memo, [&] {
    const size_t faults = out.items.size();
    const LabelValues labels(kernel, out);
    for (const uint32_t index : select(kernel, memo, [](const Instruction& own) { return has_label(own); })) {
      if (labels.give_to(code[index], out)) memo->mark_unencoded(index);
    }
    return out.items.size() == faults;
  });
  for (uint32_t index = 0; index < code.size(); ++index) {
    if (wanted == Encoded::forms ? memo->has_form(index) : memo->is_encoded(index)) continue;
    throw_if_cancelled();
    const Form* before = code[index].form;
    const bool encoded = encode_or_report(kernel.arch, code[index], out);
    // What is known of an id rests on its form, and for a comparison on the values of its operands.
    memo->note_encoding(index, encoded, code[index].form != before || compares_label(code[index]));
  }
}

}  // namespace warpsmith
