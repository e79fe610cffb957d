#include "core/pipeline/kernel_history.hpp"

#include <utility>

#include "core/base/line_change.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/respell.hpp"
#include "core/program/fetch_ahead.hpp"
#include "core/schedule/undo.hpp"

namespace warpsmith {
namespace {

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
  // All that is not in the order of the text.
  void heading(Kernel& kernel) const {
    kernel.range.end += by;
    (*this)(kernel.name_range);
    for (Directive& directive : kernel.directives) (*this)(directive.range);
    if (!kernel.parameters) return;
    for (Parameter& parameter : *kernel.parameters) (*this)(parameter.range);
  }
};

void move_block(ScheduleBlock& block, uint32_t by) {
  const auto move = [by](InstructionSpan& span) { span = {span.begin + by, span.end + by}; };
  move(block.span);
  std::ranges::for_each(block.ordered, move);
  for (uint32_t& index : block.forced) index += by;
}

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

  // `change` lies in the pieces. If it fails, the kernel is of no more use.
  bool run(LineChange change, uint32_t begin) {
    if (begin != kernel_.range.begin && !move_to(begin)) return false;
    for (Range* range : {&change.before, &change.after}) *range = {begin + range->begin, begin + range->end};
    if (!state_.declared &&
        (kernel_.instructions.empty() || change.before.begin <= kernel_.instructions[0].source.whole.begin))
      return false;
    if (!is_inside_plain_block(change)) change = with_whole_blocks(change);
    const Range replaced{change.before.begin - begin, change.before.end - begin};
    Diagnostics ignored;
    const std::optional<ParsedPiece> old = parse(state_.text, replaced, 0, ignored);
    if (!old || replaced.begin == 0) return false;
    const uint32_t added_lines =
        count_line_ends(slice(text_, change.after)) - count_line_ends(slice(state_.text, replaced));
    state_.text.replace(replaced.begin, replaced.size(), slice(text_, change.after));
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
    return users.size() <= most_reread && std::ranges::all_of(users, [&](Range line) {
             return splice(with_whole_blocks({line, line}), 0, names);
           });
  }

 private:
  static constexpr size_t most_reread = 64;

  std::optional<ParsedPiece> parse(std::string_view text, Range lines, uint32_t first_line,
                                   Diagnostics& out) const {
    return parse_body(text, lines, first_line, state_.context, kernel_.arch, state_.declared, out);
  }

  // What stands before the piece has changed its size.
  bool move_to(uint32_t begin) {
    // A part that is not written has an empty range at 0, which must stay there.
    if (begin == 0 || kernel_.range.begin == 0) return false;
    const Shift shift{kernel_.range.begin, begin - kernel_.range.begin};
    std::ranges::for_each(kernel_.instructions, shift);
    for (Label& label : kernel_.labels) shift(label.range);
    for (ScheduleBlock& block : kernel_.blocks) shift(block.range);
    for (Allowance& allowance : state_.allowances) shift(allowance.line);
    std::ranges::for_each(state_.faults.items, shift);
    shift.heading(kernel_);
    kernel_.range.begin = begin;
    return true;
  }

  ScheduleBlock* block_across(uint32_t position) const {
    const auto found = std::ranges::upper_bound(kernel_.blocks, position, {},
                                                [](const ScheduleBlock& own) { return own.range.end; });
    return found != kernel_.blocks.end() && found->range.begin < position ? &*found : nullptr;
  }

  // Whether the change only makes a block longer or shorter.
  bool is_inside_plain_block(LineChange change) const {
    const auto shapes_block = [](std::string_view lines) {
      return lines.find('<') != std::string_view::npos || lines.find("FORCE") != std::string_view::npos;
    };
    const ScheduleBlock* block = block_across(change.before.begin);
    return block != nullptr && block == block_across(change.before.end) && block->ordered.empty() &&
           block->forced.empty() && !shapes_block(slice(text_, change.after)) &&
           !shapes_block(std::string_view(state_.text)
                             .substr(change.before.begin - kernel_.range.begin, change.before.size()));
  }

  LineChange with_whole_blocks(LineChange change) const {
    while (const ScheduleBlock* block = block_across(change.before.begin))
      change.before.begin = change.after.begin = line_around(text_, block->range.begin).begin;
    const uint32_t growth = change.growth();
    while (const ScheduleBlock* block = block_across(change.before.end)) {
      change.after.end = next_line_start(text_, block->range.end + growth);
      change.before.end = change.after.end - growth;
    }
    return change;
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
    if (index == 0) return state_.first_line + count_line_ends(slice(text_, {kernel_.range.begin, position}));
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
    ScheduleBlock* const around = block_across(change.before.begin);
    if (!fresh || (around != nullptr && !fresh->kernel.labels.empty())) return false;
    std::vector<Instruction>& lines = fresh->kernel.instructions;
    const auto count = static_cast<uint32_t>(lines.size());
    const uint32_t growth = count - (removed.end - removed.begin);  // wraps around

    const Shift shift{change.before.end, change.growth()};
    for (size_t index = removed.end; (shift.by != 0 || added_lines != 0) && index < code.size(); ++index) {
      fetch_ahead(code, index, sizeof(Instruction) / cache_line_bytes);
      fetch_operands_ahead(code, index, code.size());
      shift(code[index]);
      code[index].source.line += added_lines;
    }
    shift.heading(kernel_);
    for (Label& label : fresh->kernel.labels) {
      label.index += removed.begin;
      names.push_back(label.name);
    }
    splice_items(kernel_.labels, change.before, std::move(fresh->kernel.labels), &Label::range,
                 [&](Label& label) {
                   shift(label.range);
                   label.index += growth;
                 });
    if (around != nullptr) {
      around->span.end += growth;
      around->range.end += shift.by;
    }
    for (ScheduleBlock& block : fresh->kernel.blocks) move_block(block, removed.begin);
    splice_items(kernel_.blocks, change.before, std::move(fresh->kernel.blocks), &ScheduleBlock::range,
                 [&](ScheduleBlock& block) {
                   shift(block.range);
                   move_block(block, growth);
                 });
    splice_items(state_.allowances, change.before, std::move(fresh->allowances), &Allowance::line,
                 [&](Allowance& allowance) { shift(allowance.line); });

    state_.names.bind(lines, text_, faults);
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
  if (!state || !kernel || state->expanded != (text.expansion != nullptr) || state->context != text.context ||
      state->options != options || (!state->expanded && state->first_line != text.first_line))
    return {};
  const LineChange change = changed_lines(state->text, slice(text.text, text.range));
  // Past that, a fresh start is quicker, or frees the ids of lines that are gone.
  constexpr size_t spare = 1024;
  const size_t ids_per_line = state->memo.has_variants() ? 10 : 2;
  if (change.before.size() + change.after.size() > text.range.size() / 2 + spare ||
      state->memo.id_count() > ids_per_line * (state->memo.size() + spare))
    return {};
  // A short edit is not worth losing the history for.
  const CancellationScope scope(change.after.size() + change.before.size() > 64 * spare ? current_stop_token()
                                                                                        : std::stop_token());
  unschedule(*kernel, state->memo);
  kernel->shared_bytes = state->shared_bytes;
  if (kernel->parameters && kernel->parameters->empty()) kernel->parameters.reset();
  if (!Splicer(*state, *kernel, text.text).run(change, text.range.begin)) return {};
  if (state->expanded) {
    RegisterScope names = scope_of(*kernel, *text.expansion);
    if (!state->names.serves(names)) return {};
    kernel->variables = std::move(names.variables);
  }
  out = state->faults;
  state_ = std::move(state);
  return ParsedPiece{.kernel = std::move(*kernel),
                     .has_kernel = true,
                     .allowances = state_->allowances,
                     .declared = state_->declared};
}

void KernelHistory::start(const PieceText& text, const BuildOptions& options, const ParsedPiece& piece,
                          NameBinder names, const Diagnostics& faults) {
  if (!has_independent_lines(text.text, text.context, piece, faults)) return;
  state_ = std::make_unique<State>(State{
      std::string(slice(text.text, text.range)), text.first_line, text.expansion != nullptr, piece.declared,
      text.context, options, piece.kernel.shared_bytes, piece.allowances, std::move(names), faults});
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

KernelHistory& SourceHistory::of(size_t piece) {
  const std::lock_guard lock(mutex_);
  while (pieces_.size() <= piece) pieces_.push_back(std::make_shared<KernelHistory>());
  return *pieces_[piece];
}

std::shared_ptr<const Source> SourceHistory::next_source(SourceFile file, const ExpandOptions& options) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Source> earlier = source_;
  lock.unlock();
  auto source = std::make_shared<const Source>(std::move(file), options, earlier.get());
  lock.lock();
  return source_ = std::move(source);
}

void SourceHistory::forget() {
  forget_from(0);
  const std::lock_guard lock(mutex_);
  source_.reset();
}

void SourceHistory::forget_from(size_t piece) {
  const std::lock_guard lock(mutex_);
  for (; piece < pieces_.size(); ++piece) pieces_[piece]->forget();
}

}  // namespace warpsmith
