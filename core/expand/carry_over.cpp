#include "core/expand/carry_over.hpp"

#include <utility>

#include "core/base/line_index.hpp"
#include "core/expand/scan.hpp"
#include "core/syntax/pieces.hpp"

namespace warpsmith {
namespace {

// The lines are searched for each constant.
constexpr uint32_t longest_change = 4096;

// Empty unless exactly one differs.
std::optional<uint32_t> changed_file(const Expansion& earlier, const Expansion& expansion) {
  const std::vector<SourceFile>&before = earlier.map.files(), &after = expansion.map.files();
  if (!std::ranges::equal(before, after, {}, &SourceFile::path, &SourceFile::path) ||
      !std::ranges::equal(earlier.includes, expansion.includes, {}, &Include::file, &Include::file))
    return {};
  std::optional<uint32_t> changed;
  for (uint32_t file = 0; file < after.size(); ++file) {
    if (before[file].text != after[file].text && std::exchange(changed, file)) return {};
  }
  return changed;
}

// Whether the lines go through every step as they are, and bear on no others.
bool is_inert(std::string_view lines, const Expansion& earlier, std::span<const Define> defines) {
  const auto has = [lines](std::string_view part) { return lines.find(part) != std::string_view::npos; };
  if (lines.size() > longest_change || needs_expansion(lines) || has("+]") || has("-]") ||
      std::ranges::any_of(defines, has, &Define::name) ||
      std::ranges::any_of(cut_pieces(lines), &Piece::starts_kernel))
    return false;
  for (std::string_view rest = lines, word; !(word = take_next_word(rest)).empty();) {
    if (std::ranges::count(earlier.mappings.constants, with_index(word, rest), &Constant::name) != 0)
      return false;
  }
  return true;
}

void move_ranges(Mappings& mappings, LineChange change) {
  for (Constant& constant : mappings.constants) {
    change.move(constant.range);
    for (Range& use : constant.uses) change.move(use);
  }
  const auto move_scope = [&](RegisterScope& scope) {
    change.move(scope.kernel);
    for (Variable& variable : scope.variables) change.move(variable.range);
  };
  move_scope(mappings.shared);
  std::ranges::for_each(mappings.scopes, move_scope);
  for (Range& block : mappings.blocks) change.move(block);
}

}  // namespace

bool carry_over(const Expansion& earlier, std::span<const Define> defines, Expansion& expansion) {
  if (!earlier.complete || earlier.pasted || !earlier.diagnostics.empty() || !expansion.diagnostics.empty() ||
      earlier.text().size() + longest_change > max_growth)
    return false;
  const std::optional<uint32_t> file = changed_file(earlier, expansion);
  if (!file) return false;
  const std::string_view before = earlier.map.files()[*file].text, after = expansion.map.files()[*file].text;
  const LineChange change = changed_lines(before, after);
  const std::optional<uint32_t> begin = earlier.map.only_copy_of({*file, change.before});
  if (!begin || !is_inert(slice(before, change.before), earlier, defines) ||
      !is_inert(slice(after, change.after), earlier, defines))
    return false;
  const LineChange expanded{{*begin, *begin + change.before.size()}, {*begin, *begin + change.after.size()}};
  const auto touches = [&](Range block) { return block.begin <= expanded.before.end && *begin <= block.end; };
  if (std::ranges::any_of(earlier.mappings.blocks, touches)) return false;

  expansion.map.take_over(earlier.map, *file, change, expanded);
  expansion.mappings = earlier.mappings;
  move_ranges(expansion.mappings, expanded);
  expansion.scripts = earlier.scripts;
  expansion.comments = earlier.comments;
  for (std::vector<FileRange>* places : {&expansion.scripts, &expansion.comments}) {
    for (FileRange& place : *places) {
      if (place.file == *file) change.move(place.range);
    }
  }
  return true;
}

}  // namespace warpsmith
