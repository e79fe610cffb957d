#include "server/ide/query_piece.hpp"

#include <utility>

#include "core/pipeline/kernel_history.hpp"
#include "core/syntax/foreign.hpp"
#include "server/ide/compilation.hpp"
#include "server/ide/memory.hpp"

namespace warpsmith::ide {
namespace {

// A built line takes about a kilobyte.
constexpr uint32_t max_held_lines = 40'000;
// Building this many lines takes no longer than a person notices.
constexpr uint32_t quick_lines = 5'000;
constexpr uint32_t interactive_lines = 200;

Plan make_plan(const Query& query) {
  const Document& document = *query.document;
  Plan plan{.root = find_root(query.snapshot, query.document)};
  plan.setup = setup_for(query.snapshot, *plan.root);
  plan.setup.options.compiled = viewed_compilation(query.snapshot, document) != nullptr;
  plan.whole = plan.root != query.document || document.has_shared_macros();
  if (plan.root == query.document) plan.foreign = foreign_text(document.stored_pieces()[0].text());
  if (plan.foreign) return plan;
  if (plan.whole) {
    plan.contexts = {plan.root->contexts().back()};
    plan.memos = {std::make_shared<Memo>()};
    return plan;
  }
  plan.contexts = document.contexts();
  PieceMemo::Conditions conditions{{}, plan.setup.options, plan.setup.defines, query.snapshot.trusted};
  for (size_t i = 0; i < plan.contexts.size(); ++i) {
    conditions.context = plan.contexts[i];
    plan.memos.push_back(document.stored_pieces()[i].content->memo->under(conditions));
  }
  return plan;
}

BuiltPiece build_lines(std::shared_ptr<const std::string> buffer, std::string_view text,
                       const FileContext& context, const BuildOptions& options,
                       KernelHistory* history = nullptr) {
  BuiltPiece result{.buffer = std::move(buffer), .text = text};
  auto built = build_kernel({text, {0, static_cast<uint32_t>(text.size())}, 1, context}, options, history);
  for (Diagnostic& diagnostic : std::exchange(built->diagnostics.items, {})) {
    std::vector<uint32_t> note_files(diagnostic.notes.size());
    result.build.findings.push_back({std::move(diagnostic), 0, std::move(note_files)});
  }
  result.build.kernels.push_back(std::move(built));
  return result;
}

BuiltPiece build_whole(Expanded expanded, const BuildOptions& options, SourceHistory* history = nullptr) {
  BuiltPiece result{.expanded = std::move(expanded)};
  result.text = result.expanded.source->text();
  result.build = build_source(*result.expanded.source, options, history);
  return result;
}

// One kernel, expanded by itself, in the context that the rest of its file gives it.
BuiltPiece build_alone(Expanded expanded, const FileContext& context, const BuildOptions& options,
                       SourceHistory* history) {
  BuiltPiece result{.expanded = std::move(expanded)};
  const Source& source = *result.expanded.source;
  result.expanded.files.clear();
  result.text = source.text();
  result.build.findings = source.findings();
  for (PieceText text : source.pieces()) {
    text.context = context;
    KernelHistory* own = history == nullptr ? nullptr : &history->of(result.build.kernels.size());
    BuiltKernel& built = *result.build.kernels.emplace_back(build_kernel(text, options, own));
    std::ranges::move(source.locate(std::move(built.diagnostics)), std::back_inserter(result.build.findings));
  }
  return result;
}

BuiltPiece build_expanded(const QueryPiece& piece, Expanded expanded, const BuildOptions& options,
                          SourceHistory* history = nullptr) {
  if (expanded.source->line_ends() < long_piece_lines) history = nullptr;
  if (piece.plan().whole) return build_whole(std::move(expanded), options, history);
  return build_alone(std::move(expanded), piece.context(), options, history);
}

bool reads(const Expanded& expanded, const DocumentPtr& document) {
  return std::ranges::count(expanded.files, document) != 0;
}

Expanded expand_piece(const QueryPiece& piece, ExpandChoice choice) {
  const Query& query = piece.query();
  if (!piece.plan().whole) {
    choice.part = piece.range();
    return expand_document(query.snapshot, query.document, piece.plan().setup, choice);
  }
  Expanded expanded = expand_document(query.snapshot, piece.plan().root, piece.plan().setup, choice);
  if (reads(expanded, query.document)) return expanded;
  // The supposed parent means another file of the same name.
  Expanded alone = expand_document(query.snapshot, query.document, piece.plan().setup, choice);
  alone.paths.insert(alone.paths.end(), expanded.paths.begin(), expanded.paths.end());
  return alone;
}

}  // namespace

std::shared_ptr<const Plan> plan_for(const Query& query) {
  return query.snapshot.documents.at(query.document->uri()).memo->get(make_plan, query);
}

PieceView::PieceView(std::shared_ptr<const BuiltPiece> result, DocumentPtr document, uint32_t begin)
    : built_(std::move(result)), document_(std::move(document)), begin_(begin) {
  const std::vector<DocumentPtr>& files = built_->expanded.files;
  if (built_->is_whole()) own_file_ = std::ranges::find(files, document_) - files.begin();
}

const Expansion* PieceView::expansion() const {
  return built_->expanded.source ? built_->expanded.source->expansion() : nullptr;
}

const std::vector<MappedName>& PieceView::names() const {
  constexpr auto index = +[](const PieceView& view) {
    return view.expansion() != nullptr ? index_names(*view.expansion()) : std::vector<MappedName>();
  };
  return *built_->memo->get(index, *this);
}

std::optional<MappedName> PieceView::name_at(uint32_t offset) const {
  return expansion() == nullptr ? std::nullopt : look_up_name(*expansion(), own_file_, offset - begin_);
}

const MappedName& PieceView::with_uses(const MappedName& name) const {
  const auto found = std::ranges::find_if(names(), [&](const MappedName& own) {
    return own.definition == name.definition && own.name == name.name;
  });
  return found == names().end() ? name : *found;
}

std::vector<const BuiltKernel*> PieceView::kernels() const {
  std::vector<const BuiltKernel*> kernels;
  for (const auto& built : built_->build.kernels) {
    if (built->has_kernel) kernels.push_back(built.get());
  }
  return kernels;
}

const BuiltKernel* PieceView::kernel_at(uint32_t offset) const {
  const BuiltKernel* found = nullptr;
  for (const auto& built : built_->build.kernels) {
    if (found == nullptr || (built->has_kernel && built->kernel.range.begin <= offset)) found = built.get();
  }
  return found;
}

Site PieceView::site(FileRange place) const {
  if (built_->is_whole()) return {built_->expanded.files[place.file], place.range};
  return {document_, {begin_ + place.range.begin, begin_ + place.range.end}};
}

SourceOrigin PieceView::origin(Range range) const {
  if (built_->expanded.source) return built_->expanded.source->origin(range);
  return {.location = {0, range}, .editable = true};
}

std::optional<Range> PieceView::own_range(Range range) const {
  const SourceOrigin source = origin(range);
  return source.location.file == own_file_ && source.editable ? std::optional(source.location.range)
                                                              : std::nullopt;
}

std::optional<uint32_t> PieceView::built_offset(uint32_t offset) const {
  if (expansion() == nullptr) return offset - begin_;
  const std::vector<uint32_t> offsets = expansion()->map.expanded_offsets(own_file_, offset - begin_);
  return offsets.empty() ? std::nullopt : std::optional(offsets[0]);
}

Range QueryPiece::range() const { return plan_->whole ? Range{0, query_->document->size()} : stored().range; }

uint32_t QueryPiece::line_ends() const {
  return plan_->whole ? query_->document->line_count() - 1 : stored().line_ends;
}

BuiltPiece QueryPiece::build(const QueryPiece& piece) {
  const BuildOptions& options = piece.plan().setup.options;
  SourceHistory* history = piece.history().get();
  if (piece.has_macros())
    return build_expanded(piece, expand_piece(piece, {.history = history}), options, history);
  const PieceContent& content = *piece.stored().content;
  return build_lines(content.buffer, content.text, piece.context(), options,
                     history == nullptr ? nullptr : &history->of(0));
}

const std::shared_ptr<SourceHistory>& QueryPiece::history() const {
  return plan_->whole ? query_->document->whole_history() : stored().content->history;
}

PieceView QueryPiece::view() const {
  PieceView view(cached(build), query_->document, range().begin);
  hold(view.built());
  return view;
}

Memo& QueryPiece::lasting_memo() const {
  return query_->snapshot.documents.at(query_->document->uri()).lasting_memos->at(index_);
}

InstructionSpan instructions_near(const Kernel& kernel, Range range) {
  // A listing's control word may stand some lines from its instruction.
  constexpr uint32_t margin = 8;
  const std::vector<Instruction>& code = kernel.instructions;
  // Only the instructions of a block are out of order, and the search ends in or beside that block.
  const auto index_at = [&](uint32_t position) -> uint32_t {
    return std::ranges::partition_point(
               code, [&](const Instruction& own) { return own.source.whole.begin < position; }) -
           code.begin();
  };
  const uint32_t first = index_at(range.begin);
  InstructionSpan span{first - std::min(first, margin),
                       std::min<uint32_t>(index_at(range.end) + margin, code.size())};
  for (const ScheduleBlock& block : kernel.blocks) {
    if (block.span.begin < span.begin && span.begin < block.span.end) span.begin = block.span.begin;
    if (block.span.begin < span.end && span.end < block.span.end) span.end = block.span.end;
  }
  return span;
}

PieceView QueryPiece::view_of_all() const {
  return plan_->whole ? view() : view_of_source(query_->snapshot, query_->document);
}

PieceView view_of_source(const Snapshot& snapshot, const DocumentPtr& root) {
  const Setup setup = setup_for(snapshot, *root);
  return {
      std::make_shared<const BuiltPiece>(build_whole(expand_document(snapshot, root, setup), setup.options)),
      root, 0};
}

void QueryPiece::hold(const BuiltPiece& built) const {
  Memory& memory = *query_->snapshot.memory;
  size_t instructions = 0;
  for (const auto& own : built.build.kernels) instructions += own->kernel.instructions.size();
  const std::shared_ptr<SourceHistory>& history = this->history();
  std::vector<Memory::Held> released;
  {
    const std::lock_guard lock(memory.held_mutex);
    std::erase_if(memory.held, [&](const Memory::Held& held) {
      const bool is_own =
          held.memo.lock() == plan_->memos[index_] || (history && held.history.lock() == history);
      return is_own || (held.memo.expired() && held.history.expired());
    });
    memory.held.push_back(
        {plan_->memos[index_], history, std::max<uint32_t>(instructions, interactive_lines)});
    uint32_t lines = 0;
    for (const Memory::Held& held : memory.held) lines += held.lines;
    for (; lines > max_held_lines && memory.held.size() > 2; memory.held.pop_front()) {
      lines -= memory.held.front().lines;
      released.push_back(memory.held.front());
    }
  }
  for (const Memory::Held& held : released) {
    if (const auto old = held.history.lock()) old->forget();
    if (const auto memo = held.memo.lock()) memo->drop(build);
  }
}

PieceView QueryPiece::interactive_view(uint32_t offset) const {
  if (memo().was_made(build) || (!has_macros() && line_ends() <= quick_lines)) return view();
  const auto hurried = [&](BuiltPiece result, uint32_t begin) {
    result.partial = result.expanded.source == nullptr || !result.expanded.source->expansion() ||
                     !result.expanded.source->expansion()->complete;
    return PieceView(std::make_shared<const BuiltPiece>(std::move(result)), query_->document, begin);
  };
  BuildOptions options = plan_->setup.options;
  options.purpose = Purpose::expand;
  if (line_ends() <= quick_lines) {
    Expanded expanded = expand_piece(*this, {.with_perl = false});
    if (expanded.source->line_ends() <= quick_lines) {
      return hurried(build_expanded(*this, std::move(expanded), options), range().begin);
    }
  }

  const Document& document = *query_->document;
  const Range limits = document.stored_pieces()[document.piece_index(offset)].range;
  const uint32_t line = document.line_of(offset);
  const Range window{std::max(limits.begin, document.offset({line - std::min(line, interactive_lines), 0})),
                     std::min(limits.end, document.offset({line + interactive_lines, 0}))};
  const auto text = std::make_shared<const std::string>(document.text(window));
  return hurried(build_lines(text, *text, context(), options), window.begin);
}

std::vector<QueryPiece> pieces_in(const Query& query, Range range) {
  const std::shared_ptr<const Plan> plan = plan_for(query);
  if (plan->foreign) return {};
  if (plan->whole) return {QueryPiece(query, plan, 0)};
  std::vector<QueryPiece> pieces;
  const size_t last = query.document->piece_index(range.end);
  for (size_t i = query.document->piece_index(range.begin); i <= last; ++i)
    pieces.emplace_back(query, plan, i);
  return pieces;
}

Range first_lines(const Document& document, Range range, uint32_t lines) {
  return {range.begin, std::min(range.end, document.offset({document.line_of(range.begin) + lines, 0}))};
}

std::vector<QueryPiece> all_pieces(const Query& query) {
  return pieces_in(query, {0, query.document->size()});
}

std::optional<QueryPiece> piece_at(const Query& query, uint32_t offset) {
  const std::vector<QueryPiece> pieces = pieces_in(query, {offset, offset});
  return pieces.empty() ? std::nullopt : std::optional(pieces[0]);
}

}  // namespace warpsmith::ide
