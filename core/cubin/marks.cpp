#include "core/cubin/marks.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

// The one kind of entry in the attribute `annotations` that is known: a spill or a refill.
constexpr uint32_t spill_annotation = 1;

std::vector<uint32_t> joined_words(const std::vector<Attribute>& attributes, uint8_t id) {
  std::vector<uint32_t> words;
  for (const Attribute& attribute : attributes) {
    if (attribute.id == id) words.insert(words.end(), attribute.words.begin(), attribute.words.end());
  }
  return words;
}

// Each is the branch, a flag, the count of targets, and those.
bool read_branches(Arch arch, size_t code_size, std::span<const uint32_t> words, std::vector<Mark>& marks) {
  while (words.size() >= 3 && words[2] <= words.size() - 3) {
    const auto targets = words.subspan(3, words[2]);
    if (words[1] != (targets.empty() ? indirect_call_flag : 0)) return false;
    Mark& mark = marks.emplace_back(Mark{indirect_branch_targets, words[0], {words[1]}});
    for (const uint32_t target : targets) {
      if (!is_code_address(arch, target, code_size)) return false;
      mark.words.push_back(target);
    }
    words = words.subspan(3 + targets.size());
  }
  return words.empty();
}

bool read_entries(const AttributeKind& kind, std::span<const uint32_t> words, std::vector<Mark>& marks) {
  for (; words.size() >= kind.record_words; words = words.subspan(kind.record_words)) {
    Mark& mark = marks.emplace_back(
        Mark{kind.id, words[kind.offset_word], {words.begin(), words.begin() + kind.record_words}});
    mark.words.erase(mark.words.begin() + kind.offset_word);
    if (kind.id != instruction_annotations) continue;
    if (mark.words[0] != spill_annotation) return false;
    mark.words.clear();
  }
  return words.empty();
}

}  // namespace

bool is_instruction_offset(Arch arch, uint64_t offset, size_t code_size) {
  return offset < code_size && instruction_offset(arch, instruction_index(arch, offset)) == offset;
}

bool is_code_address(Arch arch, uint64_t offset, size_t code_size) {
  return offset <= code_size && offset % arch.word_bytes() == 0;
}

void take_marks(Arch arch, size_t code_size, std::vector<Attribute>& attributes, std::vector<Mark>& marks) {
  for (const AttributeKind& kind : attribute_kinds()) {
    if (kind.role != AttributeRole::offsets) continue;
    const std::vector<uint32_t> words = joined_words(attributes, kind.id);
    if (words.empty()) continue;
    std::vector<Mark> found;
    const bool understood = kind.id == indirect_branch_targets ? read_branches(arch, code_size, words, found)
                                                               : read_entries(kind, words, found);
    const auto names_instruction = [&](const Mark& mark) {
      return is_instruction_offset(arch, mark.offset, code_size);
    };
    if (!understood || found.empty() || !std::ranges::all_of(found, names_instruction)) continue;
    if (kind.id == coop_group_instr_offsets) {
      const std::vector<uint32_t> masks = joined_words(attributes, coop_group_mask_regids);
      if (!masks.empty() && masks.size() != found.size()) continue;
      for (size_t index = 0; index < masks.size(); ++index) found[index].words = {masks[index]};
      std::erase_if(attributes,
                    [](const Attribute& attribute) { return attribute.id == coop_group_mask_regids; });
    }
    std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.id == kind.id; });
    std::ranges::sort(found);
    std::ranges::move(found, std::back_inserter(marks));
  }
}

std::span<const Mark> marks_of(const std::vector<Mark>& marks, uint8_t id) {
  return std::ranges::equal_range(marks, id, {}, &Mark::id);
}

std::vector<Attribute> list_attributes(std::span<const Mark> marks) {
  if (marks.empty()) return {};
  const AttributeKind& kind = attribute_kind(marks[0].id);
  const bool has_masks = kind.id == coop_group_instr_offsets &&
                         std::ranges::any_of(marks, [](const Mark& mark) { return !mark.words.empty(); });
  std::vector<uint32_t> list;
  std::vector<uint32_t> masks;
  for (const Mark& mark : marks) {
    std::vector<uint32_t> entry = mark.words;
    if (kind.id == instruction_annotations) entry = {spill_annotation};
    if (kind.id == indirect_branch_targets) entry.insert(entry.begin() + 1, entry.size() - 1);
    if (has_masks) {
      masks.push_back(entry.empty() ? ~0U : entry[0]);
      entry.clear();
    }
    entry.insert(entry.begin() + kind.offset_word, mark.offset);
    list.insert(list.end(), entry.begin(), entry.end());
  }
  if (!has_masks) return {make_attribute(kind.id, list)};
  return {make_attribute(coop_group_mask_regids, masks), make_attribute(kind.id, list)};
}

}  // namespace warpsmith
