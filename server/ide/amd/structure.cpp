// Navigation, the outline, folds and lenses.
#include "core/amd/usage.hpp"
#include "core/amd/writers.hpp"
#include "core/base/demangle.hpp"
#include "server/ide/amd/analysis.hpp"
#include "server/ide/amd/features.hpp"

namespace warpsmith::ide::amd {
namespace {

using Kind = Definition::Kind;

// What a label, symbol, macro or include under the cursor stands for.
std::vector<Site> named_definitions(const Analysis& analysis, uint32_t offset) {
  const Module& module = *analysis.module;
  const Range word = word_at(module.written(), offset);
  const std::string_view name = module.written().text(word);
  if (const Definition* label = Labels(module.written()).find(name, offset))
    return {analysis.site({0, label->range})};
  std::vector<Site> sites;
  for (uint32_t file = 0; file < module.listings().size(); ++file) {
    for (const Definition& own : module.listings()[file].definitions) {
      if (own.kind != Kind::include && own.name == name) sites.push_back(analysis.site({file, own.range}));
      if (own.kind != Kind::include || file != 0 || !own.range.contains(offset)) continue;
      if (const std::optional<uint32_t> included = module.included_file(own.name))
        return {analysis.site({*included, {}})};
    }
  }
  return sites;
}

std::vector<Range> occurrences(const Listing& listing, std::string_view name) {
  std::vector<Range> found;
  for (size_t at = 0; (at = listing.code->find(name, at)) != std::string::npos;) {
    const Range word = word_at(listing, at);
    if (word.size() == name.size()) found.push_back(word);
    at = word.end;
  }
  return found;
}

// The operands of its function that share a register with the one under the cursor.
std::vector<Highlight> register_uses(const Module& module, const Cursor& cursor) {
  const Function& function = module.code().function_of(cursor.index);
  std::vector<Highlight> uses;
  for (uint32_t index = function.begin; index < function.end; ++index) {
    for (const Access& access : module.code().instructions[index].accesses) {
      if (access.range.empty() || !access.registers.overlaps(cursor.access->registers)) continue;
      const Range range = module.is_expanded() ? module.origin(index).shown : access.range;
      if (uses.empty() || uses.back().range != range) uses.push_back({range});
      uses.back().write |= access.writes;
    }
  }
  return uses;
}

Range span_of(const Listing& listing, const Function& function) {
  return {
      function.name.empty() ? listing.instructions[function.begin].range.begin : function.name_range.begin,
      listing.instructions[function.end - 1].range.end};
}

}  // namespace

std::vector<Site> definitions(const Query& query, uint32_t offset) {
  const std::shared_ptr<const Analysis> analysis = analysis_of(query);
  const Module& module = *analysis->module;
  std::vector<Site> sites = named_definitions(*analysis, offset);
  const std::optional<Cursor> cursor = cursor_at(module, offset);
  if (!sites.empty() || !cursor) return sites;
  std::set<uint32_t> indices;
  const Instruction& own = module.code().instructions[cursor->index];
  if (cursor->access != nullptr) {
    indices = find_writers(module.code(), module.flow(), cursor->index, cursor->access->registers).indices;
  } else if (own.is(Trait::wait)) {
    const std::vector<Pending> pending = module.counters().pending_before(cursor->index);
    const auto disorder = find_disorder(pending);
    for (const Pending& one : pending) {
      if (one.index != from_caller && own.waits[one.event.counter] <= done_at(one, disorder))
        indices.insert(one.index);
    }
  } else if (own.distance) {
    const FlowGraph& graph = module.flow().graph;
    for (const Edge edge : graph.blocks[graph.block_of[cursor->index]].successors) {
      if (edge.kind == EdgeKind::jump) indices.insert(graph.blocks[edge.block].begin);
    }
  }
  for (const uint32_t index : indices) sites.push_back(analysis->site(module.origin(index).statement));
  return sites;
}

std::vector<Site> references(const Query& query, uint32_t offset, bool with_definitions) {
  const std::shared_ptr<const Analysis> analysis = analysis_of(query);
  const Module& module = *analysis->module;
  const std::vector<Site> defined = named_definitions(*analysis, offset);
  const std::string_view name = module.written().text(word_at(module.written(), offset));
  std::vector<Site> sites;
  if (defined.empty() || name.empty()) {
    for (const Highlight& use : amd::highlights(query, offset)) sites.push_back({query.document, use.range});
    return sites;
  }
  for (uint32_t file = 0; file < module.listings().size(); ++file) {
    for (const Range range : occurrences(module.listings()[file], name))
      sites.push_back(analysis->site({file, range}));
  }
  if (!with_definitions)
    std::erase_if(sites, [&](const Site& own) { return std::ranges::count(defined, own) > 0; });
  return sites;
}

std::vector<Highlight> highlights(const Query& query, uint32_t offset) {
  const std::shared_ptr<const Analysis> analysis = quick_analysis_of(query);
  const Module& module = *analysis->module;
  const std::vector<Site> defined = named_definitions(*analysis, offset);
  const std::string_view name = module.written().text(word_at(module.written(), offset));
  std::vector<Highlight> found;
  if (!defined.empty() && !name.empty()) {
    for (const Range range : occurrences(module.written(), name))
      found.push_back({range, std::ranges::count(defined, Site{query.document, range}) > 0});
  } else if (const std::optional<Cursor> cursor = cursor_at(module, offset);
             cursor && cursor->access != nullptr) {
    found = register_uses(module, *cursor);
  }
  return found;
}

std::vector<OutlineItem> outline(const Query& query) {
  const std::shared_ptr<const Analysis> analysis = quick_analysis_of(query);
  const Listing& listing = analysis->module->written();
  std::vector<OutlineItem> items;
  auto next = listing.functions.begin();
  for (const Definition& own : listing.definitions) {
    while (next != listing.functions.end() && next->name.empty()) ++next;
    if (next != listing.functions.end() && own.range == next->name_range) {
      items.push_back({demangle(own.name), SymbolKind::kernel, span_of(listing, *next++), own.range});
      continue;
    }
    // A compiler's symbols and labels are bookkeeping, but for those of its blocks.
    const bool is_block =
        own.kind == Kind::label && (own.name.starts_with(".LBB") || !own.name.starts_with(".L"));
    if (own.kind == Kind::include || own.name.empty() || (listing.is_compiled && !is_block)) continue;
    const bool is_inner = !items.empty() && items.back().range.contains(own.range.begin) &&
                          own.body.end <= items.back().range.end;
    (is_inner ? items.back().children : items)
        .push_back({std::string(own.name), own.kind == Kind::label ? SymbolKind::label : SymbolKind::constant,
                    own.kind == Kind::macro ? own.body : own.range, own.range});
  }
  return items;
}

std::vector<Fold> folds(const Query& query) {
  const std::shared_ptr<const Analysis> analysis = quick_analysis_of(query);
  const Listing& listing = analysis->module->written();
  std::vector<Fold> found;
  const auto add = [&](Range range) {
    const Fold fold{query.document->line_of(range.begin), query.document->line_of(range.end)};
    if (fold.first_line < fold.last_line) found.push_back(fold);
  };
  for (const Function& function : listing.functions) add(span_of(listing, function));
  for (const Definition& own : listing.definitions) add(own.body);
  for (const Range block : listing.blocks) add(block);
  return found;
}

std::vector<CodeLens> code_lenses(const Query& query, bool /*with_verdicts*/) {
  if (!query.snapshot.settings.code_lenses) return {};
  const std::shared_ptr<const Analysis> analysis = analysis_of(query);
  const Module& module = *analysis->module;
  const Listing& code = module.code();
  // The registers of lines that are not expanded would be missing from the count.
  if (find_chip(module.target()) == nullptr || (!module.is_expanded() && !code.unexpanded.empty())) return {};
  const Labels labels(module.written());
  std::vector<CodeLens> lenses;
  for (const Function& function : code.functions) {
    const Range first = module.origin(function.begin).shown;
    const Definition* label = labels.find(function.name, first.begin);
    lenses.push_back({label != nullptr ? label->range : first,
                      usage_text(code, function, module.chip(), module.is_wave64(function))});
  }
  return lenses;
}

}  // namespace warpsmith::ide::amd
