#include "core/pipeline/kernel_history.hpp"

#include <cstring>
#include <utility>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/respell.hpp"

namespace warpsmith {
namespace {

// Whole lines of the old text, and those that have taken their place.
struct LineChange {
  Range before;
  Range after;
};

LineChange changed_lines(std::string_view before, std::string_view after) {
  constexpr size_t stride = 512;
  const size_t shorter = std::min(before.size(), after.size());
  size_t head = 0;
  while (head + stride <= shorter && std::memcmp(&before[head], &after[head], stride) == 0) head += stride;
  while (head < shorter && before[head] == after[head]) ++head;
  head = before.substr(0, head).rfind('\n') + 1;

  size_t tail = 0;
  const auto ends_alike = [&](size_t count) {
    return head + tail + count <= shorter && before.substr(before.size() - tail - count, count) ==
                                                 after.substr(after.size() - tail - count, count);
  };
  while (ends_alike(stride)) tail += stride;
  while (ends_alike(1)) ++tail;
  const auto starts_line = [&](std::string_view text) {
    return text.size() - tail == head || text[text.size() - tail - 1] == '\n';
  };
  if (!starts_line(before) || !starts_line(after))
    tail = after.size() - next_line_start(after, after.size() - tail);
  const auto lines = [&](std::string_view text) {
    return Range{static_cast<uint32_t>(head), static_cast<uint32_t>(text.size() - tail)};
  };
  return {lines(before), lines(after)};
}

// Takes out the lines that the scheduler has put in. The rest of its work it replaces by itself.
void remove_padding(Kernel& kernel, KernelMemo& memo) {
  std::vector<Instruction>& code = kernel.instructions;
  auto label = kernel.labels.begin();
  uint32_t kept = 0;
  for (uint32_t index = 0; index <= code.size(); ++index) {
    for (; label != kernel.labels.end() && label->index == index; ++label) label->index = kept;
    if (index == code.size() || memo.is_padding(index)) continue;
    if (kept != index) code[kept] = std::move(code[index]);
    ++kept;
  }
  code.resize(kept);
  memo.remove_padding();
}

// Moves what lies at or after `from`.
struct Shift {
  uint32_t from = 0;
  uint32_t by = 0;  // wraps around

  void operator()(Range& range) const {
    if (range.begin >= from) range = {range.begin + by, range.end + by};
  }
  void operator()(Instruction& instruction) const {
    InstructionSource& source = instruction.source;
    for (Range* range : {&source.whole, &source.control, &source.guard, &source.opcode}) (*this)(*range);
    for (Operand& operand : instruction.operands) (*this)(operand.range);
    for (Directive& annotation : instruction.annotations) (*this)(annotation.range);
  }
  void operator()(Diagnostic& diagnostic) const {
    (*this)(diagnostic.place.range);
    for (Note& note : diagnostic.notes) (*this)(note.place.range);
    for (Fix& fix : diagnostic.fixes) {
      for (TextEdit& edit : fix.edits) (*this)(edit.range);
    }
  }
};

template <class T>
void replace_items(std::vector<T>& items, size_t first, size_t removed, std::vector<T> added) {
  const size_t common = std::min(removed, added.size());
  const auto rest = std::move(added.begin(), added.begin() + common, items.begin() + first);
  items.insert(items.erase(rest, rest + (removed - common)), std::make_move_iterator(added.begin() + common),
               std::make_move_iterator(added.end()));
}

}  // namespace

// Puts changed lines into the kernel of the old text.
class KernelHistory::Splicer {
 public:
  Splicer(State& state, Kernel& kernel, std::string_view text)
      : state_(state), kernel_(kernel), text_(text) {}

  // If it fails, the kernel is of no more use.
  bool run(LineChange change) {
    Diagnostics ignored;
    const std::optional<ParsedPiece> old = parse(state_.text, change.before, 0, ignored);
    if (!old) return false;
    const uint32_t added_lines =
        count_line_ends(slice(text_, change.after)) - count_line_ends(slice(state_.text, change.before));
    std::vector<Symbol> names;
    if (!splice(change, added_lines, names)) return false;
    // A word means a label only if there is one of that name.
    for (const Label& label : old->kernel.labels) {
      if (const auto same = std::ranges::find(names, label.name); same != names.end())
        names.erase(same);
      else
        names.push_back(label.name);
    }
    if (names.size() > most_reread) return false;
    const std::vector<Range> users = lines_that_name(names);
    return users.size() <= most_reread &&
           std::ranges::all_of(users, [&](Range line) { return splice({line, line}, 0, names); });
  }

 private:
  static constexpr size_t most_reread = 64;

  std::optional<ParsedPiece> parse(std::string_view text, Range lines, uint32_t first_line,
                                   Diagnostics& out) const {
    return parse_body(text, lines, first_line, state_.context, kernel_.arch, out);
  }

  std::vector<Range> lines_that_name(const std::vector<Symbol>& names) const {
    std::vector<Range> lines;
    if (names.empty()) return lines;
    // The encoder may have given a word the case that the tables have.
    const auto is_named = [&](const Operand& operand) {
      const Symbol word = operand.terms[0].name;
      return !word.empty() && std::ranges::any_of(names, [&](Symbol name) {
        return equal_ignoring_case(name.view(), word.view());
      });
    };
    for (const Instruction& instruction : kernel_.instructions) {
      if (std::ranges::none_of(instruction.operands, is_named)) continue;
      const uint32_t position = instruction.source.whole.begin;
      lines.push_back({line_around(text_, position).begin, next_line_start(text_, position)});
    }
    return lines;
  }

  // Of a line of the new text, given the index of the first instruction that is not before it.
  uint32_t line_at(uint32_t position, size_t index) const {
    if (index == 0) return state_.first_line + count_line_ends(text_.substr(0, position));
    const InstructionSource& above = kernel_.instructions[index - 1].source;
    return above.line + count_line_ends(slice(text_, {above.whole.begin, position}));
  }

  // Adds the names of the new lines' labels to `names`.
  bool splice(LineChange change, uint32_t added_lines, std::vector<Symbol>& names) {
    std::vector<Instruction>& code = kernel_.instructions;
    const auto index_at = [&](uint32_t position) -> uint32_t {
      return std::ranges::lower_bound(code, position, {},
                                      [](const Instruction& own) { return own.source.whole.begin; }) -
             code.begin();
    };
    const InstructionSpan removed{index_at(change.before.begin), index_at(change.before.end)};
    Diagnostics faults;
    std::optional<ParsedPiece> fresh =
        parse(text_, change.after, line_at(change.after.begin, removed.begin), faults);
    if (!fresh) return false;
    std::vector<Instruction>& lines = fresh->kernel.instructions;
    const auto count = static_cast<uint32_t>(lines.size());

    const Shift shift{change.before.end, change.after.end - change.before.end};
    for (size_t index = removed.end; (shift.by != 0 || added_lines != 0) && index < code.size(); ++index) {
      shift(code[index]);
      code[index].source.line += added_lines;
    }
    kernel_.range.end += shift.by;
    for (Directive& directive : kernel_.directives) shift(directive.range);
    if (kernel_.parameters) {
      for (Parameter& parameter : *kernel_.parameters) shift(parameter.range);
    }
    for (Label& label : fresh->kernel.labels) {
      label.index += removed.begin;
      names.push_back(label.name);
    }
    splice_items(kernel_.labels, change.before, std::move(fresh->kernel.labels), &Label::range,
                 [&](Label& label) {
                   shift(label.range);
                   label.index += count - (removed.end - removed.begin);
                 });
    splice_items(state_.allowances, change.before, std::move(fresh->allowances), &Allowance::line,
                 [&](Allowance& allowance) { shift(allowance.line); });

    // These two take a kernel, and the rest of it is resolved already.
    code.swap(lines);
    respell(kernel_, faults);
    resolve_names(kernel_, faults);
    code.swap(lines);
    std::erase_if(state_.faults.items,
                  [&](const Diagnostic& item) { return change.before.contains(item.place.range.begin); });
    std::ranges::for_each(state_.faults.items, shift);
    std::ranges::move(faults.items, std::back_inserter(state_.faults.items));

    replace_items(code, removed.begin, removed.end - removed.begin, std::move(lines));
    state_.memo.replace(removed, count);
    return true;
  }

  // The items are in the order of the text.
  template <class T, class Move>
  static void splice_items(std::vector<T>& items, Range removed, std::vector<T> added, Range T::* place,
                           Move move) {
    const auto begin = [place](const T& item) { return (item.*place).begin; };
    const auto first = std::ranges::lower_bound(items, removed.begin, {}, begin);
    const auto end = std::ranges::lower_bound(items, removed.end, {}, begin);
    std::for_each(end, items.end(), move);
    replace_items(items, first - items.begin(), end - first, std::move(added));
  }

  State& state_;
  Kernel& kernel_;
  std::string_view text_;
};

std::optional<ParsedPiece> KernelHistory::reread(const PieceText& text, const BuildOptions& options,
                                                 Diagnostics& out) {
  // Whatever fails or is cancelled from here on leaves nothing behind.
  std::unique_ptr<State> state = std::move(state_);
  std::optional<Kernel> kernel = take_kernel();
  if (!state || !kernel || text.expansion != nullptr || text.range.size() != text.text.size() ||
      state->first_line != text.first_line || state->context != text.context || state->options != options)
    return {};
  const LineChange change = changed_lines(state->text, text.text);
  // Past that, a fresh start is quicker, or frees the ids of lines that are gone.
  constexpr size_t spare = 1024;
  if (change.before.begin == 0 || change.before.size() + change.after.size() > text.text.size() / 2 + spare ||
      state->memo.id_count() > 2 * state->memo.size() + spare)
    return {};
  // A short edit is not worth losing the history for.
  const CancellationScope scope(change.after.size() + change.before.size() > 64 * spare ? current_stop_token()
                                                                                        : std::stop_token());
  if (state->memo.has_padding()) remove_padding(*kernel, state->memo);
  kernel->shared_bytes = state->shared_bytes;
  if (kernel->parameters && kernel->parameters->empty()) kernel->parameters.reset();
  if (!Splicer(*state, *kernel, text.text).run(change)) return {};
  state->text.replace(change.before.begin, change.before.size(), slice(text.text, change.after));
  out = state->faults;
  state_ = std::move(state);
  return ParsedPiece{
      .kernel = std::move(*kernel), .has_kernel = true, .allowances = state_->allowances, .declared = true};
}

void KernelHistory::start(const PieceText& text, const BuildOptions& options, const ParsedPiece& piece,
                          const Diagnostics& faults) {
  if (text.expansion != nullptr || text.range.size() != text.text.size() || !piece.declared ||
      !has_independent_lines(text.text, text.context, piece))
    return;
  state_ = std::make_unique<State>(State{std::string(text.text), text.first_line, text.context, options,
                                         piece.kernel.shared_bytes, piece.allowances, faults});
  std::ranges::stable_sort(state_->allowances, {}, [](const Allowance& own) { return own.line.begin; });
  state_->memo.replace({}, piece.kernel.instructions.size());
}

std::shared_ptr<void> KernelHistory::lend(Kernel& kernel) {
  const std::lock_guard lock(loan_mutex_);
  lent_ = &kernel;
  return {&kernel, [self = shared_from_this()](Kernel* own) {
            const std::lock_guard returning(self->loan_mutex_);
            if (self->lent_ != own) return;
            self->lent_ = nullptr;
            self->returned_ = std::move(*own);
          }};
}

std::optional<Kernel> KernelHistory::take_kernel() {
  const std::lock_guard lock(loan_mutex_);
  if (const Kernel* lent = std::exchange(lent_, nullptr)) return *lent;
  return std::exchange(returned_, std::nullopt);
}

void KernelHistory::forget() {
  const std::unique_lock idle(building, std::try_to_lock);
  if (!idle) return;
  state_.reset();
  const std::lock_guard lock(loan_mutex_);
  lent_ = nullptr;
  returned_.reset();
}

}  // namespace warpsmith
