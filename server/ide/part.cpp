#include "server/ide/part.hpp"

#include <utility>

#include "core/syntax/foreign.hpp"
#include "server/ide/memory.hpp"

namespace warpsmith::ide {
namespace {

// A built line takes about a kilobyte.
constexpr uint32_t max_held_lines = 40'000;
// Building this many lines takes no longer than a person notices.
constexpr uint32_t quick_lines = 5'000;
constexpr uint32_t glance_lines = 200;

Plan make_plan(const Query& query) {
  const Document& document = *query.document;
  Plan plan{.root = find_root(query.snapshot, query.document)};
  plan.setup = setup_for(query.snapshot, *plan.root);
  plan.whole = plan.root != query.document || document.has_shared_macros();
  if (plan.root == query.document) plan.foreign = foreign_text(document.sections()[0].text());
  if (plan.foreign) return plan;
  if (plan.whole) {
    plan.contexts = {plan.root->contexts().back()};
    plan.shelves = {std::make_shared<Shelf>()};
    return plan;
  }
  plan.contexts = document.contexts();
  SectionShelf::Conditions conditions{{}, plan.setup.options, plan.setup.defines, query.snapshot.trusted};
  for (size_t i = 0; i < plan.contexts.size(); ++i) {
    conditions.context = plan.contexts[i];
    plan.shelves.push_back(document.sections()[i].content->shelf->under(conditions));
  }
  return plan;
}

Unit build_lines(std::shared_ptr<const std::string> buffer, std::string_view text, const FileContext& context,
                 const BuildOptions& options) {
  Unit unit{.buffer = std::move(buffer), .text = text};
  auto built = build_kernel({text, {0, static_cast<uint32_t>(text.size())}, 1, context}, options);
  for (Diagnostic& diagnostic : std::exchange(built->diagnostics.items, {})) {
    std::vector<uint32_t> note_files(diagnostic.notes.size());
    unit.build.findings.push_back({std::move(diagnostic), 0, std::move(note_files)});
  }
  unit.build.kernels.push_back(std::move(built));
  return unit;
}

Unit build_whole(Expanded expanded, const BuildOptions& options) {
  Unit unit{.expanded = std::move(expanded)};
  unit.text = unit.expanded.source->text();
  unit.build = build_source(*unit.expanded.source, options);
  return unit;
}

// One kernel, expanded by itself, in the context that the rest of its file gives it.
Unit build_section(Expanded expanded, const FileContext& context, const BuildOptions& options) {
  Unit unit{.expanded = std::move(expanded)};
  const Source& source = *unit.expanded.source;
  unit.expanded.files.clear();
  unit.text = source.text();
  unit.build.findings = source.findings();
  for (PieceText piece : source.pieces()) {
    piece.context = context;
    BuiltKernel& built = *unit.build.kernels.emplace_back(build_kernel(piece, options));
    std::ranges::move(source.locate(std::move(built.diagnostics)), std::back_inserter(unit.build.findings));
  }
  return unit;
}

Unit build_expanded(const Part& part, Expanded expanded, const BuildOptions& options) {
  if (part.plan().whole) return build_whole(std::move(expanded), options);
  return build_section(std::move(expanded), part.context(), options);
}

bool reads(const Expanded& expanded, const DocumentPtr& document) {
  return std::ranges::count(expanded.files, document) != 0;
}

Expanded expand_part(const Part& part, bool with_perl) {
  const Query& query = part.query();
  if (!part.plan().whole) {
    const auto alone = std::make_shared<const Document>(query.document->uri(), 0, part.text());
    return expand_document(query.snapshot, alone, part.plan().setup, with_perl);
  }
  Expanded expanded = expand_document(query.snapshot, part.plan().root, part.plan().setup, with_perl);
  if (reads(expanded, query.document)) return expanded;
  // The supposed parent means another file of the same name.
  Expanded alone = expand_document(query.snapshot, query.document, part.plan().setup, with_perl);
  alone.paths.insert(alone.paths.end(), expanded.paths.begin(), expanded.paths.end());
  return alone;
}

}  // namespace

std::shared_ptr<const Plan> plan_for(const Query& query) {
  return query.snapshot.documents.at(query.document->uri()).shelf->get(make_plan, query);
}

View::View(std::shared_ptr<const Unit> unit, DocumentPtr document, uint32_t begin)
    : unit_(std::move(unit)), document_(std::move(document)), begin_(begin) {
  const std::vector<DocumentPtr>& files = unit_->expanded.files;
  if (unit_->is_whole()) own_file_ = std::ranges::find(files, document_) - files.begin();
}

const Expansion* View::expansion() const {
  return unit_->expanded.source ? unit_->expanded.source->expansion() : nullptr;
}

const std::vector<MappedName>& View::names() const {
  constexpr auto index = +[](const View& view) {
    return view.expansion() != nullptr ? index_names(*view.expansion()) : std::vector<MappedName>();
  };
  return *unit_->shelf->get(index, *this);
}

const MappedName* View::name_at(uint32_t offset) const {
  return warpsmith::name_at(names(), own_file_, offset - begin_);
}

std::vector<const BuiltKernel*> View::kernels() const {
  std::vector<const BuiltKernel*> kernels;
  for (const auto& built : unit_->build.kernels) {
    if (built->has_kernel) kernels.push_back(built.get());
  }
  return kernels;
}

const BuiltKernel* View::kernel_at(uint32_t offset) const {
  const BuiltKernel* found = nullptr;
  for (const auto& built : unit_->build.kernels) {
    if (found == nullptr || (built->has_kernel && built->kernel.range.begin <= offset)) found = built.get();
  }
  return found;
}

Site View::site(FileRange place) const {
  if (unit_->is_whole()) return {unit_->expanded.files[place.file], place.range};
  return {document_, {begin_ + place.range.begin, begin_ + place.range.end}};
}

SourceOrigin View::origin(Range range) const {
  if (unit_->expanded.source) return unit_->expanded.source->origin(range);
  return {.location = {0, range}, .editable = true};
}

std::optional<Range> View::own_range(Range range) const {
  const SourceOrigin source = origin(range);
  return source.location.file == own_file_ && source.editable ? std::optional(source.location.range)
                                                              : std::nullopt;
}

std::optional<uint32_t> View::built_offset(uint32_t offset) const {
  if (expansion() == nullptr) return offset - begin_;
  const std::vector<uint32_t> offsets = expansion()->map.expanded_offsets(own_file_, offset - begin_);
  return offsets.empty() ? std::nullopt : std::optional(offsets[0]);
}

Range Part::range() const {
  return plan_->whole ? Range{0, query_->document->size()} : section().piece.range;
}

uint32_t Part::line_ends() const {
  return plan_->whole ? query_->document->line_count() - 1 : section().piece.line_ends;
}

Unit Part::build(const Part& part) {
  const BuildOptions& options = part.plan().setup.options;
  if (part.has_macros()) return build_expanded(part, expand_part(part, true), options);
  return build_lines(part.section().content->buffer, part.section().text(), part.context(), options);
}

View Part::view() const {
  View view(cached(build), query_->document, range().begin);
  if (!plan_->whole) hold();
  return view;
}

View Part::view_of_all() const {
  if (plan_->whole) return view();
  Expanded expanded = expand_document(query_->snapshot, query_->document, plan_->setup);
  return {std::make_shared<const Unit>(build_whole(std::move(expanded), plan_->setup.options)),
          query_->document, 0};
}

void Part::hold() const {
  Memory& memory = *query_->snapshot.memory;
  std::vector<std::shared_ptr<Shelf>> released;
  {
    const std::lock_guard lock(memory.held_mutex);
    std::erase_if(memory.held, [&](const Memory::Held& held) {
      return held.shelf.expired() || held.shelf.lock() == plan_->shelves[index_];
    });
    memory.held.push_back({plan_->shelves[index_], std::max(line_ends(), glance_lines)});
    uint32_t lines = 0;
    for (const Memory::Held& held : memory.held) lines += held.lines;
    for (; lines > max_held_lines && memory.held.size() > 2; memory.held.pop_front()) {
      lines -= memory.held.front().lines;
      if (auto shelf = memory.held.front().shelf.lock()) released.push_back(std::move(shelf));
    }
  }
  for (const auto& shelf : released) shelf->drop(build);
}

View Part::glance(uint32_t offset) const {
  if (shelf().was_made(build) || (!has_macros() && line_ends() <= quick_lines)) return view();
  const auto hurried = [&](Unit unit, uint32_t begin) {
    unit.partial = unit.expanded.source == nullptr || !unit.expanded.source->expansion() ||
                   !unit.expanded.source->expansion()->complete;
    return View(std::make_shared<const Unit>(std::move(unit)), query_->document, begin);
  };
  BuildOptions options = plan_->setup.options;
  options.purpose = Purpose::expand;
  if (line_ends() <= quick_lines) {
    Expanded expanded = expand_part(*this, false);
    if (count_line_ends(expanded.source->text()) <= quick_lines) {
      return hurried(build_expanded(*this, std::move(expanded), options), range().begin);
    }
  }

  const Document& document = *query_->document;
  const Range limits = document.sections()[document.section_at(offset)].piece.range;
  const uint32_t line = document.line_of(offset);
  const Range window{std::max(limits.begin, document.offset({line - std::min(line, glance_lines), 0})),
                     std::min(limits.end, document.offset({line + glance_lines, 0}))};
  const auto text = std::make_shared<const std::string>(document.text(window));
  return hurried(build_lines(text, *text, context(), options), window.begin);
}

std::vector<Part> parts_in(const Query& query, Range range) {
  const std::shared_ptr<const Plan> plan = plan_for(query);
  if (plan->foreign) return {};
  if (plan->whole) return {Part(query, plan, 0)};
  std::vector<Part> parts;
  const size_t last = query.document->section_at(range.end);
  for (size_t i = query.document->section_at(range.begin); i <= last; ++i) parts.emplace_back(query, plan, i);
  return parts;
}

Range first_lines(const Document& document, Range range, uint32_t lines) {
  return {range.begin, std::min(range.end, document.offset({document.line_of(range.begin) + lines, 0}))};
}

std::vector<Part> all_parts(const Query& query) { return parts_in(query, {0, query.document->size()}); }

std::optional<Part> part_at(const Query& query, uint32_t offset) {
  const std::vector<Part> parts = parts_in(query, {offset, offset});
  return parts.empty() ? std::nullopt : std::optional(parts[0]);
}

}  // namespace warpsmith::ide
