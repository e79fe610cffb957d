#include "core/expand/expand.hpp"

#include "core/base/line_index.hpp"
#include "core/expand/carry_over.hpp"
#include "core/expand/scan.hpp"
#include "core/expand/steps.hpp"

namespace warpsmith {
namespace {

// Whether `wanted` holds at any place where `needle` stands.
bool occurs(std::string_view text, std::string_view needle, auto wanted) {
  for (size_t at = text.find(needle); at != std::string_view::npos; at = text.find(needle, at + 1)) {
    if (wanted(at)) return true;
  }
  return false;
}

bool lines_need_expansion(std::string_view text) {
  const auto is_ours = [&](size_t at) {
    if (at >= 2 && (text[at - 1] == 'x' || text[at - 1] == 'X') && is_digit(text[at - 2])) return true;
    const std::string_view name = text.substr(at + 1);
    return name.starts_with("INCLUDE") || name.starts_with("COMMENT") || name.starts_with("CODE") ||
           name.starts_with("CONSTANT_MAPPING") || name.starts_with("REGISTER_MAPPING");
  };
  const auto is_macro = [&](size_t at) {
    return find_macro_suffix(text.substr(at, 16), 0) != std::string_view::npos;
  };
  return occurs(text, "<", is_ours) || occurs(text, "XMAD", is_macro) || occurs(text, "mad.", is_macro) ||
         occurs(text, "[", [&](size_t at) { return opens_inline_perl(text, at); }) ||
         has_pasted_matter(text) || has_preprocessor_lines(text);
}

}  // namespace

bool needs_expansion(std::string_view text) {
  // There are many searches, so a long text is taken in parts that stay in the cache.
  constexpr uint32_t part_size = 1 << 15;
  for (Range part; part.end < text.size();) {
    part = {part.end, next_line_start(text, part.end + part_size)};
    if (lines_need_expansion(slice(text, part))) return true;
  }
  return false;
}

void remove_comments(Workspace& workspace) {
  const std::vector<TaggedBlock> blocks = find_blocks(workspace, "COMMENT");
  if (blocks.empty()) return;
  Rewriter rewriter(workspace);
  for (const TaggedBlock& block : blocks) {
    workspace.expansion().comments.push_back(workspace.map().origin(block.whole).location);
    rewriter.remove(block.whole);
  }
  rewriter.finish();
}

Expansion expand(SourceFile source, const ExpandOptions& options, const Expansion* earlier) {
  Expansion expansion;
  Workspace workspace(expansion, std::move(source));
  try {
    include_files(workspace, options.read_file);
    if (earlier != nullptr && carry_over(*earlier, options.defines, expansion)) return expansion;
    remove_invisibles(workspace);
    remove_comments(workspace);
    remove_prose(workspace);
    Scripts scripts(workspace, options);
    scripts.run();
    refuse_preprocessor_lines(workspace);
    expand_macros(workspace);
    substitute_constants(workspace, scripts);
    collect_register_names(workspace);
  } catch (const PastLimit& fault) {
    workspace.give_up(fault.code, fault.location, fault.message);
    Rewriter rewriter(workspace);
    rewriter.remove({0, static_cast<uint32_t>(workspace.text().size())});
    rewriter.finish();
    expansion.mappings = {};
  }
  return expansion;
}

}  // namespace warpsmith
