// What the analyses of a kernel remember from one version of it to the next.
//
// Each instruction has an id, which it keeps while it stays as it is, apart from its place, control code and
// reuse flags. Two ids always stand in the same order, so an instruction gets another when the scheduler
// moves it, and also when its names get numbers. A result is filed under the ids and whatever else it depends
// on, so it is never out of date, and an analysis gives the same with a memo as without. All helpers here
// take a null memo, and then remember nothing.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/analysis/kernel_analysis.hpp"

namespace warpsmith {

// A hash of 64 bits stands for what it was made from.
using Digest = uint64_t;

constexpr Digest digest(Digest start, uint64_t value) {
  uint64_t bits = (start + 1) * 0x9e3779b97f4a7c15 + value;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

constexpr size_t most_jobs = 4;
// Runs `job(0)` to `job(count - 1)`, on several cores if the kernel is long. None may change the ids of a
// memo, or call this. In a memo each but the first has tables of its own, so no two touch the same.
void side_by_side(size_t instructions, size_t count, const std::function<void(size_t)>& job);

// For one thread at a time, but see side_by_side().
class KernelMemo {
 public:
  struct Table {
    virtual ~Table() = default;
    // One version is done. What it did not use may go.
    virtual void end_version() {}
  };

  size_t size() const { return ids_.size(); }
  uint32_t id(size_t index) const { return ids_[index]; }
  // The id that the instruction has as it is written.
  uint32_t line(size_t index) const { return facts_[ids_[index]].line; }
  uint32_t index_of(uint32_t id) const { return indexes_[id]; }
  size_t id_count() const { return facts_.size(); }
  // Changes whenever an id comes, goes or moves, and with each version.
  uint64_t revision() const { return revision_; }
  // The instructions that have come or moved since this was last asked, and some between them.
  InstructionSpan take_moved() { return std::exchange(moved_, {UINT32_MAX, 0}); }
  // Long code is remembered in parts. They start at the same instructions after an edit.
  bool may_start_part(size_t index) const { return ids_[index] % 64 == 0; }

  // `added` new instructions have taken the place of `removed`.
  void replace(InstructionSpan removed, uint32_t added);
  // Takes what insert_lines() returns. Each new line is a NOP.
  void add_padding(std::span<const int32_t> former);
  bool is_padding(size_t index) const { return facts_[ids_[index]].padding; }
  bool has_padding() const { return padded_; }
  void remove_padding();
  // Gives the instruction the id that stands for its present one together with `how`.
  void vary(uint32_t index, Digest how);
  // `order` has, for each place in the span, the index that its instruction had before.
  void reorder(InstructionSpan span, std::span<const uint32_t> order);
  // Takes those two back. `order` is for all places, or empty if nothing has moved.
  void restore(std::span<const uint32_t> order);
  bool has_variants() const { return !variants_.empty() || orders_ != 0; }

  // Whether the instruction's `form` is that of its text, and whether its `word` is too.
  bool has_form(size_t index) const { return facts_[line(index)].encoded_as != no_id; }
  bool is_encoded(size_t index) const { return facts_[line(index)].encoded_as == id(index); }
  void mark_unencoded(size_t index) { facts_[line(index)].encoded_as = no_id; }
  // `differs` says that it came out as another instruction than the last time, if there was one.
  void note_encoding(uint32_t index, bool encoded, bool differs);

  // There is one for each `Owner`.
  template <class T, class Owner = T>
  T& table() {
    std::unique_ptr<Table>& found = tables_[job_][&table_key<T, Owner>];
    if (!found) found = std::make_unique<T>();
    return static_cast<T&>(*found);
  }
  void end_version();
  uint32_t versions() const { return versions_; }

 private:
  friend void side_by_side(size_t, size_t, const std::function<void(size_t)>&);
  // Only its address counts. mingw's typeid gives the types of lambdas no consistent order.
  template <class T, class Owner>
  static inline char table_key = 0;

  static constexpr uint32_t no_id = UINT32_MAX;
  struct Facts {
    uint32_t line = 0;
    uint32_t last_variant = no_id;  // what vary() last gave
    Digest how = 0;                 // of a variant
    // These three are of a line.
    uint32_t encoded_as = no_id;
    bool padding = false;
    bool tried = false;
  };

  // Where reorder() last put an instruction.
  struct Placing {
    uint32_t order = 0;  // which call that was, from 1
    uint32_t place = 0;
    uint32_t id = 0;  // that it got there
  };

  uint32_t new_id();
  std::vector<uint32_t> ids_in_order(std::span<const uint32_t> moved);
  void number(size_t first, size_t end);

  uint64_t revision_ = 1;
  uint32_t versions_ = 0;
  InstructionSpan moved_{UINT32_MAX, 0};
  std::vector<uint32_t> ids_;
  bool padded_ = false;
  std::vector<Facts> facts_;              // by id
  std::vector<uint32_t> indexes_;         // likewise, and apart since they are read far more often
  std::map<uint32_t, uint32_t> padding_;  // the id of a NOP, by that of the line after it
  std::unordered_map<Digest, uint32_t> variants_;
  std::vector<Placing> placings_;  // by id
  uint32_t orders_ = 0;
  std::array<std::map<const void*, std::unique_ptr<Table>>, most_jobs> tables_;  // by job
  static inline thread_local size_t job_ = 0;                                    // of this thread
};

template <class T>
struct TableById : KernelMemo::Table {
  std::vector<T> values;
};

// A value for each id, which starts as T{}.
template <class T, class Owner>
std::vector<T>& values_by_id(KernelMemo& memo) {
  std::vector<T>& values = memo.table<TableById<T>, Owner>().values;
  values.resize(memo.id_count());
  return values;
}

// `compute(index)`, worked out once for each id. No ids may be added while this lasts.
template <class Compute>
class PerInstruction {
 public:
  using Value = std::invoke_result_t<Compute, uint32_t>;

  PerInstruction(KernelMemo* memo, Compute compute) : memo_(memo), compute_(compute) {
    if (memo == nullptr) return;
    places_ = values_by_id<uint32_t, PerInstruction>(*memo).data();
    values_ = &memo->table<TableById<Value>, Compute>().values;
  }

  Value operator[](uint32_t index) const {
    if (memo_ == nullptr) return compute_(index);
    const uint32_t place = places_[memo_->id(index)];
    return place != 0 ? (*values_)[place - 1] : work_out(index);
  }

 private:
  [[gnu::noinline]] Value work_out(uint32_t index) const {
    values_->push_back(compute_(index));
    places_[memo_->id(index)] = values_->size();
    return values_->back();
  }

  KernelMemo* memo_;
  Compute compute_;
  uint32_t* places_ = nullptr;  // in `values_`, from 1
  std::vector<Value>* values_ = nullptr;
};

// The indexes of the instructions for which `test(instruction)` holds, which is asked once for each id.
template <class Test>
std::vector<uint32_t> select(const Kernel& kernel, KernelMemo* memo, Test test) {
  std::vector<uint32_t> chosen;
  if (memo == nullptr) {
    for (const Instruction& own : kernel.instructions) {
      if (test(own)) chosen.push_back(&own - kernel.instructions.data());
    }
    return chosen;
  }
  enum class Verdict : uint8_t { unknown, no, yes };
  Verdict* verdicts = values_by_id<Verdict, Test>(*memo).data();
  for (uint32_t index = 0, count = kernel.instructions.size(); index < count; ++index) {
    Verdict& verdict = verdicts[memo->id(index)];
    if (verdict == Verdict::unknown) verdict = test(kernel.instructions[index]) ? Verdict::yes : Verdict::no;
    if (verdict == Verdict::yes) chosen.push_back(uint32_t{index});
  }
  return chosen;
}

template <class Test>
std::vector<uint32_t> select(const KernelAnalysis& analysis, Test test) {
  return select(analysis.kernel(), analysis.memo(), test);
}

// Those that have a form for which `test(form)` holds. It is quicker, since it reads no instruction.
template <class Test>
std::vector<uint32_t> select_by_form(const KernelAnalysis& analysis, Test test) {
  const std::span<const Form* const> forms = analysis.forms();
  std::vector<uint32_t> chosen(forms.size());
  size_t count = 0;
  for (uint32_t index = 0; index < forms.size(); ++index) {
    chosen[count] = index;
    count += forms[index] != nullptr && test(*forms[index]) ? 1 : 0;
  }
  chosen.resize(count);
  return chosen;
}

std::vector<uint32_t> select_by_mnemonic(const KernelAnalysis& analysis, Symbol mnemonic);

template <class Test>
bool has_any(const KernelAnalysis& analysis, Test test) {
  return analysis.memo() == nullptr ? std::ranges::any_of(analysis.kernel().instructions, test)
                                    : !select(analysis, test).empty();
}

// Results by the digest of all that they depend on.
template <class Value>
class Recall : public KernelMemo::Table {
 public:
  // What these two return lasts until the next add().
  const Value* find(Digest key) {
    // Results are mostly asked for in the order that they were added.
    if (next_ >= entries_.size() || entries_[next_].key != key) {
      const uint32_t place = slot_of(key);
      if (place == 0) return nullptr;
      next_ = place - 1;
    }
    Entry& entry = entries_[next_++];
    used_ += entry.version == version_ ? 0 : 1;
    entry.version = version_;
    return &entry.value;
  }
  const Value& add(Digest key, Value value) {
    entries_.push_back({key, version_, std::move(value)});
    ++used_;
    if (2 * entries_.size() > slots_.size()) fill_slots();
    slot_of(key) = entries_.size();
    return entries_.back().value;
  }

  void end_version() override {
    if (entries_.size() > 3 * used_ + spare) {
      std::erase_if(entries_, [this](const Entry& entry) { return entry.version != version_; });
      fill_slots();
      on_cleared();
    }
    used_ = 0;
    ++version_;
  }

 protected:
  struct Entry {
    Digest key = 0;
    uint32_t version = 0;  // that used it last
    Value value;
  };
  std::span<Entry> entries() { return entries_; }
  virtual void on_cleared() {}

 private:
  static constexpr size_t spare = 64;

  uint32_t& slot_of(Digest key) {
    size_t at = key & (slots_.size() - 1);
    while (slots_[at] != 0 && entries_[slots_[at] - 1].key != key) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }
  void fill_slots() {
    slots_.assign(std::bit_ceil(4 * entries_.size() + 1), 0);
    for (uint32_t at = 0; at < entries_.size(); ++at) slot_of(entries_[at].key) = at + 1;
  }

  std::vector<Entry> entries_;
  std::vector<uint32_t> slots_{0};  // places in `entries_`, from 1
  size_t next_ = 0;
  size_t used_ = 0;
  uint32_t version_ = 0;
};

// What `compute()` returns. `key(memo)` is the digest of all that it depends on.
template <class Key, class Compute, class Value = std::invoke_result_t<Compute>>
Value recalled(KernelMemo* memo, Key key, Compute compute) {
  if (memo == nullptr) return compute();
  const Digest own = key(*memo);
  auto& recall = memo->table<Recall<Value>, Compute>();
  const Value* known = recall.find(own);
  return known != nullptr ? *known : recall.add(own, compute());
}

struct StretchDetail {
  uint64_t bits = 0;  // all but the id that the values depend on
  bool ends = false;  // the values up to this instruction and those after it do not depend on each other
};

// Calls `compute(span)`, which sets those of the values, for each stretch of code that is not remembered.
template <class T, class Describe, class Compute>
void fill_by_stretches(KernelMemo* memo, std::vector<T>& values, Describe describe, Compute compute) {
  const auto count = static_cast<uint32_t>(values.size());
  if (memo == nullptr) return compute(InstructionSpan{0, count});
  auto& recall = memo->table<Recall<std::vector<T>>, Compute>();
  Digest key = 0;
  bool long_enough = false;
  for (uint32_t begin = 0, index = 0; index < count; ++index) {
    const StretchDetail detail = describe(index);
    key += digest(memo->id(index), detail.bits);
    long_enough |= memo->may_start_part(index);
    if (!(long_enough && detail.ends) && index + 1 < count) continue;
    if (const std::vector<T>* known = recall.find(key)) {
      std::ranges::copy(*known, values.begin() + begin);
    } else {
      compute(InstructionSpan{begin, index + 1});
      recall.add(key, {values.begin() + begin, values.begin() + index + 1});
    }
    begin = index + 1;
    key = 0;
    long_enough = false;
  }
}

// What `make()` returns, shared among those who ask before the memo's next revision.
template <class T, class Make>
std::shared_ptr<T> once_per_revision(KernelMemo* memo, Make make) {
  struct Last : KernelMemo::Table {
    uint64_t revision = 0;
    std::shared_ptr<T> value;
    void end_version() override { value.reset(); }
  };
  if (memo == nullptr) return make();
  Last& last = memo->table<Last>();
  if (last.revision != memo->revision()) last.value = make();
  last.revision = memo->revision();
  return last.value;
}

// Of the labels and of those instructions, with their places.
Digest places_digest(const Kernel& kernel, const KernelMemo& memo, std::span<const uint32_t> indexes);
// The same for the instructions that name a place in the code or carry annotations.
Digest layout_digest(const Kernel& kernel, KernelMemo& memo);

// Calls `passes()`, unless that returned true the last time and the layout is still the same.
template <class Passes>
void check_once_per_layout(const Kernel& kernel, KernelMemo* memo, Passes passes) {
  struct Passed : KernelMemo::Table {
    std::optional<Digest> layout;
  };
  if (memo == nullptr) {
    passes();
    return;
  }
  std::optional<Digest>& passed = memo->table<Passed>().layout;
  const Digest layout = layout_digest(kernel, *memo);
  if (std::exchange(passed, {}) == layout || passes()) passed = layout;
}

enum class Encoded { forms, words };

// Does what encode_kernel() does, but with a memo only to the instructions that lack what is `wanted`.
void encode_changes(Kernel& kernel, KernelMemo* memo, Encoded wanted, Diagnostics& out);

}  // namespace warpsmith
