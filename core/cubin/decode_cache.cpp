#include "core/cubin/decode_cache.hpp"

#include <deque>

#include <fmt/format.h>

#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/isa/form.hpp"
#include "core/machine/register_count.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

bool reads_constant(const Operand& operand) {
  static const Symbol constant("c");
  return operand.space == constant;
}

// Whether lifting looks at its operands: for code addresses, barriers, special registers or the module's
// data.
bool must_stay_whole(const Instruction& instruction) {
  static const std::array examined = {Symbol("BAR"), Symbol("BRA"), Symbol("CALL"), Symbol("LEPC"),
                                      Symbol("RET"), Symbol("S2R"), Symbol("S2UR")};
  return instruction.form == nullptr || std::ranges::count(examined, instruction.mnemonic) != 0 ||
         is_indirect_branch(instruction) || may_load_code_address(instruction) ||
         instruction.form->has_relative ||
         (instruction.form->has_constant &&
          std::ranges::any_of(instruction.operands, [](const Operand& operand) {
            return reads_constant(operand) && operand.terms[0].value != 0;
          }));
}

int index_bits_for(const Cubin& cubin) {
  constexpr size_t bytes_per_entry = 32;
  size_t bytes = 0;
  for (const KernelInfo& kernel : cubin.kernels()) bytes += kernel.code.size();
  return std::clamp<int>(std::bit_width(bytes / bytes_per_entry), 8, 17);
}

}  // namespace

struct DecodeCache::Entry {
  Word word = 0;          // without its control code
  std::string_view text;  // empty if the instruction must stay whole
  Symbol mnemonic;
  uint32_t layout = 0;  // of the parameters that the text names; 0 if it can name none
  Guard guard;
  uint8_t registers = 0;  // its highest general register, plus 1
  bool hides_bits = false;
};

// Makes and holds the new entries of one kernel.
class DecodeCache::Learner {
 public:
  explicit Learner(bool counts_registers) : counts_registers_(counts_registers) {}

  const Entry& learn(const Instruction& instruction, const PrintOptions& options, uint32_t layout) {
    const int registers = counts_registers_ ? registers_reached(put_accesses(instruction, room_)) : 0;
    Entry& entry =
        entries_.emplace_back(Entry{.word = instruction.word & ~control_mask,
                                    .mnemonic = instruction.mnemonic,
                                    .guard = instruction.guard,
                                    .registers = static_cast<uint8_t>(registers),
                                    .hides_bits = instruction.hidden_bits || instruction.form == nullptr});
    if (must_stay_whole(instruction)) return entry;
    line_.clear();
    print_statement(line_, instruction, options);
    entry.text = keep(line_);
    if (instruction.form->has_constant) entry.layout = layout;
    return entry;
  }
  size_t bytes() const { return entries_.size() * sizeof(Entry) + texts_.size() * text_block; }

 private:
  static constexpr size_t text_block = 2048;

  std::string_view keep(std::string_view text) {
    if (texts_.empty() || texts_.back().size() + text.size() > texts_.back().capacity())
      texts_.emplace_back().reserve(std::max(text_block, text.size()));
    const size_t begin = texts_.back().size();
    return std::string_view(texts_.back() += text).substr(begin);
  }

  bool counts_registers_;
  std::deque<Entry> entries_;
  std::deque<std::string> texts_;
  std::string line_;
  AccessRoom room_;
};

DecodeCache::DecodeCache(const Cubin& cubin, bool plain, bool keeps_whole)
    : plain_(plain),
      keeps_whole_(keeps_whole),
      index_bits_(index_bits_for(cubin)),
      entries_(size_t{1} << index_bits_) {}

Statements DecodeCache::decode(Kernel& kernel, std::string_view code) {
  constexpr size_t most_bytes = size_t{16} << 20;
  const auto learner = std::make_shared<Learner>(!keeps_whole_);
  const bool has_room = kept_bytes_ < most_bytes;
  if (has_room) {
    const std::lock_guard lock(mutex_);
    kept_.push_back(learner);
  }
  const uint32_t layout = plain_ ? 0 : layout_of(kernel);
  const PrintOptions options = print_options(kernel, {.plain = plain_});
  const std::vector<Word> words = unpack_words(kernel.arch, code);
  std::vector<std::atomic<const Entry*>*> slots(words.size());
  std::ranges::transform(words, slots.begin(),
                         [&](Word word) { return &entries_[hash_word(word & ~control_mask, index_bits_)]; });
  Statements statements{std::vector<std::string_view>(words.size()), learner};
  kernel.instructions.reserve(words.size());
  int registers = 0;
  for (size_t index = 0; index < words.size(); ++index) {
    constexpr size_t ahead = 8;
    if (index + 2 * ahead < words.size()) {
      __builtin_prefetch(slots[index + 2 * ahead]);
      __builtin_prefetch(slots[index + ahead]->load(std::memory_order_relaxed));
    }
    const Word word = words[index];
    const uint32_t offset = instruction_offset(kernel.arch, index);
    const Entry* entry = slots[index]->load(std::memory_order_acquire);
    const bool known = entry != nullptr && entry->word == (word & ~control_mask) &&
                       (entry->layout == 0 || entry->layout == layout);
    // Those that raise the count of registers stay whole, so that it comes out the same.
    const auto stays_whole = [&] {
      return keeps_whole_ || entry->text.empty() || entry->registers > registers;
    };
    if (!known || stays_whole()) {
      const HiddenBits hidden = !known || entry->hides_bits ? HiddenBits::kept : HiddenBits::dropped;
      append_decoded(kernel.arch, word, offset, hidden, kernel.instructions);
      if (!known) entry = &learner->learn(kernel.instructions.back(), options, layout);
      if (!known && has_room) slots[index]->store(entry, std::memory_order_release);
      if (stays_whole()) {
        registers = std::max<int>(registers, entry->registers);
        statements.texts[index] = entry->text;
        continue;
      }
      kernel.instructions.pop_back();
    }
    Instruction& stand_in = kernel.instructions.emplace_back();
    stand_in.mnemonic = entry->mnemonic;
    stand_in.guard = entry->guard;
    stand_in.control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
    stand_in.offset = offset;
    stand_in.word = word;
    statements.texts[index] = entry->text;
  }
  kept_bytes_ += learner->bytes();
  return statements;
}

uint32_t DecodeCache::layout_of(const Kernel& kernel) {
  std::string key = std::to_string(parameter_base(kernel));
  if (kernel.parameters) {
    for (const Parameter& one : *kernel.parameters)
      key += fmt::format(" {} {} {}", one.name, one.offset, one.size);
  }
  const std::lock_guard lock(mutex_);
  return layouts_.try_emplace(std::move(key), layouts_.size() + 1).first->second;
}

}  // namespace warpsmith
