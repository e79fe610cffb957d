#include "core/container/attributes.hpp"

#include <algorithm>
#include <array>

#include "core/container/bytes.hpp"
#include "core/isa/word.hpp"

namespace warpsmith {
namespace {

using enum AttributeFormat;
using enum AttributeRole;

// From `cuobjdump -elf` 13.2 on cubins with a record of each number. A kind whose content is not understood
// stays out, so that code is not moved under it.
constexpr auto kinds = std::to_array<AttributeKind>({
    {0x01, "pad", flag},
    {0x02, "image_slot", words, bindings},
    {0x04, "ctaidz_used", flag},
    {0x05, "max_threads"},
    {0x06, "image_offset", words, bindings},
    {0x07, "image_size", words, bindings},
    {0x08, "texture_normalized", words, bindings},
    {0x09, "sampler_init", words, bindings},
    {0x0a, "param_cbank", words, derived},
    {0x0f, "externs", words, symbols},
    {0x10, "reqntid"},
    {0x11, "frame_size", words, function},
    {0x12, "min_stack_size", words, function},
    {0x14, "bindless_image_offsets", words, bindings},
    {0x15, "bindless_texture_bank", byte},
    {0x16, "bindless_surface_bank", byte},
    {0x17, "kparam_info", words, derived},
    {0x19, "cbank_param_size", half},
    {0x1a, "query_numattrib"},
    {0x1b, "maxreg_count", half},
    {0x1c, "exit_instr_offsets", words, offsets, "exit"},
    {0x1d, "s2rctaid_instr_offsets", words, offsets, "s2r_ctaid"},
    {0x1e, "crs_stack_size"},
    {0x1f, "need_cnp_wrapper", flag},
    {0x20, "need_cnp_patch", flag},
    {0x21, "explicit_caching", flag},
    {0x22, "istypep_used", flag},
    {0x23, "max_stack_size", words, function},
    {0x24, "suq_used", flag},
    {0x25, "ld_cachemod_instr_offsets", words, offsets, "load_cache_mode"},
    {0x26, "load_cache_request", words, function},
    {0x27, "atom_sys_instr_offsets", words, offsets, "atom_sys"},
    {0x28, "coop_group_instr_offsets", words, offsets, "coop_group"},
    {0x29, "coop_group_mask_regids"},
    {0x2a, "sw1850030_war", flag},
    {0x2b, "wmma_used", flag},
    {0x2c, "has_pre_v10_object", flag},
    {0x2d, "atomf16_emul_instr_offsets", words, offsets, "atom_f16"},
    {0x2e, "atom16_emul_instr_reg_map", words, offsets, "atom_16", 2},
    {0x2f, "regcount", words, derived},
    {0x30, "sw2393858_war", flag},
    {0x31, "int_warp_wide_instr_offsets", words, offsets, "warp_wide"},
    {0x32, "shared_scratch"},
    {0x34, "indirect_branch_targets", words, offsets, "targets"},
    {0x35, "sw2861232_war", flag},
    {0x36, "sw_war"},
    {0x37, "cuda_api_version"},
    {0x38, "num_mbarriers", half},
    {0x39, "mbarrier_instr_offsets", words, offsets, "mbarrier", 4},
    {0x3a, "coroutine_resume_id_offsets", words, offsets, "coroutine_resume", 2, 1},
    {0x3b, "sam_region_stack_size", words, function},
    {0x3d, "cta_per_cluster"},
    {0x3e, "explicit_cluster", flag},
    {0x3f, "max_cluster_rank"},
    {0x40, "instr_reg_map", words, offsets, "register_map", 3},
    {0x41, "reserved_smem_used", flag},
    {0x42, "reserved_smem_0_size"},
    {0x44, "unused_load_byte_offset", words, offsets, "unused_bytes", 2},
    {0x45, "kparam_info_v2", words, derived},
    {0x46, "syscall_offsets", words, offsets, "syscall"},
    {0x47, "sw_war_membar_sys_instr_offsets", words, offsets, "membar_sys"},
    {0x4a, "vrc_cta_init_count", byte},
    {0x4c, "num_barriers", byte, derived},
    {0x4d, "texmode_independent", flag},
    {0x4f, "at_entry_fragments"},
    {0x50, "sparse_mma_mask", half},
    {0x51, "tcgen05_1cta_used", flag},
    {0x52, "tcgen05_2cta_used", flag},
    {0x53, "gen_errbar_at_exit", flag},
    {0x54, "reg_reconfig", flag},
    {0x55, "annotations", words, offsets, "spill", 2, 1},
    {0x57, "stack_canary_trap_offsets", words, offsets, "stack_canary"},
    {0x58, "stub_function_kind"},
    {0x59, "local_cta_async_store_offsets", words, offsets, "async_store"},
    {0x5b, "blocks_are_clusters", flag},
    {0x5c, "sanitize"},
    {0x5d, "syscalls_fallback", words, symbols},
    {0x5e, "cuda_req"},
    {0x5f, "mercury_isa_version", half},
    {0x62, "cluster_launch_control_used", flag},
    {0x64, "min_per_cta_memory_size"},
    {0x65, "ignoreoob_cp_async_bulk_instr_offsets", words, offsets, "ignore_oob"},
    {0x66, "language"},
});

}  // namespace

std::span<const AttributeKind> attribute_kinds() { return kinds; }

const AttributeKind& attribute_kind(uint8_t id) {
  static constexpr AttributeKind other{.role = unknown};
  const auto* found = std::ranges::lower_bound(kinds, id, {}, &AttributeKind::id);
  return found != kinds.end() && found->id == id ? *found : other;
}

std::string attribute_name(uint8_t id) {
  const std::string_view name = attribute_kind(id).name;
  return name.empty() ? "0x" + to_hex(id) : std::string(name);
}

std::vector<Attribute> read_attributes(std::string_view section) {
  std::vector<Attribute> attributes;
  for (ByteReader reader(section); !reader.done();) {
    const uint64_t format = reader.number(1);
    if (format < 1 || format > 4) malformed("an attribute has an unknown format");
    Attribute& attribute = attributes.emplace_back(reader.number(1), static_cast<AttributeFormat>(format));
    const uint32_t number = reader.number(2);
    if (attribute.format == words) {
      attribute.words = to_words(reader.take(align_up(number, 4)));
    } else if (attribute.format != flag) {
      attribute.words = {number};
    }
  }
  return attributes;
}

std::string attribute_bytes(std::span<const Attribute> attributes) {
  // A multiple of every size of record.
  constexpr size_t most_words = 16380;
  std::string out;
  for (const Attribute& attribute : attributes) {
    std::span<const uint32_t> rest = attribute.words;
    do {
      const auto part = rest.first(std::min(rest.size(), most_words));
      rest = rest.subspan(part.size());
      append_number(out, 1, static_cast<uint8_t>(attribute.format));
      append_number(out, 1, attribute.id);
      append_number(out, 2, attribute.format == words || part.empty() ? part.size_bytes() : part[0]);
      if (attribute.format == words) out += from_words(part);
    } while (!rest.empty());
  }
  return out;
}

const Attribute* find_attribute(std::span<const Attribute> attributes, uint8_t id) {
  const auto found = std::ranges::find(attributes, id, &Attribute::id);
  return found == attributes.end() ? nullptr : &*found;
}

uint32_t attribute_word(std::span<const Attribute> attributes, uint8_t id, size_t index) {
  const Attribute* attribute = find_attribute(attributes, id);
  return attribute != nullptr && index < attribute->words.size() ? attribute->words[index] : 0;
}

Attribute make_attribute(uint8_t id, std::vector<uint32_t> words) {
  return {id, attribute_kind(id).format, std::move(words)};
}

std::vector<Attribute> default_attributes(Arch arch, bool entry) {
  std::vector<Attribute> list;
  const auto add = [&](bool wanted, std::string_view name, std::vector<uint32_t> values = {}) {
    if (wanted)
      list.push_back(
          make_attribute(std::ranges::find(kinds, name, &AttributeKind::name)->id, std::move(values)));
  };
  const int sm = arch.sm;
  add((sm >= 70 && sm < 80) || sm == 87, "sw_war", {sm == 87 ? 2U : 1U});
  add(true, "cuda_api_version", {sm == 88 || sm == 110 ? 130U : 129U});
  add(sm < 70, "sw2393858_war");
  add(sm < 70, "sw1850030_war");
  add(sm >= 80 && sm < 89, "sw2861232_war");
  add(entry && (sm == 101 || sm == 110), "reserved_smem_used");
  add(sm >= 90, "sparse_mma_mask", {0});
  add(entry, "maxreg_count", {255});
  add(sm >= 100, "vrc_cta_init_count", {0});
  add(sm >= 90, "sw_war", {sm < 120 ? 8U : 0U});
  add(true, "frame_size", {0});
  add(entry, "min_stack_size", {0});
  return list;
}

std::vector<Attribute> default_compatibility() {
  return {{2, byte, {1}}, {5, byte, {5}}, {3, byte, {0}}, {6, byte, {1}}};
}

}  // namespace warpsmith
