#include "core/cubin/decode_cache.hpp"

#include <deque>

#include "core/base/parallel_work.hpp"
#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/isa/form.hpp"
#include "core/machine/register_count.hpp"
#include "core/machine/timing.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

// How many words early an entry is fetched.
constexpr size_t ahead = 8;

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

// Of all others, the opcode, the guard and the accesses show every hazard. A comparison's operands can only
// rule some out.
bool has_telling_operands(Arch arch, const Instruction& instruction) {
  const Traits& kind = traits(arch, instruction);
  const bool may_follow_copy = arch.sm >= 80 && kind.space == MemorySpace::shared;
  return kind.effect >= Effect::fence || may_follow_copy || kind.flow != FlowKind::next ||
         kind.async != AsyncRole::none;
}

// Holds copies of short runs, which never move.
template <class T>
class Store {
 public:
  std::span<const T> keep(std::span<const T> run) {
    if (run.size() > room_.size())
      room_ = blocks_.emplace_back(std::max(block_bytes / sizeof(T), run.size()));
    const std::span<T> copy = room_.first(run.size());
    std::copy_n(run.data(), run.size(), copy.data());
    room_ = room_.subspan(run.size());
    return copy;
  }
  size_t bytes() const { return blocks_.size() * block_bytes; }

 private:
  static constexpr size_t block_bytes = 2048;
  std::vector<std::vector<T>> blocks_;
  std::span<T> room_;  // what is left of the last
};

int index_bits_for(const Cubin& cubin) {
  constexpr size_t bytes_per_entry = 32;
  size_t bytes = 0;
  for (const KernelInfo& kernel : cubin.kernels()) bytes += kernel.code.size();
  return std::clamp<int>(std::bit_width(bytes / bytes_per_entry), 8, 17);
}

}  // namespace

// It fills one cache line.
struct DecodeCache::Entry {
  Word word = 0;  // without its control code
  const char* letters = nullptr;
  const Access* first_access = nullptr;  // this and the modifiers only for hazards
  std::array<Symbol, 4> modifiers;
  Symbol mnemonic;
  uint32_t layout = 0;  // of the parameters that the text names; 0 if it can name none
  Guard guard;
  uint8_t registers = 0;     // its highest general register, plus 1
  uint8_t letter_count = 0;  // 0 if lifting may change the text
  uint8_t access_count = 0;
  uint8_t modifier_count = 0;
  bool hides_bits : 1 = false;
  bool stands_in : 1 = false;
};

// Makes and holds the new entries of one kernel.
class DecodeCache::Learner {
 public:
  Learner(Arch arch, bool for_hazards) : arch_(arch), for_hazards_(for_hazards) {}

  const Entry& learn(const Instruction& instruction, const PrintOptions& options, uint32_t layout) {
    const std::span<const Access> accesses = put_accesses(instruction, room_);
    // Filled in place, since copying what has just been written stalls the processor.
    Entry& entry = entries_.emplace_back();
    entry.word = instruction.word & ~control_mask;
    entry.mnemonic = instruction.mnemonic;
    entry.guard = instruction.guard;
    entry.registers = static_cast<uint8_t>(registers_reached(accesses));
    entry.hides_bits = instruction.hidden_bits || instruction.form == nullptr;
    if (for_hazards_) {
      entry.first_access = accesses_.keep(accesses).data();
      entry.access_count = accesses.size();
    }
    if (must_stay_whole(instruction)) return entry;
    line_.clear();
    print_statement(line_, instruction, options);
    if (line_.size() > UINT8_MAX) return entry;
    entry.letters = texts_.keep(line_).data();
    entry.letter_count = line_.size();
    if (instruction.form->has_constant) entry.layout = layout;
    const bool has_room = instruction.modifiers.size() <= entry.modifiers.size();
    entry.stands_in = !for_hazards_ || (has_room && !has_telling_operands(arch_, instruction));
    if (for_hazards_ && has_room) {
      std::copy_n(instruction.modifiers.begin(), entry.modifiers.size(), entry.modifiers.begin());
      entry.modifier_count = instruction.modifiers.size();
    }
    return entry;
  }
  size_t bytes() const { return entries_.size() * sizeof(Entry) + texts_.bytes() + accesses_.bytes(); }

 private:
  Arch arch_;
  bool for_hazards_;
  std::deque<Entry> entries_;
  Store<char> texts_;
  Store<Access> accesses_;
  std::string line_;
  AccessRoom room_;
};

DecodeCache::DecodeCache(const Cubin& cubin, bool plain, bool for_hazards)
    : plain_(plain),
      for_hazards_(for_hazards),
      index_bits_(index_bits_for(cubin)),
      entries_(size_t{1} << index_bits_) {}

void DecodeCache::look_up(const Kernel& kernel, std::span<const Word> words, InstructionSpan span, bool keeps,
                          Learner& learner, std::span<const Entry*> found) {
  const uint32_t layout = plain_ ? 0 : layout_of(kernel);
  const PrintOptions options = print_options(kernel, {.plain = plain_});
  std::vector<std::atomic<const Entry*>*> slots(span.end - span.begin);
  // Two threads often have kernels that are much alike. From opposite ends they do not learn the same words
  // at once.
  const bool backwards = walks_++ % 2 != 0;
  const auto index_at = [&](size_t at) { return backwards ? span.end - 1 - at : span.begin + at; };
  for (size_t at = 0; at < slots.size(); ++at)
    slots[at] = &entries_[hash_word(words[index_at(at)] & ~control_mask, index_bits_)];
  Instruction instruction;
  for (size_t at = 0; at < slots.size(); ++at) {
    if (at + 2 * ahead < slots.size()) {
      __builtin_prefetch(slots[at + 2 * ahead]);
      __builtin_prefetch(slots[at + ahead]->load(std::memory_order_relaxed));
    }
    const size_t index = index_at(at);
    const Entry* entry = slots[at]->load(std::memory_order_acquire);
    if (entry == nullptr || entry->word != (words[index] & ~control_mask) ||
        (entry->layout != 0 && entry->layout != layout)) {
      decode_into(kernel.arch, words[index], instruction_offset(kernel.arch, index), HiddenBits::kept,
                  instruction);
      entry = &learner.learn(instruction, options, layout);
      if (keeps) slots[at]->store(entry, std::memory_order_release);
    }
    found[index] = entry;
  }
  kept_bytes_ += learner.bytes();
}

Statements DecodeCache::decode(Kernel& kernel, std::string_view code, size_t threads) {
  constexpr size_t most_bytes = size_t{16} << 20;
  const std::vector<Word> words = unpack_words(kernel.arch, code);
  const auto learners = std::make_shared<std::vector<Learner>>(threads, Learner(kernel.arch, for_hazards_));
  const bool has_room = kept_bytes_ < most_bytes;
  if (has_room) {
    const std::lock_guard lock(mutex_);
    kept_.push_back(learners);
  }
  std::vector<const Entry*> entries(words.size());
  const auto look_up_part = [&](size_t part) -> std::function<void()> {
    const auto start = [&](size_t own) { return static_cast<uint32_t>(words.size() * own / threads); };
    look_up(kernel, words, {start(part), start(part + 1)}, has_room, (*learners)[part], entries);
    return [] {};
  };
  run_in_order(threads, look_up_part, threads);

  Statements statements{std::vector<std::string_view>(words.size()), learners};
  kernel.instructions.reserve(words.size());
  statements.accesses.resize(for_hazards_ ? words.size() : 0);
  int registers = 0;
  for (size_t index = 0; index < words.size(); ++index) {
    if (index + ahead < words.size()) __builtin_prefetch(entries[index + ahead]);
    const Entry* entry = entries[index];
    const Word word = words[index];
    const uint32_t offset = instruction_offset(kernel.arch, index);
    statements.texts[index] = {entry->letters, entry->letter_count};
    if (for_hazards_) statements.accesses[index] = {entry->first_access, entry->access_count};
    // Those that raise the count of registers stay whole, so that it comes out the same.
    if (!entry->stands_in || entry->registers > registers) {
      registers = std::max<int>(registers, entry->registers);
      const HiddenBits hidden = entry->hides_bits ? HiddenBits::kept : HiddenBits::dropped;
      decode_into(kernel.arch, word, offset, hidden, kernel.instructions.emplace_back());
      continue;
    }
    Instruction& stand_in = kernel.instructions.emplace_back();
    stand_in.mnemonic = entry->mnemonic;
    std::ranges::copy(entry->modifiers, stand_in.modifiers.begin());
    stand_in.modifiers.resize(entry->modifier_count);
    stand_in.guard = entry->guard;
    stand_in.control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
    stand_in.offset = offset;
    stand_in.word = word;
  }
  return statements;
}

uint32_t DecodeCache::layout_of(const Kernel& kernel) {
  std::string key = std::to_string(parameter_base(kernel));
  if (kernel.parameters) {
    for (const Parameter& one : *kernel.parameters) {
      for (const uint32_t number : {one.offset, one.size}) (key += ' ') += std::to_string(number);
      (key += ' ') += one.name;
    }
  }
  const std::lock_guard lock(mutex_);
  return layouts_.try_emplace(std::move(key), layouts_.size() + 1).first->second;
}

}  // namespace warpsmith
